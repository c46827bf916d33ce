#include "object/strip.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::uint16_t kDropped = 0xffff;

/// Each section's new number. The loaded dynamic symbols hold section numbers and must not change,
/// so a debug section before the last loaded one is emptied but keeps its place.
std::vector<std::uint16_t> renumber(const ElfView& elf) {
    const auto& sections = elf.sections();
    std::size_t fixed = 1;
    for (std::size_t i = 0; i < sections.size(); ++i)
        if ((sections[i].sh_flags & SHF_ALLOC) != 0)
            fixed = i + 1;
    std::vector<std::uint16_t> numbers;
    numbers.reserve(sections.size());
    std::uint16_t next = 0;
    for (std::size_t i = 0; i < sections.size(); ++i)
        numbers.push_back(i >= fixed && isDebugSection(elf, sections[i]) ? kDropped : next++);
    return numbers;
}

std::uint16_t mapped(const std::vector<std::uint16_t>& numbers, std::uint64_t index) {
    return index < numbers.size() && numbers[index] != kDropped ? numbers[index] : SHN_UNDEF;
}

/// Symbols keep their numbers, which relocations use; those of dropped sections become absolute.
std::string renumberSymbols(Bytes table, const std::vector<std::uint16_t>& numbers) {
    std::vector<Elf64_Sym> symbols = loadArray<Elf64_Sym>(table);
    for (Elf64_Sym& symbol : symbols)
        if (symbol.st_shndx < numbers.size())
            symbol.st_shndx =
                numbers[symbol.st_shndx] == kDropped ? SHN_ABS : numbers[symbol.st_shndx];
    return std::string(bytesOfArray(symbols));
}

std::uint64_t endOfLoadedBytes(const ElfView& elf) {
    const Elf64_Ehdr& header = elf.header();
    std::uint64_t end =
        std::max(sizeof header, header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
    for (const Elf64_Phdr& segment : elf.segments())
        end = std::max(end, segment.p_offset + segment.p_filesz);
    return end;
}

} // namespace

bool isDebugSection(const ElfView& elf, const Elf64_Shdr& section) {
    const std::string_view name = elf.nameOf(section);
    const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
    return (section.sh_flags & SHF_ALLOC) == 0 &&
           (begins(".debug") || begins(".zdebug") || begins(".rela.debug") || begins(".rel.debug"));
}

Buffer stripDebug(Buffer object) {
    const ElfView elf(object.view());
    if (elf.header().e_type != ET_DYN ||
        std::ranges::none_of(elf.sections(),
                             [&](const auto& each) { return isDebugSection(elf, each); }))
        return object;
    const std::vector<std::uint16_t> numbers = renumber(elf);
    std::string out(slice(elf.bytes(), 0, endOfLoadedBytes(elf)));
    std::vector<Elf64_Shdr> kept;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        if (numbers[i] == kDropped)
            continue;
        Elf64_Shdr section = elf.sections()[i];
        if (i != 0 && (section.sh_flags & SHF_ALLOC) == 0) {
            const Bytes contents = isDebugSection(elf, section) ? Bytes{} : elf.contents(section);
            out.resize(
                alignUp(out.size(), std::clamp<std::uint64_t>(section.sh_addralign, 1, 4096)));
            section.sh_offset = out.size();
            out += section.sh_type == SHT_SYMTAB ? renumberSymbols(contents, numbers) : contents;
            section.sh_size = out.size() - section.sh_offset;
            if (out.size() > 2 * object.size() + 4096)
                throw Malformed("its sections overlap");
        }
        section.sh_link = mapped(numbers, section.sh_link);
        if (section.sh_type == SHT_RELA || section.sh_type == SHT_REL)
            section.sh_info = mapped(numbers, section.sh_info);
        kept.push_back(section);
    }
    out.resize(alignUp(out.size(), alignof(Elf64_Shdr)));
    Elf64_Ehdr header = elf.header();
    header.e_shoff = out.size();
    header.e_shnum = static_cast<std::uint16_t>(kept.size());
    header.e_shstrndx = mapped(numbers, header.e_shstrndx);
    out += bytesOfArray(kept);
    out.replace(0, sizeof header, bytesOf(header));
    return Buffer(out);
}

} // namespace rocm_ck::host
