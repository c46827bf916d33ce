#include "split/link_shim.hpp"

#include "split/cuda_table.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kHipRegister = "__hipRegisterFatBinary";
constexpr std::string_view kHipUnregister = "__hipUnregisterFatBinary";
constexpr std::string_view kShimRegister = "rocm_ck_reg";
constexpr std::string_view kShimUnregister = "rocm_ck_un";
static_assert(kShimRegister.size() + 1 + kShimUnregister.size() <= kHipRegister.size());
/// The C library's start files call this from DT_INIT, if anything defines it. Only gprof does.
constexpr std::string_view kProfilerHook = "__gmon_start__";
static_assert(kShimInit.size() <= kProfilerHook.size());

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

void putImport(ElfRewriter& rewriter, std::size_t table, std::size_t index,
               const Elf64_Sym& symbol) {
    rewriter.put({table, index * sizeof(Elf64_Sym)}, symbol);
    if (const auto versions = sectionOfType(rewriter.original(), SHT_GNU_versym))
        rewriter.put({*versions, index * sizeof(Elf64_Versym)}, Elf64_Versym{VER_NDX_GLOBAL});
}

Elf64_Word appendName(std::string& names, std::string_view name) {
    const auto at = static_cast<Elf64_Word>(names.size());
    names += cat(name, '\0');
    return at;
}

/// It stays weak unless the shim is linked in, so that the file loads without the shim too.
void renameProfilerHook(ElfRewriter& rewriter, std::size_t table, std::string& names, bool linked) {
    const std::vector<Elf64_Sym> symbols = loadArray<Elf64_Sym>(rewriter.edit(table));
    const std::size_t index = findImport(symbols, names, kProfilerHook).value_or(0);
    Elf64_Sym symbol = symbols.at(index);
    if (ownsItsName(symbols, names, index))
        names.replace(symbol.st_name, kShimInit.size() + 1, cat(kShimInit, '\0'));
    else
        symbol.st_name = appendName(names, kShimInit);
    if (linked)
        symbol.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
    putImport(rewriter, table, index, symbol);
}

/// Imports are never looked up through the hash tables, so those stay valid. Returns where the
/// library's name is in the string table.
Elf64_Word renameHipImports(ElfRewriter& rewriter, std::size_t table, std::string& names,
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
    for (const std::size_t i : {*add, *remove})
        putImport(rewriter, table, i, symbols[i]);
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

void addDependency(std::vector<Elf64_Dyn>& entries, Elf64_Word name) {
    freeOneEntry(entries);
    // Last among the dependencies, since some, like a sanitizer's runtime, must stay first.
    auto place = entries.begin();
    for (auto entry = entries.begin(); entry != entries.end(); ++entry)
        if (entry->d_tag == DT_NEEDED)
            place = entry + 1;
    entries.insert(place, {DT_NEEDED, {name}});
}

struct DynamicSections {
    std::size_t entries = 0;
    std::size_t symbols = 0;
    std::size_t strings = 0;
};

DynamicSections dynamicSectionsOf(const HostElf& elf) {
    const std::optional<std::size_t> dynamic = sectionOfType(elf, SHT_DYNAMIC);
    const std::optional<std::size_t> symbols = sectionOfType(elf, SHT_DYNSYM);
    if (!dynamic || !symbols)
        throw Malformed("it is linked statically, so the shim cannot serve it");
    const std::size_t strings = elf.sections[*symbols].sh_link;
    if (strings >= elf.sections.size() || elf.sections[strings].sh_type != SHT_STRTAB ||
        !isLoaded(elf.sections[strings]))
        throw Malformed("its dynamic symbols have no string table");
    return {*dynamic, *symbols, strings};
}

template <class T>
std::vector<T> tableOf(const FatBinary& fat, const Elf64_Shdr& section) {
    return loadArray<T>(fat.file.read(section.sh_offset, section.sh_size).view());
}

/// A linker may have decided that a weak import is never there.
bool isResolvedAtRunTime(const FatBinary& fat, std::size_t symbol) {
    const std::uint64_t wanted = ELF64_R_INFO(symbol, pointerRelocationsOf(fat.elf).global_data);
    return std::ranges::any_of(fat.elf.sections, [&](const Elf64_Shdr& table) {
        return isLoaded(table) && table.sh_type == SHT_RELA &&
               std::ranges::count(tableOf<Elf64_Rela>(fat, table), wanted, &Elf64_Rela::r_info) > 0;
    });
}

} // namespace

void requireCudaHook(const FatBinary& fat) {
    constexpr std::string_view kRemedy = ": use prune";
    const HostElf& elf = fat.elf;
    const DynamicSections dynamic = dynamicSectionsOf(elf);
    const auto symbols = tableOf<Elf64_Sym>(fat, elf.sections[dynamic.symbols]);
    const Elf64_Shdr& strings = elf.sections[dynamic.strings];
    const Buffer names = fat.file.read(strings.sh_offset, strings.sh_size);
    for (const Elf64_Sym& symbol : symbols)
        if (const FatSection* code = fat.codeSection(symbol.st_shndx);
            code != nullptr && code->isCuda() && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL)
            throw Malformed("it exports its CUDA code as ", stringAt(names.view(), symbol.st_name),
                            ", which others may load without the shim", kRemedy);

    const std::optional<std::size_t> init = elf.find(".init");
    const auto runsInit = [&](const Elf64_Dyn& entry) {
        return entry.d_tag == DT_INIT && init && entry.d_un.d_ptr == elf.sections[*init].sh_addr;
    };
    const std::optional<std::size_t> hook = findImport(symbols, names.view(), kProfilerHook);
    if (!hook || !isResolvedAtRunTime(fat, *hook) ||
        std::ranges::none_of(tableOf<Elf64_Dyn>(fat, elf.sections[dynamic.entries]), runsInit))
        throw Malformed("it does not start with the C library's call of ", kProfilerHook,
                        ", so the shim cannot supply its CUDA code in time", kRemedy);
}

void linkShim(const FatBinary& fat, ElfRewriter& rewriter, std::string_view library) {
    if (library.empty() && !fat.has(cudaBundles()))
        return;
    const DynamicSections dynamic = dynamicSectionsOf(fat.elf);
    std::string& names = rewriter.edit(dynamic.strings);
    std::vector<Elf64_Dyn> entries = loadArray<Elf64_Dyn>(rewriter.edit(dynamic.entries));
    if (fat.has(cudaBundles()))
        renameProfilerHook(rewriter, dynamic.symbols, names, !library.empty());
    if (!library.empty())
        addDependency(entries, fat.has(hipBundles())
                                   ? renameHipImports(rewriter, dynamic.symbols, names, library)
                                   : appendName(names, library));
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].d_tag == DT_STRSZ)
            entries[i].d_un.d_val = names.size();
        rewriter.put({dynamic.entries, i * sizeof(Elf64_Dyn)}, entries[i]);
    }
}

} // namespace rocm_ck::host
