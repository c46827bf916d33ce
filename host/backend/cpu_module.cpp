#include "backend/cpu_module.hpp"

#include "backend/cpu_workgroup.hpp"
#include "base/file.hpp"
#include "object/elf.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace rocm_ck::host {
namespace {

#if defined(__x86_64__)
constexpr int kMachine = EM_X86_64;
constexpr std::uint32_t kRelative = R_X86_64_RELATIVE;
constexpr std::array<std::uint32_t, 3> kSymbolic = {R_X86_64_64, R_X86_64_GLOB_DAT,
                                                    R_X86_64_JUMP_SLOT};
#elif defined(__aarch64__)
constexpr int kMachine = EM_AARCH64;
constexpr std::uint32_t kRelative = R_AARCH64_RELATIVE;
constexpr std::array<std::uint32_t, 3> kSymbolic = {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT,
                                                    R_AARCH64_JUMP_SLOT};
#else
#error "the cpu back end needs this processor's relocation types"
#endif

constexpr std::uint64_t kMaxModuleSize = 1 << 30;

std::size_t extentOf(const ElfView& elf) {
    if (elf.header().e_machine != kMachine || elf.header().e_type != ET_DYN)
        throw Malformed("this cpu code was built for another processor");
    std::uint64_t extent = 1;
    for (const Elf64_Phdr& segment : elf.segments()) {
        if (segment.p_type == PT_TLS || !fits(segment.p_vaddr, segment.p_memsz, kMaxModuleSize))
            throw Malformed("cpu code may have no thread-local data, and at most 1 GiB in all");
        extent = std::max(extent, segment.p_vaddr + segment.p_memsz);
    }
    return extent;
}

std::uintptr_t addressOf(const ElfSymbol& symbol, std::uintptr_t base) {
    if (symbol.defined())
        return base + symbol.raw.st_value;
    void* address = cpuPrimitive(symbol.name);
    // The compiler itself may call memcpy and the like.
    if (address == nullptr)
        address = ::dlsym(RTLD_DEFAULT, std::string(symbol.name).c_str());
    if (address == nullptr && ELF64_ST_BIND(symbol.raw.st_info) != STB_WEAK)
        throw Malformed("this cpu code calls '", symbol.name, "', which is not available");
    return reinterpret_cast<std::uintptr_t>(address);
}

void relocate(const Mapping& memory, const Elf64_Rela& relocation,
              const std::vector<ElfSymbol>& symbols) {
    const auto base = reinterpret_cast<std::uintptr_t>(memory.data());
    const auto type = static_cast<std::uint32_t>(ELF64_R_TYPE(relocation.r_info));
    const std::size_t symbol = ELF64_R_SYM(relocation.r_info);
    const bool symbolic = std::ranges::count(kSymbolic, type) > 0 && symbol < symbols.size();
    if ((type != kRelative && !symbolic) || !fits(relocation.r_offset, sizeof base, memory.size()))
        throw Malformed("this cpu code has an unsupported relocation, of type ", type);
    const std::uintptr_t value = (symbolic ? addressOf(symbols[symbol], base) : base) +
                                 static_cast<std::uintptr_t>(relocation.r_addend);
    std::memcpy(memory.data() + relocation.r_offset, &value, sizeof value);
}

} // namespace

Mapping::Mapping(std::size_t size)
    : data_(static_cast<char*>(::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      size_(size) {
    if (data_ == MAP_FAILED)
        throw std::bad_alloc();
}

Mapping::~Mapping() { ::munmap(data_, size_); }

std::size_t Mapping::pageSize() { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

void Mapping::protect(std::size_t offset, std::size_t size, int protection) const {
    const std::size_t lead = offset % pageSize();
    if (::mprotect(data_ + offset - lead, size + lead, protection) != 0)
        throw SystemError("protect", "memory for a cpu kernel", errno);
}

CpuModule::CpuModule(Bytes image) : memory_(extentOf(ElfView(image))) {
    const ElfView elf(image);
    const std::vector<ElfSymbol> symbols = elf.dynamicSymbols();
    for (const Elf64_Phdr& segment : elf.segments())
        if (segment.p_type == PT_LOAD)
            image.copy(memory_.data() + segment.p_vaddr, segment.p_filesz, segment.p_offset);
    for (const Elf64_Shdr& section : elf.sections()) {
        if (section.sh_type == SHT_INIT_ARRAY)
            throw Malformed("cpu code may have no global constructors");
        if (section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) != 0)
            for (const Elf64_Rela& relocation : loadArray<Elf64_Rela>(elf.contents(section)))
                relocate(memory_, relocation, symbols);
    }
    __builtin___clear_cache(memory_.data(), memory_.data() + memory_.size());
    for (const Elf64_Phdr& segment : elf.segments())
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0)
            memory_.protect(segment.p_vaddr, segment.p_memsz,
                            PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0));
    for (const ElfSymbol& symbol : symbols)
        if (symbol.defined() && symbol.raw.st_value < memory_.size())
            exports_.emplace(symbol.name, symbol.raw.st_value);
}

void* CpuModule::find(const std::string& symbol) const {
    const auto found = exports_.find(symbol);
    return found != exports_.end() ? memory_.data() + found->second : nullptr;
}

} // namespace rocm_ck::host
