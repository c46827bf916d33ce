#include "split/link_shim.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

std::optional<std::size_t> sectionOfType(const HostElf& elf, std::uint32_t type) {
    const auto found = std::ranges::find(elf.sections, type, &Elf64_Shdr::sh_type);
    if (found == elf.sections.end())
        return std::nullopt;
    return found - elf.sections.begin();
}

Elf64_Word addString(std::string& table, std::string_view text) {
    const auto offset = static_cast<Elf64_Word>(table.size());
    table += cat(text, '\0');
    return offset;
}

/// Imports are never looked up through the hash tables, so those stay valid.
bool renameImport(ElfRewriter& rewriter, std::size_t table, std::string_view from,
                  std::string_view to) {
    std::string& names = rewriter.edit(rewriter.original().sections[table].sh_link);
    std::vector<Elf64_Sym> symbols = loadArray<Elf64_Sym>(rewriter.edit(table));
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        if (symbols[i].st_shndx != SHN_UNDEF || stringAt(names, symbols[i].st_name) != from)
            continue;
        symbols[i].st_name = addString(names, to);
        rewriter.put({table, i * sizeof(Elf64_Sym)}, symbols[i]);
        if (const auto versions = sectionOfType(rewriter.original(), SHT_GNU_versym))
            rewriter.put({*versions, i * sizeof(Elf64_Versym)}, Elf64_Versym{VER_NDX_GLOBAL});
        return true;
    }
    return false;
}

/// GNU ld leaves spare entries. lld leaves none, and the table cannot move, so one goes that the
/// loader does not need: a hint, or a size that is the same in every file.
void freeOneEntry(std::vector<Elf64_Dyn>& entries) {
    if (std::ranges::count(entries, DT_NULL, &Elf64_Dyn::d_tag) > 1) {
        entries.erase(std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag));
        return;
    }
    for (const int tag : {DT_RELACOUNT, DT_SYMENT})
        if (const auto spare = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
            spare != entries.end()) {
            entries.erase(spare);
            return;
        }
    throw Malformed("its dynamic section has no room for the shim: preload that instead");
}

} // namespace

void linkShim(ElfRewriter& rewriter, std::string_view library) {
    const HostElf& elf = rewriter.original();
    const std::optional<std::size_t> dynamic = sectionOfType(elf, SHT_DYNAMIC);
    const std::optional<std::size_t> symbols = sectionOfType(elf, SHT_DYNSYM);
    if (!dynamic || !symbols ||
        !renameImport(rewriter, *symbols, "__hipRegisterFatBinary", "rocm_ck_shim_register"))
        throw Malformed("it does not import __hipRegisterFatBinary, so the shim cannot serve it");
    renameImport(rewriter, *symbols, "__hipUnregisterFatBinary", "rocm_ck_shim_unregister");

    const std::size_t strings = elf.sections[*symbols].sh_link;
    if (elf.sections[strings].sh_type != SHT_STRTAB || !isLoaded(elf.sections[strings]))
        throw Malformed("its dynamic symbols have no string table");
    std::string& names = rewriter.edit(strings);
    std::vector<Elf64_Dyn> entries = loadArray<Elf64_Dyn>(rewriter.edit(*dynamic));
    freeOneEntry(entries);
    // Last among the dependencies, since some, like a sanitizer's runtime, must stay first.
    auto place = entries.begin();
    for (auto entry = entries.begin(); entry != entries.end(); ++entry)
        if (entry->d_tag == DT_NEEDED)
            place = entry + 1;
    entries.insert(place, {DT_NEEDED, {addString(names, library)}});
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].d_tag == DT_STRSZ)
            entries[i].d_un.d_val = names.size();
        rewriter.put({*dynamic, i * sizeof(Elf64_Dyn)}, entries[i]);
    }
}

} // namespace rocm_ck::host
