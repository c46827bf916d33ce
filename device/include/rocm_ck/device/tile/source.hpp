// Sources: where a tile's elements are in global memory, or that they are padding.
//
// A source is a row-major matrix, seen from the corner of one tile. It has
//
//   kType, kEdges, rows_left, cols_left
//   locate(row)           whatever identifies a row; a TileCopy keeps it if kCachesRows
//   hasRow(located)
//   address(located, col)
//   isAligned<Length>()   whether runs of so many elements begin on multiples of their size
//   shifted(rows, cols)   the same matrix, seen from another corner
//   kRowsTogether         how many rows take turns in memory, so that lanes should take them in
//   turn
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/index_t.hpp>

#include <cstdint>

namespace rocm_ck::device::tile {

/// What a source may do that a whole, aligned tile does not. Each costs tests in the main loop.
struct Edges {
    bool rows;          ///< the matrix may end within a tile
    bool cols;          ///< likewise, at a multiple of 16 bytes unless `any_alignment`
    bool any_alignment; ///< else every row begins on a multiple of 16 bytes
};

template <DataType Type, Edges TheEdges>
struct DenseSource {
    using Element = Stored<Type>;
    static constexpr DataType kType = Type;
    static constexpr Edges kEdges = TheEdges;
    static constexpr bool kCachesRows = false;
    static constexpr int kRowsTogether = 1;

    const Element* first;
    long_index_t stride;
    int rows_left;
    int cols_left;

    ROCM_CK_DEVICE static int locate(int row) { return row; }
    ROCM_CK_DEVICE bool hasRow(int row) const { return !kEdges.rows || row < rows_left; }

    ROCM_CK_DEVICE const Element* address(long_index_t row, int col) const {
        return inBytes(row * pitch() + bytesIn(col));
    }

    template <int Length>
    ROCM_CK_DEVICE bool isAligned() const {
        const auto bits = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(first));
        return bits % (Length * kBits / 8) == 0 && static_cast<unsigned>(stride) % Length == 0;
    }

    ROCM_CK_DEVICE DenseSource shifted(int rows, int cols) const {
        return {perLane(first + ((rows * stride + cols) >> (kBits == 4 ? 1 : 0))), stride,
                rows_left - rows, cols_left - cols};
    }

protected:
    static constexpr int kBits = dataTypeBits(Type);

    ROCM_CK_DEVICE long_index_t pitch() const {
        return kBits == 4 ? stride >> 1 : stride * (kBits / 8);
    }
    ROCM_CK_DEVICE static long_index_t bytesIn(int cols) {
        return static_cast<unsigned>(cols) / (kBits == 4 ? 2 : 1) * long_index_t{sizeof(Element)};
    }
    ROCM_CK_DEVICE const Element* inBytes(long_index_t offset) const {
        return reinterpret_cast<const Element*>(reinterpret_cast<const char*>(first) + offset);
    }
};

/// Preshuffled weights: 16 rows take turns, 16 bytes at a time. It shifts only along its rows.
template <DataType Type, Edges TheEdges>
struct InterleavedSource : DenseSource<Type, TheEdges> {
    static constexpr int kRowsTogether = 16;

    int first_col = 0;

    ROCM_CK_DEVICE auto* address(int row, int col) const {
        const long_index_t byte = this->bytesIn(first_col) + this->bytesIn(col);
        return this->inBytes((row & ~15) * this->pitch() + (row & 15) * 16 + (byte & ~15) * 16 +
                             (byte & 15));
    }

    ROCM_CK_DEVICE InterleavedSource shifted(int, int cols) const {
        return {{perLane(this->first), this->stride, this->rows_left, this->cols_left - cols},
                first_col + cols};
    }
};

/// The rows that a list names. An index outside the matrix gives a row of zeros. It shifts only
/// along its rows.
template <DataType Type, Edges TheEdges>
struct GatheredSource : DenseSource<Type, TheEdges> {
    static constexpr bool kCachesRows = true;

    const int* indices; ///< `rows_left` of them
    int matrix_rows;

    ROCM_CK_DEVICE int locate(int row) const { return row < this->rows_left ? indices[row] : -1; }
    ROCM_CK_DEVICE bool hasRow(int index) const { return index >= 0 && index < matrix_rows; }

    ROCM_CK_DEVICE GatheredSource shifted(int, int cols) const {
        return {DenseSource<Type, TheEdges>::shifted(0, cols), indices, matrix_rows};
    }
};

} // namespace rocm_ck::device::tile
