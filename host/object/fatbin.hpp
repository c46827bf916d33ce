// The bytes of NVIDIA's fat binaries, as CUDA 13 writes them. A container is a header and a run of
// entries. An entry refers to nothing outside itself, so entries can be regrouped as they are.
#pragma once

#include <cstdint>

namespace rocm_ck::host {

struct FatbinHeader {
    static constexpr std::uint32_t kMagic = 0xBA55ED50;

    std::uint32_t magic = kMagic;
    std::uint16_t version = 1;
    std::uint16_t header_size = 16;
    std::uint64_t entries_size = 0;
};

struct FatbinEntryHeader {
    static constexpr std::uint16_t kPtx = 1;
    static constexpr std::uint16_t kCubin = 2;
    static constexpr std::uint16_t kLto = 8;

    static constexpr std::uint64_t kOldCompression = 0x1000;
    static constexpr std::uint64_t kLz4 = 0x2000;
    static constexpr std::uint64_t kZstd = 0x8000;
    static constexpr std::uint64_t kScrambled = 0x10000; ///< only NVIDIA's linker can read it
    static constexpr std::uint64_t kArchitectureSpecific = 0x100000;
    static constexpr std::uint64_t kFamilySpecific = 0x200000;

    std::uint16_t kind;
    std::uint16_t version;
    std::uint32_t header_size;  ///< with the names and options that follow this struct
    std::uint64_t payload_size; ///< with padding
    std::uint32_t compressed_size;
    std::uint32_t options_offset;
    std::uint32_t code_version;
    std::uint32_t architecture;
    std::uint32_t name_offset;
    std::uint32_t name_size;
    std::uint64_t flags;
    std::uint64_t key;
    std::uint64_t expanded_size;
};
static_assert(sizeof(FatbinHeader) == 16 && sizeof(FatbinEntryHeader) == 64);

} // namespace rocm_ck::host
