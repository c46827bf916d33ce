// A running total across the lanes of a wave.
#pragma once

#include <rocm_ck/device/primitives/vector.hpp>

namespace rocm_ck::device::moe {

inline constexpr int kWave = kTargetInfo.wavefront_size;

/// The sum of the values of the lanes before this one. Every lane must call it.
ROCM_CK_DEVICE unsigned prefixSum(unsigned value) {
    const int lane = threadIndex() & (kWave - 1);
    unsigned sum = value;
    unrolled<__builtin_ctz(kWave)>([&](int bit) {
        const unsigned earlier = shuffle<kWave>(sum, (lane - (1 << bit)) & (kWave - 1));
        sum += lane >= 1 << bit ? earlier : 0;
    });
    return sum - value;
}

} // namespace rocm_ck::device::moe
