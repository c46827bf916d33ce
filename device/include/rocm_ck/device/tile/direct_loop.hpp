// The loop over k for products with few rows. Nothing is worth sharing through LDS there, so each
// wave loads its own operands straight into registers, and no wave waits for another.
#pragma once

#include <rocm_ck/device/tile/main_loop.hpp>

namespace rocm_ck::device::tile {

/// `Count` elements from column `col` on, which is at `from`.
template <DataType Type, DataType Staged, int Count>
ROCM_CK_DEVICE auto readWidened(const Stored<Type>* from, int col) {
    if constexpr (dataTypeBits(Type) != 4)
        return widenOperand<Type, Staged, Count>(loadVector<Count>(from));
    else if constexpr (Count > 1)
        return widenOperand<Type, Staged, Count>(loadVector<Count / 2>(from));
    else
        return slice<0, 1>(widenOperand<Type, Staged, 2>(
            Vector<Stored<Type>, 1>(static_cast<Stored<Type>>(*from >> col % 2 * 4))));
}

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
        using Run = decltype(readWidened<Source::kType, Staged, Count>(from, col));
        if constexpr (Count <= kWholeRun) {
            return readWidened<Source::kType, Staged, Count>(from, col);
        } else {
            // A preshuffled source is contiguous only within a run.
            const std::array halves{read<Count / 2>(row, col),
                                    read<Count / 2>(row, col + Count / 2)};
            return __builtin_bit_cast(Run, halves);
        }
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
