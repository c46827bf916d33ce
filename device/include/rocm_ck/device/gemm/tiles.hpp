// Which output tile a workgroup works on. ops/gemm/problem.hpp makes the matching grids.
#pragma once

#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::device::gemm {

struct OutputTile {
    int row; ///< of its first element
    int col;
    int batch;
};

/// Numbers the output tiles of all batches.
template <GemmSpec Spec>
class Tiles {
public:
    ROCM_CK_DEVICE explicit Tiles(const Args& args)
        : rows_((args.tensors[2].lengths[0] + Spec.block_tile.m - 1) / Spec.block_tile.m),
          cols_((args.tensors[2].lengths[1] + Spec.block_tile.n - 1) / Spec.block_tile.n),
          batches_(args.batch_count > 0 ? args.batch_count : 1) {}

    ROCM_CK_DEVICE int perBatch() const { return rows_ * cols_; }
    ROCM_CK_DEVICE int batches() const { return batches_; }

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
            constexpr int kStripeRows = 8;
            const int first_row = row / kStripeRows * kStripeRows;
            const int height = smaller(kStripeRows, rows_ - first_row);
            const int within = number - first_row * cols_;
            row = first_row + within % height;
            col = within / height;
        }
        return {row * Spec.block_tile.m, col * Spec.block_tile.n, batch};
    }

private:
    int rows_;
    int cols_;
    int batches_;
};

/// Where share `index` begins when `total` things are dealt out evenly in `shares` runs.
ROCM_CK_DEVICE int shareStart(int total, int shares, int index) {
    return total / shares * index + smaller(index, total % shares);
}

/// The first element of a tensor's matrix in one batch.
template <GemmSpec Spec, int Slot>
ROCM_CK_DEVICE auto* matrixOf(const Args& args, int batch) {
    using Element = Stored<Spec.physical_tensors[Slot].dtype>;
    return perLane(static_cast<Element*>(const_cast<void*>(args.tensors[Slot].ptr)) +
                   batch * args.batch_strides[Slot]);
}

} // namespace rocm_ck::device::gemm
