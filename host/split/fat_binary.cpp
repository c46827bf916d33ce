#include "split/fat_binary.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace rocm_ck::host {
namespace {

constexpr std::uint32_t kRelrSection = 19; // SHT_RELR, which older C libraries do not name
constexpr std::uint64_t kWord = 8;

class WrapperReader {
public:
    WrapperReader(const File& file, const HostElf& elf, const std::vector<FatSection>& guarded)
        : file_(file), elf_(elf), guarded_(guarded), types_(pointerRelocationsOf(elf)) {}

    std::vector<WrapperSite> read() {
        for (const BundleKind* kind : bundleKinds())
            if (std::ranges::count(guarded_, kind, &FatSection::kind) > 0)
                readSection(*kind);
        for (std::size_t i = 0; i < elf_.sections.size(); ++i) {
            const Elf64_Shdr& table = elf_.sections[i];
            if (isLoaded(table) && table.sh_type == SHT_RELA)
                applyRela(i);
            else if (isLoaded(table) && table.sh_type == kRelrSection)
                applyRelr(table);
        }
        std::vector<WrapperSite> sites;
        for (const auto& [address, site] : by_pointer_) {
            if (elf_.header.e_type == ET_DYN && !relocated_.contains(address))
                throw Malformed("wrapper ", sites.size(),
                                " has no relocation of a known kind (RELA or RELR)");
            sites.push_back(site);
        }
        return sites;
    }

private:
    Buffer contents(const Elf64_Shdr& section) const {
        return file_.read(section.sh_offset, section.sh_size);
    }

    void readSection(const BundleKind& kind) {
        const std::string_view name = kind.convention().wrapper_section;
        const std::optional<std::size_t> found = elf_.find(name);
        if (!found || !isLoaded(elf_.sections[*found]))
            throw Malformed("it has no section ", name, " to register its device code");
        const Elf64_Shdr& section = elf_.sections[*found];
        std::vector<WrapperSite> sites;
        listWrappers(kind, *found, section.sh_addr, contents(section).view(), sites);
        for (const WrapperSite& site : sites)
            by_pointer_[site.pointerAddress()] = site;
    }

    bool isGuarded(std::uint64_t address) const {
        return std::ranges::any_of(guarded_, [&](const FatSection& code) {
            const Elf64_Shdr& section = elf_.sections[code.number];
            return within(address, section.sh_addr, section.sh_size);
        });
    }

    /// The wrapper whose pointer is at `address`, if there is one.
    WrapperSite* relocate(std::uint64_t address, std::uint64_t target) {
        const auto site = by_pointer_.find(address);
        if (site == by_pointer_.end()) {
            if (isGuarded(target) || isGuarded(address))
                throw Malformed("something other than a wrapper refers to its device code, at 0x",
                                hex(address));
            return nullptr;
        }
        if (!relocated_.insert(address).second)
            throw Malformed("a wrapper is relocated twice");
        site->second.value.pointer = target;
        return &site->second;
    }

    void applyRela(std::size_t index) {
        const Elf64_Shdr& table = elf_.sections[index];
        const Buffer entries = contents(table);
        const Buffer symbols = table.sh_link < elf_.sections.size()
                                   ? contents(elf_.sections[table.sh_link])
                                   : Buffer(0);
        for (std::uint64_t at = 0; at < entries.size(); at += sizeof(Elf64_Rela)) {
            const auto entry = load<Elf64_Rela>(entries.view(), at);
            const std::uint64_t type = ELF64_R_TYPE(entry.r_info);
            auto target = static_cast<std::uint64_t>(entry.r_addend);
            if (type == types_.absolute || type == types_.global_data) {
                // With -fgpu-rdc, the bundle may be an exported symbol.
                const auto symbol =
                    load<Elf64_Sym>(symbols.view(), ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
                target = symbol.st_shndx == SHN_UNDEF ? 0 : target + symbol.st_value;
            } else if (type != types_.relative) {
                target = 0;
            }
            if (WrapperSite* site = relocate(entry.r_offset, target))
                site->relocation = Place{index, at};
        }
    }

    std::uint64_t wordAt(std::uint64_t address) const {
        for (const Elf64_Phdr& segment : elf_.segments)
            if (segment.p_type == PT_LOAD && within(address, segment.p_vaddr, segment.p_filesz))
                return file_.readValue<std::uint64_t>(address - segment.p_vaddr + segment.p_offset);
        return 0;
    }

    /// An even entry is an address. An odd one is a bitmap of the 63 words that follow.
    void applyRelr(const Elf64_Shdr& table) {
        std::uint64_t next = 0;
        for (const std::uint64_t entry : loadArray<std::uint64_t>(contents(table).view())) {
            if (entry % 2 == 0) {
                relocate(entry, wordAt(entry));
                next = entry + kWord;
                continue;
            }
            for (unsigned bit = 1; bit < 64; ++bit, next += kWord)
                if ((entry >> bit & 1) != 0)
                    relocate(next, wordAt(next));
        }
    }

    const File& file_;
    const HostElf& elf_;
    const std::vector<FatSection>& guarded_;
    PointerRelocations types_;
    std::map<std::uint64_t, WrapperSite> by_pointer_;
    std::set<std::uint64_t> relocated_;
};

} // namespace

PointerRelocations pointerRelocationsOf(const HostElf& elf) {
    if (elf.header.e_machine == EM_X86_64)
        return {R_X86_64_RELATIVE, R_X86_64_64, R_X86_64_GLOB_DAT};
    if (elf.header.e_machine == EM_AARCH64)
        return {R_AARCH64_RELATIVE, R_AARCH64_ABS64, R_AARCH64_GLOB_DAT};
    throw Malformed("it is for ELF machine ", elf.header.e_machine, ", not x86-64 or aarch64");
}

std::vector<WrapperSite> readWrappers(const File& file, const HostElf& elf,
                                      const std::vector<FatSection>& guarded) {
    return WrapperReader(file, elf, guarded).read();
}

FatBinary::FatBinary(const File& opened) : file(opened), elf(file) {
    if (elf.header.e_shnum != elf.sections.size() || elf.header.e_shstrndx >= elf.sections.size() ||
        elf.sections.size() >= SHN_LORESERVE)
        throw Malformed("it has too many sections for a linked file");
    std::vector<CodeSection> found = registeredSectionsOf(elf);
    for (const CodeSection& section : found)
        if (!isLoaded(elf.sections[section.number]) || !hasBytes(elf.sections[section.number]))
            throw Malformed("its section ", section.name, " is empty or never loaded");
    checkLayout(elf, file.size());
    code = scanSections(file, std::move(found));
    wrappers = readWrappers(file, elf, code);
    bindWrappers(code, wrappers);
}

const FatSection* FatBinary::codeSection(std::size_t number) const {
    const auto found = std::ranges::find(code, number, &FatSection::number);
    return found != code.end() ? &*found : nullptr;
}

bool FatBinary::has(const BundleKind& kind) const {
    return std::ranges::count(code, &kind, &FatSection::kind) > 0;
}

} // namespace rocm_ck::host
