// Sine and cosine. The GPUs' own instructions lose accuracy far below the angles of a long context,
// and each in its own way, so every target takes the same series.
#pragma once

#include <rocm_ck/device/primitives/target.hpp>

namespace rocm_ck::device {

struct SineCosine {
    float sine;
    float cosine;
};

/// Both are off by less than 2^-22, plus 2^-52 of the angle.
ROCM_CK_DEVICE SineCosine sineCosine(double radians) {
    const double turns = radians * 0.15915494309189535;
    const double quarters = 4 * (turns - __builtin_rint(turns));
    const double nearest = __builtin_rint(quarters);
    const auto x = static_cast<float>((quarters - nearest) * 1.5707963267948966);
    const float s = x * x;
    const float sine =
        x + x * s * (-1.F / 6 + s * (1.F / 120 + s * (-1.F / 5040 + s * (1.F / 362880))));
    const float cosine = 1 + s * (-0.5F + s * (1.F / 24 + s * (-1.F / 720 + s * (1.F / 40320))));
    const SineCosine odd = nearest > 0 ? SineCosine{cosine, -sine} : SineCosine{-cosine, sine};
    const SineCosine even = nearest == 0 ? SineCosine{sine, cosine} : SineCosine{-sine, -cosine};
    return __builtin_fabs(nearest) == 1 ? odd : even;
}

ROCM_CK_DEVICE float sine(float radians) { return sineCosine(radians).sine; }
ROCM_CK_DEVICE float cosine(float radians) { return sineCosine(radians).cosine; }

} // namespace rocm_ck::device
