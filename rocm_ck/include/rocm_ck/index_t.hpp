// Integer types for lengths and for offsets.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rocm_ck {

using index_t = std::int32_t;
using long_index_t = std::int64_t;

namespace detail {

/// Indexes with the schema's signed counts, which std::array would warn about.
template <class Array>
constexpr auto& at(Array& array, int index) {
    return array[static_cast<std::size_t>(index)];
}

constexpr long_index_t ceilDiv(long_index_t value, long_index_t divisor) {
    return (value + divisor - 1) / divisor;
}

} // namespace detail
} // namespace rocm_ck
