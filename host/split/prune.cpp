#include "split/prune.hpp"

#include "split/compress_bundle.hpp"
#include "split/elf_rewriter.hpp"
#include "split/feature_settings.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

/// The entry that HIP would load on a device, or null.
const BundleEntry* usedBy(const Bundle& bundle, const TargetId& device) {
    const BundleEntry* best = nullptr;
    const BundleEntry* spirv = nullptr;
    Fit best_fit;
    for (const BundleEntry& entry : bundle.entries) {
        if (entry.isPlaceholder())
            continue;
        if (entry.target() == kSpirvTarget)
            spirv = &entry;
        const std::optional<TargetId> code = TargetId::tryParse(entry.id);
        const Fit fit = code ? fitOf(*code, device) : Fit{};
        if (fit.runs() && (best == nullptr || fit.rank() < best_fit.rank())) {
            best = &entry;
            best_fit = fit;
        }
    }
    return best != nullptr ? best : spirv;
}

std::vector<BundleEntry> keptEntries(const Bundle& bundle, const KeptTargets& keep) {
    std::set<const BundleEntry*> used;
    for (const TargetId& gpu : keep.gpus)
        for (const TargetId& device : everySettingOf(gpu))
            used.insert(usedBy(bundle, device));
    std::vector<BundleEntry> kept;
    for (const BundleEntry& entry : bundle.entries) {
        // Nothing says who uses an entry that is not understood, so it stays.
        const bool optional =
            entry.target() == kSpirvTarget ? !keep.spirv : TargetId::tryParse(entry.id).has_value();
        if (!optional || used.contains(&entry))
            kept.push_back(entry);
    }
    return kept;
}

void requireCodeForEach(const FatBinary& fat, const KeptTargets& keep) {
    std::set<std::string> present;
    for (const Bundle& bundle : fat.bundles)
        for (const BundleEntry& entry : bundle.entries)
            if (!entry.isPlaceholder())
                present.insert(entry.target());
    const auto lacks = [&](std::string_view target) {
        return Malformed("it has no code for ", target, ", only for ", join(present, ", "));
    };
    if (keep.spirv && !present.contains(std::string(kSpirvTarget)))
        throw lacks(kSpirvTarget);
    for (const TargetId& gpu : keep.gpus)
        if (std::ranges::none_of(
                fat.bundles, [&](const Bundle& bundle) { return usedBy(bundle, gpu) != nullptr; }))
            throw lacks(gpu.str());
}

void writeBundle(const File& file, const Bundle& bundle, const std::vector<BundleEntry>& kept,
                 OutputFile& out) {
    const auto write = [&](Bytes bytes) { out.write(bytes); };
    if (kept.size() == bundle.entries.size()) {
        file.stream(bundle.offset, bundle.size, write);
        return;
    }
    std::vector<BundleEntry> placed = kept;
    std::string plain = layOutBundle(placed);
    if (!bundle.compressed) {
        const std::uint64_t start = out.size();
        out.write(plain);
        for (std::size_t i = 0; i < kept.size(); ++i) {
            out.padTo(start + placed[i].offset);
            file.stream(bundle.offset + kept[i].offset, kept[i].size, write);
        }
        return;
    }
    BundleReader reader;
    for (std::size_t i = 0; i < kept.size(); ++i) {
        plain.resize(placed[i].offset);
        plain += reader.read(file, bundle, kept[i]).view();
    }
    out.write(compressBundleLike(file, bundle, plain));
}

void verifyBundles(const FatBinary& fat, const KeptTargets& keep, const FatBinary& pruned) {
    BundleReader before;
    BundleReader after;
    bool same = pruned.bundles.size() == fat.bundles.size();
    for (std::size_t i = 0; same && i < fat.bundles.size(); ++i)
        same = std::ranges::equal(
            keptEntries(fat.bundles[i], keep), pruned.bundles[i].entries,
            [&](const BundleEntry& a, const BundleEntry& b) {
                return a.id == b.id && before.read(fat.file, fat.bundles[i], a).view() ==
                                           after.read(pruned.file, pruned.bundles[i], b).view();
            });
    if (!same)
        throw Malformed("the copy's bundles came out wrong");
}

} // namespace

KeptTargets KeptTargets::parse(std::string_view list) {
    KeptTargets keep;
    for (const std::string_view id : split(list, ','))
        if (trim(id) == kSpirvTarget)
            keep.spirv = true;
        else
            keep.gpus.push_back(TargetId::parse(id));
    return keep;
}

std::set<std::string> writePruned(const FatBinary& fat, const KeptTargets& keep,
                                  const std::string& path) {
    requireCodeForEach(fat, keep);
    OutputFile out(path);
    ElfRewriter rewriter(fat, out);
    std::vector<std::uint64_t> addresses;
    std::set<std::string> targets;
    for (const Bundle& bundle : fat.bundles) {
        // As well aligned as it was, up to a page.
        out.padTo(
            alignUp(out.size(), std::uint64_t{1} << std::countr_zero(bundle.offset | kPageSize)));
        addresses.push_back(fat.addressAt(out.size()));
        const std::vector<BundleEntry> kept = keptEntries(bundle, keep);
        writeBundle(fat.file, bundle, kept, out);
        for (const BundleEntry& entry : kept)
            if (!entry.isPlaceholder())
                targets.insert(entry.target());
    }
    rewriter.redirect(Wrapper::kFat, addresses);
    rewriter.finish(kFatbinSection);
    out.commit();

    const FatBinary pruned(path);
    rewriter.verify(pruned.file);
    verifyBundles(fat, keep, pruned);
    return targets;
}

} // namespace rocm_ck::host
