// Which dimension of a matrix is contiguous in memory.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/rules.hpp>

#include <array>
#include <cstdint>

namespace rocm_ck {

enum class Layout : std::uint8_t {
    Row,
    Col,
    Auto, ///< inferred by resolve()
};

constexpr const char* layoutName(Layout layout) {
    return detail::spelling(layout, {"Row", "Col", "Auto"});
}
constexpr const char* enumName(Layout layout) { return layoutName(layout); }

constexpr bool isValidLayoutForRank(Layout layout, int rank) {
    return rank == 2 && (layout == Layout::Row || layout == Layout::Col);
}

template <class T, std::size_t N>
constexpr T leadingDimStride(Layout layout, const std::array<T, N>& strides) {
    if (!isValidLayoutForRank(layout, 2))
        Rules{}.reject("leadingDimStride requires Row or Col layout");
    return strides[layout == Layout::Row ? 0 : 1];
}

/// The strides of a matrix without gaps.
constexpr std::array<int, 2> layoutStrides(Layout layout, int rows, int cols) {
    if (!isValidLayoutForRank(layout, 2))
        Rules{}.reject("layoutStrides requires Row or Col layout");
    return layout == Layout::Row ? std::array{cols, 1} : std::array{1, rows};
}

} // namespace rocm_ck
