// A whole workgroup's matrix product on operands in LDS. It owns the layout of those operands and
// of its sums, so that a kernel is the same whichever instruction does the work.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/device/primitives/matrix_instructions.hpp>
#include <rocm_ck/device/primitives/vector.hpp>
#include <rocm_ck/wave_tiles.hpp>

namespace rocm_ck::device {

/// `Rows` runs of `Depth` elements along k: the rows of lhs, or the columns of rhs.
template <DataType Type, int Rows, int Depth>
struct LdsOperand {
    using Element = Stored<Type>;
    static constexpr DataType kType = Type;
    static constexpr int kRows = Rows;
    static constexpr int kDepth = Depth;
    static constexpr int kBytes = Rows * Depth * sizeof(Element);
    /// This many elements, from a multiple of it, are adjacent.
    static constexpr int kChunk = vectorLength<Element>(Depth);

    Element* base;

    /// Each row permutes its chunks differently, so that lanes reading one k of neighbouring rows
    /// hit different banks. Unlike padding, that takes no more LDS than the schema allowed for.
    ROCM_CK_DEVICE Element* at(int row, int k) const {
        constexpr unsigned kChunks = Depth / kChunk;
        constexpr unsigned kPermuted = smaller(kChunks & -kChunks, 8);
        const unsigned flip = static_cast<unsigned>(row) / (8 / kPermuted) % kPermuted * kChunk;
        return base + row * Depth + (static_cast<unsigned>(k) ^ flip);
    }

    template <int Count>
    ROCM_CK_DEVICE Vector<Element, Count> read(int row, int k) const {
        constexpr int kPiece = smaller(Count, kChunk);
        Vector<Element, Count> run;
        unrolled<Count / kPiece>([&](auto piece) {
            const auto part = loadVector<kPiece>(at(row, k + piece * kPiece));
            unrolled<kPiece>([&](auto i) { run[piece * kPiece + i] = part[int{i}]; });
        });
        return run;
    }
};

/// The waves' tiles interleave: together they cover a band of Waves.m x Waves.n tiles, and the
/// block is kBandsM x kBandsN such bands.
template <DataType Lhs, DataType Rhs, Dim3 Block, Dim3 Waves, Dim3 Tile, int Lanes>
class BlockProduct {
    static constexpr int kEdge = Tile.m;
    using Instruction = MatrixInstruction<Lhs, Rhs, kEdge, Tile.k, Lanes>;

public:
    using LhsTile = LdsOperand<Lhs, Block.m, Block.k>;
    using RhsTile = LdsOperand<Rhs, Block.n, Block.k>;
    using Sum = typename Instruction::Sum;

    static constexpr int kBandRows = Waves.m * kEdge;
    static constexpr int kBandCols = Waves.n * kEdge;
    static constexpr int kBandsM = Block.m / kBandRows;
    static constexpr int kBandsN = Block.n / kBandCols;
    static constexpr int kSumsPerBand = Instruction::kSums;

    ROCM_CK_DEVICE BlockProduct() {
        const auto thread = static_cast<unsigned>(threadIndex());
        const auto x = static_cast<int>(thread % kEdge);
        group_ = static_cast<int>(thread % Lanes / kEdge);
        first_row_ = static_cast<int>(thread / Lanes / Waves.n * kEdge);
        lhs_row_ = first_row_ + x;
        col_ = static_cast<int>(thread / Lanes % Waves.n * kEdge) + x;
    }

    /// Adds lhs x rhs to the sums. An implementation may return before it has read the operands.
    ROCM_CK_DEVICE void accumulate(LhsTile lhs, RhsTile rhs) {
        if constexpr (Instruction::kExists)
            unrolled<Block.k / Tile.k>([&](auto step) { multiplyTiles(lhs, rhs, step * Tile.k); });
        else
            multiplyPlainly(lhs, rhs);
    }

    /// Call this before the operands are overwritten, or the sums are used.
    ROCM_CK_DEVICE void wait() const {}

    /// Calls `visit(index, row, col, sum)` for this lane's sums in one band. The row and column
    /// count within the band. `index` numbers all of the lane's sums, and `visit` may change `sum`.
    template <int BandM, int BandN, class Visit>
    ROCM_CK_DEVICE void forEachInBand(Visit&& visit) {
        unrolled<kSumsPerBand>([&](auto r) {
            Sum sum = sums_[BandM][BandN][int{r}];
            visit((BandM * kBandsN + BandN) * kSumsPerBand + r,
                  first_row_ + Instruction::rowOf(group_, r), col_, sum);
            sums_[BandM][BandN][int{r}] = sum;
        });
    }

    /// The same for all bands, with rows and columns that count within the block.
    template <class Visit>
    ROCM_CK_DEVICE void forEach(Visit&& visit) {
        unrolled<kBandsM * kBandsN>([&](auto band) {
            constexpr int kM = band / kBandsN;
            constexpr int kN = band % kBandsN;
            forEachInBand<kM, kN>(
                [&](int index, int row, int col, Sum& sum) __attribute__((always_inline)) {
                    visit(index, kM * kBandRows + row, kN * kBandCols + col, sum);
                });
        });
    }

private:
    template <int Offset, class T, int Count>
    ROCM_CK_DEVICE static auto runAt(Vector<T, Count> whole) {
        Vector<T, Instruction::kRun> run;
        unrolled<Instruction::kRun>([&](auto i) { run[int{i}] = whole[Offset + i]; });
        return run;
    }

    ROCM_CK_DEVICE void multiplyTiles(LhsTile lhs, RhsTile rhs, int k) {
        using Element = typename LhsTile::Element;
        constexpr int kShare = Tile.k / (Instruction::kGroupsShareK ? 1 : Lanes / kEdge);
        const int own_k = k + (Instruction::kGroupsShareK ? 0 : group_ * kShare);
        Vector<Element, kShare> cols[kBandsN];
        unrolled<kBandsN>(
            [&](auto n) { cols[n] = rhs.template read<kShare>(n * kBandCols + col_, own_k); });
        unrolled<kBandsM>([&](auto m) {
            const auto row = lhs.template read<kShare>(m * kBandRows + lhs_row_, own_k);
            unrolled<kShare / Instruction::kRun * kBandsN>([&](auto i) {
                constexpr int kN = i % kBandsN;
                constexpr int kOffset = i / kBandsN * Instruction::kRun;
                sums_[m][kN] =
                    Instruction::multiply(runAt<kOffset, Element, kShare>(row),
                                          runAt<kOffset, Element, kShare>(cols[kN]), sums_[m][kN]);
            });
        });
    }

    ROCM_CK_DEVICE void multiplyPlainly(LhsTile lhs, RhsTile rhs) {
        constexpr int kRun = smaller(LhsTile::kChunk, 2);
#pragma nounroll
        for (int k = 0; k < Block.k; k += kRun) {
            Sum cols[kBandsN][kRun];
            unrolled<kBandsN>([&](auto n) {
                const auto run = rhs.template read<kRun>(n * kBandCols + col_, k);
                unrolled<kRun>([&](auto i) { cols[n][i] = widen<Rhs, Sum>(run[int{i}]); });
            });
            unrolled<kBandsM * kSumsPerBand>([&](auto index) {
                constexpr int kM = index / kSumsPerBand;
                constexpr int kR = index % kSumsPerBand;
                const auto run = lhs.template read<kRun>(
                    kM * kBandRows + first_row_ + Instruction::rowOf(group_, kR), k);
                unrolled<kRun>([&](auto i) {
                    const Sum a = widen<Lhs, Sum>(run[int{i}]);
                    unrolled<kBandsN>([&](auto n) { sums_[kM][n][kR] += a * cols[n][i]; });
                });
            });
        }
    }

    typename Instruction::Sums sums_[kBandsM][kBandsN] = {};
    int group_;
    int first_row_;
    int lhs_row_;
    int col_;
};

} // namespace rocm_ck::device
