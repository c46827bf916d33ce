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
        const Bytes marker(std::bit_cast<const char*>(wrapper.pointer), SplitMarker::kMaxSize);
        reading(binary_, [&] {
            marker_ = SplitMarker::parse(marker);
            MsgpackReader in(marker);
            in.forEachPair([&](Bytes key) {
                if (key == kProcessorsKey)
                    built_for_ = split(in.string(), ',');
                else
                    in.skip();
            });
        });
    }

    void run(const std::vector<Gpu>& gpus) {
        const bool has_spirv =
            lookUp(std::string(kSpirvTarget)).outcome == SplitLookup::Outcome::Found;
        // A GPU that the binary never had code for, such as a desktop's integrated one, is worth a
        // line only if no other GPU has a pack either.
        bool any_pack = has_spirv;
        std::vector<std::string> never_built;
        for (const Gpu& gpu : gpus) {
            const Result result = addCodeFor(gpu.id);
            if (!gpu.visible)
                continue;
            any_pack = any_pack || result.has_pack;
            if (result.has_code || has_spirv)
                continue;
            const std::string message =
                cat(binary_, " has no code for ", gpu.id.str(), ": ", join(problems_, "; "));
            if (result.lost_pack || (built_for_.empty() && !result.has_pack))
                supplier_.reportOnce(message);
            else
                never_built.push_back(message);
        }
        for (std::size_t i = 0; !any_pack && i < never_built.size(); ++i)
            supplier_.reportOnce(never_built[i]);
    }

private:
    struct Result {
        bool has_code = false;
        bool has_pack = false;
        bool lost_pack = false; ///< one that the splitter wrote
    };

    Result addCodeFor(const TargetId& gpu) {
        problems_.clear();
        Result result;
        std::vector<TargetId> unserved = everySettingOf(gpu);
        const std::size_t settings = unserved.size();
        for (const std::string_view processor : {std::string_view(gpu.processor), gpu.generic()}) {
            if (processor.empty() || unserved.empty())
                break;
            if (serve(unserved, processor))
                result.has_pack = true;
            else if (std::ranges::find(built_for_, processor) != built_for_.end())
                result.lost_pack = true;
        }
        result.has_code = unserved.size() < settings;
        return result;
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
    std::vector<std::string_view> built_for_; ///< empty if another tool split it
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
        if (!gpus->empty() && !finder_.disabled())
            Search(*this, wrapper, code).run(*gpus);
    } catch (const Error& error) {
        reportOnce(error.what());
    }
    return std::make_unique<BundleImage>(code);
}

} // namespace rocm_ck::host
