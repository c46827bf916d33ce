// Copies a tile from any source to LDS, and from LDS to rows in global memory.
#pragma once

#include <rocm_ck/device/primitives/amdgpu_loop.hpp>
#include <rocm_ck/device/primitives/lds_tile.hpp>
#include <rocm_ck/device/primitives/widen_operand.hpp>
#include <rocm_ck/device/tile/source.hpp>

namespace rocm_ck::device::tile {

/// Where a tile waits between load() and commit().
enum class Staging {
    Lds,       ///< in its place, if the target copies asynchronously; else in registers
    Registers, ///< for a place that is still being read
    None,      ///< commit() does it all, for a kernel that has no registers to spare
};

struct CopyOptions {
    int threads;
    Staging staging = Staging::Lds;
    bool zeroes_rows = true; ///< else rows outside the matrix may hold anything, which is faster
    int first_thread = 0;    ///< above 0 where producer waves copy for the others
    bool is_rare = false;    ///< its addresses are not worth registers outside it
};

/// Calls `visit(row, col)` for each run of `Run` elements in a block, dealt out among the threads.
template <int Threads, int Cols, int Run, class Visit>
ROCM_CK_DEVICE void forEachOwnRun(int rows, int cols, Visit&& visit, int thread = threadIndex()) {
    constexpr unsigned kPerRow = Cols / Run;
#pragma nounroll
    for (auto i = static_cast<unsigned>(thread); i < rows * kPerRow; i += Threads)
        if (const auto col = static_cast<int>(i % kPerRow * Run); col < cols)
            [[clang::always_inline]]
            visit(static_cast<int>(i / kPerRow), col);
}

/// A tile's vectors of `Length` elements, of which each thread has up to kSlots. Neighbouring
/// threads take neighbours in global memory, where `Turns` rows take turns.
template <int Rows, int Cols, int Length, unsigned Turns, int Threads>
struct OwnVectors {
    static constexpr int kVectors = Cols / Length * Rows;
    static constexpr int kSlots = (kVectors + Threads - 1) / Threads;

    /// Calls `visit(slot, row, col)`.
    template <class Visit>
    ROCM_CK_DEVICE static void forEach(int own_thread, Visit&& visit) {
        constexpr unsigned kPerBand = Cols / Length * Turns;
        const auto thread = static_cast<unsigned>(own_thread);
        __builtin_assume(thread < Threads);
        unrolled<kSlots>([&](auto slot) {
            // Where slots differ only by whole rows, say so: their addresses then share most work.
            constexpr unsigned kFirst = slot * Threads;
            constexpr bool kWholeRows = Threads % kPerBand == 0;
            const unsigned vector = thread + (kWholeRows ? 0 : kFirst);
            const unsigned band = vector / kPerBand + (kWholeRows ? kFirst / kPerBand : 0);
            if (kFirst + Threads <= kVectors || kFirst + thread < kVectors) [[clang::always_inline]]
                visit(slot, static_cast<int>(band * Turns + vector % Turns),
                      static_cast<int>(vector % kPerBand / Turns * Length));
        });
    }
};

/// Ends every copy that has been committed, and lets products read all that is in LDS.
ROCM_CK_DEVICE void publishTiles() {
    commitFetches();
    awaitFetches<0>();
    operandBarrier();
}

/// A tile may be read after load(), commit() and publishTiles(). Work between the first two hides
/// the copy on every target. What lies outside the source reads as zero.
template <class Source, class Tile, CopyOptions Options>
class TileCopy {
    using Element = typename Source::Element;
    static constexpr int kBits = dataTypeBits(Source::kType);
    static constexpr int kPacking = kBits == 4 ? 2 : 1;
    static constexpr int kLength = smaller(128 / kBits, Tile::kCols & -Tile::kCols);
    using Vectors =
        OwnVectors<Tile::kRows, Tile::kCols, kLength, Source::kRowsTogether, Options.threads>;
    static constexpr int kSlots = Vectors::kSlots;
    static constexpr bool kIsAsync = kHasAsyncCopy && Options.staging == Staging::Lds &&
                                     Tile::kType == Source::kType && kLength * kBits == 128;
    static constexpr bool kUsesRegisters = !kIsAsync && Options.staging != Staging::None;
    using Run = Vector<Element, kLength / kPacking>;

public:
    /// Whether every vector is aligned, and wholly inside or wholly outside. If not, commit()
    /// copies one element at a time.
    ROCM_CK_DEVICE static bool movesVectors(const Source& source) {
        return !Source::kEdges.any_alignment ||
               (source.template isAligned<kLength>() &&
                (source.cols_left >= Tile::kCols || source.cols_left % kLength == 0));
    }

    /// A source that caches its rows needs this before it is loaded from, and when they change.
    ROCM_CK_DEVICE void locateRows(const Source& source) {
        if constexpr (Source::kCachesRows)
            forEachOwnVector([&](auto slot, int row, int) __attribute__((always_inline)) {
                rows_[slot] = source.locate(row);
            });
    }

    /// A caller that has asked movesVectors() can say so, which keeps the test out of its loop.
    template <bool MovesVectors = false>
    ROCM_CK_DEVICE void load(Tile tile, const Source& source) {
        source_ = source;
        moves_vectors_ = MovesVectors || movesVectors(source);
        if constexpr (Options.staging != Staging::None)
            if (moves_vectors_)
                forEachOwnVector([&](auto slot, int row, int col) __attribute__((always_inline)) {
                    loadVectorOf<slot>(tile, row, col);
                });
    }

    ROCM_CK_DEVICE void commit(Tile tile) const {
        if constexpr (Source::kEdges.any_alignment)
            if (!moves_vectors_)
                return copyElements(tile);
        if constexpr (kUsesRegisters)
            forEachOwnVector([&](auto slot, int row, int col) __attribute__((always_inline)) {
                write<kLength>(tile, row, col, staged_[slot]);
            });
        else if constexpr (!kIsAsync)
            forEachRunOfTile<kLength>([&](int row, int col) {
                write<kLength>(tile, row, col, read(source_.locate(row), col));
            });
    }

private:
    using Row = decltype(std::declval<Source>().locate(0));

    ROCM_CK_DEVICE static int ownThread() {
        return (Options.is_rare ? unhoisted(threadIndex()) : threadIndex()) - Options.first_thread;
    }

    ROCM_CK_DEVICE bool hasCol(int col) const {
        return !Source::kEdges.cols || col < source_.cols_left;
    }

    ROCM_CK_DEVICE Run read(Row row, int col) const {
        const Element* from = source_.address(row, col);
        return source_.hasRow(row) && hasCol(col) ? loadVector<kLength / kPacking>(from) : Run{};
    }

    template <int Count, class Elements>
    ROCM_CK_DEVICE static void write(Tile tile, int row, int col, Elements run) {
        tile.template write<Count>(row, col, widenOperand<Source::kType, Tile::kType, Count>(run));
    }

    template <int Slot>
    ROCM_CK_DEVICE void loadVectorOf(Tile tile, int row, int col) {
        const Row from = Source::kCachesRows ? rows_[Slot] : source_.locate(row);
        if constexpr (!kIsAsync)
            staged_[Slot] = read(from, col);
        else if constexpr (Options.zeroes_rows)
            copyAsync(tile.at(row, col), source_.address(from, col),
                      source_.hasRow(from) && hasCol(col));
        else if (const Element* address = source_.address(from, col); source_.hasRow(from))
            copyAsync(tile.at(row, col), address, hasCol(col));
    }

    template <int Count, class Visit>
    ROCM_CK_DEVICE static void forEachRunOfTile(Visit&& visit) {
        forEachOwnRun<Options.threads, Tile::kCols, Count>(Tile::kRows, Tile::kCols, visit,
                                                           ownThread());
    }

    ROCM_CK_DEVICE void copyElements(Tile tile) const {
        constexpr int kPerRow = Tile::kCols / kPacking;
        // A few loads in flight hide some of their latency.
        constexpr int kAtOnce = Options.staging == Staging::None
                                    ? 1
                                    : smaller(kPerRow & -kPerRow, smaller(4, 8 / sizeof(Element)));
        forEachRunOfTile<kAtOnce * kPacking>([&](int row, int first) {
            const Row located = source_.locate(row);
            const Element* from = source_.address(located, first);
            Vector<Element, kAtOnce> run{};
            unrolled<kAtOnce>([&](int i) {
                if (source_.hasRow(located) && hasCol(first + i * kPacking))
                    run[i] = from[i];
                if (kPacking == 2 && !hasCol(first + i * kPacking + 1))
                    run[i] = static_cast<Element>(static_cast<unsigned>(run[i]) & 0xf);
            });
            write<kAtOnce * kPacking>(tile, row, first, run);
        });
    }

    template <class Visit>
    ROCM_CK_DEVICE static void forEachOwnVector(Visit&& visit) {
        Vectors::forEach(ownThread(), visit);
    }

    Source source_{};
    bool moves_vectors_ = true;
    Row rows_[kSlots] = {};
    Run staged_[kUsesRegisters ? kSlots : 1] = {};
};

/// Copies the first rows and columns of a tile in LDS to `to[row]`, `Run` elements at a time.
template <int Run, int Threads, class Tile, class Rows>
ROCM_CK_DEVICE void storeTile(Tile tile, Rows to, int rows, int cols) {
    forEachOwnRun<Threads, Tile::kCols, Run>(
        smaller(Tile::kRows, rows), cols,
        [&](int row, int col) {
            storeVector<Run>(to[row] + col, tile.template read<Run>(row, col));
        },
        unhoisted(threadIndex()));
}

} // namespace rocm_ck::device::tile
