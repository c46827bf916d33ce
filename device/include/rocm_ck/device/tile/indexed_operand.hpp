// One side of a MainLoop's product, from one of indexed_source.hpp's sources.
#pragma once

#include <rocm_ck/device/tile/indexed_source.hpp>
#include <rocm_ck/device/tile/main_loop.hpp>

namespace rocm_ck::device::tile {

/// As Operand. A lane has the same column in each of its rows, so a step locates either one column
/// or a few rows, and the other side is located only once.
template <class Matrix, int Lines, int Depth, CopyOptions Options, bool AlongK>
class IndexedOperand {
public:
    struct Source {
        Matrix matrix;
        int first_line;
    };
    using Tile = LdsTile<Matrix::kType, AlongK ? Lines : Depth, AlongK ? Depth : Lines>;
    static constexpr bool kCanBuffer = false;

    ROCM_CK_DEVICE explicit IndexedOperand(const Source& source)
        : matrix_(source.matrix), first_col_(source.first_line) {
        if constexpr (AlongK)
            locateRows(source.first_line);
        else
            col_ = matrix_.locateCol(first_col_ + ownCol(kLength));
    }

    /// Any step may have padding.
    ROCM_CK_DEVICE static int regularSteps() { return 0; }

    template <bool IsRegular>
    ROCM_CK_DEVICE void load(char* lds, int step) {
        if constexpr (AlongK)
            first_col_ = step * Depth;
        else
            locateRows(step * Depth);
        if (!matrix_.has_vectors)
            return;
        const Place col = AlongK ? matrix_.locateCol(first_col_ + ownCol(kLength)) : col_;
        unrolled<kSlots>([&](int slot) {
            if constexpr (kIsAsync)
                copyAsync(tileAt(lds).at(ownRow(slot), ownCol(kLength)),
                          matrix_.address(rows_[slot], col), matrix_.contains(rows_[slot], col));
            else
                staged_[slot] = readOrZero<kLength>(matrix_, rows_[slot], col);
        });
    }

    ROCM_CK_DEVICE void commit(char* lds) const {
        if (!matrix_.has_vectors)
            copyElements(tileAt(lds));
        else if constexpr (!kIsAsync)
            unrolled<kSlots>([&](int slot) {
                tileAt(lds).template write<kLength>(ownRow(slot), ownCol(kLength), staged_[slot]);
            });
    }

    ROCM_CK_DEVICE static auto linesAt(char* lds) {
        if constexpr (AlongK)
            return tileAt(lds);
        else
            return tileAt(lds).transposed();
    }

private:
    using Element = typename Tile::Element;
    using Place = typename Matrix::Place;
    static constexpr int kLength = 16 / sizeof(Element);
    static constexpr unsigned kLanesPerRow = Tile::kCols / kLength;
    static constexpr int kRowsPerSlot = Options.threads / kLanesPerRow;
    static constexpr int kSlots = Tile::kRows / kRowsPerSlot;
    static constexpr bool kIsAsync =
        kHasAsyncCopy && Options.staging == Staging::Lds && kLiesInMemory<Matrix>;
    static_assert(kSlots * Options.threads * kLength == Lines * Depth,
                  "every lane must have as many vectors of the tile");

    ROCM_CK_DEVICE static Tile tileAt(char* lds) { return {reinterpret_cast<Element*>(lds)}; }

    ROCM_CK_DEVICE static int ownRow(int slot) {
        const auto thread = static_cast<unsigned>(threadIndex());
        __builtin_assume(thread < Options.threads);
        return static_cast<int>(thread / kLanesPerRow) + slot * kRowsPerSlot;
    }
    ROCM_CK_DEVICE static int ownCol(int run) {
        return static_cast<int>(static_cast<unsigned>(threadIndex()) % kLanesPerRow) * run;
    }

    ROCM_CK_DEVICE void locateRows(int first) {
        unrolled<kSlots>([&](int slot) { rows_[slot] = matrix_.locateRow(first + ownRow(slot)); });
    }

    /// Locating a column costs more than copying it, so each lane locates one for its whole wave.
    /// It copies two at a time, so that several loads are in flight.
    ROCM_CK_DEVICE void copyElements(Tile tile) const {
        constexpr int kLocated = 32;
        constexpr int kRun = smaller(2, kLocated / kLanesPerRow);
#pragma nounroll
        for (int first = 0; first < Tile::kCols; first += kLocated) {
            const Place own = matrix_.locateCol(first_col_ + first + threadIndex() % kLocated);
#pragma nounroll
            for (int turn = 0; turn < kLocated; turn += kRun * kLanesPerRow) {
                const int col = turn + ownCol(kRun);
                Vector<Element, kRun> runs[kSlots];
                unrolled<kRun>([&](int i) {
                    const Place place = Matrix::ofLane(own, col + i);
                    unrolled<kSlots>([&](int slot) {
                        runs[slot][i] = readOrZero<1>(matrix_, rows_[slot], place)[0];
                    });
                });
                unrolled<kSlots>([&](int slot) {
                    tile.template write<kRun>(ownRow(slot), first + col, runs[slot]);
                });
            }
        }
    }

    Matrix matrix_;
    int first_col_;
    Place rows_[kSlots] = {};
    Place col_{};
    Vector<Element, kLength> staged_[kIsAsync ? 1 : kSlots] = {};
};

/// They make 256 threads, or 512 where a lane would else run short of registers.
constexpr Dim3 indexedWaves(int rows, int cols, bool has_wave_groups) {
    if (has_wave_groups && rows % 128 == 0)
        return {8, 1, 1};
    const bool is_tight = kTarget == GpuTarget::gfx908 || (kTargetInfo.family == ArchFamily::RDNA);
    return {128 / kTargetInfo.wavefront_size, is_tight && rows * cols >= 128 * 128 ? 4 : 2, 1};
}

/// The sums of a tile, in steps of 128 bytes.
template <DataType Type, int Rows, int Cols>
using IndexedProduct =
    BlockProduct<Type, Type, Dim3{Rows, Cols, 1024 / dataTypeBits(Type)},
                 indexedWaves(Rows, Cols, kTargetInfo.isHopper() && Type != DataType::FP32),
                 nativeWaveTile(Type, kTarget).value_or(Dim3{}), kTargetInfo.wavefront_size>;

/// The loop over two such operands, with the pipeline that suits the target.
template <class Total, class Lhs, bool LhsAlongK, class Rhs, bool RhsAlongK>
using IndexedLoop = MainLoop<
    IndexedOperand<Lhs, Total::kBlock.m, Total::kBlock.k, CopyOptions{Total::kThreads}, LhsAlongK>,
    IndexedOperand<Rhs, Total::kBlock.n, Total::kBlock.k, CopyOptions{Total::kThreads}, RhsAlongK>,
    Multiplier<Total>, LoopOptions{.stages = kHasAsyncCopy ? 2 : 1, .has_edges = false}>;

} // namespace rocm_ck::device::tile
