// Exchanges between lanes that are a constant apart. AMD GPUs can make most of those in the vector
// unit, where shuffle() takes a trip through the LDS unit.
#pragma once

#include <rocm_ck/device/primitives/amdgpu_loop.hpp>

namespace rocm_ck::device {

/// The value of the lane whose number differs in the one bit `Mask`. Every lane must call it.
template <int Lanes, int Mask, class T>
ROCM_CK_DEVICE T shuffleXor(T value) {
#if defined(__AMDGCN__)
    if constexpr (kIsTunedAmd && Mask <= 16) {
        constexpr bool kIsRdna = kTargetInfo.family == ArchFamily::RDNA;
        const auto own = __builtin_bit_cast(int, value);
        int other = 0;
        if constexpr (Mask == 16 && kIsRdna) {
            other = __builtin_amdgcn_permlanex16(own, own, 0x76543210, 0xfedcba98, true, false);
        } else if constexpr (Mask == 16) {
            other = __builtin_amdgcn_ds_swizzle(own, Mask << 10 | 0x1f);
        } else if constexpr (Mask == 4 && !kIsRdna) {
            // row_shl:4 into the even quads, and row_shr:4 into the odd ones
            other = __builtin_amdgcn_update_dpp(own, own, 0x104, 0xf, 0x5, false);
            other = __builtin_amdgcn_update_dpp(other, own, 0x114, 0xf, 0xa, false);
        } else {
            // quad_perm, row_xmask or row_ror:8
            constexpr int kInRow = kIsRdna ? 0x160 + Mask : 0x128;
            constexpr int kControl = Mask > 2 ? kInRow : 0xe4 ^ Mask * 0x55;
            other = __builtin_amdgcn_update_dpp(0, own, kControl, 0xf, 0xf, true);
        }
        return __builtin_bit_cast(T, other);
    }
#endif
    return shuffle<Lanes>(value, (threadIndex() & (Lanes - 1)) ^ Mask);
}

/// Gives each run of `lanes` lanes, a power of two, the combination of its values.
template <int Lanes, class T, class Combine>
ROCM_CK_DEVICE T reduceByXor(T value, int lanes, Combine combine) {
    unrolled<__builtin_ctz(Lanes)>([&](auto bit) {
        constexpr int kMask = Lanes / 2 >> bit;
        if (lanes <= kMask)
            return;
        auto words = __builtin_bit_cast(Vector<int, sizeof(T) / 4>, value);
        unrolled<sizeof(T) / 4>([&](int i) { words[i] = shuffleXor<Lanes, kMask>(int{words[i]}); });
        value = combine(value, __builtin_bit_cast(T, words));
    });
    return value;
}

} // namespace rocm_ck::device
