// Which output tile a workgroup works on. ops/gemm/problem.hpp makes the matching grids.
#pragma once

#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::device::gemm {

struct OutputTile {
    int row; ///< of its first element
    int col;
    int batch;   ///< or group
    int row_end; ///< of the matrix, or of the group
};

/// Numbers the output tiles of all batches. Groups count as one batch, with a spare row of tiles
/// for each but the last: the host cannot see where they end.
template <GemmSpec Spec>
class Tiles {
    static constexpr Dim3 kTile = Spec.block_tile;

public:
    ROCM_CK_DEVICE explicit Tiles(const Args& args)
        : args_(args), count_(larger(args.batch_count, 1)),
          rows_((args.tensors[2].lengths[0] + kTile.m - 1) / kTile.m +
                (Spec.grouped ? count_ - 1 : 0)),
          cols_((args.tensors[2].lengths[1] + kTile.n - 1) / kTile.n) {}

    ROCM_CK_DEVICE int perBatch() const { return rows_ * cols_; }
    ROCM_CK_DEVICE int batches() const { return Spec.grouped ? 1 : count_; }

    /// This workgroup's tile within its batch, for a grid of one workgroup per tile.
    ROCM_CK_DEVICE int ownNumber() const {
        if constexpr (Spec.tile_partitioner == TilePartitioner::Direct)
            return blockIndex(0) * cols_ + blockIndex(1);
        else
            return blockIndex(0);
    }

    ROCM_CK_DEVICE OutputTile locate(int number, int batch) const {
        int row = number / cols_;
        int col = number % cols_;
        if constexpr (Spec.tile_partitioner == TilePartitioner::SpatiallyLocal) {
            // Down the columns of a few rows at a time, so that concurrent tiles share operands.
            constexpr int kStripeRows = 16;
            const int first_row = row / kStripeRows * kStripeRows;
            const int height = smaller(kStripeRows, rows_ - first_row);
            const int within = number - first_row * cols_;
            row = first_row + within % height;
            col = within / height;
        }
        if constexpr (Spec.grouped)
            return locateInGroups(row, col);
        else
            return {row * kTile.m, col * kTile.n, batch, args_.tensors[2].lengths[0]};
    }

    ROCM_CK_DEVICE static bool isSpare(OutputTile tile) {
        return Spec.grouped && tile.row >= tile.row_end;
    }

private:
    /// Offsets that descend or leave the matrix are clamped, so they cannot lead outside it.
    ROCM_CK_DEVICE OutputTile locateInGroups(int row, int col) const {
        constexpr int kSlot = Spec.groupOffsets().args_slot;
        const auto* offsets = static_cast<const int*>(args_.tensors[kSlot].ptr);
        const int rows = args_.tensors[2].lengths[0];
        int begin = smaller(larger(offsets[0], 0), rows);
        for (int group = 0; group < count_; ++group) {
            const int end = smaller(larger(offsets[group + 1], begin), rows);
            const int tiles = (end - begin + kTile.m - 1) / kTile.m;
            if (row < tiles)
                return {begin + row * kTile.m, col * kTile.n, group, end};
            row -= tiles;
            begin = end;
        }
        return {};
    }

    const Args& args_;
    int count_;
    int rows_;
    int cols_;
};

/// Where share `index` begins when `total` things are dealt out evenly in `shares` runs.
ROCM_CK_DEVICE int shareStart(int total, int shares, int index) {
    return total / shares * index + smaller(index, total % shares);
}

/// The element at `offset` from the start of a tensor's matrix in one batch. Groups share one lhs,
/// one output and one set of lhs scales.
template <GemmSpec Spec, int Slot>
ROCM_CK_DEVICE auto* matrixOf(const Args& args, int batch, long_index_t offset = 0) {
    constexpr DataType kType = Spec.physical_tensors[Slot].dtype;
    constexpr bool kIsLhsScale = Spec.lhs_group_size > 0 && Slot == 3 + Spec.numDTensors();
    if constexpr (!Spec.grouped || !(Slot == 0 || Slot == 2 || kIsLhsScale))
        offset += batch * args.batch_strides[Slot];
    return perLane(static_cast<Stored<kType>*>(const_cast<void*>(args.tensors[Slot].ptr)) +
                   (dataTypeBits(kType) == 4 ? offset >> 1 : offset));
}

} // namespace rocm_ck::device::gemm
