// Finds a workgroup's sequence, and its rows in each tensor.
#pragma once

#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/device/tile/copy.hpp>
#include <rocm_ck/ops/fmha/tensors.hpp>

namespace rocm_ck::device::fmha {

using detail::fmha::Heads;
using tile::forEachOwnRun;

ROCM_CK_DEVICE int clamped(int value, int low, int high) {
    return larger(low, smaller(value, high));
}

/// By bisection, the last number below `count` that has been reached, or else 0.
template <class Reached>
ROCM_CK_DEVICE int lastWhere(int count, Reached reached) {
    int low = 0;
    for (int high = count; high - low > 1;) {
        const int middle = (low + high) / 2;
        bool is_reached = false;
        [[clang::always_inline]] is_reached = reached(middle);
        low = is_reached ? middle : low;
        high = is_reached ? high : middle;
    }
    return low;
}

template <class T>
ROCM_CK_DEVICE T* pointerOf(const Heads& tensor) {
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
ROCM_CK_DEVICE Rows<T> rowsOf(const Heads& tensor, Span span, int head) {
    return {pointerOf<T>(tensor) + span.batch * tensor.strides[0] + head * tensor.strides[1] +
                span.first * tensor.strides[2],
            tensor.strides[2]};
}

struct TileOfSequence {
    int sequence;
    int tile; ///< may lie past the sequence's end
};

/// How one tensor's rows divide into sequences. The host cannot check the lists, so whatever they
/// hold is kept within the tensor. Without them, a general kernel has a batch.
template <FmhaMode Mode>
struct Sequences {
    const detail::fmha::SequenceList& list;

    ROCM_CK_DEVICE Span operator[](int sequence) const {
        if (Mode == FmhaMode::BATCH || list.starts == nullptr)
            return {sequence, 0, list.rows};
        const int room = larger(startOf(sequence + 1) - startOf(sequence), 0);
        return {0, startOf(sequence),
                list.lengths != nullptr ? clamped(list.lengths[sequence], 0, room) : room};
    }

    /// Undoes tilesAcross() for the workgroup at `x` in the grid.
    template <int Tile>
    ROCM_CK_DEVICE TileOfSequence find(int x) const {
        if (Mode == FmhaMode::BATCH || list.starts == nullptr)
            return {blockIndex(2), x};
        const int low = lastWhere(list.count, [&](int s) { return startOf(s) / Tile + s <= x; });
        // Rows before the first sequence belong to none.
        const int tile = x - (startOf(low) / Tile + low);
        return {low, tile >= 0 ? tile : list.rows / Tile + 1};
    }

    ROCM_CK_DEVICE int startOf(int sequence) const {
        return clamped(list.starts[sequence], 0, list.rows);
    }
};

/// DQ_ACC, with the two lists that a deterministic kernel may be given for it.
template <FmhaMode Mode, bool Deterministic>
struct Accumulator {
    const detail::fmha::AccumulatorView& view;

    ROCM_CK_DEVICE int splits() const {
        if constexpr (!Deterministic)
            return 1;
        return clamped(view.used_splits != nullptr ? *view.used_splits : view.splits, 1,
                       view.splits);
    }

    ROCM_CK_DEVICE Rows<float> rows(int sequence, Span queries, int head, int split) const {
        long_index_t offset = split * view.split_stride;
        if constexpr (Deterministic && Mode == FmhaMode::GROUP)
            offset = perLane(offset);
        if (Deterministic && Mode == FmhaMode::GROUP && view.offsets != nullptr) {
            offset += view.offsets[sequence];
            queries.first = 0;
        }
        const Rows<float> unmoved = rowsOf<float>(view.sums, queries, head);
        return {unmoved.first + offset, unmoved.stride};
    }
};

/// Whether rows of this tensor can be moved 16 bytes at a time.
template <class T>
ROCM_CK_DEVICE bool movesVectors(Rows<T> rows, int cols) {
    const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(rows.first));
    return (address | static_cast<unsigned>(rows.stride | cols) * sizeof(T)) % 16 == 0;
}

} // namespace rocm_ck::device::fmha
