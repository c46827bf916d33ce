// How a paged cache's rows reach LDS, and from there the products.
#pragma once

#include <rocm_ck/device/tile/copy.hpp>

namespace rocm_ck::device::fmha {

/// In place of a row's offset, which is a multiple of 16.
inline constexpr long_index_t kNoRow = 1;

/// A tile source whose rows lie at the byte offsets that a list in LDS gives. So one thread looks
/// up each row's page, and not every thread that copies a part of it.
template <DataType Type>
struct ListedSource {
    using Element = Stored<Type>;
    static constexpr DataType kType = Type;
    static constexpr tile::Edges kEdges{.rows = true, .cols = true, .any_alignment = false};
    static constexpr bool kCachesRows = true;
    static constexpr int kRowsTogether = 1;

    const Element* first;
    const long_index_t* offsets;
    int cols_left;

    ROCM_CK_DEVICE long_index_t locate(int row) const { return offsets[row]; }
    ROCM_CK_DEVICE static bool hasRow(long_index_t offset) { return (offset & kNoRow) == 0; }

    ROCM_CK_DEVICE const Element* address(long_index_t offset, int col) const {
        return reinterpret_cast<const Element*>(
            reinterpret_cast<const char*>(perLane(first) + col) + (offset & ~kNoRow));
    }

    template <int Length>
    ROCM_CK_DEVICE static bool isAligned() {
        return true;
    }
};

/// A TileCopy from listed rows, a panel at a time. A thread then has few rows, and the same in
/// each.
template <DataType From, class Tile, tile::CopyOptions Options>
class ListedCopy {
    static constexpr int kCols = Tile::kPanelBytes / sizeof(typename Tile::Element);
    static constexpr int kPanels = Tile::kCols / kCols;
    using Panel = LdsTile<Tile::kType, Tile::kRows, kCols>;

public:
    ROCM_CK_DEVICE void load(Tile to, const ListedSource<From>& from) {
        unrolled<kPanels>([&](int i) { copies_[i].locateRows(from); });
        unrolled<kPanels>([&](int i) {
            copies_[i].load(Panel{to.at(0, i * kCols)},
                            {from.first + i * kCols, from.offsets, from.cols_left - i * kCols});
        });
    }

    ROCM_CK_DEVICE void commit(Tile to) const {
        unrolled<kPanels>([&](int i) { copies_[i].commit(Panel{to.at(0, i * kCols)}); });
    }

private:
    tile::TileCopy<ListedSource<From>, Panel, Options> copies_[kPanels];
};

/// A tile of keys as a product's rhs. An fp8 one takes half the LDS, and is widened only here.
template <class Tile, DataType To>
struct KeyOperand {
    Tile tile;

    template <int Count>
    ROCM_CK_DEVICE auto read(int key, int col) const {
        return widenOperand<Tile::kType, To, Count>(tile.template read<Count>(key, col));
    }
};

/// A tile of values as a product's rhs, which wants runs of keys. A lane takes neighbouring columns
/// for its own, so that it reads each key's at once, and transposes them in registers. The
/// product's column `c` is then the tile's columnOf(c).
template <class Tile, DataType To, class Sums>
struct ValueOperand {
    static constexpr int kPositions = kTargetInfo.matrix == TargetInfo::Matrix::Mma ? 8 : 16;
    static constexpr int kWidth = Sums::kWaveCols / kPositions;

    Tile tile;
    int first_col;

    ROCM_CK_DEVICE ValueOperand(Tile values, const Sums& sums)
        : tile(values), first_col(sums.wave().n * Sums::kWaveCols + sums.position() * kWidth) {}

    ROCM_CK_DEVICE static int columnOf(unsigned col) {
        return static_cast<int>(col / Sums::kWaveCols * Sums::kWaveCols +
                                col % kPositions * kWidth + col % Sums::kWaveCols / kPositions);
    }

    /// The compiler knows which of its columns a lane asks for, and merges their reads.
    template <int Count>
    ROCM_CK_DEVICE auto read(int col, int key) const {
        const unsigned own = static_cast<unsigned>(col) / kPositions % kWidth;
        Vector<Stored<To>, Count> run;
#pragma unroll
        for (int i = 0; i < Count; ++i)
            run[i] = widenOperand<Tile::kType, To, kWidth>(
                tile.template read<kWidth>(key + i, first_col))[own];
        return run;
    }
};

} // namespace rocm_ck::device::fmha
