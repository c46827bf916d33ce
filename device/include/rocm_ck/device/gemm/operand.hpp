// The sources of a GEMM's operands.
#pragma once

#include <rocm_ck/device/gemm/tiles.hpp>

namespace rocm_ck::device::gemm {

/// Slot 0 is lhs, and 1 is rhs. Both are seen as lines along k: rows of lhs, and columns of rhs.
template <GemmSpec Spec, int Slot>
class OperandOf {
    static constexpr DataType kSourceType = Spec.physical_tensors[Slot].dtype;
    static constexpr bool kAlongK = detail::gemm::runsAlongK(Spec, Slot);
    static constexpr bool kShuffled = detail::gemm::isPreshuffled(Spec, Slot);
    static constexpr bool kPadLines = Slot == 0 ? Spec.pad_m : Spec.pad_n;
    static constexpr bool kPadCols = kAlongK ? Spec.pad_k : kPadLines;
    static constexpr tile::Edges kEdges{kAlongK ? kPadLines : Spec.pad_k, kPadCols, kPadCols};
    static constexpr bool kHasVacantStage =
        Spec.pipeline == Pipeline::V1 || detail::gemm::stageCount(Spec) > 1;
    using Dense = tile::DenseSource<kSourceType, kEdges>;
    using Source =
        std::conditional_t<kShuffled, tile::InterleavedSource<kSourceType, kEdges>, Dense>;

public:
    static constexpr DataType kType = detail::gemm::stagedType(Spec, Slot, kTarget);
    using Operand =
        tile::Operand<Source, Slot == 0 ? Spec.block_tile.m : Spec.block_tile.n, Spec.block_tile.k,
                      tile::CopyOptions{Spec.workgroup_size,
                                        kHasVacantStage ? tile::Staging::Lds
                                                        : tile::Staging::Registers,
                                        !kAlongK},
                      kAlongK, kType>;

    ROCM_CK_DEVICE static Source source(const Parameters& args, OutputTile tile) {
        constexpr int kPerChunk = 128 / dataTypeBits(kSourceType);
        constexpr bool kRowMajor = Spec.physical_tensors[Slot].layout == Layout::Row;
        const long_index_t stride = kShuffled ? (args.k + kPerChunk - 1) & -kPerChunk
                                              : args.tensors[Slot].strides[kRowMajor ? 0 : 1];
        const int first = Slot == 0 ? tile.row : tile.col;
        const int lines = (Slot == 0 ? tile.row_end : args.n) - first;
        return Source{Dense{matrixOf<Spec, Slot>(args, tile.batch, first * (kAlongK ? stride : 1)),
                            stride, kAlongK ? lines : args.k, kAlongK ? args.k : lines}};
    }
};

} // namespace rocm_ck::device::gemm
