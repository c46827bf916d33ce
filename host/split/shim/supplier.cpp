#include "split/shim/supplier.hpp"

#include "backend/kfd.hpp"
#include "base/environment.hpp"
#include "object/bundle.hpp"
#include "split/feature_settings.hpp"
#include "split/target_list.hpp"
#include "split/wrapper.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace rocm_ck::host {
namespace {

using Gpu = Supplier::Gpu;
using CodeByTarget = std::map<std::string, Buffer>;

void addGpu(std::vector<Gpu>& gpus, const TargetId& id, bool expected) {
    const auto known = std::ranges::find(gpus, id, &Gpu::id);
    if (known != gpus.end())
        known->expected = known->expected || expected;
    else if (!id.isNvidia())
        gpus.push_back({id, expected});
}

/// The processors that the binary has code for; for another tool's file, all that there are.
std::vector<TargetId> processorsOf(const SplitMarker& marker) {
    std::vector<TargetId> processors;
    processors.reserve(marker.processors.size());
    for (const Bytes processor : marker.processors)
        processors.push_back({std::string(processor), {}});
    for (const TargetInfo& info : detail::kTargets)
        if (marker.processors.empty() && info.isAmdProcessor())
            processors.push_back({info.name, {}});
    return processors;
}

/// Asking HIP would start it before the program has begun. Hidden GPUs count too, since the
/// program may yet change which are hidden.
void addGpusOfMachine(std::vector<Gpu>& gpus, const SplitMarker& marker) {
    const std::string list(environmentOrEmpty("ROCM_CK_SHIM_TARGETS"));
    for (const std::string& id : splitTargetList(list))
        addGpu(gpus, TargetId::parse(id), true);
    if (!list.empty())
        return;
    const KfdTopology topology = readKfdTopology();
    for (const KfdGpu& gpu : topology.visible)
        addGpu(gpus, {gpu.processor, {}}, true);
    // An override that is set after HIP has started has no effect.
    for (const KfdGpu& gpu : topology.present)
        for (const std::string& processor : {gpu.processor, gpu.real_processor})
            addGpu(gpus, {processor, {}}, false);
    // WSL does not say which GPU it has, so HIP chooses among all that is installed.
    if (topology.wsl)
        for (const TargetId& id : processorsOf(marker))
            addGpu(gpus, id, false);
}

/// The program may yet set HSA_OVERRIDE_GFX_VERSION, which people do to pass a GPU that has no code
/// off as another of its generation.
void addLikelyOverrides(std::vector<Gpu>& gpus, SplitBinary& binary) {
    const auto generation = [](std::string_view name) { return name.substr(0, name.size() - 2); };
    for (const Gpu& gpu : std::vector(gpus)) {
        std::vector<PackProblem> reported_later;
        if (!gpu.expected || !binary.packsFor(gpu.id.processor, reported_later).empty())
            continue;
        for (const TargetId& other : processorsOf(binary.marker()))
            if (generation(other.processor) == generation(gpu.id.processor))
                addGpu(gpus, other, false);
    }
}

/// In `size` bytes, or for 0 in as many as it needs.
std::unique_ptr<Pages> layOut(CodeByTarget code_by_target, std::size_t size) {
    std::vector<BundleEntry> entries{{std::string(kHostBundleId), 0, 0}};
    std::vector<Buffer> contents(1);
    // Older runtimes take the first entry that fits, so what fits many GPUs goes last.
    for (const bool general : {false, true})
        for (auto& [target, code] : code_by_target)
            if (general == (target == kSpirvTarget || target.find("-generic") != Bytes::npos)) {
                entries.push_back({bundleIdFor(target), 0, code.size()});
                contents.push_back(std::move(code));
            }
    const std::string header = layOutBundle(entries);
    const std::size_t needed = entries.back().offset + entries.back().size;
    if (size != 0 && needed > size)
        throw Malformed("a unit's code is larger than its marker says");
    auto pages = std::make_unique<Pages>(std::max(size, needed), PROT_READ | PROT_WRITE);
    header.copy(pages->data(), header.size());
    for (std::size_t i = 1; i < entries.size(); ++i)
        std::exchange(contents[i], {})
            .view()
            .copy(pages->data() + entries[i].offset, entries[i].size);
    return pages;
}

class Search {
public:
    Search(SplitBinary& binary, std::uint64_t unit, CodeByTarget& code)
        : binary_(binary), marker_(binary.marker()), unit_(unit), code_(code) {}

    void run(const std::vector<Gpu>& gpus) {
        const std::string spirv(kSpirvTarget);
        const bool may_have_spirv = marker_.targets.empty() || isBuiltFor(spirv);
        const bool has_spirv =
            may_have_spirv && lookUp(spirv).outcome == SplitLookup::Outcome::Found;
        // A GPU that the binary never had code for, such as a desktop's integrated one, is worth a
        // line only if no other GPU has a pack either.
        bool any_pack = has_spirv;
        std::vector<std::pair<std::string, Result>> never_built;
        for (const Gpu& gpu : gpus) {
            Result result = addCodeFor(gpu.id);
            const bool foreign =
                std::ranges::count(result.problems, false, &PackProblem::missing) > 0;
            any_pack = any_pack || (gpu.expected && result.has_pack);
            if (result.has_code || (!foreign && (has_spirv || !gpu.expected)))
                continue;
            if (foreign || result.lost_pack || (marker_.processors.empty() && !result.has_pack))
                binary_.reportMiss(gpu.id.str(), result.problems);
            else
                never_built.emplace_back(gpu.id.str(), std::move(result));
        }
        for (std::size_t i = 0; !any_pack && i < never_built.size(); ++i)
            binary_.reportMiss(never_built[i].first, never_built[i].second.problems, false);
    }

private:
    struct Result {
        bool has_code = false;
        bool has_pack = false;
        bool lost_pack = false; ///< one that the splitter wrote
        std::vector<PackProblem> problems;
    };

    bool isBuiltFor(std::string_view name) const {
        return std::ranges::count(marker_.processors, name) +
                   std::ranges::count(marker_.targets, name) >
               0;
    }

    Result addCodeFor(const TargetId& gpu) {
        Result result;
        std::vector<TargetId> unserved = everySettingOf(gpu);
        const std::size_t settings = unserved.size();
        for (const std::string_view processor : {std::string_view(gpu.processor), gpu.generic()}) {
            if (processor.empty() || unserved.empty())
                break;
            if (serve(unserved, processor, result.problems))
                result.has_pack = true;
            else if (isBuiltFor(processor))
                result.lost_pack = true;
        }
        result.has_code = unserved.size() < settings;
        return result;
    }

    SplitLookup lookUp(const std::string& target) {
        const char* const text = target.c_str();
        try {
            SplitLookup lookup = binary_.finder().find(marker_, binary_.path(), unit_, {&text, 1});
            if (lookup.outcome == SplitLookup::Outcome::Found) {
                logDebug(binary_.path(), ": supplying ", withoutBuild(marker_.entryName(unit_)),
                         " for ", lookup.target);
                code_[lookup.target] = std::move(lookup.code);
            }
            return lookup;
        } catch (const Error& error) {
            reportOnce(error.what());
            return {SplitLookup::Outcome::NoEntry, {}, {}, {}};
        }
    }

    /// Only the running HIP knows a GPU's feature settings, so it gets the code for each. Removes
    /// those that now have code. False if there is no pack for `processor`.
    bool serve(std::vector<TargetId>& unserved, std::string_view processor,
               std::vector<PackProblem>& problems) {
        bool has_pack = false;
        std::vector<TargetId> found;
        std::erase_if(unserved, [&](const TargetId& device) {
            if (std::ranges::any_of(found, [&](auto& code) { return fitOf(code, device).runs(); }))
                return true;
            const SplitLookup lookup =
                lookUp(TargetId{std::string(processor), device.features}.str());
            has_pack = has_pack || lookup.outcome != SplitLookup::Outcome::NoPack;
            // The names with features in them are worth naming only if such a file is there.
            std::ranges::copy_if(lookup.problems, std::back_inserter(problems), [&](auto& problem) {
                return !problem.missing || problem.path.find(cat(processor, ":")) == Bytes::npos;
            });
            const std::optional<TargetId> id = TargetId::tryParse(lookup.target);
            if (id)
                found.push_back(*id);
            return id.has_value();
        });
        return has_pack;
    }

    SplitBinary& binary_;
    const SplitMarker& marker_;
    std::uint64_t unit_;
    CodeByTarget& code_;
};

} // namespace

Supplier::Supplier(const void* marker) : binary_(marker) {
    const SplitMarker& known = binary_.marker();
    if (binary_.finder().disabled()) {
        gpus_are_final_ = true;
        return;
    }
    addGpusOfMachine(gpus_, known);
    std::vector<std::size_t> sizes(known.recordedUnits());
    for (std::size_t unit = 0; unit < sizes.size(); ++unit)
        sizes[unit] = known.sizeBound(unit);
    if (!sizes.empty() && environmentOrEmpty("ROCM_CK_SHIM_LOADING") != "eager")
        lazy_ = LazyPages::make(sizes, [this](auto unit, auto size) { return build(unit, size); });
    if (lazy_) {
        logDebug(binary_.path(), ": its ", sizes.size(), " units are supplied when HIP reads them");
        openPacks();
    } else {
        addLikelyOverrides(gpus_, binary_);
        gpus_are_final_ = true;
    }
}

/// Now, so that they outlast an upgrade on disk, as a fat binary's code does.
void Supplier::openPacks() {
    const SplitMarker& marker = binary_.marker();
    for (const Gpu& gpu : gpus_) {
        std::vector<PackProblem> problems;
        for (const std::string_view processor :
             {std::string_view(gpu.id.processor), gpu.id.generic()})
            if (std::ranges::count(marker.processors, processor) > 0)
                binary_.packsFor(std::string(processor), problems);
        // With no pack at all, nothing that the program does later can help.
        if (gpu.expected && !problems.empty() && !binary_.hasAnyPack())
            binary_.reportMiss(gpu.id.str(), problems);
    }
}

std::unique_ptr<Pages> Supplier::build(std::uint64_t unit, std::size_t size) {
    CodeByTarget code;
    try {
        // HIP is reading, so it has started, and the program has had its say on which GPUs it sees.
        if (!std::exchange(gpus_are_final_, true)) {
            for (Gpu& gpu : gpus_)
                gpu.expected = false;
            addGpusOfMachine(gpus_, binary_.marker());
        }
        if (!gpus_.empty())
            Search(binary_, unit, code).run(gpus_);
        const bool guessed = std::ranges::none_of(gpus_, &Gpu::expected);
        if (guessed && !gpus_.empty() && code.empty() && !binary_.hasAnyPack())
            reportOnce(cat(binary_.path(), " has no code installed for any GPU: its packs are ",
                           binary_.marker().search_paths.front()));
    } catch (const Error& error) {
        reportOnce(error.what());
    }
    return layOut(std::move(code), size);
}

const void* Supplier::bundleFor(std::uint64_t unit) {
    if (lazy_)
        return unit < binary_.marker().recordedUnits() ? lazy_->slot(unit) : emptyBundle();
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<Pages>& pages = built_[unit];
    if (!pages)
        pages = build(unit, 0);
    return pages->data();
}

const void* Supplier::emptyBundle() {
    static const Pages* const never_destroyed = layOut({}, 0).release();
    return never_destroyed->data();
}

} // namespace rocm_ck::host
