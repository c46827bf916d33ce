// Where an epilogue puts its results. A family that fuses ops derives from it.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/index_t.hpp>
#include <rocm_ck/wave_tiles.hpp>

#include <cstdint>

namespace rocm_ck::device::tile {

struct WriterOptions {
    Dim3 block;
    bool row_major = true;
    bool pad_rows = true; ///< the matrix may end within a tile
    bool pad_cols = true;
    int sums_per_out = 1; ///< neighbours in a row that finish() makes one element of
};

/// One tile of a dense matrix. Rows and columns count within the tile, and a run is neighbours in
/// memory.
template <DataType Type, WriterOptions Options>
class MatrixWriter {
public:
    using Out = Stored<Type>;
    static constexpr bool kRowMajor = Options.row_major;
    /// If so, the output may be misaligned, and a run may cross its edge.
    static constexpr bool kPadInner = kRowMajor ? Options.pad_cols : Options.pad_rows;
    /// Columns and the lengths of runs count sums, not elements of the output.
    static constexpr int kSumsPerOut = Options.sums_per_out;
    static constexpr bool kHasOps = false;
    static constexpr bool kHasExtras = false;

    /// The tile begins at (`row`, `col`) of a matrix that ends at (`row_end`, `col_end`).
    ROCM_CK_DEVICE MatrixWriter(Out* matrix, long_index_t stride, int row, int col, int row_end,
                                int col_end)
        : row_(row), col_(col), row_end_(row_end), col_end_(col_end), matrix_(matrix),
          stride_(stride) {}

    ROCM_CK_DEVICE bool isInside(int row, int col) const {
        return (!Options.pad_rows || row_ + row < row_end_) &&
               (!Options.pad_cols || col_ + col < col_end_);
    }

    /// Whether a run is aligned, and inside from end to end.
    template <int Count>
    ROCM_CK_DEVICE bool takesRun(int row, int col) const {
        return isInside(row + (kRowMajor ? 0 : Count - 1), col + (kRowMajor ? Count - 1 : 0)) &&
               (!kPadInner || isAligned<Count / kSumsPerOut>(addressOf(row, col)));
    }

    /// Whether takesRun() holds for every run of the tile.
    ROCM_CK_DEVICE bool takesAllRuns() const {
        return isInside(Options.block.m - 1, Options.block.n - 1) &&
               (!kPadInner || (isAligned<16>(addressOf(0, 0)) && stride_ * sizeof(Out) % 16 == 0));
    }

    /// What fused ops read from other tensors at one run.
    template <int Count>
    struct Extras {};
    template <int Count>
    ROCM_CK_DEVICE static Extras<Count> loadExtras(int, int) {
        return {};
    }
    /// Whether the extras are the same in every row.
    ROCM_CK_DEVICE static bool hasOnlyBiases() { return true; }

    template <int Count>
    ROCM_CK_DEVICE static Vector<Out, Count> finish(Vector<float, Count> sums, Extras<Count> = {}) {
        return narrowVector<Type>(sums);
    }

    template <int Count>
    ROCM_CK_DEVICE void store(int row, int col, Vector<Out, Count / kSumsPerOut> run) const {
        storeVector<Count / kSumsPerOut>(addressOf(row, col), run);
    }

protected:
    template <int Count, class T>
    ROCM_CK_DEVICE static bool isAligned(const T* address) {
        return reinterpret_cast<std::uintptr_t>(address) % smaller(Count * sizeof(T), 16) == 0;
    }

    int row_;
    int col_;

private:
    ROCM_CK_DEVICE Out* addressOf(int row, int col) const {
        row += row_;
        col = kSumsPerOut == 1 ? col + col_
                               : static_cast<int>(static_cast<unsigned>(col + col_) / kSumsPerOut);
        return matrix_ + (kRowMajor ? row * stride_ + col : col * stride_ + row);
    }

    int row_end_;
    int col_end_;
    Out* matrix_;
    long_index_t stride_;
};

/// A writer of a family's own need not say.
template <class Writer>
inline constexpr int kSumsPerOutOf = 1;
template <class Writer>
    requires requires { Writer::kSumsPerOut; }
inline constexpr int kSumsPerOutOf<Writer> = Writer::kSumsPerOut;

} // namespace rocm_ck::device::tile
