// What tuned loops on AMD GPUs are made of: buffer loads, barriers, and ways to steer the compiler.
// Where `cpu` code stands in for such a GPU they are modelled.
#pragma once

#include <rocm_ck/device/primitives/vector.hpp>

#include <cstdint>

namespace rocm_ck::device {

/// The targets whose main loops are tuned: see docs/amd.md.
inline constexpr bool kIsTunedAmd = kTargetInfo.matrix == TargetInfo::Matrix::Mfma ||
                                    kTargetInfo.matrix == TargetInfo::Matrix::Wmma11 ||
                                    kTargetInfo.matrix == TargetInfo::Matrix::Wmma12;

/// Offsets below this are inside a buffer that is not empty. Any other reads as zeros.
inline constexpr std::uint32_t kBufferBytes = 0x7fff0000;

/// Moves a value on which all lanes agree to scalar registers.
ROCM_CK_DEVICE int uniform(int value) {
#if defined(__AMDGCN__)
    return __builtin_amdgcn_readfirstlane(value);
#else
    return value;
#endif
}

ROCM_CK_DEVICE std::uint64_t uniform(std::uint64_t value) {
    const auto halves = __builtin_bit_cast(Vector<int, 2>, value);
    return __builtin_bit_cast(std::uint64_t,
                              Vector<int, 2>{uniform(halves[0]), uniform(halves[1])});
}

/// 16 bytes from a multiple of 4. `base` and `is_empty` are uniform.
template <class Run>
ROCM_CK_DEVICE Run loadFromBuffer(std::uint64_t base, bool is_empty, std::uint32_t offset) {
    const std::uint32_t bytes = is_empty ? 0 : kBufferBytes;
#if defined(__AMDGCN__)
    // 32-bit data. RDNA must also be told to check the offset against the size.
    constexpr int kFlags = kTargetInfo.family == ArchFamily::RDNA ? 0x31004000 : 0x00020000;
    const auto buffer =
        __builtin_amdgcn_make_buffer_rsrc(__builtin_bit_cast(void*, base), 0, bytes, kFlags);
    return __builtin_bit_cast(
        Run, __builtin_amdgcn_raw_buffer_load_b128(buffer, static_cast<int>(offset), 0, 0));
#else
    Run run{};
    if (offset < bytes)
        __builtin_memcpy(&run, __builtin_bit_cast(const char*, base) + offset, sizeof run);
    return run;
#endif
}

inline constexpr bool kLoadsToLds = kTarget == GpuTarget::gfx950;

/// loadFromBuffer() past the registers: the lanes of a wave fill 16 bytes each from `lds` on, which
/// is uniform. It is assembly because the compiler would wait for such a load before any read of
/// LDS. So the waits that the hardware needs after scalar registers change are spelled out too.
template <bool IsFirstOfBuffer>
ROCM_CK_DEVICE void loadFromBufferToLds(char* lds, std::uint64_t base, bool is_empty,
                                        std::uint32_t offset) {
#if defined(__gfx950__)
    const Vector<std::uint32_t, 4> buffer{static_cast<std::uint32_t>(base),
                                          static_cast<std::uint32_t>(base >> 32) & 0xffff,
                                          is_empty ? 0 : kBufferBytes, 0x00020000};
    asm volatile("s_nop %3\nbuffer_load_dwordx4 %0, %1, 0 offen lds" ::"v"(offset), "s"(buffer),
                 "{m0}"((__attribute__((address_space(3))) char*)lds), "n"(IsFirstOfBuffer ? 4 : 0)
                 : "memory");
#else
    storeVector<16>(lds + threadIndex() % 64 * 16,
                    loadFromBuffer<Vector<char, 16>>(base, is_empty, offset));
#endif
}

ROCM_CK_DEVICE void awaitLoadsToLds() {
#if defined(__gfx950__)
    asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
#endif
}

/// From an aligned address. Through a plain pointer it would be a flat load, which also counts as
/// an access to LDS.
template <class Run>
ROCM_CK_DEVICE Run loadGlobal(std::uint64_t address) {
#if defined(__AMDGCN__)
    return *reinterpret_cast<const __attribute__((address_space(1))) Run*>(address);
#else
    return *__builtin_bit_cast(const Run*, address);
#endif
}

/// A barrier that orders only LDS. On RDNA, barrier() also waits for global loads and empties the
/// first cache.
ROCM_CK_DEVICE void ldsBarrier() {
#if defined(__AMDGCN__)
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup", "local");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup", "local");
#else
    barrier();
#endif
}

/// There the compiler waits for all loads before any barrier.
inline constexpr bool kBarrierAwaitsLoads = kTarget == GpuTarget::gfx908;

/// An address in LDS that stays in its register. The compiler would otherwise keep its terms, and
/// add them up at each use.
template <class T>
ROCM_CK_DEVICE T* pinned(T* lds) {
#if defined(__AMDGCN__)
    auto* address = (__attribute__((address_space(3))) T*)lds;
    asm("" : "+v"(address));
    return (T*)address;
#else
    return lds;
#endif
}

/// Keeps a run in whole words. The compiler would otherwise load, or hold, each element by itself.
template <class Run>
ROCM_CK_DEVICE Run wholeRun(Run run) {
#if defined(__AMDGCN__)
    auto words = __builtin_bit_cast(Vector<int, sizeof run / 4>, run);
#pragma unroll
    for (unsigned i = 0; i < sizeof run / 4; ++i)
        asm("" : "+v"(words[i]));
    return __builtin_bit_cast(Run, words);
#else
    return run;
#endif
}

/// Hides from the compiler how a value in a loop came about. What follows from it is then worked
/// out where it is used, and holds no registers elsewhere.
template <class T>
ROCM_CK_DEVICE T unhoisted(T value) {
#if defined(__AMDGCN__)
    asm volatile("" : "+v"(value));
#endif
    return value;
}

/// Like unhoisted(), on NVIDIA too.
ROCM_CK_DEVICE int opaque(int value) {
#if defined(__NVPTX__)
    asm volatile("" : "+r"(value));
#endif
    return unhoisted(value);
}

/// What the compiler may move across a schedulingBarrier(). Products are not arithmetic here.
enum class Crossing { Nothing = 0, Arithmetic = 0x406 };

template <Crossing Allowed = Crossing::Nothing>
ROCM_CK_DEVICE void schedulingBarrier() {
#if defined(__AMDGCN__)
    __builtin_amdgcn_sched_barrier(static_cast<int>(Allowed));
#endif
}

} // namespace rocm_ck::device
