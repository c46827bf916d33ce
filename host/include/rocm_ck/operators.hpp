// GEMM, row-wise operators, reductions and data movement, each in one call. The tensors' dtypes and
// strides decide the kernel. docs/operations.md has examples.
#pragma once

#include <rocm_ck/operation.hpp>
#include <rocm_ck/ops/elementwise/elementwise_spec.hpp>
#include <rocm_ck/ops/gemm/types.hpp>
#include <rocm_ck/ops/rowwise/reduce_spec.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>
#include <rocm_ck/signature.hpp>

namespace rocm_ck {

struct GemmScales {
    TypedTensor values =
        {};               ///< [m / block_size, k / group_size], or [k / group_size, n / block_size]
    int group_size = 128; ///< or kWholeDepth
    int block_size = 1;
    TypedTensor zero_points = {}; ///< of an I4 b; like the values
};

/// c = epilogue(alpha a b + beta c). Any of them may have a batch in front.
struct GemmCall {
    TypedTensor a, b, c;
    std::vector<EpilogueOp> epilogue = {};
    std::vector<TypedTensor> d = {}; ///< for each Add and Mul: like c, or one row for all
    GemmScales a_scales = {};
    GemmScales b_scales = {};
    TypedTensor group_offsets = {}; ///< b then has a matrix for each group
    void* workspace = nullptr;      ///< optional; lets kernels that split k be chosen
    long_index_t workspace_bytes = 0;
    float alpha = 1;
    float beta = 0;          ///< at 0, what is added may hold anything
    TypedTensor addend = {}; ///< added in the place of c: like it, or one row for all
};

/// The steps of a RowwiseSignature, each if its tensors are given. A `y` of another dtype
/// quantises.
struct RowwiseCall {
    RowwiseOp op;
    TypedTensor x, y;
    TypedTensor weight = {}, bias = {};
    float epsilon = 1e-5F;
    TypedTensor residual = {}, sum = {};
    TypedTensor smooth = {}, scale = {};
};

struct TopkSoftmaxCall {
    TypedTensor x, weights, indices;
    bool renormalize = false;
};

struct ReduceCall {
    ReduceOp op;
    TypedTensor x, y;
    void* workspace = nullptr; ///< optional; lets long rows and columns be split
    long_index_t workspace_bytes = 0;
};

/// `scale` has a column for each block of a row.
struct BlockQuantCall {
    TypedTensor x, y, scale;
    int block_size = 128;
};

/// `indices` are [rows] for a lookup, or [rows, k] for sums of k entries.
struct EmbeddingCall {
    TypedTensor table, indices, y;
    TypedTensor weights = {}; ///< like `indices`
};

struct ElementwiseCall {
    ElementwiseOp op;
    TypedTensor x, y;
    TypedTensor other = {};
    float scale = 1;
};

namespace detail {

/// A dimension of length 1 says nothing, so `usual` then stands.
inline Layout layoutOf(const TypedTensor& matrix, Layout usual) {
    const std::size_t rank = matrix.strides.size();
    if (rank < 2 || rank != matrix.lengths.size())
        return usual;
    const std::size_t inner = rank - (usual == Layout::Row ? 1 : 2);
    if (matrix.strides[inner] == 1 || matrix.lengths[inner] <= 1)
        return usual;
    return usual == Layout::Row ? Layout::Col : Layout::Row;
}

inline std::vector<std::string> fieldsOf(const GemmCall& call) {
    std::vector fields = {fieldText("a_dtype", call.a.dtype),
                          fieldText("b_dtype", call.b.dtype),
                          fieldText("c_dtype", call.c.dtype),
                          fieldText("a_layout", layoutOf(call.a, Layout::Row)),
                          fieldText("b_layout", layoutOf(call.b, Layout::Col)),
                          fieldText("c_layout", layoutOf(call.c, Layout::Row)),
                          fieldText("grouped", call.group_offsets.isGiven()),
                          fieldText("zero_points", call.b_scales.zero_points.isGiven()),
                          std::string("epilogue=")};
    for (const EpilogueOp op : call.epilogue)
        fields.back().append(enumName(op)).append(" ");
    for (std::size_t i = 0; i < call.d.size() && i < kMaxDTensors; ++i)
        fields.push_back(fieldText(i == 0 ? "d0_dtype" : "d1_dtype", call.d[i].dtype));
    for (const auto& [side, scales] :
         {std::pair("a_", &call.a_scales), std::pair("b_", &call.b_scales)})
        if (scales->values.isGiven())
            fields.insert(fields.end(), {side + fieldText("scale_dtype", scales->values.dtype),
                                         side + fieldText("group_size", scales->group_size),
                                         side + fieldText("block_size", scales->block_size)});
    return fields;
}

} // namespace detail

inline NamedOperation operationOf(const Catalog& catalog, GemmCall call) {
    const bool is_scaled = call.alpha != 1 || call.beta != 0;
    if (is_scaled) {
        call.epilogue.insert(call.epilogue.begin(), {EpilogueOp::Scale, EpilogueOp::AddScaled});
        call.d.insert(call.d.begin(), call.addend.isGiven() ? call.addend : call.c);
    }
    NamedOperation operation(catalog, "gemm", detail::fieldsOf(call));
    if (is_scaled)
        operation.set("alpha", call.alpha).set("beta", call.beta);
    operation.bind("zero_points", call.b_scales.zero_points);
    operation.bind("A", call.a)
        .bind("B", call.b)
        .bind("C", call.c)
        .bind("offsets", call.group_offsets);
    operation.bind("A_scale", call.a_scales.values).bind("B_scale", call.b_scales.values);
    for (std::size_t i = 0; i < call.d.size(); ++i) {
        TypedTensor d = call.d[i];
        if (d.lengths.size() == 1 && call.c.lengths.size() >= 2) {
            d.lengths.insert(d.lengths.begin(), call.c.lengths.end()[-2]);
            d.strides.insert(d.strides.begin(), 0);
        }
        operation.bind(std::string("D").append(std::to_string(i)).c_str(), d);
    }
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const RowwiseCall& call) {
    using detail::fieldText;
    NamedOperation operation(catalog, "rowwise",
                             {fieldText("op", call.op), fieldText("dtype", call.x.dtype),
                              fieldText("out_dtype", call.y.dtype),
                              fieldText("add_residual", call.residual.isGiven()),
                              fieldText("smooth", call.smooth.isGiven())});
    operation.bind("x", call.x)
        .bind("y", call.y)
        .bind("weight", call.weight)
        .bind("bias", call.bias);
    operation.bind("residual", call.residual).bind("sum", call.sum);
    operation.bind("smooth", call.smooth).bind("scale", call.scale);
    if (detail::rowwise::isNorm(call.op))
        operation.set("epsilon", call.epsilon);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const TopkSoftmaxCall& call) {
    NamedOperation operation(catalog, "topk_softmax",
                             {detail::fieldText("dtype", call.x.dtype),
                              detail::fieldText("renormalize", call.renormalize)});
    operation.bind("x", call.x).bind("weights", call.weights).bind("indices", call.indices);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const ReduceCall& call) {
    NamedOperation operation(
        catalog, "reduce",
        {detail::fieldText("op", call.op), detail::fieldText("dtype", call.x.dtype)});
    operation.bind("x", call.x).bind("y", call.y);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const BlockQuantCall& call) {
    using detail::fieldText;
    NamedOperation operation(catalog, "block_quant",
                             {fieldText("dtype", call.x.dtype),
                              fieldText("out_dtype", call.y.dtype),
                              fieldText("block_size", call.block_size)});
    operation.bind("x", call.x).bind("y", call.y).bind("scale", call.scale);
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const EmbeddingCall& call) {
    const auto asMatrix = [](TypedTensor list) {
        if (list.lengths.size() == 1) {
            list.lengths.push_back(1);
            list.strides.push_back(1);
        }
        return list;
    };
    NamedOperation operation(catalog, "embedding", {detail::fieldText("dtype", call.table.dtype)});
    operation.bind("table", call.table).bind("y", call.y);
    operation.bind("indices", asMatrix(call.indices)).bind("weights", asMatrix(call.weights));
    return operation;
}

inline NamedOperation operationOf(const Catalog& catalog, const ElementwiseCall& call) {
    using detail::fieldText;
    NamedOperation operation(catalog, "elementwise",
                             {fieldText("op", call.op), fieldText("dtype", call.x.dtype),
                              fieldText("out_dtype", call.y.dtype)});
    operation.bind("x", call.x).bind("y", call.y).bind("other", call.other);
    if (call.op == ElementwiseOp::Scale)
        operation.set("scale", call.scale);
    return operation;
}

// Each queues its operation. To ask first, use `operationOf(catalog, call).query(where)`.

inline Status runGemm(const Catalog& catalog, Device device, const GemmCall& call,
                      void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream, call.workspace, call.workspace_bytes);
}

inline Status runRowwise(const Catalog& catalog, Device device, const RowwiseCall& call,
                         void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runTopkSoftmax(const Catalog& catalog, Device device, const TopkSoftmaxCall& call,
                             void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runReduce(const Catalog& catalog, Device device, const ReduceCall& call,
                        void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream, call.workspace, call.workspace_bytes);
}

inline Status runBlockQuant(const Catalog& catalog, Device device, const BlockQuantCall& call,
                            void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runEmbedding(const Catalog& catalog, Device device, const EmbeddingCall& call,
                           void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

inline Status runElementwise(const Catalog& catalog, Device device, const ElementwiseCall& call,
                             void* stream = nullptr) {
    return operationOf(catalog, call).runOnce(device, stream);
}

} // namespace rocm_ck
