// The loop over k for products with few rows. Nothing is worth sharing through LDS there, so each
// wave loads its own operands straight into registers, and no wave waits for another.
#pragma once

#include <rocm_ck/device/tile/main_loop.hpp>

namespace rocm_ck::device::tile {

/// A tile that is read where it lies in its source, which is aligned and does not end within k.
template <class Source, DataType Staged, int Lines, int Depth>
struct GlobalTile {
    static constexpr DataType kType = Staged;
    static constexpr int kRows = Lines;
    static constexpr int kCols = Depth;
    static constexpr bool kIsTransposed = false;
    /// The elements that fill one load.
    static constexpr int kWholeRun = 128 / dataTypeBits(Source::kType);

    Source source;

    /// Rows outside the matrix repeat its last one. They only reach sums that are thrown away.
    template <int Count>
    ROCM_CK_DEVICE auto read(int row, int col) const {
        const auto* from = source.address(smaller(row, source.rows_left - 1), col);
        if constexpr (kWholeRun == 32 && Count == 1)
            return slice<0, 1>(
                widenOperand<Source::kType, Staged, 2>(Vector<typename Source::Element, 1>(
                    static_cast<typename Source::Element>(*from >> col % 2 * 4))));
        else if constexpr (Count > kWholeRun) {
            // A preshuffled source is contiguous only within a run.
            const auto low = read<Count / 2>(row, col);
            const auto high = read<Count / 2>(row, col + Count / 2);
            using Half = std::remove_const_t<decltype(low)>;
            struct Halves {
                Half low, high;
            };
            using Whole = decltype(widenOperand<Source::kType, Staged, Count>(
                loadVector<Count / (kWholeRun == 32 ? 2 : 1)>(from)));
            return __builtin_bit_cast(Whole, (Halves{low, high}));
        } else
            return widenOperand<Source::kType, Staged, Count>(
                loadVector<Count / (kWholeRun == 32 ? 2 : 1)>(from));
    }
};

/// `Lhs` and `Rhs` are Operands that run along k. K is a multiple of each wave's part of a step.
template <class Lhs, class Rhs, class AnyMultiplier>
class DirectLoop {
public:
    using Total = typename AnyMultiplier::Total;
    static constexpr int kLdsBytes = kGatherBytes<Total>;

    ROCM_CK_DEVICE DirectLoop(const typename Lhs::Source& lhs, const typename Rhs::Source& rhs,
                              AnyMultiplier multiplier, char* lds)
        : lhs_(lhs), rhs_(rhs), multiplier_(multiplier), lds_(lds) {}

    /// As MainLoop::run().
    ROCM_CK_DEVICE void run(int begin, int end) {
        const int own = multiplier_.total.wave().k * (kDepth / Total::kWaves.k);
#pragma nounroll
        for (int step = begin; step < end && step * kDepth + own < rhs_.cols_left; ++step)
            multiplier_.add(tileOf<Lhs>(lhs_, step), tileOf<Rhs>(rhs_, step), step);
        gatherWaves(multiplier_.total, lds_);
    }

private:
    static constexpr int kDepth = Total::kBlock.k;

    template <class Operand>
    ROCM_CK_DEVICE static auto tileOf(const typename Operand::Source& source, int step) {
        using Tile = typename Operand::Tile;
        return GlobalTile<typename Operand::Source, Tile::kType, Tile::kRows, kDepth>{
            source.shifted(0, step * kDepth)};
    }

    typename Lhs::Source lhs_;
    typename Rhs::Source rhs_;
    AnyMultiplier multiplier_;
    char* lds_;
};

} // namespace rocm_ck::device::tile
