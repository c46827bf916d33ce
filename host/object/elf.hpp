// A bounds-checked view of a little-endian ELF64 file in memory.
#pragma once

#include "base/bytes.hpp"

#include <elf.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

bool hasElfMagic(Bytes bytes);
/// Malformed unless `bytes` begin with the header of a little-endian ELF64 file.
Elf64_Ehdr readElfHeader(Bytes bytes);
/// The null-terminated string at `offset`.
std::string_view stringAt(Bytes table, std::uint64_t offset);

template <class T>
std::vector<T> loadArray(Bytes bytes) {
    std::vector<T> array(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(array.data()), array.size() * sizeof(T));
    return array;
}

template <class T>
Bytes bytesOfArray(const std::vector<T>& array) {
    return {reinterpret_cast<const char*>(array.data()), array.size() * sizeof(T)};
}

struct ElfSymbol {
    std::string_view name;
    Elf64_Sym raw;

    bool defined() const { return raw.st_shndx != SHN_UNDEF; }
};

class ElfView {
public:
    /// Malformed if a table, a segment or a section lies outside `bytes`.
    explicit ElfView(Bytes bytes);

    Bytes bytes() const { return bytes_; }
    const Elf64_Ehdr& header() const { return header_; }
    const std::vector<Elf64_Phdr>& segments() const { return segments_; }
    const std::vector<Elf64_Shdr>& sections() const { return sections_; }

    const Elf64_Shdr& section(std::uint64_t index) const;
    Bytes contents(const Elf64_Shdr& section) const;
    std::string_view nameOf(const Elf64_Shdr& section) const;
    /// Of the first table of this type: SHT_DYNSYM or SHT_SYMTAB.
    std::vector<ElfSymbol> symbols(std::uint32_t table_type) const;
    std::vector<ElfSymbol> dynamicSymbols() const { return symbols(SHT_DYNSYM); }
    /// The file's bytes that a loader would place at an address.
    Bytes atAddress(std::uint64_t address, std::uint64_t size) const;
    std::optional<Bytes> note(std::string_view owner, std::uint32_t type) const;

private:
    Bytes bytes_;
    Elf64_Ehdr header_;
    std::vector<Elf64_Phdr> segments_;
    std::vector<Elf64_Shdr> sections_;
};

} // namespace rocm_ck::host
