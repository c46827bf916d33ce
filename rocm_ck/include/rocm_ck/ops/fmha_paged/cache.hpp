// A paged cache of keys and values, and the batch of sequences that uses it: what reading it and
// appending to it have in common. docs/decoding.md gives the layouts.
#pragma once

#include <rocm_ck/ops/fmha/tensors.hpp>
#include <rocm_ck/request_fields.hpp>

namespace rocm_ck {

struct FmhaPagedProblem {
    long_index_t batch = 0;  ///< sequences
    long_index_t tokens = 0; ///< the new ones of all sequences together
    long_index_t heads_q = 0;
    long_index_t heads_k = 0;
    long_index_t hdim_q = 0;
    long_index_t hdim_v = 0;
    long_index_t pages = 0;
    long_index_t page_size = 0;
    long_index_t pages_per_sequence = 0; ///< 0 without a page table
    long_index_t partials = 0;           ///< the floats in PARTIALS
    long_index_t splits = 0;             ///< 0 leaves the number to the plan
    long_index_t is_ragged = 0;          ///< 1 with QUERY_STARTS
};

namespace detail::fmha {

namespace cache_slots {

inline constexpr int Q = 0;
inline constexpr int K_CACHE = 1;
inline constexpr int V_CACHE = 2;
inline constexpr int LENGTHS = 3;
inline constexpr int QUERY_STARTS = 4;
inline constexpr int PAGE_TABLE = 5;
inline constexpr int K_SCALE = 6;
inline constexpr int V_SCALE = 7;

} // namespace cache_slots

constexpr bool isHalf(DataType dtype) { return dtype == DataType::FP16 || dtype == DataType::BF16; }

constexpr bool checkCacheTypes(DataType dtype, DataType cache, Rules rules) {
    if (!isHalf(dtype))
        return rules.reject("dtype must be FP16 or BF16", dtype);
    return cache == dtype || cache == DataType::FP8_OCP || cache == DataType::FP8_FNUZ ||
           rules.reject("cache_dtype must be dtype, FP8_OCP or FP8_FNUZ", cache, " for ", dtype);
}

/// A FamilyTable that begins with FmhaPagedProblem's sizes.
struct CacheTable : FamilyTable {
    DimExtent batch, tokens, heads_q, heads_k, hdim_q, hdim_v, pages, page_size, pages_per_sequence;

    constexpr explicit CacheTable(bool latent) {
        batch = size("batch", {1, 16}, {2});
        tokens = size("tokens", {16, 1024}, {2, 16});
        heads_q = size("heads_q", {32}, {4});
        heads_k = size("heads_k", {latent ? 1 : 8}, {1});
        hdim_q = size("hdim_q", {latent ? 576 : 128}, {64});
        hdim_v = size("hdim_v", {latent ? 512 : 128}, {64});
        pages = size("pages", {16}, {2});
        page_size = size("page_size", {4096}, {96});
        pages_per_sequence = size("pages_per_sequence", 0);
    }

    constexpr TensorEntry& keyCache(DataType dtype) {
        return input(cache_slots::K_CACHE, "K_CACHE", dtype, {pages, page_size, heads_k, hdim_q})
            .contiguous(3);
    }
    constexpr TensorEntry& valueCache(DataType dtype) {
        return input(cache_slots::V_CACHE, "V_CACHE", dtype, {pages, page_size, heads_k, hdim_v})
            .contiguous(3);
    }

    constexpr void sequences() {
        using namespace cache_slots;
        using enum DataType;
        input(LENGTHS, "LENGTHS", I32, {batch}).contiguous(0).indicesBelow(page_size);
        input(QUERY_STARTS, "QUERY_STARTS", I32, {batch.plus(1)})
            .contiguous(0)
            .offsetsUpTo(tokens)
            .optional();
        input(PAGE_TABLE, "PAGE_TABLE", I32, {batch, pages_per_sequence})
            .contiguous(1)
            .indicesBelow(pages)
            .optional();
    }

    constexpr void scales(bool has_values) {
        input(cache_slots::K_SCALE, "K_SCALE", DataType::FP32, {heads_k}).optional();
        if (has_values)
            input(cache_slots::V_SCALE, "V_SCALE", DataType::FP32, {heads_k}).optional();
    }
};

/// A question about kernels has shapes without any addresses.
inline bool hasList(const Args& args, int slot) {
    return hasTensor(args, slot) ||
           (!hasTensor(args, cache_slots::LENGTHS) && at(args.tensors, slot).lengths != Shape{});
}

/// What CacheTable cannot say.
inline bool refineCache(const Args& args, FmhaPagedProblem& problem, Rules rules) {
    using namespace cache_slots;
    problem.is_ragged = hasList(args, QUERY_STARTS) ? 1 : 0;
    problem.pages_per_sequence =
        hasList(args, PAGE_TABLE) ? args.tensors[PAGE_TABLE].lengths[1] : 0;
    if (problem.is_ragged == 0 && problem.tokens > 0 &&
        (problem.batch == 0 || problem.tokens % problem.batch != 0))
        return rules.reject("without 'QUERY_STARTS', every sequence has equally many tokens",
                            problem.tokens, " tokens, and 'LENGTHS' has ", problem.batch);
    if (!hasList(args, PAGE_TABLE) && problem.pages < problem.batch)
        return rules.reject("without 'PAGE_TABLE', every sequence has a page of its own",
                            "'K_CACHE' has ", problem.pages, " pages, and 'LENGTHS' has ",
                            problem.batch);
    return checkHeadSize(problem.hdim_q, "K_CACHE", rules);
}

constexpr bool checkPagedSizes(const FmhaPagedProblem& problem, Rules rules) {
    for (const long_index_t size : {problem.batch, problem.tokens, problem.heads_q, problem.heads_k,
                                    problem.hdim_q, problem.hdim_v, problem.page_size})
        if (size < 0 || size > kMaxSequence)
            return rules.reject("attention's sizes must be from 0 to 2^29", size);
    for (const long_index_t size : {problem.pages_per_sequence, problem.partials, problem.splits})
        if (size < 0 || size > kMaxGridX)
            return rules.reject("a size must be from 0 to 2^31 - 1", size);
    return problem.tokens * problem.heads_q <= kMaxSequence ||
           rules.reject("tokens times heads is at most 2^29", problem.tokens, " and ",
                        problem.heads_q);
}

/// The most keys that a sequence can have.
constexpr long_index_t capacityOf(const FmhaPagedProblem& problem) {
    const long_index_t keys =
        problem.page_size * (problem.pages_per_sequence > 0 ? problem.pages_per_sequence : 1);
    return keys < kMaxSequence ? keys : kMaxSequence;
}

/// The lists that describe a batch. Only `lengths` is never null.
struct PagedBatch {
    const int* lengths;
    const int* starts;
    const int* table;
    long_index_t table_stride;
    int count;
    int tokens;
    int tokens_each; ///< without `starts`
    int pages;
    int page_size;
    int capacity;
};

struct CacheView {
    StridedView<3> rows; ///< [page, row, head]
    StridedView<1> scales;
};

inline PagedBatch pagedBatch(const Args& args, const FmhaPagedProblem& problem) {
    using namespace cache_slots;
    const auto list = [&](int slot) { return static_cast<const int*>(at(args.tensors, slot).ptr); };
    const bool is_empty = hasTensor(args, PAGE_TABLE) && problem.pages_per_sequence == 0;
    return {list(LENGTHS),
            list(QUERY_STARTS),
            list(PAGE_TABLE),
            args.tensors[PAGE_TABLE].strides[0],
            static_cast<int>(problem.batch),
            static_cast<int>(problem.tokens),
            static_cast<int>(problem.batch > 0 ? problem.tokens / problem.batch : 0),
            static_cast<int>(problem.pages),
            static_cast<int>(problem.page_size),
            is_empty ? 0 : static_cast<int>(capacityOf(problem))};
}

inline CacheView cacheView(const Args& args, int slot, int scale_slot, bool has_scales) {
    return {viewOf<3>(at(args.tensors, slot)),
            has_scales ? viewOf<1>(at(args.tensors, scale_slot)) : StridedView<1>{}};
}

} // namespace detail::fmha
} // namespace rocm_ck
