// HIP's kind of bundle: clang's offload bundles.
#include "object/bundle_kind.hpp"
#include "object/compress_bundle.hpp"

#include <algorithm>
#include <set>

namespace rocm_ck::host {
namespace {

/// The target whose code HIP would load on a device, or null.
const std::string* loadedByHip(const std::vector<std::string>& targets, const TargetId& device) {
    const std::string* best = nullptr;
    const std::string* spirv = nullptr;
    Fit best_fit;
    for (const std::string& target : targets) {
        if (target == kSpirvTarget)
            spirv = &target;
        const std::optional<TargetId> code = TargetId::tryParse(target);
        const Fit fit = code ? fitOf(*code, device) : Fit{};
        if (fit.runs() && (best == nullptr || fit.rank() < best_fit.rank())) {
            best = &target;
            best_fit = fit;
        }
    }
    return best != nullptr ? best : spirv;
}

class HipBundles final : public BundleKind {
public:
    HipBundles()
        : BundleKind({.runtime = Runtime::Hip,
                      .code_sections = {".hip_fatbin"},
                      .wrapper_section = ".hipFatBinSegment",
                      .wrapper_magic = 0x48495046,
                      .last_wrapper_version = 1,
                      .alignment = 4096}) {}

    bool begins(Bytes head) const override { return hasBundleMagic(head); }

    std::vector<Bundle> scan(const File& file, std::uint64_t offset,
                             std::uint64_t size) const override {
        return scanBundles(file, offset, size);
    }

    void write(const File& file, const Bundle& bundle, const std::vector<BundleEntry>& kept,
               const ByteSink& out) const override {
        if (bundle.bare) {
            file.stream(bundle.offset, kept.empty() ? 0 : bundle.size, std::cref(out));
            return;
        }
        std::vector<BundleEntry> placed = kept;
        std::string plain = layOutBundle(placed);
        if (!bundle.compressed) {
            out(plain);
            std::uint64_t end = plain.size();
            for (std::size_t i = 0; i < kept.size(); ++i) {
                if (kept[i].isPlaceholder())
                    continue;
                out(std::string(placed[i].offset - end, '\0'));
                file.stream(bundle.offset + kept[i].offset, kept[i].size, std::cref(out));
                end = placed[i].offset + placed[i].size;
            }
            // Readers check even an empty entry's offset against the bundle's size.
            if (!placed.empty())
                out(std::string(placed.back().offset + placed.back().size - end, '\0'));
            return;
        }
        BundleReader reader;
        for (std::size_t i = 0; i < kept.size(); ++i) {
            plain.resize(placed[i].offset);
            plain += reader.read(file, bundle, kept[i]).view();
        }
        out(compressBundleLike(file, bundle, plain));
    }

    std::optional<std::string> partOf(std::string_view target) const override {
        if (target == kSpirvTarget)
            return std::string(target);
        const std::optional<TargetId> id = TargetId::tryParse(target);
        return id && !id->isNvidia() ? std::optional(id->processor) : std::nullopt;
    }

    std::vector<std::string> usedBy(const std::vector<std::string>& targets,
                                    const TargetId& gpu) const override {
        std::set<std::string> used;
        for (unsigned setting = 0; setting < 4 && !gpu.isNvidia(); ++setting) {
            TargetId device = gpu;
            device.features.emplace("sramecc", (setting & 1) != 0);
            device.features.emplace("xnack", (setting & 2) != 0);
            if (const std::string* target = loadedByHip(targets, device))
                used.insert(*target);
        }
        return {used.begin(), used.end()};
    }
};

} // namespace

const BundleKind& hipBundles() {
    static const HipBundles kind;
    return kind;
}

} // namespace rocm_ck::host
