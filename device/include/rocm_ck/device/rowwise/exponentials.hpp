// The denominator of a softmax, gathered in one pass.
#pragma once

#include <rocm_ck/device/rowwise/team.hpp>

#include <limits>

namespace rocm_ck::device::rowwise {

/// The sum of exp(value - peak). The peak is finite from the start, so that -inf counts as 0.
struct Exponentials {
    float peak = std::numeric_limits<float>::lowest();
    float sum = 0;

    ROCM_CK_DEVICE float of(float value) const { return exponential(value - peak); }

    template <int Width>
    ROCM_CK_DEVICE Floats<Width> of(Floats<Width> values) const {
        return mapped<Width>(values, [&](float value) ROCM_CK_DETAIL_INLINE { return of(value); });
    }

    ROCM_CK_DEVICE void raisePeak(float higher) {
        sum *= exponential(peak - higher);
        peak = higher;
    }

    ROCM_CK_DEVICE void join(Exponentials other) {
        raisePeak(Greater{}(peak, other.peak));
        sum += other.sum * of(other.peak);
    }

    template <int Width>
    ROCM_CK_DEVICE void add(Floats<Width> values) {
        raisePeak(folded<Width>(peak, values, Greater{}));
        sum = folded<Width>(sum, of<Width>(values), Plus{});
    }

    /// 0 where all values were -inf.
    ROCM_CK_DEVICE float inverse() const { return sum == 0 ? 0 : reciprocal(sum); }
};
} // namespace rocm_ck::device::rowwise
