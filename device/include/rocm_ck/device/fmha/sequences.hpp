// Finds a workgroup's sequence, and its rows in each tensor.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/ops/fmha/args_reader.hpp>

namespace rocm_ck::device::fmha {

ROCM_CK_DEVICE int clamped(int value, int low, int high) {
    return larger(low, smaller(value, high));
}

template <class T>
ROCM_CK_DEVICE T* pointerOf(const TensorArg& tensor) {
    return static_cast<T*>(const_cast<void*>(tensor.ptr));
}

/// The queries or the keys of one sequence.
struct Span {
    int batch;
    int first;
    int length;
};

/// Part of one head of a tensor.
template <class T>
struct Rows {
    T* first;
    long_index_t stride;

    ROCM_CK_DEVICE T* operator[](int row) const { return perLane(first) + row * perLane(stride); }
    ROCM_CK_DEVICE Rows from(int row) const { return {first + row * stride, stride}; }
};

template <class T>
ROCM_CK_DEVICE Rows<T> rowsOf(const TensorArg& tensor, Span span, int head) {
    return {pointerOf<T>(tensor) + span.batch * tensor.strides[0] + head * tensor.strides[1] +
                span.first * tensor.strides[2],
            tensor.strides[2]};
}

struct TileOfSequence {
    int sequence;
    int tile; ///< may lie past the sequence's end
};

/// How one tensor's rows divide into sequences. The host cannot check the lists, so whatever they
/// hold is kept within the tensor.
template <FmhaMode Mode>
struct Sequences {
    const TensorArg& tensor;
    const TensorArg& starts;
    const TensorArg& lengths;

    ROCM_CK_DEVICE Span operator[](int sequence) const {
        if constexpr (Mode == FmhaMode::BATCH) {
            return {sequence, 0, tensor.lengths[2]};
        } else {
            const int room = larger(startOf(sequence + 1) - startOf(sequence), 0);
            const int* used = pointerOf<const int>(lengths);
            return {0, startOf(sequence),
                    used != nullptr ? clamped(used[sequence], 0, room) : room};
        }
    }

    /// Undoes tilesAcross() for the workgroup at `x` in the grid.
    template <int Tile>
    ROCM_CK_DEVICE TileOfSequence find(int x) const {
        if constexpr (Mode == FmhaMode::BATCH) {
            return {blockIndex(2), x};
        } else {
            int low = 0;
            for (int high = starts.lengths[0] - 1; high - low > 1;) {
                const int middle = (low + high) / 2;
                const bool reached = startOf(middle) / Tile + middle <= x;
                low = reached ? middle : low;
                high = reached ? high : middle;
            }
            // Rows before the first sequence belong to none.
            const int tile = x - (startOf(low) / Tile + low);
            return {low, tile >= 0 ? tile : tensor.lengths[2] / Tile + 1};
        }
    }

    ROCM_CK_DEVICE int startOf(int sequence) const {
        return clamped(pointerOf<const int>(starts)[sequence], 0, tensor.lengths[2]);
    }
};

/// DQ_ACC, with the two lists that a deterministic kernel may be given for it.
template <FmhaMode Mode, bool Deterministic>
struct Accumulator {
    const TensorArg& tensor;
    const TensorArg& used_splits;
    const TensorArg& offsets;

    ROCM_CK_DEVICE int splits() const {
        if constexpr (!Deterministic)
            return 1;
        const int room = tensor.lengths[detail::fmha::kSplitDimension];
        const int* used = pointerOf<const int>(used_splits);
        return clamped(used != nullptr ? *used : room, 1, room);
    }

    ROCM_CK_DEVICE Rows<float> rows(int sequence, Span queries, int head, int split) const {
        long_index_t offset = split * tensor.strides[detail::fmha::kSplitDimension];
        if (Deterministic && Mode == FmhaMode::GROUP && offsets.ptr != nullptr) {
            offset += pointerOf<const long_index_t>(offsets)[sequence];
            queries.first = 0;
        }
        const Rows<float> unmoved = rowsOf<float>(tensor, queries, head);
        return {unmoved.first + offset, unmoved.stride};
    }
};

/// Whether rows of this tensor can be moved 16 bytes at a time.
template <class T>
ROCM_CK_DEVICE bool movesVectors(Rows<T> rows, int cols) {
    const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(rows.first));
    return (address | static_cast<unsigned>(rows.stride | cols) * sizeof(T)) % 16 == 0;
}

/// Calls `visit(row, col)` for each run of `Run` elements in a block, dealt out among the threads.
template <int Threads, int Cols, int Run, class Visit>
ROCM_CK_DEVICE void forEachOwnRun(int rows, int cols, Visit&& visit) {
    constexpr unsigned kPerRow = Cols / Run;
#pragma nounroll
    for (auto i = static_cast<unsigned>(threadIndex()); i < rows * kPerRow; i += Threads)
        if (const auto col = static_cast<int>(i % kPerRow * Run); col < cols)
            [[clang::always_inline]]
            visit(static_cast<int>(i / kPerRow), col);
}

} // namespace rocm_ck::device::fmha
