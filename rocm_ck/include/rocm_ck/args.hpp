// The one parameter of every schema kernel. Its layout is shared by programs and kernels that were
// built years apart, so it never changes.
#pragma once

#include <rocm_ck/index_t.hpp>

#include <array>
#include <cstdint>
#include <type_traits>

namespace rocm_ck {

inline constexpr int kMaxRank = 6;
inline constexpr int kMaxTensors = 20;
inline constexpr int kMaxScalars = 16;

using Shape = std::array<index_t, kMaxRank>;
using Strides = std::array<long_index_t, kMaxRank>;

struct TensorArg {
    const void* ptr; ///< const for outputs too
    Shape lengths;
    Strides strides; ///< in elements
};

/// Floats narrower than 32 bits travel in f32.
union ScalarValue {
    float f32;
    std::int32_t i32;
    std::uint32_t u32;
    double f64;
    std::int64_t i64;
    std::uint64_t u64;
};

struct Args {
    std::array<TensorArg, kMaxTensors> tensors;
    std::array<ScalarValue, kMaxScalars> scalars;
    index_t batch_count = 0;                                  ///< 0 means not batched
    std::array<long_index_t, kMaxTensors> batch_strides = {}; ///< in elements
    void* workspace_ptr = nullptr;
};

static_assert(std::is_trivially_copyable_v<Args> && std::is_standard_layout_v<Args>,
              "Args is copied to the device byte by byte");
static_assert(sizeof(TensorArg) == 80 && sizeof(Args) == 1904 && alignof(Args) == 8,
              "installed kernels depend on this layout");

constexpr Shape makeShape(index_t d0, index_t d1 = 0, index_t d2 = 0, index_t d3 = 0,
                          index_t d4 = 0, index_t d5 = 0) {
    return {d0, d1, d2, d3, d4, d5};
}

constexpr Strides makeStrides(long_index_t s0, long_index_t s1 = 0, long_index_t s2 = 0,
                              long_index_t s3 = 0, long_index_t s4 = 0, long_index_t s5 = 0) {
    return {s0, s1, s2, s3, s4, s5};
}

} // namespace rocm_ck
