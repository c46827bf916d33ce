// Finds a token's sequence, and a key's place in a paged cache. The host cannot check the lists, so
// whatever they hold is kept within the tensors.
#pragma once

#include <rocm_ck/device/fmha/sequences.hpp>
#include <rocm_ck/ops/fmha_paged/cache.hpp>

namespace rocm_ck::device::fmha {

using detail::fmha::CacheView;

template <class T, std::size_t Rank>
ROCM_CK_DEVICE T* elementsOf(const StridedView<Rank>& tensor) {
    const void* const first = tensor.ptr;
    return static_cast<T*>(const_cast<void*>(first));
}

/// One of [token, head].
template <class T>
ROCM_CK_DEVICE T* headAt(const StridedView<2>& tensor, int token, int head) {
    return perLane(elementsOf<T>(tensor)) + token * perLane(tensor.strides[0]) +
           head * perLane(tensor.strides[1]);
}

/// An element of an optional list.
template <class T>
ROCM_CK_DEVICE T elementOr(const StridedView<1>& list, int index, T absent) {
    return list.ptr != nullptr ? perLane(elementsOf<T>(list))[index * perLane(list.strides[0])]
                               : absent;
}

struct PagedSequence {
    int number;
    int first_token;
    int tokens;
    int keys; ///< those of its new tokens come last; may be more than it has room for
};

struct CachePlace {
    int page;
    int row;
};

struct Batch {
    const detail::fmha::PagedBatch& lists;

    ROCM_CK_DEVICE int startOf(int sequence) const {
        return lists.starts != nullptr ? clamped(lists.starts[sequence], 0, lists.tokens)
                                       : smaller(sequence * lists.tokens_each, lists.tokens);
    }

    ROCM_CK_DEVICE PagedSequence operator[](int sequence) const {
        const int first = startOf(sequence);
        return {sequence, first, larger(startOf(sequence + 1) - first, 0),
                larger(lists.lengths[sequence], 0)};
    }

    /// The token may lie outside it, and then belongs to none.
    ROCM_CK_DEVICE PagedSequence ofToken(int token) const {
        if (lists.starts == nullptr)
            return (*this)[token / lists.tokens_each];
        return (*this)[lastWhere(lists.count, [&](int s) { return startOf(s) <= token; })];
    }

    /// `key` is within the capacity. Ask holds() before going there.
    ROCM_CK_DEVICE CachePlace placeOf(int sequence, int key) const {
        if (lists.table == nullptr)
            return {sequence, key};
        const auto entry =
            static_cast<int>(static_cast<unsigned>(key) / static_cast<unsigned>(lists.page_size));
        return {perLane(lists.table + sequence * lists.table_stride)[entry],
                key - entry * lists.page_size};
    }

    ROCM_CK_DEVICE bool holds(CachePlace place) const {
        return place.page >= 0 && place.page < lists.pages;
    }
};

/// In elements, to the first head.
ROCM_CK_DEVICE long_index_t offsetIn(const CacheView& cache, CachePlace place) {
    return place.page * perLane(cache.rows.strides[0]) + place.row * perLane(cache.rows.strides[1]);
}

} // namespace rocm_ck::device::fmha
