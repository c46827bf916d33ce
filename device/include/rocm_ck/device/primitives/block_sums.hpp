// A Block.m x Block.n matrix of sums, spread over a workgroup's registers.
#pragma once

#include <rocm_ck/device/primitives/lane_exchange.hpp>
#include <rocm_ck/device/primitives/wave_tile.hpp>
#include <rocm_ck/wave_tiles.hpp>

namespace rocm_ck::device {

/// A lane holds the sums where its kRows rows cross its kCols columns. The waves take turns down
/// the rows, a tile each, which makes kBands bands. Across, each has one stretch of kTiles tiles.
/// Waves that divide k hold the same places, and the accumulator threads, which come first, hold
/// each once.
template <class T, class Tile, Dim3 Block, Dim3 Waves>
class BlockSums {
public:
    using Sum = T;
    template <class Other>
    using Like = BlockSums<Other, Tile, Block, Waves>;

    static constexpr Dim3 kBlock = Block;
    static constexpr Dim3 kWaves = Waves;
    static constexpr int kEdge = Tile::kEdge;
    static constexpr int kBandRows = Waves.m * Tile::kEdge;
    static constexpr int kWaveCols = Block.n / Waves.n;
    static constexpr int kBands = Block.m / kBandRows;
    static constexpr int kTiles = kWaveCols / Tile::kEdge;
    static constexpr int kRows = kBands * Tile::kRows;
    static constexpr int kCols = kTiles * Tile::kCols;
    /// From a multiple of this, so many of a lane's columns are neighbours.
    static constexpr int kRun = Tile::kRun;
    static constexpr int kAccumulatorThreads = Waves.m * Waves.n * Tile::kLanes;
    static constexpr int kHolders = kAccumulatorThreads; ///< its earlier name
    static constexpr int kThreads = kAccumulatorThreads * Waves.k;

    ROCM_CK_DEVICE BlockSums() {
        const auto thread = static_cast<unsigned>(threadIndex());
        __builtin_assume(thread < kThreads);
        const unsigned wave = thread / Tile::kLanes;
        position_ = Tile::positionOf(thread % Tile::kLanes);
        group_ = Tile::groupOf(thread % Tile::kLanes);
        wave_ = {static_cast<int>(wave % Waves.m), static_cast<int>(wave / Waves.m % Waves.n),
                 static_cast<int>(wave / (Waves.m * Waves.n))};
    }

    ROCM_CK_DEVICE Dim3 wave() const { return wave_; }
    ROCM_CK_DEVICE int position() const { return position_; }
    ROCM_CK_DEVICE int group() const { return group_; }

    /// In a loop, has columns worked out where they are used, so that they hold no registers.
    ROCM_CK_DEVICE void unhoistCols() { group_ = unhoisted(group_); }
    /// The same for rows as well, and on NVIDIA too.
    ROCM_CK_DEVICE void unhoistPlaces() {
        group_ = opaque(group_);
        position_ = opaque(position_);
    }

    /// What one matrix instruction adds to.
    ROCM_CK_DEVICE auto& tile(int band, int across) { return sums_[band][across]; }

    ROCM_CK_DEVICE int row(int i) const {
        return i / Tile::kRows * kBandRows + i % Tile::kRows * Tile::kRowStep +
               (wave_.m * Tile::kEdge + position_);
    }
    ROCM_CK_DEVICE int col(int j) const {
        return wave_.n * kWaveCols + j / Tile::kCols * Tile::kEdge +
               Tile::colOf(group_, j % Tile::kCols);
    }

    /// `i` and `j` must be known when compiling, or the sums leave their registers.
    ROCM_CK_DEVICE Sum get(int i, int j) const {
        return sums_[i / Tile::kRows][j / Tile::kCols][indexOf(i, j)];
    }
    ROCM_CK_DEVICE void set(int i, int j, Sum sum) {
        sums_[i / Tile::kRows][j / Tile::kCols][indexOf(i, j)] = sum;
    }

    /// Calls `visit(i, j, sum)`, which may change `sum`, with two int that fold to constants.
    template <class Visit>
    ROCM_CK_DEVICE void forEach(Visit&& visit) {
        unrolled<kRows * kCols>([&](int index) {
            Sum sum = get(index / kCols, index % kCols);
            [[clang::always_inline]] visit(index / kCols, index % kCols, sum);
            set(index / kCols, index % kCols, sum);
        });
    }

    /// The kRun sums from column `j` on.
    ROCM_CK_DEVICE Vector<Sum, kRun> run(int i, int j) const {
        Vector<Sum, kRun> sums;
        unrolled<kRun>([&](int r) { sums[r] = get(i, j + r); });
        return sums;
    }

    /// Calls `visit(i, j, run(i, j))` for every run.
    template <class Visit>
    ROCM_CK_DEVICE void forEachRun(Visit&& visit) const {
        unrolled<kRows * kCols / kRun>([&](int index) {
            const int i = index * kRun / kCols;
            const int j = index * kRun % kCols;
            [[clang::always_inline]] visit(i, j, run(i, j));
        });
    }

    ROCM_CK_DEVICE void clear() {
        forEach([](int, int, Sum& sum) { sum = 0; });
    }

    /// Combines one value from each lane of the wave that has the same rows. All get the result.
    template <class Value, class Combine>
    ROCM_CK_DEVICE Value reduceRow(Value value, Combine combine) const {
        const int lane = threadIndex() & (Tile::kLanes - 1);
        unrolled<__builtin_ctz(Tile::kGroups)>([&](auto bit) {
            constexpr int kMask = Tile::kGroupStep << bit;
            value = combine(value, kIsTunedAmd ? shuffleXor<Tile::kLanes, kMask>(value)
                                               : shuffle<Tile::kLanes>(value, lane ^ kMask));
        });
        return value;
    }

    /// Narrows the sums into a Block.m x Block.n tile in LDS.
    template <class To>
    ROCM_CK_DEVICE void storeTo(To tile) const {
        forEachRun([&](int i, int j, Vector<float, kRun> sums) {
            tile.template write<kRun>(row(i), col(j), narrowVector<To::kType>(sums));
        });
    }

protected:
    static constexpr int indexOf(int i, int j) {
        return Tile::indexOf(i % Tile::kRows, j % Tile::kCols);
    }

    typename Tile::template Sums<Sum> sums_[kBands][kTiles] = {};
    int position_;
    int group_;
    Dim3 wave_;
};

} // namespace rocm_ck::device
