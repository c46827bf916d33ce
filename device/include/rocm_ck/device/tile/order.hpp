// The order in which workgroups take the tiles of an output.
#pragma once

#include <rocm_ck/device/primitives/vector.hpp>

namespace rocm_ck::device::tile {

/// gfx942 and gfx950 deal workgroups out to their dies in turn, and each die has its own L2 cache.
inline constexpr int kDies = kTarget == GpuTarget::gfx942 || kTarget == GpuTarget::gfx950 ? 8 : 1;

/// Counted in tiles.
struct Position {
    int row;
    int col;
};

ROCM_CK_DEVICE Position inRowOrder(int number, int cols) { return {number / cols, number % cols}; }

/// Down the columns of a few rows at a time, so that concurrent tiles share operands in cache.
template <int StripeRows = kDies == 1 ? 16 : 8>
ROCM_CK_DEVICE Position inStripes(int number, int rows, int cols) {
    const int first_row = number / cols / StripeRows * StripeRows;
    const int height = smaller(StripeRows, rows - first_row);
    const int within = number - first_row * cols;
    return {first_row + within % height, within / height};
}

/// Where share `index` begins when `total` things are dealt out evenly in `shares` runs.
ROCM_CK_DEVICE int shareStart(int total, int shares, int index) {
    return total / shares * index + smaller(index, total % shares);
}

/// Renumbers `count` workgroups, so that those of one die have neighbouring numbers.
ROCM_CK_DEVICE int byDie(int workgroup, int count) {
    return shareStart(count, kDies, workgroup % kDies) + workgroup / kDies;
}

} // namespace rocm_ck::device::tile
