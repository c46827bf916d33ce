#include "cli/sizes.hpp"

#include "cli/output.hpp"
#include "object/elf.hpp"
#include "object/ptx.hpp"
#include "object/strip.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

namespace rocm_ck::cli {

using namespace host;

namespace {

bool isMetadata(const Elf64_Shdr& section) {
    // NVIDIA's sections about kernels have types of their own, from SHT_LOPROC on.
    const bool loaded = (section.sh_flags & SHF_ALLOC) != 0;
    return section.sh_type != SHT_PROGBITS && (section.sh_type < SHT_LOPROC || !loaded);
}

/// An AMD kernel has a descriptor, and an NVIDIA one a flag. Any function of a CPU's may be one.
std::vector<ElfSymbol> kernelsOf(const ElfView& elf) {
    constexpr unsigned kCudaEntry = 0x10;
    std::vector<ElfSymbol> symbols = elf.dynamicSymbols();
    if (symbols.empty())
        symbols = elf.symbols(SHT_SYMTAB);
    std::set<std::string_view> described;
    for (const ElfSymbol& symbol : symbols)
        if (symbol.name.ends_with(".kd"))
            described.insert(symbol.name.substr(0, symbol.name.size() - 3));
    std::erase_if(symbols, [&, machine = elf.header().e_machine](const ElfSymbol& symbol) {
        return ELF64_ST_TYPE(symbol.raw.st_info) != STT_FUNC || !symbol.defined() ||
               symbol.raw.st_shndx >= elf.sections().size() ||
               (machine == EM_AMDGPU && !described.contains(symbol.name)) ||
               (machine == EM_CUDA && (symbol.raw.st_other & kCudaEntry) == 0);
    });
    // Kernels in assembly often state no size, and then reach to the next one.
    std::ranges::stable_sort(symbols, {},
                             [](const ElfSymbol& symbol) { return symbol.raw.st_value; });
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        Elf64_Sym& raw = symbols[i].raw;
        const Elf64_Shdr& section = elf.section(raw.st_shndx);
        const bool followed = i + 1 < symbols.size() && symbols[i + 1].raw.st_shndx == raw.st_shndx;
        if (raw.st_size == 0)
            raw.st_size =
                (followed ? symbols[i + 1].raw.st_value : section.sh_addr + section.sh_size) -
                raw.st_value;
        raw.st_size = std::min(raw.st_size, section.sh_size);
    }
    return symbols;
}

} // namespace

void Sizes::addObject(Bytes object, const std::string& entry, const std::string& target) {
    try {
        addElf(object, entry, target);
    } catch (const Malformed&) {
        uses_[looksLikePtx(object.substr(0, kPtxHeadSize)) ? kCode : kOther].bytes += object.size();
    }
}

void Sizes::addElf(Bytes object, const std::string& entry, const std::string& target) {
    const ElfView elf(object);
    std::array<std::uint64_t, 4> bytes{};
    std::uint64_t left = object.size();
    for (const Elf64_Shdr& section : elf.sections()) {
        const std::uint64_t size = std::min(elf.contents(section).size(), left);
        left -= size;
        if ((section.sh_flags & SHF_EXECINSTR) != 0)
            bytes[kCode] += size;
        else if (isDebugSection(elf, section) || elf.nameOf(section).starts_with(".nv_debug"))
            bytes[kDebug] += size;
        else
            bytes[isMetadata(section) ? kMetadata : kOther] += size;
    }
    bytes[kOther] += left;
    for (const ElfSymbol& kernel : kernelsOf(elf))
        addKernel({kernel.raw.st_size, target, std::string(kernel.name), entry});
    for (std::size_t i = 0; i < uses_.size(); ++i)
        uses_[i].bytes += bytes[i];
}

void Sizes::addKernel(Kernel kernel) {
    constexpr std::size_t kShown = 10;
    largest_.insert(
        std::ranges::upper_bound(largest_, kernel.bytes, std::greater{}, &Kernel::bytes),
        std::move(kernel));
    if (largest_.size() > kShown)
        largest_.pop_back();
}

void Sizes::add(const Sizes& other) {
    for (std::size_t i = 0; i < uses_.size(); ++i)
        uses_[i].bytes += other.uses_[i].bytes;
    for (const Kernel& kernel : other.largest_)
        addKernel(kernel);
}

std::uint64_t Sizes::total() const {
    std::uint64_t bytes = 0;
    for (const Use& use : uses_)
        bytes += use.bytes;
    return bytes;
}

void Sizes::print() const {
    constexpr std::size_t kLongestName = 100;
    const std::uint64_t all = std::max<std::uint64_t>(total(), 1);
    std::vector<std::vector<std::string>> rows{{"UNPACKED", "SHARE", "USE"}};
    for (const Use& use : uses_)
        rows.push_back(
            {sizeText(use.bytes), cat((100 * use.bytes + all / 2) / all, "%"), use.title});
    printLine("");
    printTable(rows);
    if (largest_.empty())
        return;
    rows = {{"CODE", "TARGET", "LARGEST KERNELS"}};
    for (const Kernel& kernel : largest_)
        rows.push_back({sizeText(kernel.bytes), kernel.target,
                        kernel.name.size() > kLongestName
                            ? kernel.name.substr(0, kLongestName) + "..."
                            : kernel.name});
    printLine("");
    printTable(rows);
}

nlohmann::ordered_json Sizes::json() const {
    nlohmann::ordered_json json;
    for (const Use& use : uses_)
        json[use.key] = use.bytes;
    auto& kernels = json["largest_kernels"] = nlohmann::ordered_json::array();
    for (const Kernel& kernel : largest_)
        kernels.push_back({{"name", kernel.name},
                           {"entry", kernel.entry},
                           {"target", kernel.target},
                           {"size", kernel.bytes}});
    return json;
}

} // namespace rocm_ck::cli
