// Activation functions, for every family that applies them.
#pragma once

#include <rocm_ck/device/primitives/target.hpp>

namespace rocm_ck::device {

ROCM_CK_DEVICE float sigmoid(float x) { return reciprocal(1 + exponential(-x)); }

/// With formula 7.1.26 of Abramowitz and Stegun for erfc, which is off by at most 1.5e-7.
ROCM_CK_DEVICE float gelu(float x) {
    const float z = __builtin_fabsf(x) * 0.70710678F;
    const float t = reciprocal(1 + 0.3275911F * z);
    const float series =
        t * (0.254829592F +
             t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    const float tail = 0.5F * series * exponential(-z * z);
    return x * (x < 0 ? tail : 1 - tail);
}

} // namespace rocm_ck::device
