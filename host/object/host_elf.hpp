// The tables of an executable or shared library that may be far too large to read whole.
#pragma once

#include "base/file.hpp"
#include "object/elf.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

struct HostElf {
    Elf64_Ehdr header{};
    std::vector<Elf64_Phdr> segments;
    std::vector<Elf64_Shdr> sections;
    std::string section_names;

    explicit HostElf(const File& file) : header(readElfHeader(file.head(sizeof header).view())) {
        segments = loadArray<Elf64_Phdr>(
            file.read(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)).view());
        sections = loadArray<Elf64_Shdr>(
            file.read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)).view());
        if (header.e_shstrndx != SHN_UNDEF && header.e_shstrndx < sections.size()) {
            const Elf64_Shdr& names = sections[header.e_shstrndx];
            section_names = file.read(names.sh_offset, names.sh_size).view();
        }
    }

    /// The number of the first section of this name that has bytes in the file.
    std::optional<std::size_t> find(std::string_view name) const {
        for (std::size_t i = 0; i < sections.size() && !section_names.empty(); ++i)
            if (sections[i].sh_type != SHT_NOBITS &&
                stringAt(section_names, sections[i].sh_name) == name)
                return i;
        return std::nullopt;
    }
};

inline constexpr std::string_view kFatbinSection = ".hip_fatbin";

} // namespace rocm_ck::host
