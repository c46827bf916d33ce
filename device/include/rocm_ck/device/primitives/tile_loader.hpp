// TileLoader: a tile::TileCopy from a dense matrix, under the names that were first released.
#pragma once

#include <rocm_ck/device/tile/copy.hpp>

namespace rocm_ck::device {

struct TileSource {
    DataType dtype; ///< widened exactly, if the tile has another
    bool pad_rows;  ///< the matrix may end within a tile
    bool pad_cols;  ///< likewise, and it may have any alignment; else that is 16 bytes
    int threads;
    bool may_write_early = true; ///< fetch() may write to LDS, and not only land()
    bool interleaved = false;    ///< 16 rows take turns, 16 bytes at a time
    bool zeroes_rows = true; ///< else rows outside the matrix may hold anything, which is faster
};

/// fetch() is TileCopy::load(), and land() is commit().
template <TileSource Source, class Tile>
class TileLoader {
    using Element = Stored<Source.dtype>;
    static constexpr tile::Edges kEdges{Source.pad_rows, Source.pad_cols, Source.pad_cols};
    using Dense = tile::DenseSource<Source.dtype, kEdges>;
    using Matrix = std::conditional_t<Source.interleaved,
                                      tile::InterleavedSource<Source.dtype, kEdges>, Dense>;
    using Copy = tile::TileCopy<Matrix, Tile,
                                tile::CopyOptions{Source.threads,
                                                  Source.may_write_early ? tile::Staging::Lds
                                                                         : tile::Staging::Registers,
                                                  Source.zeroes_rows}>;

public:
    ROCM_CK_DEVICE static bool movesVectors(const void* first, long_index_t stride, int cols_left) {
        return Copy::movesVectors(
            Matrix{Dense{static_cast<const Element*>(first), stride, 0, cols_left}});
    }

    /// The tile begins at `first`, or if interleaved `first_col` after it.
    template <bool MovesVectors = false>
    ROCM_CK_DEVICE void fetch(Tile tile, const Element* first, long_index_t stride, int rows_left,
                              int cols_left, int first_col = 0) {
        Matrix matrix{Dense{first, stride, rows_left, cols_left}};
        if constexpr (Source.interleaved)
            matrix.first_col = first_col;
        copy_.template load<MovesVectors>(tile, matrix);
    }

    ROCM_CK_DEVICE void land(Tile tile) const { copy_.commit(tile); }

private:
    Copy copy_;
};

} // namespace rocm_ck::device
