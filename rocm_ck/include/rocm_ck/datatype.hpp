// Element types. A dtype names the bytes in memory, whatever the GPU computes with.
#pragma once

#include <rocm_ck/rules.hpp>

#include <array>
#include <cstdint>

namespace rocm_ck {

/// The values are part of every spec's encoding: append only.
enum class DataType : std::uint8_t {
    FP64,
    FP32,
    FP16,
    BF16,
    FP8_FNUZ, ///< e4m3, bias 8
    BF8_FNUZ, ///< e5m2, bias 16
    FP8_OCP,  ///< e4m3, bias 7
    BF8_OCP,  ///< e5m2, bias 15
    I4,       ///< two to a byte, the first in the low half
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    FP4,  ///< e2m1, packed like I4
    E8M0, ///< a power of two, 2^(byte - 127): the scale of the MX formats
};

namespace detail {

struct DataTypeRow {
    const char* name;
    int bits;
};

inline constexpr std::array<DataTypeRow, 19> kDataTypes = {{
    {"FP64", 64},    {"FP32", 32},   {"FP16", 16},   {"BF16", 16}, {"FP8_FNUZ", 8},
    {"BF8_FNUZ", 8}, {"FP8_OCP", 8}, {"BF8_OCP", 8}, {"I4", 4},    {"I8", 8},
    {"I16", 16},     {"I32", 32},    {"I64", 64},    {"U8", 8},    {"U16", 16},
    {"U32", 32},     {"U64", 64},    {"FP4", 4},     {"E8M0", 8},
}};

inline constexpr const char* kUnknownName = "?";

/// The spelling of an enumerator, given all spellings in order.
template <class Enum, std::size_t Count>
constexpr const char* spelling(Enum value, const char* const (&names)[Count]) {
    const auto index = static_cast<std::size_t>(value);
    return index < Count ? names[index] : kUnknownName;
}

constexpr DataTypeRow rowOf(DataType type) {
    const auto index = static_cast<std::size_t>(type);
    return index < kDataTypes.size() ? kDataTypes[index] : DataTypeRow{kUnknownName, 0};
}

} // namespace detail

constexpr int dataTypeBits(DataType type) { return detail::rowOf(type).bits; }
constexpr const char* dataTypeName(DataType type) { return detail::rowOf(type).name; }

constexpr bool isFnuz(DataType type) {
    return type == DataType::FP8_FNUZ || type == DataType::BF8_FNUZ;
}
constexpr bool isOcp(DataType type) {
    return type == DataType::FP8_OCP || type == DataType::BF8_OCP;
}
constexpr bool isInteger(DataType type) { return type >= DataType::I4 && type <= DataType::U64; }

/// Every enum of the schema has an `enumName`, through which messages and JSON spell it.
constexpr const char* enumName(DataType type) { return dataTypeName(type); }

template <class Enum>
    requires std::is_enum_v<Enum>
constexpr void describe(Verdict& verdict, Enum value) {
    verdict.append(enumName(value));
}

namespace detail {

/// False for a number that was cast to the enum but is none of its enumerators.
template <class Enum>
constexpr bool isDeclared(Enum value) {
    return enumName(value)[0] != kUnknownName[0];
}

} // namespace detail
} // namespace rocm_ck
