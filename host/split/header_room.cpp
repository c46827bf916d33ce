#include "split/header_room.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

bool isDynamicTable(const Elf64_Shdr& section) {
    switch (section.sh_type) {
    case SHT_HASH:
    case SHT_GNU_HASH:
    case SHT_DYNSYM:
    case SHT_STRTAB:
    case SHT_GNU_versym:
    case SHT_GNU_verneed:
    case SHT_GNU_verdef: return true;
    default: return false;
    }
}

} // namespace

HeaderRoom planHeaderRoom(const HostElf& elf, std::uint64_t bytes) {
    if (bytes == 0)
        return {};
    const std::uint64_t table_size = bytesOfArray(elf.segments).size();
    const std::optional<std::size_t> home = loadHolding(elf, elf.header.e_phoff, table_size);
    if (!home)
        throw Malformed("its program headers are not loaded");
    const std::uint64_t limit = endOf(elf.segments[*home]);
    std::uint64_t end = elf.header.e_phoff + table_size;

    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < elf.sections.size(); ++i)
        if (hasBytes(elf.sections[i]) && within(elf.sections[i].sh_offset, end, limit - end))
            order.push_back(i);
    std::ranges::sort(order, {}, [&](std::size_t i) { return elf.sections[i].sh_offset; });
    const auto startOf = [&](std::size_t n) {
        return n < order.size() ? elf.sections[order[n]].sh_offset : limit;
    };

    // Notes are never evicted: a core dump has the build ID only if it is in the first page.
    std::optional<std::size_t> smallest;
    std::size_t n = 0;
    for (; startOf(n) < end + bytes && n < order.size(); ++n) {
        const Elf64_Shdr& section = elf.sections[order[n]];
        // The dynamic section is here only if patchelf has already moved it from its place.
        const bool movable = isDynamicTable(section) || section.sh_type == SHT_DYNAMIC ||
                             section.sh_type == SHT_NOTE ||
                             stringAt(elf.section_names, section.sh_name) == ".interp";
        if (!movable || !isLoaded(section) || section.sh_addralign > 8)
            break;
        if (isDynamicTable(section) && startOf(n + 1) >= end + bytes &&
            (!smallest || section.sh_size < elf.sections[order[*smallest]].sh_size))
            smallest = n;
        end = endOf(section);
    }
    HeaderRoom room;
    if (startOf(n) < end + bytes) {
        if (!smallest)
            throw Malformed("there is no room for another program header");
        n = *smallest;
        room.evicted = order[n];
    }
    order.resize(n);
    room.slid = std::move(order);
    return room;
}

} // namespace rocm_ck::host
