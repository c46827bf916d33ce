#include "object/elf.hpp"

namespace rocm_ck::host {

bool hasElfMagic(Bytes bytes) { return bytes.starts_with(ELFMAG); }

Elf64_Ehdr readElfHeader(Bytes bytes) {
    if (!hasElfMagic(bytes))
        throw Malformed("it is not an ELF file");
    const auto header = load<Elf64_Ehdr>(bytes);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        throw Malformed("it is not a 64-bit little-endian ELF file");
    if ((header.e_phnum != 0 && header.e_phentsize != sizeof(Elf64_Phdr)) ||
        (header.e_shnum != 0 && header.e_shentsize != sizeof(Elf64_Shdr)))
        throw Malformed("its ELF header gives wrong sizes for table entries");
    return header;
}

std::string_view stringAt(Bytes table, std::uint64_t offset) {
    const std::size_t end = table.find('\0', offset);
    if (end == Bytes::npos)
        throw Malformed("a name lies outside its string table");
    return table.substr(offset, end - offset);
}

ElfView::ElfView(Bytes bytes)
    : bytes_(bytes), header_(readElfHeader(bytes)),
      segments_(loadArray<Elf64_Phdr>(
          slice(bytes, header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr)))),
      sections_(loadArray<Elf64_Shdr>(
          slice(bytes, header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr)))) {
    for (const Elf64_Phdr& segment : segments_) {
        slice(bytes, segment.p_offset, segment.p_filesz);
        if (segment.p_type == PT_LOAD && segment.p_filesz > segment.p_memsz)
            throw Malformed("a segment is larger in the file than in memory");
    }
    for (const Elf64_Shdr& each : sections_) {
        contents(each);
        section(each.sh_link);
    }
    if (!sections_.empty())
        section(header_.e_shstrndx);
}

const Elf64_Shdr& ElfView::section(std::uint64_t index) const {
    if (index >= sections_.size())
        throw Malformed("it refers to section ", index, " of ", sections_.size());
    return sections_[index];
}

Bytes ElfView::contents(const Elf64_Shdr& section) const {
    const bool in_file = section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL;
    return in_file ? slice(bytes_, section.sh_offset, section.sh_size) : Bytes{};
}

std::string_view ElfView::nameOf(const Elf64_Shdr& named) const {
    return header_.e_shstrndx == SHN_UNDEF
               ? ""
               : stringAt(contents(section(header_.e_shstrndx)), named.sh_name);
}

std::vector<ElfSymbol> ElfView::symbols(std::uint32_t table_type) const {
    std::vector<ElfSymbol> symbols;
    for (const Elf64_Shdr& table : sections_) {
        if (table.sh_type != table_type)
            continue;
        const Bytes names = contents(section(table.sh_link));
        for (const Elf64_Sym& raw : loadArray<Elf64_Sym>(contents(table)))
            symbols.push_back({stringAt(names, raw.st_name), raw});
        break;
    }
    return symbols;
}

Bytes ElfView::atAddress(std::uint64_t address, std::uint64_t size) const {
    for (const Elf64_Phdr& segment : segments_)
        if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
            fits(address - segment.p_vaddr, size, segment.p_filesz))
            return slice(bytes_, segment.p_offset + (address - segment.p_vaddr), size);
    throw Malformed("no segment holds the ", size, " bytes at address ", address);
}

std::optional<Bytes> ElfView::note(std::string_view owner, std::uint32_t type) const {
    for (const Elf64_Phdr& segment : segments_) {
        if (segment.p_type != PT_NOTE)
            continue;
        const Bytes notes = slice(bytes_, segment.p_offset, segment.p_filesz);
        for (std::uint64_t at = 0; at < notes.size();) {
            const auto entry = load<Elf64_Nhdr>(notes, at);
            const Bytes name = slice(notes, at + sizeof entry, entry.n_namesz);
            at += sizeof entry + alignUp(entry.n_namesz, 4);
            const Bytes description = slice(notes, at, entry.n_descsz);
            if (entry.n_type == type && name.substr(0, name.find('\0')) == owner)
                return description;
            at += alignUp(entry.n_descsz, 4);
        }
    }
    return std::nullopt;
}

} // namespace rocm_ck::host
