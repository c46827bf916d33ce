// The products of attention on this target, and the copies of their operands and results.
#pragma once

#include <rocm_ck/device/fmha/sequences.hpp>
#include <rocm_ck/wave_tiles.hpp>

namespace rocm_ck::device::fmha {

inline constexpr int kLanes = kTargetInfo.wavefront_size;
inline constexpr int kEdge = 16;
inline constexpr bool kIsPlain = kTargetInfo.matrix == TargetInfo::Matrix::None;
/// `cpu` takes no more than most GPUs have, so that it runs with their tiles.
inline constexpr int kLdsBudget = kTarget == GpuTarget::cpu ? 64 * 1024 : kTargetInfo.ldsBytes();
/// Where neither copies nor operands pass through registers, those hold much larger tiles. Such
/// copies need a second stage to go to.
inline constexpr bool kHasLargeTiles = kTargetInfo.matrix == TargetInfo::Matrix::Mma;
inline constexpr int kLeastStages = kHasLargeTiles ? 2 : 1;

/// As many of `waves` as an m x n block has tiles for, down its rows before across them.
constexpr Dim3 wavesFor(int m, int n, int waves) {
    const int down = smaller(waves, m / kEdge);
    return {down, smaller(waves / down, n / kEdge & -(n / kEdge)), 1};
}

template <DataType Type>
inline constexpr Dim3 kWaveTile = nativeWaveTile(Type, kTarget).value_or(Dim3{kEdge, kEdge, 16});

template <DataType Type, Dim3 Block, int Waves>
using Product =
    BlockProduct<Type, Type, Block, wavesFor(Block.m, Block.n, Waves), kWaveTile<Type>, kLanes>;

/// Whether this thread holds sums of a product. Only then may it make one.
template <class AnyProduct, int Threads>
ROCM_CK_DEVICE bool takesPart() {
    return AnyProduct::kHolders == Threads || threadIndex() < AnyProduct::kHolders;
}

/// BlockProduct::accumulate(). Operands that pass through registers go a slice at a time, or the
/// compiler would fetch more of them than there is room for.
template <class AnyProduct, class Lhs, class Rhs>
ROCM_CK_DEVICE void accumulate(AnyProduct& product, Lhs lhs, Rhs rhs) {
    if constexpr (kIsPlain && Rhs::kIsTransposed) {
        product.template accumulateSlice<Lhs::kCols>(lhs, rhs, 0, DepthRange{0, Lhs::kCols});
    } else if constexpr (kIsPlain || AnyProduct::kIsAsync) {
        product.accumulate(lhs, rhs);
    } else {
        constexpr int kSlice = smaller(Lhs::kCols, larger(kWaveTile<Lhs::kType>.k, kLanes / 2));
#pragma nounroll
        for (int k = 0; k < Lhs::kCols; k += kSlice)
            product.template accumulateSlice<kSlice>(lhs, rhs, k);
    }
}

/// The same, for a product that has just been made.
template <class AnyProduct, class Lhs, class Rhs>
ROCM_CK_DEVICE void multiply(AnyProduct& product, Lhs lhs, Rhs rhs) {
    if constexpr (AnyProduct::kIsAsync)
        product.multiply(lhs, rhs);
    else
        accumulate(product, lhs, rhs);
}

/// How far to unroll a loop over sums. A CPU has no need to keep them in registers.
constexpr int copiesOf(int iterations) { return kTarget == GpuTarget::cpu ? 1 : iterations; }

/// BlockSums::forEach() as a loop, which compiles faster. Attention calls it often.
template <class Sums, class Visit>
ROCM_CK_DEVICE void forEachSum(Sums& sums, Visit&& visit) {
    constexpr int kCount = Sums::kRows * Sums::kCols;
#pragma unroll copiesOf(kCount)
    for (unsigned index = 0; index < kCount; ++index) {
        const auto i = static_cast<int>(index / Sums::kCols);
        const auto j = static_cast<int>(index % Sums::kCols);
        float sum = sums.get(i, j);
        [[clang::always_inline]] visit(i, j, sum);
        sums.set(i, j, sum);
    }
}

/// Likewise for BlockSums::storeTo().
template <class Sums, class Tile>
ROCM_CK_DEVICE void storeSums(const Sums& sums, Tile tile) {
    constexpr int kCount = Sums::kRows * Sums::kCols;
#pragma unroll copiesOf(kCount / Sums::kRun)
    for (unsigned index = 0; index < kCount; index += Sums::kRun) {
        const auto i = static_cast<int>(index / Sums::kCols);
        const auto j = static_cast<int>(index % Sums::kCols);
        tile.template write<Sums::kRun>(sums.row(i), sums.col(j),
                                        narrowVector<Tile::kType>(sums.run(i, j)));
    }
}

template <class Tile>
ROCM_CK_DEVICE Tile tileAt(char* lds, int stage = 0) {
    return {reinterpret_cast<typename Tile::Element*>(lds + stage * Tile::kBytes)};
}

/// Copies rows of a head to LDS, in the two steps of a TileLoader. `Pad` is the spec's pad_hdim.
template <class Tile, int Pad, int Threads, bool WritesEarly = true>
class HeadLoader {
    using Element = typename Tile::Element;
    /// These head sizes, and unaligned rows, leave no registers to hold a copy in, so land() does
    /// it all.
    static constexpr bool kIsLate =
        (!kHasLargeTiles && (Tile::kCols == 256 || Pad == 1)) || (kIsPlain && Tile::kCols == 96);

public:
    ROCM_CK_DEVICE void fetch(Tile tile, const TensorArg& tensor, Span span, int head, int row) {
        rows_ = rowsOf<const Element>(tensor, span, head).from(row);
        rows_left_ = span.length - row;
        cols_ = Pad == 0 ? Tile::kCols : tensor.lengths[3];
        if constexpr (!kIsLate)
            loader_.template fetch<Pad != 1>(tile, rows_[0], rows_.stride, rows_left_, cols_);
    }

    ROCM_CK_DEVICE void land(Tile tile) const {
        if constexpr (!kIsLate)
            loader_.land(tile);
        else if (Pad != 1 || movesVectors(rows_, cols_))
            copy<8>(tile);
        else
            copy<1>(tile);
    }

private:
    template <int Run>
    ROCM_CK_DEVICE void copy(Tile tile) const {
        forEachOwnRun<Threads, Tile::kCols, Run>(Tile::kRows, Tile::kCols, [&](int row, int col) {
            const bool inside = row < rows_left_ && col < cols_;
            tile.template write<Run>(
                row, col, inside ? loadVector<Run>(rows_[row] + col) : Vector<Element, Run>{});
        });
    }

    TileLoader<TileSource{Tile::kType, true, Pad != 0, Threads, WritesEarly}, Tile> loader_;
    Rows<const Element> rows_{};
    int rows_left_ = 0;
    int cols_ = 0;
};

/// Ends every copy that has landed, and lets products read all that is in LDS.
ROCM_CK_DEVICE void publishOperands() {
    commitFetches();
    awaitFetches<0>();
    operandBarrier();
}

/// Copies a tile from LDS to rows of a head.
template <int Pad, int Threads, class Tile>
ROCM_CK_DEVICE void storeRows(Tile tile, const TensorArg& tensor, Span span, int head, int first) {
    constexpr int kRun = Pad == 1 ? 1 : 8;
    const auto rows = rowsOf<typename Tile::Element>(tensor, span, head).from(first);
    forEachOwnRun<Threads, Tile::kCols, kRun>(
        smaller(Tile::kRows, span.length - first), Pad == 0 ? Tile::kCols : tensor.lengths[3],
        [&](int row, int col) {
            storeVector<kRun>(rows[row] + col, tile.template read<kRun>(row, col));
        });
}

} // namespace rocm_ck::device::fmha
