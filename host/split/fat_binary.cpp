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
    WrapperReader(const File& file, const HostElf& elf, const Elf64_Shdr& guarded)
        : file_(file), elf_(elf), guarded_(guarded) {}

    std::vector<WrapperSite> read() {
        readSection();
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

    void readSection() {
        const std::optional<std::size_t> found = elf_.find(kWrapperSection);
        if (!found || !isLoaded(elf_.sections[*found]))
            throw Malformed("it has no section ", kWrapperSection, " to register its device code");
        const Elf64_Shdr& section = elf_.sections[*found];
        const Buffer bytes = contents(section);
        for (std::uint64_t at = 0; at < bytes.size();) {
            if (load<std::uint64_t>(bytes.view(), at) == 0) {
                at += kWord;
                continue;
            }
            by_pointer_[section.sh_addr + at + offsetof(Wrapper, pointer)] = {
                {*found, at}, load<Wrapper>(bytes.view(), at), std::nullopt, 0};
            at += sizeof(Wrapper);
        }
    }

    /// The wrapper whose pointer is at `address`, if there is one.
    WrapperSite* relocate(std::uint64_t address, std::uint64_t target) {
        const auto site = by_pointer_.find(address);
        if (site == by_pointer_.end()) {
            if (within(target, guarded_.sh_addr, guarded_.sh_size) ||
                within(address, guarded_.sh_addr, guarded_.sh_size))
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
            if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT) {
                // With -fgpu-rdc, the bundle may be an exported symbol.
                const auto symbol =
                    load<Elf64_Sym>(symbols.view(), ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
                target = symbol.st_shndx == SHN_UNDEF ? 0 : target + symbol.st_value;
            } else if (type != R_X86_64_RELATIVE) {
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
    const Elf64_Shdr& guarded_;
    std::map<std::uint64_t, WrapperSite> by_pointer_;
    std::set<std::uint64_t> relocated_;
};

std::size_t findDeviceCode(const HostElf& elf) {
    if (elf.find(kMarkerSection))
        throw Malformed("it is already split");
    const std::optional<std::size_t> found = elf.find(kFatbinSection);
    if (!found)
        throw Malformed("it is not a fat binary: it has no section ", kFatbinSection);
    if (elf.header.e_type != ET_DYN && elf.header.e_type != ET_EXEC)
        throw Malformed("it is not an executable or a shared library: link it first");
    if (elf.header.e_machine != EM_X86_64)
        throw Malformed("it is for ELF machine ", elf.header.e_machine, ", not x86-64");
    if (!isLoaded(elf.sections[*found]) || !hasBytes(elf.sections[*found]))
        throw Malformed("its section ", kFatbinSection, " is empty or never loaded");
    return *found;
}

} // namespace

std::vector<WrapperSite> readWrappers(const File& file, const HostElf& elf,
                                      const Elf64_Shdr& guarded) {
    return WrapperReader(file, elf, guarded).read();
}

FatBinary::FatBinary(const std::string& path)
    : file(path), elf(file), section(findDeviceCode(elf)) {
    checkLayout(elf, file.size());
    const Elf64_Shdr& code = elf.sections[section];
    bundles = scanBundles(file, code.sh_offset, code.sh_size);
    wrappers = readWrappers(file, elf, code);
    std::set<std::size_t> registered;
    for (std::size_t i = 0; i < wrappers.size(); ++i) {
        const Wrapper& value = wrappers[i].value;
        if (value.magic != Wrapper::kFat || value.version != 1)
            throw Malformed("wrapper ", i, " has an unknown magic number or version");
        const std::optional<std::size_t> bundle = bundleAt(value.pointer);
        if (!bundle)
            throw Malformed("wrapper ", i, " does not point to one of its bundles");
        wrappers[i].bundle = *bundle;
        registered.insert(*bundle);
    }
    if (bundles.empty())
        throw Malformed("its section ", kFatbinSection, " holds no bundle");
    // Code reaches such a bundle without a relocation, so there is no way to redirect it.
    for (std::size_t i = 0; i < bundles.size(); ++i)
        if (!registered.contains(i))
            throw Malformed("no wrapper points to bundle ", i, ", so something else may use it");
}

std::optional<std::size_t> FatBinary::bundleAt(std::uint64_t address) const {
    const auto start = [this](const Bundle& bundle) { return addressAt(bundle.offset); };
    const auto found = std::ranges::lower_bound(bundles, address, {}, start);
    if (found == bundles.end() || start(*found) != address)
        return std::nullopt;
    return found - bundles.begin();
}

} // namespace rocm_ck::host
