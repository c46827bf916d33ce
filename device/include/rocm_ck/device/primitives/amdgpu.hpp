// The primitives of AMD GPUs, from compiler builtins alone. See target.hpp.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#define ROCM_CK_DEVICE __attribute__((device, always_inline)) inline
#define ROCM_CK_KERNEL extern "C" __attribute__((global))
#define ROCM_CK_EXPORT_KERNEL(name) static_assert(true)

#define ROCM_CK_DETAIL_ENTRY(threads, resident)                                                    \
    __attribute__((global, amdgpu_flat_work_group_size(threads, threads),                          \
                   amdgpu_waves_per_eu(resident)))
#define ROCM_CK_DETAIL_MAPPED_ENTRY(threads, resident) ROCM_CK_DETAIL_ENTRY(threads, 0)
#define ROCM_CK_DETAIL_ENTRY_PARAMETER(type) const type
#define ROCM_CK_DETAIL_ENTRY_LDS(bytes) rocm_ck::device::workgroupMemory<bytes>()
#define ROCM_CK_DETAIL_DATA __attribute__((device, used, visibility("default")))

namespace rocm_ck::device {

inline constexpr std::string_view kTargetName = __amdgcn_processor__;
inline constexpr bool kIsCpu = false;

ROCM_CK_DEVICE int threadIndex(int axis = 0) {
    if (axis == 0)
        return static_cast<int>(__builtin_amdgcn_workitem_id_x());
    return static_cast<int>(axis == 1 ? __builtin_amdgcn_workitem_id_y()
                                      : __builtin_amdgcn_workitem_id_z());
}

ROCM_CK_DEVICE int blockIndex(int axis = 0) {
    if (axis == 0)
        return static_cast<int>(__builtin_amdgcn_workgroup_id_x());
    return static_cast<int>(axis == 1 ? __builtin_amdgcn_workgroup_id_y()
                                      : __builtin_amdgcn_workgroup_id_z());
}

ROCM_CK_DEVICE int blockSize(int axis = 0) {
    if (axis == 0)
        return __builtin_amdgcn_workgroup_size_x();
    return axis == 1 ? __builtin_amdgcn_workgroup_size_y() : __builtin_amdgcn_workgroup_size_z();
}

ROCM_CK_DEVICE int gridSize(int axis = 0) {
    const unsigned across =
        axis == 1 ? __builtin_amdgcn_grid_size_y() : __builtin_amdgcn_grid_size_z();
    const unsigned threads = axis == 0 ? __builtin_amdgcn_grid_size_x() : across;
    return static_cast<int>(threads / static_cast<unsigned>(blockSize(axis)));
}

ROCM_CK_DEVICE void barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <int Lanes, class T>
ROCM_CK_DEVICE T shuffle(T value, int source_lane) {
    return __builtin_bit_cast(
        T, __builtin_amdgcn_ds_bpermute(source_lane % Lanes * 4, __builtin_bit_cast(int, value)));
}

template <int Bytes>
ROCM_CK_DEVICE char* workgroupMemory() {
    __attribute__((shared, aligned(16))) char memory[Bytes];
    return memory;
}

// On gfx90a the compiler copies a uniform 64-bit value to the lanes with v_pk_mov_b32, of which
// AMD's emulator copies only the low half. Two plain moves cost one more cycle, and can be verified
// there.
template <class T>
ROCM_CK_DEVICE T perLane(T uniform) {
#if defined(__gfx90a__)
    auto low = static_cast<std::uint32_t>(__builtin_bit_cast(std::uint64_t, uniform));
    auto high = static_cast<std::uint32_t>(__builtin_bit_cast(std::uint64_t, uniform) >> 32);
    asm("" : "+v"(low), "+v"(high));
    const std::uint64_t bits = std::uint64_t{high} << 32 | low;
    if constexpr (std::is_pointer_v<T>)
        return (T)(__attribute__((address_space(1))) std::remove_pointer_t<T>*)bits;
    else
        return static_cast<T>(bits);
#else
    return uniform;
#endif
}

ROCM_CK_DEVICE float exponential2(float x) { return __builtin_amdgcn_exp2f(x); }
ROCM_CK_DEVICE float logarithm2(float x) { return __builtin_amdgcn_logf(x); }
ROCM_CK_DEVICE float squareRoot(float x) { return __builtin_amdgcn_sqrtf(x); }
ROCM_CK_DEVICE float reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }

ROCM_CK_DEVICE float roundedProduct(float a, float b) {
    float product = a * b;
    asm("" : "+v"(product));
    return product;
}

ROCM_CK_DEVICE void keepBranch() { asm volatile(""); }

/// On gfx908 and gfx90a this is a loop of compare-and-swap. Their own instruction would be faster,
/// but silently does nothing in fine-grained memory.
ROCM_CK_DEVICE void atomicAddOne(float* to, float value) {
    using InGlobalMemory = __attribute__((address_space(1))) float*;
    __scoped_atomic_fetch_add((InGlobalMemory)to, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

inline constexpr bool kHasAsyncCopy = false;
__attribute__((device)) void copyAsync(void* lds, const void* global, bool is_inside);
ROCM_CK_DEVICE void commitFetches() {}
template <int Pending>
ROCM_CK_DEVICE void awaitFetches() {}
ROCM_CK_DEVICE void operandBarrier() { barrier(); }

inline constexpr bool kHasHalfConversions = true;

} // namespace rocm_ck::device
