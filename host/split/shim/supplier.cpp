#include "split/shim/supplier.hpp"

#include "backend/kfd.hpp"
#include "base/environment.hpp"
#include "object/bundle.hpp"
#include "split/feature_settings.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace rocm_ck::host {
namespace {

struct Gpu {
    TargetId id;
    bool visible = true;
};

/// Asking HIP would start it before the program has begun. Hidden GPUs count too, since the
/// program may yet change which are hidden.
std::vector<Gpu> findGpus() {
    std::vector<Gpu> gpus;
    if (const std::string_view list = environmentOrEmpty("ROCM_CK_SHIM_TARGETS"); !list.empty()) {
        for (const std::string_view id : split(list, ','))
            gpus.push_back({TargetId::parse(id)});
        return gpus;
    }
    const KfdTopology topology = readKfdTopology();
    std::map<std::string, bool> processors;
    for (const KfdGpu& gpu : topology.present)
        processors[gpu.processor] = false;
    for (const KfdGpu& gpu : topology.visible)
        processors[gpu.processor] = true;
    gpus.reserve(processors.size());
    for (const auto& [processor, visible] : processors)
        gpus.push_back({{processor, {}}, visible});
    return gpus;
}

} // namespace

BundleImage::BundleImage(const std::map<std::string, Buffer>& code_by_target) {
    std::vector<BundleEntry> entries{{std::string(kHostBundleId), 0, 0}};
    std::vector<Bytes> contents{""};
    // Older runtimes take the first entry that fits, so what fits many GPUs goes last.
    for (const bool general : {false, true})
        for (const auto& [target, code] : code_by_target)
            if (general == (target == kSpirvTarget || target.find("-generic") != Bytes::npos)) {
                entries.push_back({bundleIdFor(target), 0, code.size()});
                contents.push_back(code.view());
            }
    const std::string header = layOutBundle(entries);
    size_ = entries.back().offset + entries.back().size;
    void* pages =
        ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        throw std::bad_alloc();
    data_ = static_cast<char*>(pages);
    header.copy(data_, header.size());
    for (std::size_t i = 0; i < entries.size(); ++i)
        contents[i].copy(data_ + entries[i].offset, contents[i].size());
}

BundleImage::~BundleImage() { ::munmap(data_, size_); }

class Supplier::Search {
public:
    Search(Supplier& supplier, const Wrapper& wrapper, std::map<std::string, Buffer>& code)
        : supplier_(supplier), index_(wrapper.index), code_(code) {
        const std::optional<MappedFile> mapped = fileMappedAt(&wrapper);
        if (!mapped)
            throw Error(ROCM_CK_IO_ERROR, "cannot find a split binary's path in /proc/self/maps");
        binary_ = mapped->path;
        marker_ = reading(binary_, [&] {
            return SplitMarker::parse(
                {std::bit_cast<const char*>(wrapper.pointer), SplitMarker::kMaxSize});
        });
    }

    void addCodeFor(const Gpu& gpu) {
        problems_.clear();
        std::vector<TargetId> unserved = everySettingOf(gpu.id);
        const std::size_t settings = unserved.size();
        const bool has_pack = serve(unserved, gpu.id.processor);
        const bool has_generic_pack =
            !unserved.empty() && !gpu.id.generic().empty() && serve(unserved, gpu.id.generic());
        const bool has_spirv = code_.contains(std::string(kSpirvTarget));
        // A unit that is not in the pack was not built for this GPU, which is HIP's to report.
        if (unserved.size() == settings && !has_pack && !has_generic_pack && !has_spirv &&
            gpu.visible)
            supplier_.reportOnce(
                cat(binary_, " has no code for ", gpu.id.str(), ": ", join(problems_, "; ")));
    }

    SplitLookup lookUp(const std::string& target) {
        const char* const text = target.c_str();
        try {
            SplitLookup lookup = supplier_.finder_.find(marker_, binary_, index_, {&text, 1});
            if (lookup.outcome == SplitLookup::Outcome::Found) {
                logDebug(binary_, ": supplying ", marker_.entryName(index_), " for ",
                         lookup.target);
                code_[lookup.target] = std::move(lookup.code);
            }
            return lookup;
        } catch (const Error& error) {
            supplier_.reportOnce(error.what());
            return {SplitLookup::Outcome::NoEntry, {}, {}, {}};
        }
    }

private:
    /// Only the running HIP knows a GPU's feature settings, so it gets the code for each. Removes
    /// those that now have code. False if there is no pack for `processor`.
    bool serve(std::vector<TargetId>& unserved, std::string_view processor) {
        bool has_pack = false;
        std::vector<TargetId> found;
        std::erase_if(unserved, [&](const TargetId& device) {
            if (std::ranges::any_of(found, [&](auto& code) { return fitOf(code, device).runs(); }))
                return true;
            const SplitLookup lookup =
                lookUp(TargetId{std::string(processor), device.features}.str());
            has_pack = has_pack || lookup.outcome != SplitLookup::Outcome::NoPack;
            noteProblems(lookup, processor);
            const std::optional<TargetId> id = TargetId::tryParse(lookup.target);
            if (id)
                found.push_back(*id);
            return id.has_value();
        });
        return has_pack;
    }

    void noteProblems(const SplitLookup& lookup, std::string_view processor) {
        for (const std::string& tried : lookup.tried) {
            // The names with features in them are worth naming only if such a file is there.
            if (tried.find(cat(processor, ":")) != std::string::npos && tried.ends_with(".kpack"))
                continue;
            const std::string problem = tried.ends_with(".kpack") ? tried + " is missing" : tried;
            if (std::ranges::find(problems_, problem) == problems_.end())
                problems_.push_back(problem);
        }
    }

    Supplier& supplier_;
    std::uint64_t index_;
    std::map<std::string, Buffer>& code_;
    std::string binary_;
    SplitMarker marker_;
    std::vector<std::string> problems_;
};

void Supplier::reportOnce(const std::string& message) {
    const std::scoped_lock lock(mutex_);
    if (reported_.insert(message).second)
        std::fprintf(stderr, "rocm_ck: %s\n", printable(message).c_str());
}

std::unique_ptr<BundleImage> Supplier::bundleFor(const Wrapper& wrapper) {
    std::map<std::string, Buffer> code;
    try {
        static const auto* const gpus = new std::vector(findGpus());
        if (!gpus->empty() && !finder_.disabled()) {
            Search search(*this, wrapper, code);
            search.lookUp(std::string(kSpirvTarget));
            for (const Gpu& gpu : *gpus)
                search.addCodeFor(gpu);
        }
    } catch (const Error& error) {
        reportOnce(error.what());
    }
    return std::make_unique<BundleImage>(code);
}

} // namespace rocm_ck::host
