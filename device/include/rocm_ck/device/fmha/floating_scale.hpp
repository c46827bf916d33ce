// On gfx90a, fp16 MFMA takes subnormal inputs for zero, and most of dS is that small. There a
// workgroup multiplies it by a power of two, which only ever falls, to keep it in fp16's normal
// range.
#pragma once

#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/rowwise/team.hpp>

namespace rocm_ck::device::fmha {

template <int Threads>
class FloatingScale {
public:
    ROCM_CK_DEVICE float factor() const { return twoTo(power_); }
    ROCM_CK_DEVICE float inverse() const { return twoTo(-power_); }

    /// Makes room for every thread's `magnitude`, and returns the new factor over the old one. All
    /// threads call it, with some LDS that is free.
    ROCM_CK_DEVICE float admit(float magnitude, char* lds) {
        rowwise::Team<Threads> all(__builtin_ctz(Threads), lds);
        const int exponent =
            (__builtin_bit_cast(int, all.reduce(magnitude, rowwise::Greater{})) >> 23) - 127;
        barrier();
        const int fall = larger(power_ + exponent - kHalfHeadroom, 0);
        power_ -= fall;
        return twoTo(larger(-fall, -126));
    }

private:
    ROCM_CK_DEVICE static float twoTo(int power) {
        return __builtin_bit_cast(float, (power + 127) << 23);
    }

    int power_ = 60;
};

} // namespace rocm_ck::device::fmha
