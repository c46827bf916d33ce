// The products of attention on this target, and the sources of their operands.
#pragma once

#include <rocm_ck/device/fmha/sequences.hpp>
#include <rocm_ck/device/tile/pipeline.hpp>
#include <rocm_ck/wave_tiles.hpp>

namespace rocm_ck::device::fmha {

inline constexpr int kLanes = kTargetInfo.wavefront_size;
inline constexpr int kEdge = 16;
inline constexpr bool kIsPlain = kTargetInfo.matrix == TargetInfo::Matrix::None;
/// `cpu` takes no more than most GPUs have, so that it runs with their tiles.
inline constexpr int kLdsBudget = kTarget == GpuTarget::cpu ? 64 * 1024 : kTargetInfo.ldsBytes();
/// Where neither copies nor operands pass through registers, those hold much larger tiles. Such
/// copies need a second stage to go to.
inline constexpr bool kHasLargeTiles = kTargetInfo.isHopper();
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
    return AnyProduct::kAccumulatorThreads == Threads ||
           threadIndex() < AnyProduct::kAccumulatorThreads;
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
constexpr int copiesOf(int iterations) { return kIsCpu ? 1 : iterations; }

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

/// The same sums, with rows and columns exchanged.
template <class Sums>
struct TransposedSums {
    static constexpr int kRows = Sums::kCols;
    static constexpr int kCols = Sums::kRows;
    static constexpr int kRun = 1;

    Sums& sums;

    ROCM_CK_DEVICE int row(int i) const { return sums.col(i); }
    ROCM_CK_DEVICE int col(int j) const { return sums.row(j); }
    ROCM_CK_DEVICE float get(int i, int j) const { return sums.get(j, i); }
    ROCM_CK_DEVICE void set(int i, int j, float sum) { sums.set(j, i, sum); }
};

template <class Tile>
ROCM_CK_DEVICE Tile tileAt(char* lds, int stage = 0) {
    return {reinterpret_cast<typename Tile::Element*>(lds + stage * Tile::kBytes)};
}

/// `Pad` is the spec's pad_hdim.
template <DataType Type, int Pad>
using HeadSource = tile::DenseSource<Type, tile::Edges{true, Pad != 0, Pad == 1}>;

/// The rows of one head, from `row` on.
template <DataType Type, int Pad>
ROCM_CK_DEVICE HeadSource<Type, Pad> headSource(const Heads& tensor, int hdim, Span span, int head,
                                                int row) {
    const auto rows = rowsOf<const Stored<Type>>(tensor, span, head).from(row);
    return {rows[0], rows.stride, span.length - row, hdim};
}

constexpr tile::Staging stagingFor(int hdim, int pad, bool has_vacant_stage) {
    // These head sizes, and unaligned rows, leave no registers to hold a copy in.
    if ((!kHasLargeTiles && (hdim == 256 || pad == 1)) || (kIsPlain && hdim == 96))
        return tile::Staging::None;
    return has_vacant_stage ? tile::Staging::Lds : tile::Staging::Registers;
}

template <class Tile, int Pad, int Threads, bool HasVacantStage = true, bool IsRare = false>
using HeadCopy =
    tile::TileCopy<HeadSource<Tile::kType, Pad>, Tile,
                   tile::CopyOptions{.threads = Threads,
                                     .staging = stagingFor(Tile::kCols, Pad, HasVacantStage),
                                     .is_rare = IsRare || (Pad == 1 && Tile::kCols == 256)}>;

/// Copies a tile from LDS to rows of a head.
template <int Pad, int Threads, class Tile>
ROCM_CK_DEVICE void storeRows(Tile from, const Heads& tensor, int hdim, Span span, int head,
                              int first) {
    tile::storeTile<Pad == 1 ? 1 : 8, Threads>(
        from, rowsOf<typename Tile::Element>(tensor, span, head).from(first), span.length - first,
        Pad == 0 ? Tile::kCols : hdim);
}

} // namespace rocm_ck::device::fmha
