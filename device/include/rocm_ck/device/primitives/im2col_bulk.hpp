// Bulk copies through an Im2colMap, on sm_90 and as a model. See bulk.hpp.
#pragma once

#include <rocm_ck/device/primitives/bulk.hpp>
#include <rocm_ck/im2col_map.hpp>

namespace rocm_ck::device {

/// Where the first window of a copy begins, and how far from there its tap lies. Axes are depth,
/// height and width. A map of rank 4 has no depth.
struct WindowCorner {
    int image;
    int channel;
    std::array<int, 3> at;
    std::array<int, 3> tap;
};

#if defined(__NVPTX__)

ROCM_CK_DEVICE void loadWindows(void* lds, const TensorMap& map, bool has_depth,
                                const WindowCorner& corner, PhaseBarrier& landed) {
#define ROCM_CK_LOAD_WINDOWS(rank, coordinates, offsets)                                           \
    asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.im2col"                     \
                 ".mbarrier::complete_tx::bytes [%0], [%1, " coordinates "], [%2], " offsets       \
                 ";" ::"r"(ldsAddress(lds)),                                                       \
                 "l"(&map), "r"(landed.address()), "r"(corner.channel), "r"(corner.at[2]),         \
                 "r"(corner.at[1]), "r"(corner.at[0]), "r"(corner.image),                          \
                 "h"(static_cast<std::uint16_t>(corner.tap[2])),                                   \
                 "h"(static_cast<std::uint16_t>(corner.tap[1])),                                   \
                 "h"(static_cast<std::uint16_t>(corner.tap[0]))                                    \
                 : "memory")
    if (has_depth)
        ROCM_CK_LOAD_WINDOWS("5d", "{%3, %4, %5, %6, %7}", "{%8, %9, %10}");
    else
        ROCM_CK_LOAD_WINDOWS("4d", "{%3, %4, %5, %7}", "{%8, %9}");
#undef ROCM_CK_LOAD_WINDOWS
}

#else

/// A corner or a tap that the hardware would not take gives NaN.
ROCM_CK_DEVICE void loadWindows(void* lds, const TensorMap& packed, bool has_depth,
                                const WindowCorner& corner, PhaseBarrier&) {
    const auto map = detail::Im2colMap::unpack(packed);
    const int axes = map.rank - 2;
    const unsigned row_bytes = map.channels * map.element_bytes;
    const auto last = [&](int i) {
        return static_cast<int>(map.lengths[i + 1]) - 1 + map.upper[i];
    };
    int at[4] = {corner.at[2], corner.at[1], corner.at[0]};
    const int tap[4] = {corner.tap[2], corner.tap[1], has_depth ? corner.tap[0] : 0};
    at[axes] = corner.image;
    bool is_valid = has_depth == (axes == 3);
    for (int i = 0; i < axes; ++i)
        is_valid &= at[i] >= map.lower[i] && at[i] <= last(i) && tap[i] >= 0 &&
                    tap[i] < 2 * detail::Im2colMap::reach(map.rank);
    for (unsigned row = 0; row < map.pixels; ++row) {
        bool is_inside = true;
        std::uint64_t pixel = 0;
        for (int i = 0; i <= axes; ++i) {
            is_inside &= static_cast<unsigned>(at[i] + tap[i]) < map.lengths[i + 1];
            pixel += static_cast<unsigned>(at[i] + tap[i]) * map.strides[i];
        }
        for (unsigned col = 0; col < row_bytes; ++col) {
            const unsigned offset = row * row_bytes + col;
            const unsigned byte = corner.channel * map.element_bytes + col;
            char& to = static_cast<char*>(lds)[offset ^ offset / 128 % (row_bytes / 16) * 16];
            to = is_valid ? '\0' : '\xff';
            if (is_valid && is_inside && byte < map.lengths[0] * map.element_bytes)
                to = static_cast<const char*>(map.ptr)[pixel + byte];
        }
        int axis = 0;
        for (; axis < axes && at[axis] + map.steps[axis] > last(axis); ++axis)
            at[axis] = int{map.lower[axis]};
        at[axis] += axis < axes ? map.steps[axis] : 1;
    }
}

#endif

} // namespace rocm_ck::device
