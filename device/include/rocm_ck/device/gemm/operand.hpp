// The loader of one GEMM operand: its tiles, step by step along k.
#pragma once

#include <rocm_ck/device/gemm/tiles.hpp>

namespace rocm_ck::device::gemm {

/// Slot 0 is lhs, and 1 is rhs. Both are seen as lines along k: rows of lhs, and columns of rhs.
/// A tile lies in LDS the way round that it lies in global memory.
template <GemmSpec Spec, int Slot>
class Operand {
    static constexpr DataType kSourceType = Spec.physical_tensors[Slot].dtype;
    static constexpr bool kAlongK = detail::gemm::runsAlongK(Spec, Slot);
    static constexpr bool kShuffled = detail::gemm::isPreshuffled(Spec, Slot);
    static constexpr int kLines = Slot == 0 ? Spec.block_tile.m : Spec.block_tile.n;
    static constexpr int kDepth = Spec.block_tile.k;
    static constexpr bool kPadLines = Slot == 0 ? Spec.pad_m : Spec.pad_n;

public:
    static constexpr DataType kType = detail::gemm::stagedType(Spec, Slot, kTarget);
    using Tile = LdsTile<kType, kAlongK ? kLines : kDepth, kAlongK ? kDepth : kLines>;

    ROCM_CK_DEVICE Operand(const Args& args, OutputTile tile)
        : depth_(args.tensors[0].lengths[1]), stride_(strideOf(args)),
          lines_left_(Slot == 0 ? tile.row_end - tile.row : args.tensors[1].lengths[1] - tile.col),
          origin_(matrixOf<Spec, Slot>(
              args, tile.batch, (Slot == 0 ? tile.row : tile.col) * (kAlongK ? stride_ : 1))) {}

    /// The tiles before this step are regular: whole along k, and made of aligned vectors.
    ROCM_CK_DEVICE int regularSteps() const {
        const int cols_left = kAlongK ? kDepth : lines_left_;
        return decltype(loader_)::movesVectors(origin_, stride_, cols_left) ? depth_ / kDepth : 0;
    }

    template <bool IsRegular>
    ROCM_CK_DEVICE void fetch(char* lds, int k) {
        constexpr int kPackingShift = dataTypeBits(kSourceType) == 4 ? 1 : 0;
        const int depth_left = IsRegular ? kDepth : depth_ - k;
        const long_index_t offset = kShuffled ? 0 : k * (kAlongK ? 1 : stride_);
        loader_.template fetch<IsRegular>(tileAt(lds), perLane(origin_ + (offset >> kPackingShift)),
                                          stride_, kAlongK ? lines_left_ : depth_left,
                                          kAlongK ? depth_left : lines_left_, k);
    }

    ROCM_CK_DEVICE void land(char* lds) const { loader_.land(tileAt(lds)); }

    ROCM_CK_DEVICE static auto linesAt(char* lds) {
        if constexpr (kAlongK)
            return tileAt(lds);
        else
            return tileAt(lds).transposed();
    }

private:
    static constexpr TileSource kSource{.dtype = kSourceType,
                                        .pad_rows = kAlongK ? kPadLines : Spec.pad_k,
                                        .pad_cols = kAlongK ? Spec.pad_k : kPadLines,
                                        .threads = Spec.workgroup_size,
                                        .may_write_early = Spec.pipeline == Pipeline::V1 ||
                                                           detail::gemm::stageCount(Spec) > 1,
                                        .interleaved = kShuffled,
                                        .zeroes_rows = !kAlongK};

    ROCM_CK_DEVICE static Tile tileAt(char* lds) {
        return {reinterpret_cast<typename Tile::Element*>(lds)};
    }

    ROCM_CK_DEVICE long_index_t strideOf(const Args& args) const {
        constexpr int kPerChunk = 128 / dataTypeBits(kSourceType);
        if constexpr (kShuffled)
            return (depth_ + kPerChunk - 1) & -kPerChunk;
        else
            return args.tensors[Slot]
                .strides[Spec.physical_tensors[Slot].layout == Layout::Row ? 0 : 1];
    }

    int depth_;
    long_index_t stride_;
    int lines_left_;
    const Stored<kSourceType>* origin_;
    TileLoader<kSource, Tile> loader_;
};

} // namespace rocm_ck::device::gemm
