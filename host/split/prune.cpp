#include "split/prune.hpp"

#include "split/target_list.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

std::vector<BundleEntry> keptEntries(const FatSection& section, std::size_t number,
                                     const KeptTargets& keep) {
    const Bundle& bundle = section.bundles[number];
    if (number < section.pinned)
        return bundle.entries;
    const std::vector<std::string> targets = targetsIn(bundle);
    std::set<std::string> used;
    for (const TargetId& gpu : keep.gpus)
        for (std::string& target : section.kind->usedBy(targets, gpu))
            used.insert(std::move(target));
    if (keep.spirv)
        used.emplace(kSpirvTarget);
    std::vector<BundleEntry> kept;
    for (const BundleEntry& entry : bundle.entries)
        // Nothing says who uses an entry that is not understood, so it stays.
        if (const std::string target = entry.target();
            used.contains(target) || !section.kind->partOf(target))
            kept.push_back(entry);
    return kept;
}

} // namespace

std::vector<std::string> targetsIn(const Bundle& bundle) {
    std::vector<std::string> targets;
    for (const BundleEntry& entry : bundle.entries)
        if (std::string target = entry.target();
            !entry.isPlaceholder() && std::ranges::count(targets, target) == 0)
            targets.push_back(std::move(target));
    return targets;
}

KeptTargets KeptTargets::parse(std::string_view list) {
    KeptTargets keep;
    for (const std::string& id : splitTargetList(std::string(list)))
        if (id == kSpirvTarget)
            keep.spirv = true;
        else
            keep.gpus.push_back(TargetId::parse(id));
    if (keep.gpus.empty() && !keep.spirv)
        throw Error(ROCM_CK_INVALID_TARGET, "the list of targets to keep is empty");
    return keep;
}

void requireCodeForEach(const UnitTargets& units, const KeptTargets& keep) {
    std::set<std::string> present;
    for (const std::vector<std::string>& targets : units)
        present.insert(targets.begin(), targets.end());
    const auto lacks = [&](std::string_view target) {
        return Malformed("it has no code for ", target,
                         present.empty() ? "" : ", only for " + join(present, ", "));
    };
    if (keep.spirv && !present.contains(std::string(kSpirvTarget)))
        throw lacks(kSpirvTarget);
    for (const TargetId& gpu : keep.gpus)
        if (partsFor(gpu, units).empty())
            throw lacks(gpu.str());
}

Replacement prunedReplacement(const File& file, const KeptTargets& keep) {
    return {[&](const FatSection& section, OutputFile& out) {
        const ByteSink write = [&](Bytes bytes) { out.write(bytes); };
        const std::uint64_t start = out.size();
        std::vector<std::uint64_t> addresses;
        for (std::size_t i = 0; i < section.bundles.size(); ++i) {
            const Bundle& bundle = section.bundles[i];
            const std::uint64_t before = section.addressOf(bundle);
            // As well aligned as it was, as far as that is of use.
            const std::uint64_t alignment =
                std::uint64_t{1} << std::countr_zero(before | section.kind->convention().alignment);
            addresses.push_back(i < section.pinned
                                    ? before
                                    : alignUp(section.address + out.size() - start, alignment));
            out.padTo(start + addresses.back() - section.address);
            const std::vector<BundleEntry> kept = keptEntries(section, i, keep);
            if (kept.size() == bundle.entries.size())
                file.stream(bundle.offset, bundle.size, std::cref(write));
            else
                section.kind->write(file, bundle, kept, write);
        }
        return addresses;
    }};
}

void verifyPruned(const File& file, const FileFormat& format, const KeptTargets& keep,
                  const File& copy, const FileFormat& pruned) {
    BundleReader before;
    BundleReader after;
    const auto sameCode = [&](const FatSection& old, const FatSection& now) {
        bool same = old.bundles.size() == now.bundles.size();
        for (std::size_t i = 0; same && i < old.bundles.size(); ++i)
            same = std::ranges::equal(keptEntries(old, i, keep), now.bundles[i].entries,
                                      [&](const BundleEntry& a, const BundleEntry& b) {
                                          return a.id == b.id &&
                                                 before.read(file, old.bundles[i], a).view() ==
                                                     after.read(copy, now.bundles[i], b).view();
                                      });
        return same;
    };
    if (!std::ranges::equal(format.sections(), pruned.sections(), sameCode) ||
        !std::ranges::equal(format.wrappers(), pruned.wrappers(), {}, &WrapperSite::unit,
                            &WrapperSite::unit))
        throw Malformed("the copy's bundles came out wrong");
}

} // namespace rocm_ck::host
