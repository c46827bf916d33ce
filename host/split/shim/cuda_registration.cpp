// Points a split binary's CUDA wrappers at their code before its constructors hand them to CUDA.
// The runtime then sees ordinary fat binaries, whether it is linked in or a library of its own.
#include "split/cuda_table.hpp"
#include "split/shim/cuda_supplier.hpp"
#include "split/wrapper.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace rocm_ck::host {
namespace {

struct LoadedImage {
    std::uintptr_t bias = 0;
    std::span<const Elf64_Phdr> segments;

    const Elf64_Phdr* segmentAt(Elf64_Word type, std::uint64_t address) const {
        const auto found = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
            return segment.p_type == type && address - segment.p_vaddr < segment.p_memsz;
        });
        return found != segments.end() ? &*found : nullptr;
    }
};

/// Empty if no loaded file holds the address.
LoadedImage imageAt(const void* address) {
    struct Search {
        std::uintptr_t address;
        LoadedImage found;
    } search{reinterpret_cast<std::uintptr_t>(address), {}};
    ::dl_iterate_phdr(
        [](dl_phdr_info* file, std::size_t, void* data) {
            Search& wanted = *static_cast<Search*>(data);
            const LoadedImage image{file->dlpi_addr, {file->dlpi_phdr, file->dlpi_phnum}};
            if (image.segmentAt(PT_LOAD, wanted.address - image.bias) == nullptr)
                return 0;
            wanted.found = image;
            return 1;
        },
        &search);
    return search.found;
}

/// nvcc's wrappers are writable. Clang's are not, in a program at a fixed address.
void storePointer(const LoadedImage& image, std::uint64_t address, const void* pointer) {
    const Elf64_Phdr* segment = image.segmentAt(PT_LOAD, address);
    if (segment == nullptr || address % sizeof pointer != 0)
        throw Malformed("its table of CUDA wrappers is damaged");
    const auto page_size = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
    const std::uintptr_t place = image.bias + address;
    const std::uintptr_t page = place / page_size * page_size;
    // The loader protects only the pages that end within that range.
    const bool is_protected =
        (segment->p_flags & PF_W) == 0 ||
        image.segmentAt(PT_GNU_RELRO, page + page_size - 1 - image.bias) != nullptr;
    const auto protect = [&](int access) {
        access |= (segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0;
        if (is_protected && ::mprotect(std::bit_cast<void*>(page), page_size, access) != 0)
            throw SystemError("write to", "its CUDA wrappers", errno);
    };
    protect(PROT_READ | PROT_WRITE);
    *std::bit_cast<const void**>(place) = pointer;
    protect(PROT_READ);
}

void fillWrappers(const LoadedImage& image) {
    const auto segment = std::ranges::find(image.segments, kMarkerSegment, &Elf64_Phdr::p_type);
    if (segment == image.segments.end())
        throw Malformed("a tool has removed the program header for its marker");
    const Bytes section(std::bit_cast<const char*>(image.bias + segment->p_vaddr),
                        segment->p_memsz);
    const std::uint64_t end = section.size() - sizeof(CudaTableFooter);
    const auto footer = load<CudaTableFooter>(section, end);
    if (footer.magic != CudaTableFooter::kMagic || footer.version != 1)
        throw Malformed("its table of CUDA wrappers is damaged, or needs a newer shim");
    CudaSupplier supplier(slice(section, footer.marker_offset, footer.marker_size).data());
    for (std::uint64_t i = footer.records; i > 0; --i) {
        const auto record = load<CudaWrapperRecord>(section, end - i * sizeof(CudaWrapperRecord));
        if (const void* code = supplier.codeFor(record.unit))
            storePointer(image, record.address + offsetof(Wrapper, pointer), code);
    }
    supplier.reportMisses();
}

void fillOrReport(const void* caller) noexcept {
    const int program_errno = errno;
    try {
        fillWrappers(imageAt(caller));
    } catch (const std::exception& error) {
        const std::string name = loadedFileAt(caller).value_or("");
        reportOnce(cat("cannot supply the CUDA code of ", name.empty() ? "the program" : name, ": ",
                       error.what()));
    }
    errno = program_errno;
}

} // namespace
} // namespace rocm_ck::host

/// A split binary's `_init` calls this, so the return address tells which binary it is.
extern "C" [[gnu::visibility("default")]] void rocm_ck_init() {
    rocm_ck::host::fillOrReport(__builtin_return_address(0));
}
