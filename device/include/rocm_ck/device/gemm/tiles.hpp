// Which output tile a workgroup works on. ops/gemm/problem.hpp makes the matching grids.
#pragma once

#include <rocm_ck/device/tile.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::device::gemm {

using detail::gemm::Parameters;

struct OutputTile {
    int row; ///< of its first element
    int col;
    int batch;   ///< or group
    int row_end; ///< of the matrix, or of the group
};

/// Offsets that descend or leave the matrix are clamped, so they cannot lead outside it.
template <GemmSpec Spec>
ROCM_CK_DEVICE OutputTile locateInGroups(const Parameters& args, tile::Position at) {
    constexpr Dim3 kTile = Spec.block_tile;
    constexpr int kSlot = Spec.groupOffsets().args_slot;
    const auto* offsets = static_cast<const int*>(args.tensors[kSlot].ptr);
    int begin = smaller(larger(offsets[0], 0), args.m);
    for (int group = 0; group < args.batch; ++group) {
        const int end = smaller(larger(offsets[group + 1], begin), args.m);
        const int tiles = (end - begin + kTile.m - 1) / kTile.m;
        if (at.row < tiles)
            return {begin + at.row * kTile.m, at.col * kTile.n, group, end};
        at.row -= tiles;
        begin = end;
    }
    return {};
}

/// Groups count as one batch, with a spare row of tiles for each but the last: the host cannot see
/// where they end.
template <GemmSpec Spec>
ROCM_CK_DEVICE OutputTile locateTile(const Parameters& args, int number, int batch) {
    // Groups end with spare tiles, which would leave the last dies idle.
    if constexpr (tile::kDies > 1 && !Spec.grouped &&
                  Spec.tile_partitioner == TilePartitioner::SpatiallyLocal)
        number = tile::byDie(number, args.tile_rows * args.tile_cols);
    const tile::Position at = Spec.tile_partitioner == TilePartitioner::SpatiallyLocal
                                  ? tile::inStripes(number, args.tile_rows, args.tile_cols)
                                  : tile::inRowOrder(number, args.tile_cols);
    if constexpr (Spec.grouped)
        return locateInGroups<Spec>(args, at);
    else
        return {at.row * Spec.block_tile.m, at.col * Spec.block_tile.n, batch, args.m};
}

/// The element at `offset` from the start of a tensor's matrix in one batch. Groups share one lhs,
/// one output and one set of lhs scales.
template <GemmSpec Spec, int Slot>
ROCM_CK_DEVICE auto* matrixOf(const Parameters& args, int batch, long_index_t offset = 0) {
    constexpr DataType kType = Spec.physical_tensors[Slot].dtype;
    constexpr bool kIsPacked = dataTypeBits(kType) == 4;
    constexpr bool kIsLhsScale = Spec.lhs_group_size > 0 && Slot == 3 + Spec.numDTensors();
    if constexpr (!Spec.grouped || !(Slot == 0 || Slot == 2 || kIsLhsScale))
        offset += batch * args.tensors[Slot].strides[2];
    return perLane(static_cast<Stored<kType>*>(const_cast<void*>(args.tensors[Slot].ptr)) +
                   (kIsPacked ? offset >> 1 : offset));
}

} // namespace rocm_ck::device::gemm
