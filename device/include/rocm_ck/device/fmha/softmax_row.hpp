// One row of a softmax whose scores come a tile at a time.
#pragma once

#include <rocm_ck/device/fmha/scores.hpp>

#include <cstdint>

namespace rocm_ck::device::fmha {

/// From a score to the base-2 logarithm of its weight, in one instruction.
struct Exponent {
    float scale;
    float base;

    ROCM_CK_DEVICE float of(float score) const { return __builtin_fmaf(score, scale, -base); }
};

/// A row's largest weight is about 2 to this power. In bf16 the weights add up to at most 1, so
/// that their product with V cannot overflow.
template <DataType Type>
ROCM_CK_DEVICE float liftFor(int keys) {
    if constexpr (Type == DataType::BF16)
        return static_cast<float>(__builtin_clz(keys | 1) - 33);
    return kFlushesInputs<Type> ? kHalfHeadroom : 0;
}

struct SoftmaxRow {
    float largest = -kInfinity; ///< score so far
    float top = 0;              ///< the exponent that it was given
    float total = 0;            ///< of this lane's weights
    float shrinkage = 0;        ///< brings sums of earlier weights to the scale of the latest

    /// Takes in a tile's largest score. `scale` makes a score an exponent of 2.
    ROCM_CK_DEVICE Exponent raise(float score, float scale, float lift) {
        const float now = __builtin_fmaxf(largest, score);
        // A row that has seen no key must not subtract infinity from itself.
        const float peak = now == -kInfinity ? 0 : now;
        // From 2^22 on, rounding the base could overflow the weights. A power of two as the scale
        // makes it exact, and errs no more than such scores already have in their last bit.
        const float coarse =
            __builtin_bit_cast(float, __builtin_bit_cast(std::uint32_t, scale) & 0x7f800000);
        const float size = __builtin_fabsf(peak * scale);
        const float exact = size > 0x1p100F ? __builtin_fminf(coarse, 1) : coarse;
        const Exponent exponent =
            size > 0x1p22F ? Exponent{exact, peak * exact} : Exponent{scale, peak * scale - lift};
        const float new_top = exponent.of(peak);
        const float factor = exponential2((largest - peak) * scale + (new_top - top));
        *this = {now, new_top, total * factor, factor};
        return exponent;
    }

    /// A sum of weights, were the largest score's weight 1.
    ROCM_CK_DEVICE float unlifted(float weights) const { return weights * exponential2(-top); }
};

} // namespace rocm_ck::device::fmha
