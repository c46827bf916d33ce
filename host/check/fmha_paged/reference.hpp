// Rotary embedding of one head, in double precision.
#pragma once

#include "check/strided_tensor.hpp"

#include <cmath>

namespace rocm_ck::host::fmha_paged {

inline double angleOf(int position, int pair, int dim, double theta) {
    return position * std::pow(theta, -2.0 * pair / dim);
}

inline Estimates referenceRotation(const Numbers& head, int position, int dim, bool interleaved,
                                   double theta) {
    Estimates result;
    for (const double element : head)
        result.push_back({element});
    for (int pair = 0; pair < dim / 2; ++pair) {
        const int a = interleaved ? 2 * pair : pair;
        const int b = interleaved ? a + 1 : a + dim / 2;
        const double angle = angleOf(position, pair, dim, theta);
        // Of sine and cosine, of two roundings, and of a power that is taken in steps.
        const double error = (std::abs(head[a]) + std::abs(head[b])) *
                             (0x1p-22 + 2 * kFloatRounding + std::abs(angle) * dim * 0x1p-52);
        result[a] = {head[a] * std::cos(angle) - head[b] * std::sin(angle), error};
        result[b] = {head[b] * std::cos(angle) + head[a] * std::sin(angle), error};
    }
    return result;
}

} // namespace rocm_ck::host::fmha_paged
