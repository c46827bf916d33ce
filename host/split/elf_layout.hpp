// Where the parts of a host ELF file lie, in the file and in memory.
#pragma once

#include "split/fat_section.hpp"

namespace rocm_ck::host {

inline constexpr std::uint64_t kPageSize = 4096;

inline bool hasBytes(const Elf64_Shdr& section) {
    return section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size > 0;
}

inline bool isLoaded(const Elf64_Shdr& section) { return (section.sh_flags & SHF_ALLOC) != 0; }
inline std::uint64_t endOf(const Elf64_Shdr& section) {
    return section.sh_offset + section.sh_size;
}
inline std::uint64_t endOf(const Elf64_Phdr& segment) {
    return segment.p_offset + segment.p_filesz;
}

/// The number of the PT_LOAD that maps this range of the file.
std::optional<std::size_t> loadHolding(const HostElf& elf, std::uint64_t offset,
                                       std::uint64_t size);

/// Malformed unless sections and segments lie within the file, and agree on what is where.
void checkLayout(const HostElf& elf, std::uint64_t file_size);

} // namespace rocm_ck::host
