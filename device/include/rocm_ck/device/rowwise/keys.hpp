// Elements as integer keys, with the value above the inverted index. The keys of a row are
// distinct, and the greatest is that of the first greatest element.
#pragma once

#include <rocm_ck/device/rowwise/team.hpp>

#include <cstdint>

namespace rocm_ck::device::rowwise {

/// With more index bits than an element leaves, they take the place of its lowest.
template <DataType Type, class TheKey, int IndexBits = 8 * sizeof(TheKey) - dataTypeBits(Type)>
struct Keys {
    using Key = TheKey;
    static constexpr int kElementBits = dataTypeBits(Type);
    static constexpr int kShift = 8 * sizeof(Key) - kElementBits;
    static constexpr bool kIsExact = IndexBits <= kShift;
    static constexpr Key kLastIndex = (Key{1} << IndexBits) - 1;
    static constexpr std::uint32_t kSign = 1U << (kElementBits - 1);
    using Bits = UnsignedOf<kElementBits>;

    /// In each element of a word.
    static constexpr std::uint32_t kMinusInfinity =
        Type == DataType::FP16 ? 0xfc00fc00 : (Type == DataType::BF16 ? 0xff80ff80 : 0xff800000);

    /// Turns each element of a word into kSign plus or minus its magnitude, so -0 ties with 0.
    ROCM_CK_DEVICE static std::uint32_t ordered(std::uint32_t word) {
        constexpr std::uint32_t kSigns = kSign | 0x80000000;
        const std::uint32_t negatives = (word & kSigns) >> (kElementBits - 1);
        if constexpr (kElementBits == 32)
            return negatives != 0 ? 0 - word : word | kSign;
        else
            return (word ^ negatives * (kSign - 1) ^ kSigns) + negatives;
    }

    ROCM_CK_DEVICE static Key of(Bits ordered, int index) {
        return (Key{ordered} << kShift & ~kLastIndex) | (kLastIndex - index);
    }

    /// If kIsExact.
    ROCM_CK_DEVICE static float value(Key key) {
        const auto ordered = static_cast<std::uint32_t>(key >> kShift);
        const auto bits = static_cast<Bits>(ordered >= kSign ? ordered - kSign : 0 - ordered);
        return widen<Type>(__builtin_bit_cast(Stored<Type>, bits));
    }

    ROCM_CK_DEVICE static int index(Key key) { return static_cast<int>(~key & kLastIndex); }
};

using FloatKeys = Keys<DataType::FP32, std::uint64_t>;

/// Grows with the value, and is never 0. Every NaN is above all numbers.
ROCM_CK_DEVICE std::uint32_t rankOf(float value) {
    return __builtin_isnan(value) ? ~0U
                                  : FloatKeys::ordered(__builtin_bit_cast(std::uint32_t, value));
}

} // namespace rocm_ck::device::rowwise
