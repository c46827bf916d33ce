#include "split/elf_layout.hpp"

#include <map>

namespace rocm_ck::host {
namespace {

void checkSegments(const HostElf& elf, std::uint64_t file_size) {
    constexpr std::uint64_t kAddressSpace = std::uint64_t{1} << 56;
    constexpr std::uint64_t kMaxAlignment = 1 << 30;
    std::uint64_t top = 0;
    for (const Elf64_Phdr& segment : elf.segments) {
        if (segment.p_filesz > 0 && !fits(segment.p_offset, segment.p_filesz, file_size))
            throw Malformed("it is cut short: a segment lies beyond its end");
        if (segment.p_type != PT_LOAD)
            continue;
        const std::uint64_t alignment = std::max(segment.p_align, kPageSize);
        if (!std::has_single_bit(alignment) || alignment > kMaxAlignment ||
            (segment.p_vaddr - segment.p_offset) % alignment != 0)
            throw Malformed("a segment is misaligned");
        if (segment.p_vaddr < top || segment.p_filesz > segment.p_memsz ||
            !fits(segment.p_vaddr, segment.p_memsz, kAddressSpace))
            throw Malformed("its segments overlap or are out of order");
        top = segment.p_vaddr + segment.p_memsz;
    }
}

} // namespace

std::optional<std::size_t> loadHolding(const HostElf& elf, std::uint64_t offset,
                                       std::uint64_t size) {
    for (std::size_t i = 0; i < elf.segments.size(); ++i) {
        const Elf64_Phdr& segment = elf.segments[i];
        if (segment.p_type == PT_LOAD && offset >= segment.p_offset &&
            fits(offset - segment.p_offset, size, segment.p_filesz))
            return i;
    }
    return std::nullopt;
}

void checkLayout(const HostElf& elf, std::uint64_t file_size) {
    checkSegments(elf, file_size);
    std::multimap<std::uint64_t, std::uint64_t> ranges{
        {0, sizeof(Elf64_Ehdr)},
        {elf.header.e_phoff, bytesOfArray(elf.segments).size()},
        {elf.header.e_shoff, bytesOfArray(elf.sections).size()}};
    for (const Elf64_Shdr& section : elf.sections) {
        if (!hasBytes(section))
            continue;
        ranges.emplace(section.sh_offset, section.sh_size);
        if (!isLoaded(section))
            continue;
        const std::optional<std::size_t> load =
            loadHolding(elf, section.sh_offset, section.sh_size);
        if (!load || elf.segments[*load].p_vaddr - elf.segments[*load].p_offset !=
                         section.sh_addr - section.sh_offset)
            throw Malformed("no segment loads section ",
                            stringAt(elf.section_names, section.sh_name), " at its address");
    }
    std::uint64_t end = 0;
    for (const auto& [offset, size] : ranges) {
        if (!fits(offset, size, file_size))
            throw Malformed("it is cut short: a section lies beyond its end");
        if (offset < end)
            throw Malformed("its sections overlap at byte ", offset);
        end = offset + size;
    }
}

} // namespace rocm_ck::host
