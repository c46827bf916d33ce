// How a kernel's bulk copies see channels-last images: as a matrix with a row for each window.
#pragma once

#include <rocm_ck/tensor_map.hpp>

#include <cstddef>
#include <cstring>

namespace rocm_ck::detail {

/// A copy takes `pixels` windows in order, from one image on into the next, and of each the same
/// tap and `channels` channels. Outside the tensor it reads zeros. Dimensions are channels, width,
/// height, depth if the rank is 5, and images.
struct Im2colMap {
    const void* ptr = nullptr;
    std::array<std::uint64_t, 4> strides{}; ///< in bytes, from the second dimension on
    std::array<std::uint32_t, 5> lengths{};
    /// Along each axis, windows begin from `lower` to the last pixel plus `upper`, `steps` apart.
    std::array<std::int8_t, 3> lower{}, upper{};
    std::array<std::uint8_t, 3> steps{};
    std::uint8_t rank = 0;
    std::uint16_t pixels = 0;
    std::uint32_t channels = 0;
    std::uint32_t no_box = 0; ///< tells it from a TensorMap, in whose place it travels
    std::uint32_t element_bytes = 0;

    static constexpr int kMaxStep = 8;
    /// Corners lie from minus this up to this, and taps from 0 up to twice this.
    static constexpr int reach(int rank) { return rank == 5 ? 16 : 128; }

    TensorMap pack() const {
        TensorMap map;
        std::memcpy(static_cast<void*>(&map), this, sizeof *this);
        return map;
    }

    static bool isIn(const TensorMap& map) { return map.box[3] == 0; }

    static Im2colMap unpack(const TensorMap& map) {
        Im2colMap own;
        __builtin_memcpy(static_cast<void*>(&own), &map, sizeof own);
        return own;
    }
};
static_assert(offsetof(Im2colMap, no_box) == offsetof(TensorMap, box) + 12 &&
              offsetof(Im2colMap, element_bytes) == offsetof(TensorMap, element_bytes));

} // namespace rocm_ck::detail
