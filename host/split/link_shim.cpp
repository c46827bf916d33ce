#include "split/link_shim.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kHipRegister = "__hipRegisterFatBinary";
constexpr std::string_view kHipUnregister = "__hipUnregisterFatBinary";
constexpr std::string_view kShimRegister = "rocm_ck_reg";
constexpr std::string_view kShimUnregister = "rocm_ck_un";
static_assert(kShimRegister.size() + 1 + kShimUnregister.size() <= kHipRegister.size());

std::optional<std::size_t> sectionOfType(const HostElf& elf, std::uint32_t type) {
    const auto found = std::ranges::find(elf.sections, type, &Elf64_Shdr::sh_type);
    if (found == elf.sections.end())
        return std::nullopt;
    return found - elf.sections.begin();
}

std::optional<std::size_t> findImport(const std::vector<Elf64_Sym>& symbols, Bytes names,
                                      std::string_view name) {
    for (std::size_t i = 0; i < symbols.size(); ++i)
        if (symbols[i].st_shndx == SHN_UNDEF && stringAt(names, symbols[i].st_name) == name)
            return i;
    return std::nullopt;
}

/// Linkers let one string be the end of another.
bool ownsItsName(const std::vector<Elf64_Sym>& symbols, Bytes names, std::size_t index) {
    const Elf64_Word start = symbols[index].st_name;
    const std::size_t size = stringAt(names, start).size();
    return start > 0 && names[start - 1] == '\0' &&
           std::ranges::count_if(symbols, [&](const Elf64_Sym& other) {
               return within(other.st_name, start, size);
           }) == 1;
}

/// Imports are never looked up through the hash tables, so those stay valid. Returns where the
/// library's name is in the string table.
Elf64_Word renameImports(ElfRewriter& rewriter, std::size_t table, std::string& names,
                         std::string_view library) {
    std::vector<Elf64_Sym> symbols = loadArray<Elf64_Sym>(rewriter.edit(table));
    const std::optional<std::size_t> add = findImport(symbols, names, kHipRegister);
    const std::optional<std::size_t> remove = findImport(symbols, names, kHipUnregister);
    if (!add || !remove)
        throw Malformed("it does not import ", add ? kHipUnregister : kHipRegister,
                        ", so the shim cannot serve it");
    // The three new strings normally fit where the two old ones were, and the table stays put.
    const bool in_place = library.size() <= kHipUnregister.size() &&
                          ownsItsName(symbols, names, *add) && ownsItsName(symbols, names, *remove);
    const auto store = [&](Elf64_Word where, std::string_view text) {
        const auto at = in_place ? where : static_cast<Elf64_Word>(names.size());
        names.replace(at, text.size() + 1, cat(text, '\0'));
        return at;
    };
    const Elf64_Word library_name = store(symbols[*remove].st_name, library);
    symbols[*add].st_name = store(symbols[*add].st_name, kShimRegister);
    symbols[*remove].st_name = store(
        static_cast<Elf64_Word>(symbols[*add].st_name + kShimRegister.size() + 1), kShimUnregister);
    for (const std::size_t i : {*add, *remove}) {
        rewriter.put({table, i * sizeof(Elf64_Sym)}, symbols[i]);
        if (const auto versions = sectionOfType(rewriter.original(), SHT_GNU_versym))
            rewriter.put({*versions, i * sizeof(Elf64_Versym)}, Elf64_Versym{VER_NDX_GLOBAL});
    }
    return library_name;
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
    if (!dynamic || !symbols)
        throw Malformed("it is linked statically, so the shim cannot serve it");
    const std::size_t strings = elf.sections[*symbols].sh_link;
    std::string& names = rewriter.edit(strings);
    if (elf.sections[strings].sh_type != SHT_STRTAB || !isLoaded(elf.sections[strings]))
        throw Malformed("its dynamic symbols have no string table");
    const Elf64_Word library_name = renameImports(rewriter, *symbols, names, library);
    std::vector<Elf64_Dyn> entries = loadArray<Elf64_Dyn>(rewriter.edit(*dynamic));
    freeOneEntry(entries);
    // Last among the dependencies, since some, like a sanitizer's runtime, must stay first.
    auto place = entries.begin();
    for (auto entry = entries.begin(); entry != entries.end(); ++entry)
        if (entry->d_tag == DT_NEEDED)
            place = entry + 1;
    entries.insert(place, {DT_NEEDED, {library_name}});
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].d_tag == DT_STRSZ)
            entries[i].d_un.d_val = names.size();
        rewriter.put({*dynamic, i * sizeof(Elf64_Dyn)}, entries[i]);
    }
}

} // namespace rocm_ck::host
