#include "pack/writer.hpp"

#include "base/parallel.hpp"
#include "pack/pack_builder.hpp"

#include <algorithm>

namespace rocm_ck::host::pack {
namespace {

constexpr std::uint64_t kBudgetPerThread = 24 << 20;

struct Prepared {
    ContentHash hash;
    std::vector<SecondaryKey> keys;
    PackBuilder::Adder add;
};

void checkItem(const Item& item) {
    reading(item.origin, [&] {
        withinLimit(item.name.size(), kMaxNameLength, "bytes in a name");
        withinLimit(item.target.size(), kMaxTargetLength, "bytes in a target");
        withinLimit(item.size, kMaxObjectSize, "bytes in an object");
        // MessagePack strings are UTF-8, and AMD's Python reader holds them to that.
        if (!isUtf8(item.name) || !isUtf8(item.target) || item.name.empty() || item.target.empty())
            throw Malformed("an entry's name and target must be UTF-8 and not empty");
    });
}

bool sameEntry(const Item& a, const Item& b) {
    return a.name == b.name && a.output == b.output && a.target == b.target;
}

/// A second copy of an entry is left out.
void addAll(const std::vector<Item>& items,
            const std::vector<std::unique_ptr<PackBuilder>>& builders, unsigned threads) {
    ContentHash last_hash;
    runInOrder(
        items.size(), threads, kBudgetPerThread * std::max(threads, 2U),
        [&](std::size_t i) { return items[i].size; },
        [&](std::size_t i) {
            Object object = items[i].load();
            reading(items[i].origin, [&] {
                withinLimit(object.bytes.size(), kMaxObjectSize, "bytes in an object");
            });
            const ContentHash hash = hash128(object.bytes.view());
            return Prepared{hash, std::move(object.keys),
                            builders.at(items[i].output)->prepare(object.bytes.view(), hash)};
        },
        [&](std::size_t i, const Prepared& prepared) {
            const Item& item = items[i];
            if (i == 0 || !sameEntry(items[i - 1], item))
                prepared.add(item, prepared.keys);
            else if (prepared.hash != last_hash)
                throw Error(ROCM_CK_INVALID_ARGUMENT, items[i - 1].origin, " and ", item.origin,
                            " hold different objects named '", item.name, "' for ", item.target,
                            ": rename one");
            last_hash = prepared.hash;
        });
}

} // namespace

std::vector<PackSummary> writePacks(const std::vector<Output>& outputs, std::vector<Item> items,
                                    const WriteOptions& options) {
    withinLimit(items.size(), kMaxEntries, "entries");
    for (const Item& item : items)
        checkItem(item);
    std::ranges::sort(items, {}, [](const Item& item) {
        return std::tie(item.name, item.output, item.target, item.origin);
    });
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < items.size(); ++i)
        total += i == 0 || !sameEntry(items[i - 1], items[i]) ? items[i].size : 0;
    std::uint64_t done = 0;
    const auto progress = [&](std::uint64_t bytes) {
        if (options.progress)
            options.progress(done += bytes, total);
    };

    WriteOptions settled = options;
    settled.threads = options.threads != 0 ? options.threads : availableCores();
    std::vector<std::unique_ptr<PackBuilder>> builders;
    builders.reserve(outputs.size());
    for (const Output& output : outputs)
        builders.push_back((options.compact || output.debug ? buildCompactPack : buildDefaultPack)(
            output, settled, progress));
    addAll(items, builders, settled.threads);
    std::vector<PackSummary> summaries;
    summaries.reserve(builders.size());
    for (const auto& builder : builders)
        summaries.push_back(builder->finish());
    for (const auto& builder : builders)
        builder->commit();
    return summaries;
}

} // namespace rocm_ck::host::pack
