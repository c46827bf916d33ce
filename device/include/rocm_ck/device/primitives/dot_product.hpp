// Short dot products, for the AMD GPUs that have them but no matrix instructions.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>

namespace rocm_ck::device {

#if defined(__gfx906__) || defined(__gfx1011__) || defined(__gfx1012__) || defined(__gfx1030__) || \
    defined(__gfx1031__) || defined(__gfx1032__) || defined(__gfx1033__) ||                        \
    defined(__gfx1034__) || defined(__gfx1035__) || defined(__gfx1036__) ||                        \
    defined(__gfx10_3_generic__)
template <DataType Type>
inline constexpr bool kHasDotProduct = Type == DataType::FP16 || Type == DataType::I8;

/// Each word holds two fp16.
ROCM_CK_DEVICE float addDotProduct(float sum, std::uint32_t a, std::uint32_t b) {
    using Halves = Vector<_Float16, 2>;
    return __builtin_amdgcn_fdot2(__builtin_bit_cast(Halves, a), __builtin_bit_cast(Halves, b), sum,
                                  false);
}

/// Each word holds four int8.
ROCM_CK_DEVICE int addDotProduct(int sum, std::uint32_t a, std::uint32_t b) {
    return __builtin_amdgcn_sdot4(static_cast<int>(a), static_cast<int>(b), sum, false);
}
#else
template <DataType Type>
inline constexpr bool kHasDotProduct = false;

template <class Sum>
Sum addDotProduct(Sum, std::uint32_t, std::uint32_t) = delete;
#endif

} // namespace rocm_ck::device
