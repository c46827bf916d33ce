// Conversion between float and the bit patterns of the types that C++ lacks.
#pragma once

#include <rocm_ck/datatype.hpp>

#include <bit>
#include <cstdint>

namespace rocm_ck {
namespace detail {

inline constexpr std::uint32_t kFloatInfinity = 0x7f800000;
inline constexpr std::uint32_t kFloatNan = 0x7fc00000;

/// A sign-exponent-mantissa format. The three codes leave out the sign bit; 0 means "has none".
struct FloatFormat {
    int mantissa_bits;
    int bias;
    std::uint32_t sign;
    std::uint32_t largest;
    std::uint32_t infinity;
    std::uint32_t nan;
};

constexpr FloatFormat formatOf(DataType type) {
    if (type == DataType::FP16)
        return {10, 15, 0x8000, 0x7bff, 0x7c00, 0x7e00};
    if (type == DataType::BF16)
        return {7, 127, 0x8000, 0x7f7f, 0x7f80, 0x7fc0};
    if (type == DataType::FP8_FNUZ)
        return {3, 8, 0x80, 0x7f, 0, 0x80};
    if (type == DataType::BF8_FNUZ)
        return {2, 16, 0x80, 0x7f, 0, 0x80};
    if (type == DataType::FP8_OCP)
        return {3, 7, 0x80, 0x7e, 0, 0x7f};
    if (type == DataType::BF8_OCP)
        return {2, 15, 0x80, 0x7b, 0x7c, 0x7e};
    if (type == DataType::FP4)
        return {1, 1, 0x8, 0x7, 0, 0};
    Rules{}.reject("not a narrow type: use FP16, BF16, an fp8 or bf8 flavour, FP4, I4 or E8M0");
    return {};
}

constexpr float powerOfTwo(int exponent) {
    return std::bit_cast<float>(exponent > -127 ? static_cast<std::uint32_t>(exponent + 127) << 23
                                                : 1U << (exponent + 149));
}

/// value / 2^shift, to nearest, ties to even.
constexpr std::uint32_t shiftRounding(std::uint32_t value, int shift) {
    if (shift > 31)
        return 0;
    return (value + (1U << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift;
}

constexpr std::uint32_t encodeFloat(const FloatFormat& format, float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t sign = bits >> 31 != 0 ? format.sign : 0;
    const std::uint32_t magnitude = bits & 0x7fffffff;
    if (magnitude > kFloatInfinity)
        return format.nan;
    if (magnitude == kFloatInfinity && (format.infinity != 0 || format.nan != 0))
        return format.infinity != 0 ? sign | format.infinity : format.nan;

    const int float_exponent = static_cast<int>(magnitude >> 23);
    const int exponent = (float_exponent == 0 ? 1 : float_exponent) - 127 + format.bias;
    const std::uint32_t significand = (magnitude & 0x7fffff) | (float_exponent == 0 ? 0 : 1U << 23);
    const int dropped = 23 - format.mantissa_bits;
    // The significand's leading one adds the last 1 to the exponent field; so does a carry.
    std::uint32_t code = exponent < 1
                             ? shiftRounding(significand, dropped + 1 - exponent)
                             : (static_cast<std::uint32_t>(exponent - 1) << format.mantissa_bits) +
                                   shiftRounding(significand, dropped);
    if (code > format.largest)
        code = format.sign > 0x80 ? format.infinity : format.largest;
    const bool negative_zero_is_nan = format.nan == format.sign;
    return code == 0 && negative_zero_is_nan ? 0 : sign | code;
}

constexpr float decodeFloat(const FloatFormat& format, std::uint32_t bits) {
    const std::uint32_t code = bits & (format.sign - 1);
    const bool negative = (bits & format.sign) != 0;
    if (format.nan == format.sign && negative && code == 0)
        return std::bit_cast<float>(kFloatNan);
    if (code > format.largest)
        return std::bit_cast<float>((code == format.infinity ? kFloatInfinity : kFloatNan) |
                                    (negative ? 1U << 31 : 0));
    const int exponent = static_cast<int>(code >> format.mantissa_bits);
    const std::uint32_t one = 1U << format.mantissa_bits;
    const std::uint32_t significand = (code & (one - 1)) | (exponent == 0 ? 0 : one);
    const float magnitude =
        static_cast<float>(significand) *
        powerOfTwo((exponent == 0 ? 1 : exponent) - format.bias - format.mantissa_bits);
    return negative ? -magnitude : magnitude;
}

constexpr std::uint32_t encodeI4(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = bits & 0x7fffffff;
    const bool negative = bits >> 31 != 0;
    if (magnitude > kFloatInfinity)
        return 0;
    const int exponent = static_cast<int>(magnitude >> 23);
    const std::uint32_t whole =
        exponent > 130 ? 8 : shiftRounding((magnitude & 0x7fffff) | 1U << 23, 150 - exponent);
    const std::uint32_t limit = negative ? 8 : 7;
    const std::uint32_t clamped = whole < limit ? whole : limit;
    return (negative ? 16 - clamped : clamped) & 0xf;
}

constexpr std::uint32_t encodeE8M0(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (bits >= kFloatInfinity && bits != 1U << 31)
        return 0xff;
    const std::uint32_t magnitude = bits & 0x7fffffff;
    // Below 2^-126 a float is subnormal, and halfway to 2^-127 lies at another bit pattern.
    if (magnitude < 0x800000)
        return magnitude >= 0x600000 ? 1 : 0;
    const std::uint32_t code = (magnitude + 0x400000) >> 23;
    return code < 0xfe ? code : 0xfe;
}

} // namespace detail

/// The bits of the value nearest to `value`, ties to even (E8M0: upwards).
///
/// Finite values beyond the range become infinity in FP16 and BF16, and the largest value in the
/// others. Infinity becomes NaN in a type that has only NaN. FP4 and I4 have neither: they
/// saturate, and turn NaN into 0. E8M0 turns negative values into NaN.
constexpr std::uint16_t encodeNarrow(DataType type, float value) {
    if (type == DataType::I4)
        return static_cast<std::uint16_t>(detail::encodeI4(value));
    if (type == DataType::E8M0)
        return static_cast<std::uint16_t>(detail::encodeE8M0(value));
    return static_cast<std::uint16_t>(detail::encodeFloat(detail::formatOf(type), value));
}

/// The exact value of the low `dataTypeBits(type)` bits.
constexpr float decodeNarrow(DataType type, std::uint16_t bits) {
    if (type == DataType::I4)
        return static_cast<float>(((bits & 0xf) ^ 8) - 8);
    if (type == DataType::E8M0)
        return (bits & 0xff) == 0xff ? std::bit_cast<float>(detail::kFloatNan)
                                     : detail::powerOfTwo((bits & 0xff) - 127);
    return detail::decodeFloat(detail::formatOf(type), bits);
}

} // namespace rocm_ck
