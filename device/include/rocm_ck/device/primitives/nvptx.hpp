// The primitives of NVIDIA's GPUs, from compiler builtins and PTX alone. See target.hpp.
#pragma once

#include <rocm_ck/datatype.hpp>

#include <cstdint>
#include <string_view>

#define ROCM_CK_DEVICE __attribute__((device, always_inline)) inline
#define ROCM_CK_KERNEL extern "C" __attribute__((global))
#define ROCM_CK_EXPORT_KERNEL(name) static_assert(true)

#define ROCM_CK_DETAIL_ENTRY(threads, resident)                                                    \
    __attribute__((global, launch_bounds(threads, resident)))
#define ROCM_CK_DETAIL_MAPPED_ENTRY(threads, resident)                                             \
    __attribute__((global, launch_bounds(threads, resident)))
// Without the attribute, taking the parameter's address would copy it to each lane's stack.
#define ROCM_CK_DETAIL_ENTRY_PARAMETER(type) __attribute__((grid_constant)) const type
// A kernel can declare only 48 KiB, so librocm_ck asks for a schema kernel's LDS at each launch.
#define ROCM_CK_DETAIL_ENTRY_LDS(bytes) rocm_ck_launch_lds
#define ROCM_CK_DETAIL_DATA __attribute__((device, used, visibility("default")))

extern __attribute__((shared, aligned(1024))) char rocm_ck_launch_lds[];

namespace rocm_ck::device {

inline constexpr char kSmName[] = {
    's', 'm', '_', '0' + __CUDA_ARCH__ / 100, '0' + __CUDA_ARCH__ / 10 % 10, 0};
inline constexpr std::string_view kTargetName = kSmName;
inline constexpr bool kIsHopper = __CUDA_ARCH__ == 900;
inline constexpr bool kIsCpu = false;

#define ROCM_CK_READ_AXIS(name)                                                                    \
    axis == 0                                                                                      \
        ? __nvvm_read_ptx_sreg_##name##_x()                                                        \
        : (axis == 1 ? __nvvm_read_ptx_sreg_##name##_y() : __nvvm_read_ptx_sreg_##name##_z())
ROCM_CK_DEVICE int threadIndex(int axis = 0) { return ROCM_CK_READ_AXIS(tid); }
ROCM_CK_DEVICE int blockIndex(int axis = 0) { return ROCM_CK_READ_AXIS(ctaid); }
ROCM_CK_DEVICE int blockSize(int axis = 0) { return ROCM_CK_READ_AXIS(ntid); }
ROCM_CK_DEVICE int gridSize(int axis = 0) { return ROCM_CK_READ_AXIS(nctaid); }
#undef ROCM_CK_READ_AXIS

ROCM_CK_DEVICE void barrier() { __syncthreads(); }

template <int Lanes, class T>
ROCM_CK_DEVICE T shuffle(T value, int source_lane) {
    return __builtin_bit_cast(
        T, __nvvm_shfl_sync_idx_i32(~0U, __builtin_bit_cast(int, value), source_lane, Lanes - 1));
}

template <int Bytes>
ROCM_CK_DEVICE char* workgroupMemory() {
    __attribute__((shared, aligned(1024))) char memory[Bytes];
    return memory;
}

template <class T>
ROCM_CK_DEVICE T perLane(T uniform) {
    return uniform;
}

ROCM_CK_DEVICE float exponential2(float x) { return __nvvm_ex2_approx_ftz_f(x); }
ROCM_CK_DEVICE float logarithm2(float x) { return __nvvm_lg2_approx_ftz_f(x); }
ROCM_CK_DEVICE float squareRoot(float x) { return __nvvm_sqrt_approx_ftz_f(x); }
ROCM_CK_DEVICE float reciprocal(float x) { return __nvvm_rcp_approx_ftz_f(x); }

ROCM_CK_DEVICE float roundedProduct(float a, float b) {
    float product = 0;
    asm("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
    return product;
}

ROCM_CK_DEVICE void keepBranch() { asm volatile(""); }

ROCM_CK_DEVICE void atomicAddOne(float* to, float value) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(to), "f"(value) : "memory");
}
ROCM_CK_DEVICE void atomicAddTwo(float* to, float a, float b) {
    if constexpr (kIsHopper) {
        asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(to), "f"(a), "f"(b) : "memory");
    } else {
        atomicAddOne(to, a);
        atomicAddOne(to + 1, b);
    }
}
ROCM_CK_DEVICE void atomicAddFour(float* to, float a, float b, float c, float d) {
    if constexpr (kIsHopper) {
        asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(to), "f"(a), "f"(b),
                     "f"(c), "f"(d)
                     : "memory");
    } else {
        atomicAddTwo(to, a, b);
        atomicAddTwo(to + 2, c, d);
    }
}

ROCM_CK_DEVICE std::uint32_t ldsAddress(const void* lds) {
    using InLds = __attribute__((address_space(3))) const void*;
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>((InLds)lds));
}

inline constexpr bool kHasAsyncCopy = true;
ROCM_CK_DEVICE void copyAsync(void* lds, const void* global, bool is_inside) {
    if (__builtin_constant_p(is_inside) && is_inside)
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(ldsAddress(lds)),
                     "l"(global));
    else
        asm volatile(
            "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(ldsAddress(lds)),
            "l"(global), "r"(is_inside ? 16 : 0));
}
ROCM_CK_DEVICE void commitFetches() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Pending>
ROCM_CK_DEVICE void awaitFetches() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// wgmma reads LDS by another path than the one that lanes write it by.
ROCM_CK_DEVICE void operandBarrier() {
    if constexpr (kIsHopper)
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    barrier();
}

inline constexpr bool kHasHalfConversions = true;

/// The instruction for e5m2 would turn infinity into the largest finite value.
template <DataType Type>
inline constexpr bool kNarrowsPairs =
    Type == DataType::FP16 || Type == DataType::BF16 || (Type == DataType::FP8_OCP && kIsHopper);

template <DataType Type>
ROCM_CK_DEVICE std::uint32_t narrowPair(float low, float high) {
    std::uint32_t pair = 0;
    if constexpr (Type == DataType::FP16) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else if constexpr (Type == DataType::BF16) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    } else {
        // x * 0 + x turns infinity into NaN, as encodeNarrow() does.
        std::uint16_t bytes = 0;
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;"
            : "=h"(bytes)
            : "f"(__builtin_fmaf(high, 0, high)), "f"(__builtin_fmaf(low, 0, low)));
        pair = bytes;
    }
    return pair;
}

ROCM_CK_DEVICE std::uint32_t addBf16Pairs(std::uint32_t a, std::uint32_t b) {
    constexpr std::uint32_t kOnes = 0x3f803f80; // before sm_90, there is no plain addition
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(kOnes), "r"(b));
    return a;
}

ROCM_CK_DEVICE int narrowToInt8(float value) {
    int rounded = 0;
    asm("cvt.rni.sat.s8.f32 %0, %1;" : "=r"(rounded) : "f"(value));
    return rounded;
}

ROCM_CK_DEVICE std::uint32_t e4m3PairToHalves(std::uint16_t pair) {
    std::uint32_t halves = 0;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
    return halves;
}

} // namespace rocm_ck::device
