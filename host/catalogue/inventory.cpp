#include "catalogue/inventory.hpp"

#include "object/kernel_keys.hpp"

#include <algorithm>
#include <set>

namespace rocm_ck::host {
namespace {

InventoryItem schemaItem(InventoryItem item, Bytes descriptor_bytes, const FamilyList& families) {
    try {
        const Descriptor descriptor = Descriptor::parse(descriptor_bytes);
        item.kernel = descriptor.name;
        item.descriptor = descriptor;
        item.spec_json = understand(families, descriptor).json();
    } catch (const Error& error) {
        item.obstacle = error;
    }
    return item;
}

/// The index holds only hashes of plain kernels' names, so their objects have to be read.
void addPlainKernels(const pack::Pack& pack, InventoryItem where,
                     std::vector<InventoryItem>& items) {
    try {
        const Buffer bytes =
            pack.read(pack.find(where.entry, where.target).value_or(pack::Entry{}));
        for (const KernelInfo& kernel : inspectCodeObject(bytes.view()).kernels)
            if (!kernel.descriptor)
                items.emplace_back(where).kernel = kernel.name;
    } catch (const Error& error) {
        where.obstacle = error;
        items.push_back(std::move(where));
    }
}

std::vector<InventoryItem> itemsOf(const pack::Pack& pack, const FamilyList& families) {
    std::vector<InventoryItem> items;
    std::set<std::pair<std::string, std::string>> with_plain_kernels;
    const auto at = [&](const std::string& entry, const std::string& target) {
        return InventoryItem{pack.path(), entry, target, {}, {}, {}, {}};
    };
    for (const pack::KeyRecord& record : pack.keys())
        if (isNameKey(record.key) && record.value.empty())
            with_plain_kernels.emplace(record.name, record.target);
        else if (isNameKey(record.key))
            items.push_back(schemaItem(at(record.name, record.target), record.value, families));
    for (const auto& [entry, target] : with_plain_kernels)
        addPlainKernels(pack, at(entry, target), items);
    // Without an index of kernels, entries are all that can be asked for.
    if (pack.kind() == pack::Pack::Kind::Foreign)
        for (const pack::Entry& entry : pack.entries())
            items.emplace_back(at(entry.name, entry.target)).kernel = entry.name;
    std::ranges::sort(items, {}, [](const InventoryItem& item) {
        return std::tie(item.kernel, item.target, item.entry);
    });
    return items;
}

} // namespace

std::vector<InventoryItem> takeInventory(const Survey& survey, const FamilyList& families) {
    std::vector<InventoryItem> items;
    for (const FoundPack& found : survey.packs) {
        std::optional<Error> failure = found.failure;
        try {
            if (found.pack)
                std::ranges::move(itemsOf(*found.pack, families), std::back_inserter(items));
        } catch (const Error& error) {
            failure = error;
        }
        if (failure)
            items.push_back({found.path, {}, {}, {}, {}, {}, failure});
    }
    return items;
}

} // namespace rocm_ck::host
