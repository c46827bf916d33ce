#include "split/device_packs.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/target_id.hpp"
#include "pack/pack.hpp"

namespace rocm_ck::host {

bool isPackLabel(std::string_view label) { return isPartName(label); }

void DevicePacks::add(const FatFile& fat, const std::string& name) {
    sources_[fat.file().path()] = fat.file().identity();
    for (std::size_t i = 0, units = fat.targets().size(); i < units; ++i)
        for (pack::Item& item : fat.items(i, cat(name, "#", i), maker_)) {
            const std::string label = partOf(item.target);
            item.output =
                static_cast<std::size_t>(std::ranges::find(labels_, label) - labels_.begin());
            if (item.output == labels_.size())
                labels_.push_back(label);
            items_.push_back(std::move(item));
        }
}

std::vector<pack::PackSummary> DevicePacks::write(Staging& staging,
                                                  const pack::WriteOptions& options) const {
    std::vector<pack::Output> outputs(labels_.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        outputs[i].path = staging.newPath();
        outputs[i].stored = isMappedPart(labels_[i]) && !options.level;
    }
    // Hashing on the way in saves reading, and perhaps expanding, every bundle a second time.
    std::vector<ContentHash> hashes(items_.size());
    std::vector<pack::Item> hashing = items_;
    for (std::size_t i = 0; i < items_.size(); ++i)
        hashing[i].load = [this, &hashes, i] {
            pack::Object object = items_[i].load();
            hashes[i] = hash128(object.bytes.view());
            return object;
        };
    std::vector<pack::PackSummary> summaries =
        pack::writePacks(outputs, std::move(hashing), options);

    std::vector<std::unique_ptr<pack::Pack>> packs;
    packs.reserve(outputs.size());
    for (const pack::Output& output : outputs)
        packs.push_back(pack::Pack::open(output.path));
    constexpr std::uint64_t kBudget = 64 << 20;
    runInOrder(
        items_.size() + packs.size(), options.threads != 0 ? options.threads : availableCores(),
        kBudget, [&](std::size_t i) { return i < items_.size() ? items_[i].size : 0; },
        [&](std::size_t i) {
            if (i >= items_.size()) {
                packs[i - items_.size()]->verifyLayout();
                return true;
            }
            const pack::Item& item = items_[i];
            const pack::Pack& from = *packs[item.output];
            const std::optional<pack::Entry> entry = from.find(item.name, item.target);
            return entry && hash128(from.read(*entry).view()) == hashes[i];
        },
        [&](std::size_t i, bool intact) {
            if (!intact)
                throw Error(ROCM_CK_IO_ERROR, items_[i].name, " for ", items_[i].target,
                            " did not come back from its pack");
        });
    for (const auto& [path, identity] : sources_)
        if (identityOf(path) != identity)
            throw Error(ROCM_CK_IO_ERROR, path, " changed while it was being read");
    return summaries;
}

} // namespace rocm_ck::host
