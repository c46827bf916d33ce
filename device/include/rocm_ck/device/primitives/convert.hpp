// Elements as they lie in memory, and their conversion to and from float.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/device/primitives/target.hpp>
#include <rocm_ck/device/primitives/vector.hpp>
#include <rocm_ck/narrow_types.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace rocm_ck::device {

template <int Bits>
using UnsignedOf =
    std::conditional_t<Bits <= 16, std::conditional_t<Bits <= 8, std::uint8_t, std::uint16_t>,
                       std::conditional_t<Bits <= 32, std::uint32_t, std::uint64_t>>;

/// The C++ type that holds one element. A narrow float is held as its bits.
template <DataType Type>
using Stored =
    std::conditional_t<Type == DataType::FP32 || Type == DataType::FP64,
                       std::conditional_t<Type == DataType::FP32, float, double>,
                       std::conditional_t<isInteger(Type) && (Type < DataType::U8),
                                          std::make_signed_t<UnsignedOf<dataTypeBits(Type)>>,
                                          UnsignedOf<dataTypeBits(Type)>>>;

template <DataType Type>
inline constexpr bool kIsNarrowFloat = !isInteger(Type) && dataTypeBits(Type) < 32;

template <DataType Type>
inline constexpr detail::FloatFormat kFormat = detail::formatOf(Type);

#if defined(__gfx942__) || defined(__gfx950__) || defined(__GFX12__)
/// The flavour of e4m3 that this AMD GPU converts in hardware.
template <DataType Type>
inline constexpr bool kConvertsFp8 =
    kTarget != GpuTarget::gfx1250 && kTarget != GpuTarget::gfx12_5_generic &&
    Type == (kTargetInfo.fp8 == TargetInfo::Fp8::Fnuz ? DataType::FP8_FNUZ : DataType::FP8_OCP);

/// Finite values saturate, and infinity becomes NaN, as in encodeNarrow().
template <DataType Type>
ROCM_CK_DEVICE std::uint16_t narrowFp8Pair(float low, float high) {
    const auto clamped = [](float value) __attribute__((always_inline)) {
        constexpr float kLargest = detail::decodeFloat(kFormat<Type>, kFormat<Type>.largest);
        return __builtin_fmaf(value, 0, __builtin_amdgcn_fmed3f(value, -kLargest, kLargest));
    };
    return static_cast<std::uint16_t>(
        __builtin_amdgcn_cvt_pk_fp8_f32(clamped(low), clamped(high), 0, false));
}
#define ROCM_CK_DETAIL_AMD_FP8
#endif

/// What decodeFloat() gives, without its branches. gfx950 needs it for every element of an operand.
template <DataType Type>
ROCM_CK_DEVICE float widenFnuz(std::uint32_t element) {
    constexpr int kMantissa = kFormat<Type>.mantissa_bits;
    constexpr float kLeast = detail::powerOfTwo(1 - kFormat<Type>.bias - kMantissa);
    const std::uint32_t code = element & 0x7f;
    const std::uint32_t normal = (code << (23 - kMantissa)) + ((127 - kFormat<Type>.bias) << 23);
    const auto subnormal = __builtin_bit_cast(std::uint32_t, static_cast<float>(code) * kLeast);
    const std::uint32_t bits = (code >> kMantissa == 0 ? subnormal : normal) | element >> 7 << 31;
    return __builtin_bit_cast(float, element == 0x80 ? 0x7fc00000 : bits);
}

/// `Number` is float, or an integer type for an integer dtype.
template <DataType Type, class Number = float>
ROCM_CK_DEVICE Number widen(Stored<Type> element) {
    if constexpr (Type == DataType::BF16)
        return __builtin_bit_cast(float, std::uint32_t{element} << 16);
    else if constexpr (Type == DataType::FP16 && kHasHalfConversions)
        return static_cast<float>(__builtin_bit_cast(_Float16, element));
#if defined(__NVPTX__)
    else if constexpr (Type == DataType::FP8_OCP && kIsHopper)
        return widen<DataType::FP16>(static_cast<std::uint16_t>(e4m3PairToHalves(element)));
#elif defined(ROCM_CK_DETAIL_AMD_FP8)
    else if constexpr (kConvertsFp8<Type>)
        return __builtin_amdgcn_cvt_f32_fp8(element, 0);
#endif
    else if constexpr (Type == DataType::BF8_OCP && kHasHalfConversions)
        return widen<DataType::FP16>(static_cast<std::uint16_t>(element << 8));
    else if constexpr (isFnuz(Type) && kTarget == GpuTarget::gfx950)
        return widenFnuz<Type>(element);
    else if constexpr (Type == DataType::E8M0)
        return element == 0xff ? __builtin_nanf("") : detail::powerOfTwo(element - 127);
    else if constexpr (kIsNarrowFloat<Type>)
        return detail::decodeFloat(detail::FloatFormat{kFormat<Type>}, element);
    else
        return static_cast<Number>(element);
}

/// To nearest, ties to even. Integers saturate; narrow floats behave as encodeNarrow() says.
template <DataType Type, class Number>
ROCM_CK_DEVICE Stored<Type> narrow(Number value) {
    using Result = Stored<Type>;
    if constexpr (Type == DataType::FP16 && kHasHalfConversions) {
        return __builtin_bit_cast(Result, static_cast<_Float16>(value));
#if defined(__NVPTX__)
    } else if constexpr (kNarrowsPairs<Type> && std::is_same_v<Number, float>) {
        return static_cast<Result>(narrowPair<Type>(value, 0));
    } else if constexpr (Type == DataType::I8 && std::is_same_v<Number, float>) {
        return static_cast<Result>(narrowToInt8(value));
#endif
#if defined(ROCM_CK_DETAIL_AMD_FP8)
    } else if constexpr (kConvertsFp8<Type>) {
        return static_cast<Result>(narrowFp8Pair<Type>(static_cast<float>(value), 0));
#endif
#if defined(__gfx950__)
    } else if constexpr (Type == DataType::BF16) {
        return __builtin_bit_cast(Result, static_cast<__bf16>(static_cast<float>(value)));
#endif
    } else if constexpr (Type == DataType::BF16) {
        const auto bits = __builtin_bit_cast(std::uint32_t, static_cast<float>(value));
        const std::uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
        return static_cast<Result>(__builtin_isnan(static_cast<float>(value)) ? 0x7fc0 : rounded);
    } else if constexpr (kIsNarrowFloat<Type>) {
        return static_cast<Result>(
            detail::encodeFloat(detail::FloatFormat{kFormat<Type>}, static_cast<float>(value)));
    } else if constexpr (isInteger(Type)) {
        using Limits = std::numeric_limits<Result>;
        constexpr Number kLargest = std::is_integral_v<Number> && sizeof(Result) == 8
                                        ? std::numeric_limits<Number>::max()
                                        : static_cast<Number>(Limits::max());
        if constexpr (std::is_floating_point_v<Number>)
            value = __builtin_isnan(value) ? 0 : __builtin_rintf(value);
        if (value <= static_cast<Number>(Limits::min()))
            return Limits::min();
        return value >= kLargest ? Limits::max() : static_cast<Result>(value);
    } else {
        return static_cast<Result>(value);
    }
}

template <DataType Type, int Count>
ROCM_CK_DEVICE Vector<float, Count> widenVector(Vector<Stored<Type>, Count> elements) {
    Vector<float, Count> values;
    if constexpr (Type == DataType::BF16 && Count % 2 == 0) {
        // One instruction each, where taking the halves apart first costs two.
        const auto pairs = __builtin_bit_cast(Vector<std::uint32_t, Count / 2>, elements);
        unrolled<Count>([&](auto i) {
            const std::uint32_t pair = pairs[i / 2];
            values[int{i}] = __builtin_bit_cast(float, i % 2 == 0 ? pair << 16 : pair & 0xffff0000);
        });
    } else {
        unrolled<Count>([&](auto i) { values[int{i}] = widen<Type>(elements[int{i}]); });
    }
    return values;
}

template <DataType Type, int Count>
ROCM_CK_DEVICE Vector<Stored<Type>, Count> narrowVector(Vector<float, Count> values) {
    Vector<Stored<Type>, Count> elements;
#if defined(__NVPTX__)
    if constexpr (kNarrowsPairs<Type> && Count % 2 == 0) {
        using Pair = UnsignedOf<2 * dataTypeBits(Type)>;
        Vector<Pair, Count / 2> pairs;
        unrolled<Count / 2>([&](auto i) {
            pairs[int{i}] = static_cast<Pair>(narrowPair<Type>(values[2 * i], values[2 * i + 1]));
        });
        return __builtin_bit_cast(decltype(elements), pairs);
    }
#elif defined(ROCM_CK_DETAIL_AMD_FP8)
    if constexpr (kConvertsFp8<Type> && Count % 2 == 0) {
        Vector<std::uint16_t, Count / 2> pairs;
        unrolled<Count / 2>(
            [&](int i) { pairs[i] = narrowFp8Pair<Type>(values[2 * i], values[2 * i + 1]); });
        return __builtin_bit_cast(decltype(elements), pairs);
    }
#endif
    unrolled<Count>([&](auto i) { elements[int{i}] = narrow<Type>(values[int{i}]); });
    return elements;
}

#undef ROCM_CK_DETAIL_AMD_FP8

} // namespace rocm_ck::device
