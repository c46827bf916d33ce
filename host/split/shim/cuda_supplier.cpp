#include "split/shim/cuda_supplier.hpp"

#include "backend/nvidia_gpus.hpp"
#include "base/environment.hpp"
#include "object/cuda_target.hpp"
#include "object/fatbin.hpp"
#include "split/target_list.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <mutex>
#include <ranges>

namespace rocm_ck::host {
namespace {

/// CUDA reads a unit's code when a kernel is first used, and says nothing when it is done. So what
/// it was given stays, and a library that is loaded again gets the same.
struct Supplied {
    std::mutex mutex;
    std::map<std::pair<std::uint64_t, std::uint64_t>, Bytes> packs; ///< by device and inode
    std::map<std::string, std::string> copies;
};

Supplied& supplied() {
    static auto* const never_destroyed = new Supplied;
    return *never_destroyed;
}

/// Like the library that it came from, the code then takes memory only where the driver reads it,
/// and processes share that.
Bytes mapPack(const File& file) {
    const FileIdentity& identity = file.identity();
    const std::scoped_lock lock(supplied().mutex);
    Bytes& known = supplied().packs[{identity.device, identity.inode}];
    if (known.size() == file.size())
        return known;
    const FileDescriptor fd(::open(file.path().c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!fd || ::fstat(fd.get(), &status) != 0)
        throw SystemError("open", file.path(), errno);
    if (status.st_dev != identity.device || status.st_ino != identity.inode)
        throw Malformed("it was replaced while it was being opened");
    const void* pages = ::mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, fd.get(), 0);
    if (pages == MAP_FAILED)
        throw SystemError("map", file.path(), errno);
    return known = {static_cast<const char*>(pages), file.size()};
}

/// The check goes through a small buffer, and leaves the mapping untouched.
Bytes mapEntry(const pack::Pack& from, const pack::Entry& entry) {
    constexpr std::uint64_t kPiece = 64 << 10;
    const pack::Frame& frame = entry.location.frame;
    const Bytes code = slice(mapPack(from.file()), frame.offset, frame.stored_size);
    StreamHash hash;
    for (std::uint64_t at = 0; at < code.size(); at += kPiece)
        hash.add(from.file().read(frame.offset + at, std::min(kPiece, code.size() - at)).view());
    if (hash.value() != frame.checksum)
        throw Malformed("it is damaged: an entry fails its checksum");
    return code;
}

void noteProblem(std::vector<PackProblem>& problems, const PackProblem& problem) {
    if (std::ranges::count(problems, problem.path, &PackProblem::path) == 0)
        problems.push_back(problem);
}

} // namespace

/// Hidden GPUs count too, since the program may yet change which are hidden.
std::vector<CudaSupplier::Gpu> CudaSupplier::findGpus() {
    std::map<std::string, bool> visible;
    const std::string list(environmentOrEmpty("ROCM_CK_SHIM_TARGETS"));
    for (const std::string& text : splitTargetList(list))
        if (const TargetId id = TargetId::parse(text); id.isNvidia())
            visible[id.processor] = true;
    if (visible.empty()) {
        const NvidiaGpus found = findNvidiaGpus();
        for (const NvidiaGpu& gpu : found.present)
            visible[gpu.processor] = false;
        for (const NvidiaGpu& gpu : found.visible)
            visible[gpu.processor] = true;
    }
    // WSL and Jetson have a device, and nothing that tells which GPU is behind it.
    for (const char* device : {"/dev/dxg", "/dev/nvmap"})
        if (visible.empty() && identityOf(cat(environmentOrEmpty("ROCM_CK_SYSROOT"), device)))
            visible.emplace(kUnknownNvidiaProcessor, true);
    std::vector<Gpu> gpus;
    gpus.reserve(visible.size());
    for (const auto& [processor, is_visible] : visible)
        gpus.push_back({processor, is_visible});
    return gpus;
}

CudaSupplier::CudaSupplier(const void* marker)
    : binary_(marker), only_ptx_(environmentOrEmpty("CUDA_FORCE_PTX_JIT") == "1" ||
                                 environmentOrEmpty("CUDA_FORCE_JIT") == "1") {
    static const auto* const gpus = new std::vector(findGpus());
    if (!binary_.finder().disabled())
        gpus_ = *gpus;
}

bool CudaSupplier::fetch(Gpu& gpu, std::uint64_t unit, const std::string& target,
                         CodeByTarget& code) {
    if (code.contains(target))
        return true;
    const SplitMarker& marker = binary_.marker();
    const auto [known, is_new] =
        sources_.try_emplace(std::string(marker.parts.at(marker.columnOf(target))));
    Source& source = known->second;
    if (is_new)
        source.packs = binary_.packsFor(known->first, source.problems);
    const std::string name = marker.entryName(unit);
    std::vector<PackProblem> problems = source.problems;
    for (const pack::Pack* from : source.packs)
        try {
            const std::optional<pack::Entry> entry = from->find(name, target);
            if (!entry) {
                // Without the marker's table, the unit may never have had this target.
                if (!marker.table.empty())
                    problems.push_back({from->path(), anotherBuild(from->path(), binary_.path())});
                continue;
            }
            code[target] =
                entry->location.coding == pack::Coding::Stored
                    ? Code{reading(from->path(), [&] { return mapEntry(*from, *entry); }), {}}
                    : Code{{}, from->read(*entry)};
            logDebug(binary_.path(), ": supplying ", name, " for ", target);
            return true;
        } catch (const Error& error) {
            problems.push_back({from->path(), error.what()});
        }
    for (const PackProblem& problem : problems)
        noteProblem(gpu.problems, problem);
    return false;
}

/// Chooses as the driver would among the targets, and again without each that cannot be had. A GPU
/// that is not known gets all that is installed, and the driver chooses.
void CudaSupplier::serve(Gpu& gpu, std::uint64_t unit, CodeByTarget& code) {
    std::vector<std::string> targets = binary_.marker().targetsOf(unit);
    std::vector<std::string> unknown_kinds;
    std::erase_if(targets, [&](const std::string& text) {
        const std::optional<CudaTarget> target = CudaTarget::parse(text);
        if (text.starts_with(kUnknownCudaKind))
            unknown_kinds.push_back(text);
        return !target || target->form == CudaTarget::Form::Lto ||
               (only_ptx_ && target->form != CudaTarget::Form::Ptx);
    });
    const std::optional<SmVersion> device = SmVersion::parse(gpu.processor);
    bool served = false;
    bool missed = false;
    for (bool complete = false; !complete;) {
        complete = true;
        for (const std::string& target :
             device ? cudaTargetsUsedBy(targets, device->number) : std::vector(targets)) {
            if (fetch(gpu, unit, target, code)) {
                served = true;
                continue;
            }
            std::erase(targets, target);
            missed = true;
            complete = false;
        }
    }
    gpu.served = gpu.served || served;
    gpu.lost = gpu.lost || (device && missed && !served && !gpu.problems.empty());
    // Nothing says who uses an entry that is not understood, so it is passed on if it is installed.
    Gpu unreported;
    for (const std::string& target : unknown_kinds)
        fetch(unreported, unit, target, code);
}

const void* CudaSupplier::codeFor(std::uint64_t unit) {
    CodeByTarget code;
    for (Gpu& gpu : gpus_)
        serve(gpu, unit, code);
    if (code.empty())
        return nullptr;
    if (const Bytes only = code.begin()->second.mapped; code.size() == 1 && !only.empty())
        return only.data();

    std::string key = binary_.marker().entryName(unit);
    std::string entries;
    for (const auto& [target, each] : code) {
        const Bytes container = each.mapped.empty() ? each.copy.view() : each.mapped;
        entries +=
            slice(container, sizeof(FatbinHeader), load<FatbinHeader>(container).entries_size);
        key += " " + target;
    }
    const std::scoped_lock lock(supplied().mutex);
    std::string& copy = supplied().copies[key];
    if (copy.empty())
        copy.append(bytesOf(FatbinHeader{.entries_size = entries.size()})).append(entries);
    return copy.data();
}

void CudaSupplier::reportMisses() const {
    const bool any_served = std::ranges::any_of(gpus_, &Gpu::served);
    for (const Gpu& gpu : gpus_) {
        const bool identified = gpu.processor != kUnknownNvidiaProcessor;
        if (!gpu.visible || (!identified && gpu.served))
            continue;
        // A GPU that it was never built for is worth a line only if no other has code either.
        if (gpu.lost || !any_served)
            binary_.reportMiss(gpu.processor, gpu.problems, !gpu.problems.empty());
        else if (!gpu.problems.empty())
            reportOnce(cat(binary_.path(), " falls back to PTX or older code on ", gpu.processor,
                           ": ",
                           join(gpu.problems | std::views::transform(&PackProblem::text), "; ")));
    }
}

} // namespace rocm_ck::host
