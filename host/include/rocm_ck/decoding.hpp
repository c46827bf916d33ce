// Attention over a paged cache, appending to one, and rotary embedding, each in one call.
// docs/decoding.md explains the layouts and options.
#pragma once

#include <rocm_ck/operation.hpp>

namespace rocm_ck {

/// One layer's cache, and the sequences of a batch in it. All of it is in device memory.
struct KvCache {
    TypedTensor k = {}; ///< [page, row, head, head size]
    TypedTensor v = {}; ///< likewise; left out for MLA, whose values are the start of its keys
    TypedTensor lengths = {};      ///< I32 [sequence]: its keys, with those of its new tokens
    TypedTensor page_table = {};   ///< I32 [sequence, entry]; without it, sequence s has page s
    TypedTensor query_starts = {}; ///< I32 [sequence + 1]; without it, all have as many new tokens
    TypedTensor k_scale = {};      ///< FP32 [head], for fp8: what an element is multiplied by
    TypedTensor v_scale = {};
};

/// out = softmax(scale q k^T) v, where a sequence's new tokens are its last.
struct PagedAttentionCall {
    TypedTensor q = {}, out = {}; ///< [token, head, head size]
    KvCache cache = {};
    TypedTensor lse = {}; ///< FP32 [token, head]
    float scale = 0;      ///< 0 is 1 / sqrt(head size)
    int window_left = -1; ///< the keys seen before a token's own; -1 is all
    int window_right = 0; ///< and after it
    float softcap = 0;
    TypedTensor sinks = {};    ///< FP32 [head]
    TypedTensor slopes = {};   ///< FP32 [head], of ALiBi
    void* workspace = nullptr; ///< optional, of any size; lets keys be split among workgroups
    long_index_t workspace_bytes = 0;
    int splits = 0; ///< 0 chooses their number
};

struct Rotary {
    int dim = -1;             ///< the first so many elements of a head turn; -1 is all
    bool interleaved = false; ///< partners are neighbours, as in GPT-J, and not half `dim` apart
    double theta = 10000;
    TypedTensor cos = {}; ///< FP32 [position, dim / 2], in place of `theta`
    TypedTensor sin = {};
};

/// Writes the new tokens' keys and values at the end of their sequences.
struct AppendCall {
    TypedTensor k = {}, v = {}; ///< [token, head, head size]
    KvCache cache = {};
    Rotary rotary = {.dim = 0};
    TypedTensor q = {}, q_out = {}; ///< rotated as the keys are; may be one tensor
    TypedTensor positions = {};     ///< I32 [token], to rotate by; else each key's place
};

struct RotaryCall {
    TypedTensor q, q_out;  ///< [token, head, head size]; may be one tensor
    TypedTensor positions; ///< I32 [token]
    Rotary rotary = {};
    TypedTensor k = {}, k_out = {};
};

namespace detail::fmha {

inline void bindCache(NamedOperation& operation, const KvCache& cache) {
    operation.bind("K_CACHE", cache.k).bind("V_CACHE", cache.v);
    operation.bind("K_SCALE", cache.k_scale).bind("V_SCALE", cache.v_scale);
    operation.bind("LENGTHS", cache.lengths)
        .bind("PAGE_TABLE", cache.page_table)
        .bind("QUERY_STARTS", cache.query_starts);
}

inline void bindRotary(NamedOperation& operation, const Rotary& rotary) {
    operation.set("rotary_dim", rotary.dim)
        .set("interleaved", rotary.interleaved)
        .set("theta", rotary.theta);
    operation.bind("COS", rotary.cos).bind("SIN", rotary.sin);
}

} // namespace detail::fmha

inline NamedOperation operationOf(const Catalog& catalog, const PagedAttentionCall& call) {
    using detail::fieldText;
    constexpr long_index_t kMostFloats = 1 << 30;
    NamedOperation operation(catalog, "fmha_fwd_paged",
                             {fieldText("dtype", call.q.dtype),
                              fieldText("cache_dtype", call.cache.k.dtype),
                              fieldText("latent", !call.cache.v.isGiven())});
    const long_index_t floats = call.workspace != nullptr ? call.workspace_bytes / 4 : 0;
    detail::fmha::bindCache(operation, call.cache);
    operation.bind("Q", call.q).bind("O", call.out).bind("LSE", call.lse);
    operation.bind("SINKS", call.sinks).bind("SLOPES", call.slopes);
    operation.bind(
        "PARTIALS",
        {call.workspace, DataType::FP32, {floats < kMostFloats ? floats : kMostFloats}, {1}});
    operation.set("scale", call.scale).set("softcap", call.softcap).set("splits", call.splits);
    operation.set("window_left", call.window_left).set("window_right", call.window_right);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const AppendCall& call) {
    using detail::fieldText;
    NamedOperation operation(
        catalog, "fmha_append",
        {fieldText("dtype", call.k.dtype), fieldText("cache_dtype", call.cache.k.dtype)});
    detail::fmha::bindCache(operation, call.cache);
    detail::fmha::bindRotary(operation, call.rotary);
    operation.bind("K", call.k).bind("V", call.v).bind("Q", call.q).bind("Q_OUT", call.q_out);
    operation.bind("POSITIONS", call.positions);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const RotaryCall& call) {
    NamedOperation operation(catalog, "rotary", {detail::fieldText("dtype", call.q.dtype)});
    detail::fmha::bindRotary(operation, call.rotary);
    operation.bind("Q", call.q).bind("Q_OUT", call.q_out).bind("POSITIONS", call.positions);
    operation.bind("K", call.k).bind("K_OUT", call.k_out);
    return operation;
}

// Each queues its operation. To ask first, use `operationOf(catalog, call).query(where)`.

inline Status runPagedAttention(const Catalog& catalog, Device device,
                                const PagedAttentionCall& call, void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runAppend(const Catalog& catalog, Device device, const AppendCall& call,
                        void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runRotary(const Catalog& catalog, Device device, const RotaryCall& call,
                        void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

} // namespace rocm_ck
