// A mixture of experts, each part in one call. docs/moe.md explains the tensors.
#pragma once

#include <rocm_ck/operation.hpp>
#include <rocm_ck/ops/moe/gemm_spec.hpp>

namespace rocm_ck {

struct FusedMoeCall {
    TypedTensor x, y;         ///< [tokens, hidden]
    TypedTensor ids, weights; ///< [tokens, topk]
    TypedTensor gate_up;      ///< [experts, 2 * intermediate, hidden], the gate first
    TypedTensor down;         ///< [experts, hidden, intermediate]
    TypedTensor gate_up_scale = {}, down_scale = {}; ///< of fp8: one for each 128x128
    MoeActivation activation = MoeActivation::Silu;
    int first_expert = 0; ///< the id of the first that is here
    /// Without one, the call allocates it and waits for the stream.
    void* workspace = nullptr;
    long_index_t workspace_bytes = 0;
};

struct TopkSigmoidCall {
    TypedTensor x, weights, indices;
    TypedTensor bias = {};
    int groups = 1;
    int top_groups = 1;
    bool renormalize = false;
    float scale = 1;
};

struct MoeSortCall {
    TypedTensor ids, sorted, offsets;
    TypedTensor places = {};
    int first_expert = 0;
};

struct MoeSmoothquantCall {
    TypedTensor x, ids, smooth, y, scale;
    int first_expert = 0;
};

inline NamedOperation operationOf(const Catalog& catalog, const FusedMoeCall& call) {
    using detail::fieldText;
    NamedOperation operation(
        catalog, "fused_moe",
        {fieldText("dtype", call.x.dtype), fieldText("weight_dtype", call.gate_up.dtype),
         fieldText("id_dtype", call.ids.dtype), fieldText("activation", call.activation)});
    operation.bind("x", call.x).bind("y", call.y);
    operation.bind("ids", call.ids).bind("weights", call.weights);
    operation.bind("gate_up", call.gate_up).bind("gate_up_scale", call.gate_up_scale);
    operation.bind("down", call.down).bind("down_scale", call.down_scale);
    operation.set("first_expert", call.first_expert);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const TopkSigmoidCall& call) {
    NamedOperation operation(catalog, "topk_sigmoid", {detail::fieldText("dtype", call.x.dtype)});
    operation.bind("x", call.x).bind("bias", call.bias);
    operation.bind("weights", call.weights).bind("indices", call.indices);
    operation.set("groups", call.groups).set("top_groups", call.top_groups);
    operation.set("renormalize", call.renormalize).set("scale", call.scale);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const MoeSortCall& call) {
    NamedOperation operation(catalog, "moe_sort", {detail::fieldText("id_dtype", call.ids.dtype)});
    operation.bind("ids", call.ids).bind("sorted", call.sorted).bind("offsets", call.offsets);
    operation.bind("places", call.places).set("first_expert", call.first_expert);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const MoeSmoothquantCall& call) {
    using detail::fieldText;
    NamedOperation operation(
        catalog, "moe_smoothquant",
        {fieldText("dtype", call.x.dtype), fieldText("out_dtype", call.y.dtype)});
    operation.bind("x", call.x).bind("ids", call.ids).bind("smooth", call.smooth);
    operation.bind("y", call.y).bind("scale", call.scale).set("first_expert", call.first_expert);
    return operation;
}

// Each queues its operation. To ask first, use `operationOf(catalog, call).query(where)`.

/// `operationOf(catalog, call).workspaceSize()` is the same on every device.
inline Status runFusedMoe(const Catalog& catalog, Device device, const FusedMoeCall& call,
                          void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream, call.workspace, call.workspace_bytes);
}

inline Status runTopkSigmoid(const Catalog& catalog, Device device, const TopkSigmoidCall& call,
                             void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runMoeSort(const Catalog& catalog, Device device, const MoeSortCall& call,
                         void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runMoeSmoothquant(const Catalog& catalog, Device device,
                                const MoeSmoothquantCall& call, void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

} // namespace rocm_ck
