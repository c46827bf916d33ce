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

struct OnlineSoftmax {
    float largest = -kInfinity; ///< score so far
    float top = 0;              ///< the exponent that it was given
    float total = 0;            ///< of this lane's weights

    /// Takes in a tile's largest score, and gives the largest so far an exponent near `lift`.
    /// `shrinkage` is what earlier weights must be multiplied by.
    ROCM_CK_DEVICE Exponent raise(float score, float scale, float lift, float& shrinkage) {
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
        const float before = top;
        top = exponent.of(peak);
        shrinkage = exponential2((largest - peak) * scale + (top - before));
        largest = now;
        total *= shrinkage;
        return exponent;
    }

    /// `sum` is the total of all lanes.
    ROCM_CK_DEVICE float logSumExp(float sum, float natural_scale) const {
        return roundedProduct(largest, natural_scale) +
               logarithm2(sum * exponential2(-top)) * (1 / kLog2E);
    }
};

} // namespace rocm_ck::device::fmha
