// What tells the shim where a split file's CUDA wrappers are. docs/file-formats.md specifies it.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>

namespace rocm_ck::host {

/// The type of a program header that covers the marker's section, in a file with CUDA code.
inline constexpr Elf64_Word kMarkerSegment = PT_LOOS + 0x52434b;
/// Such a file calls this, if it is there, before its constructors run.
inline constexpr std::string_view kShimInit = "rocm_ck_init";

struct CudaWrapperRecord {
    std::uint64_t address = 0; ///< as linked
    std::uint64_t unit = 0;
};

/// The last bytes of the marker's section. The records come just before.
struct CudaTableFooter {
    static constexpr std::uint32_t kMagic = 0x55434b52;

    std::uint64_t marker_offset = 0; ///< in the section
    std::uint64_t marker_size = 0;
    std::uint64_t records = 0;
    std::uint32_t version = 1;
    std::uint32_t magic = kMagic;
};

} // namespace rocm_ck::host
