// The primitives of the `cpu` target, which librocm_ck supplies when it loads the code.
// See target.hpp.
#pragma once

#include <rocm_ck/kernel_descriptor.hpp>
#include <rocm_ck/target_table.hpp>

#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>

#define ROCM_CK_DEVICE __attribute__((always_inline)) inline
#define ROCM_CK_KERNEL static

#define ROCM_CK_DETAIL_DATA __attribute__((used, visibility("default")))
#define ROCM_CK_DETAIL_ENTRY(threads, resident) ROCM_CK_DETAIL_DATA
#define ROCM_CK_DETAIL_MAPPED_ENTRY(threads, resident) ROCM_CK_DETAIL_ENTRY(threads, 1)
#define ROCM_CK_DETAIL_ENTRY_PARAMETER(type) const type&
#define ROCM_CK_DETAIL_ENTRY_LDS(bytes) rocm_ck::device::workgroupMemory<bytes>()

/// A GPU's compiler records a kernel's parameters by itself. Here this does.
#define ROCM_CK_EXPORT_KERNEL(name)                                                                \
    extern "C" ROCM_CK_DETAIL_DATA void rocm_ck_cpu_entry_##name(const char* parameters) {         \
        rocm_ck::device::callPacked(name, parameters);                                             \
    }                                                                                              \
    extern "C" ROCM_CK_DETAIL_DATA constexpr auto rocm_ck_cpu_kernel_##name =                      \
        rocm_ck::device::describeParameters(name)

extern "C" {
ROCM_CK_DETAIL_DATA inline constexpr char rocm_ck_cpu_abi_1 = 1;
#if defined(__FMA__)
ROCM_CK_DETAIL_DATA inline constexpr char rocm_ck_cpu_uses_fma = 1;
#endif
__attribute__((const)) const rocm_ck::detail::CpuLane* rocm_ck_cpu_lane();
void rocm_ck_cpu_barrier();
std::uint32_t rocm_ck_cpu_exchange(std::uint32_t value, std::uint32_t source_thread);
}

namespace rocm_ck::device {

#if defined(ROCM_CK_CPU_AS)
#define ROCM_CK_DETAIL_QUOTED(word) #word
#define ROCM_CK_DETAIL_TEXT_OF(macro) ROCM_CK_DETAIL_QUOTED(macro)
inline constexpr std::string_view kTargetName = ROCM_CK_DETAIL_TEXT_OF(ROCM_CK_CPU_AS);
#else
inline constexpr std::string_view kTargetName = "cpu";
#endif
inline constexpr bool kIsCpu = true;

inline int threadIndex(int axis = 0) { return static_cast<int>(rocm_ck_cpu_lane()->thread[axis]); }
inline int blockIndex(int axis = 0) { return static_cast<int>(rocm_ck_cpu_lane()->block[axis]); }
inline int blockSize(int axis = 0) {
    return static_cast<int>(rocm_ck_cpu_lane()->block_size[axis]);
}
inline int gridSize(int axis = 0) { return static_cast<int>(rocm_ck_cpu_lane()->grid[axis]); }
inline void barrier() { rocm_ck_cpu_barrier(); }

template <int Lanes, class T>
T shuffle(T value, int source_lane) {
    const int thread =
        threadIndex(0) + blockSize(0) * (threadIndex(1) + blockSize(1) * threadIndex(2));
    const auto source = static_cast<std::uint32_t>(thread / Lanes * Lanes + source_lane % Lanes);
    return __builtin_bit_cast(
        T, rocm_ck_cpu_exchange(__builtin_bit_cast(std::uint32_t, value), source));
}

template <int Bytes>
char* workgroupMemory() {
    static_assert(Bytes <= targetInfo(GpuTarget::cpu).ldsBytes(), "no target has so much LDS");
    return static_cast<char*>(rocm_ck_cpu_lane()->lds);
}

template <class T>
T perLane(T uniform) {
    return uniform;
}

inline float exponential2(float x) { return __builtin_exp2f(x); }
inline float logarithm2(float x) { return __builtin_log2f(x); }
inline float squareRoot(float x) { return __builtin_sqrtf(x); }
inline float reciprocal(float x) { return 1 / x; }

inline float roundedProduct(float a, float b) {
    const volatile float product = a * b;
    return product;
}

inline void keepBranch() {}

inline void atomicAddOne(float* to, float value) {
    __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
}

/// It lands at once, which shows up a copy that starts while its tile is still being read.
inline constexpr bool kHasAsyncCopy = !kTargetName.starts_with("gfx");
inline void copyAsync(void* lds, const void* global, bool is_inside) {
    if (is_inside)
        __builtin_memcpy(lds, global, 16);
    else
        __builtin_memset(lds, 0, 16);
}
inline void commitFetches() {}
template <int Pending>
void awaitFetches() {}
inline void operandBarrier() { barrier(); }

/// Baseline x86-64 has none, and the compiler's helpers for them are not in every process.
inline constexpr bool kHasHalfConversions = false;

template <class... Parameters>
constexpr detail::CpuKernel describeParameters(void (*)(Parameters...)) {
    static_assert(sizeof...(Parameters) <= detail::kMaxCpuParameters, "too many parameters");
    detail::CpuKernel kernel{};
    [[maybe_unused]] std::size_t end = 0;
    (
        [&] {
            end = (end + alignof(Parameters) - 1) / alignof(Parameters) * alignof(Parameters);
            kernel.parameters[kernel.count++] = {static_cast<std::uint16_t>(end),
                                                 sizeof(Parameters), std::is_pointer_v<Parameters>};
            end += sizeof(Parameters);
        }(),
        ...);
    return kernel;
}

template <class... Parameters>
void callPacked(void (*kernel)(Parameters...), [[maybe_unused]] const char* packed) {
    static constexpr detail::CpuKernel kLayout = describeParameters(decltype(kernel){});
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        kernel(*reinterpret_cast<const Parameters*>(packed + kLayout.parameters[I].offset)...);
    }(std::index_sequence_for<Parameters...>{});
}

} // namespace rocm_ck::device
