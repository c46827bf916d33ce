// The operators of a Signature. They refer to tensors by name, and shared names form the graph.
#pragma once

#include <rocm_ck/datatype.hpp>

#include <string_view>
#include <variant>

namespace rocm_ck {

/// out[M, N] = lhs[M, K] x rhs[K, N]
struct GemmOp {
    std::string_view lhs, rhs, out;
    DataType acc_dtype = DataType::FP32;
    /// Makes the product grouped: names an I32 tensor of G + 1 ascending row numbers. Rows
    /// offsets[g] up to offsets[g + 1] of lhs are multiplied by the g-th of G rhs matrices.
    std::string_view group_offsets = {};
};

struct AddOp {
    std::string_view lhs, rhs, out;
};

struct MulOp {
    std::string_view lhs, rhs, out;
};

struct ReluOp {
    std::string_view in, out;
};

/// x * sigmoid(1.702 x)
struct FastGeluOp {
    std::string_view in, out;
};

/// x * (1 + erf(x / sqrt 2)) / 2
struct GeluOp {
    std::string_view in, out;
};

/// x * sigmoid(x)
struct SiluOp {
    std::string_view in, out;
    /// SwiGLU: out[i, j] = silu(in[i, 2j]) * in[i, 2j + 1], which halves the columns.
    bool gated = false;
};

struct SigmoidOp {
    std::string_view in, out;
};

/// Over the last dimension.
struct SoftmaxOp {
    std::string_view in, out;
};

/// Multiplies by the Scalar that `scale` names.
struct ScaleOp {
    std::string_view in, out, scale;
};

using Op = std::variant<std::monostate, GemmOp, AddOp, MulOp, ReluOp, FastGeluOp, GeluOp, SiluOp,
                        SigmoidOp, SoftmaxOp, ScaleOp>;

} // namespace rocm_ck
