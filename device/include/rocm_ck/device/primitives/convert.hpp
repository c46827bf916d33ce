// Elements as they lie in memory, and their conversion to and from float.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/device/primitives/target.hpp>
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

/// `Number` is float, or an integer type for an integer dtype.
template <DataType Type, class Number = float>
ROCM_CK_DEVICE Number widen(Stored<Type> element) {
    if constexpr (Type == DataType::BF16)
        return __builtin_bit_cast(float, std::uint32_t{element} << 16);
    else if constexpr (Type == DataType::FP16 && kHasHalfConversions)
        return static_cast<float>(__builtin_bit_cast(_Float16, element));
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

} // namespace rocm_ck::device
