// The tables of an ELF file that may be far too large to read whole.
#pragma once

#include "base/file.hpp"
#include "object/elf.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

struct FileRange {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    std::uint64_t end() const { return offset + size; }
};

struct HostElf {
    FileRange range; ///< in the file, which may be an archive. Other offsets count from its start
    Elf64_Ehdr header{};
    std::vector<Elf64_Phdr> segments;
    std::vector<Elf64_Shdr> sections;
    std::string section_names;

    explicit HostElf(const File& file) : HostElf(file, {0, file.size()}) {}
    HostElf(const File& file, FileRange where);

    /// Malformed if that lies outside `range`.
    FileRange locate(std::uint64_t offset, std::uint64_t size) const;
    Buffer read(const File& file, std::uint64_t offset, std::uint64_t size) const;
    std::string_view nameOf(const Elf64_Shdr& section) const;
    /// The number of the first section of this name that has bytes in the file.
    std::optional<std::size_t> find(std::string_view name) const;
};

/// Whether these bytes begin a little-endian ELF64 file that is not for a GPU.
bool isHostElf(Bytes head);

} // namespace rocm_ck::host
