// How a code object describes its schema kernels. The device build writes this, and the packer and
// the loader read it. Not for use by programs.
#pragma once

#include <cstdint>
#include <string_view>

namespace rocm_ck::detail {

inline constexpr std::uint32_t kDescriptorVersion = 1;

/// Followed by the family's name, the kernel's name, and the encoded spec. Later versions keep all
/// of that, so that an older loader can still list the kernel and say why it cannot run it.
struct DescriptorHeader {
    std::uint32_t version;
    std::uint32_t contract;
    std::uint64_t operation_key;
    std::uint64_t fingerprint;
    std::uint32_t workgroup_size;
    std::uint32_t wavefront_size;
    std::uint32_t lds_bytes;
    std::uint16_t passes;
    std::uint16_t family_size;
    std::uint16_t name_size;
    std::uint16_t spec_size;
    std::uint32_t parameter_bytes; ///< see parameterBytes(); 0 if the kernel takes Args
};

// Kernels and descriptors are instances of templates whose first argument is the fingerprint; a
// kernel's second is its pass. So their mangled names begin like this, and pair up by number.
inline constexpr std::string_view kDescriptorPrefix = "_Z18rocm_ck_descriptorILm";
inline constexpr std::string_view kKernelPrefix = "_Z14rocm_ck_kernelILm";

// Code for the `cpu` target is a freestanding shared object. It has no metadata note, so it exports
// a marker, and for each plain kernel NAME a CpuKernel called kCpuKernelPrefix + NAME.
inline constexpr std::string_view kCpuMarker = "rocm_ck_cpu_abi_1";
inline constexpr std::string_view kCpuFmaMarker = "rocm_ck_cpu_uses_fma";
inline constexpr std::string_view kCpuKernelPrefix = "rocm_ck_cpu_kernel_";
inline constexpr std::string_view kCpuEntryPrefix = "rocm_ck_cpu_entry_";
inline constexpr int kMaxCpuParameters = 63;

struct CpuParameter {
    std::uint16_t offset;
    std::uint16_t size : 15;
    std::uint16_t is_pointer : 1;
};

struct CpuKernel {
    std::uint32_t count;
    CpuParameter parameters[kMaxCpuParameters];
};

/// What a lane of the `cpu` target knows of itself.
struct CpuLane {
    std::uint32_t thread[3];
    std::uint32_t block_size[3];
    std::uint32_t block[3];
    std::uint32_t grid[3];
    void* lds;
};

} // namespace rocm_ck::detail
