// Describes an attention operation to the functions of attention.hpp.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>

#include <cstdint>

namespace rocm_ck {

/// Sequences of different lengths, one after another. The arrays are in device memory.
struct AttentionSequences {
    index_t count = 0;
    const index_t* starts_q = nullptr; ///< count + 1 ascending rows
    const index_t* starts_k = nullptr;
    const index_t* lengths_q = nullptr; ///< null, or the rows that each sequence uses
    const index_t* lengths_k = nullptr;
};

struct AttentionDropout {
    float probability = 0; ///< of dropping
    std::uint64_t seed = 0;
    std::uint64_t offset = 0; ///< each value gives other numbers for the same seed
};

/// out = softmax(scale q k^T + bias) v. Tensors are strided views of [batch, head, row, head size].
struct ROCM_CK_LAYOUT(v2) Attention {
    DataType dtype = DataType::FP16;
    TensorArg q{};
    TensorArg k{}; ///< k and v may have fewer heads, each shared by neighbouring heads of q
    TensorArg v{};
    TensorArg out{};
    TensorArg lse{}; ///< FP32 [batch, head, row]; optional for forward
    float scale = 0; ///< 0 is 1 / sqrt(head size)
    FmhaMaskType mask = FmhaMaskType::NO_MASK;
    index_t window_left = -1;  ///< the keys seen before the diagonal; -1 is all. Needs a mask
    index_t window_right = -1; ///< and after it. Needs the GENERIC mask
    FmhaBiasType bias_type = FmhaBiasType::NONE;
    TensorArg bias{}; ///< [batch, head, query, key], or ALiBi's FP32 slopes as [batch, head]
    AttentionDropout dropout{};
    FmhaMode mode = FmhaMode::BATCH;
    AttentionSequences sequences{}; ///< for GROUP, where every tensor's batch is 1
    float softcap = 0; ///< if positive, scale q k^T becomes softcap tanh(scale q k^T / softcap)
    TensorArg sinks{}; ///< FP32 [head]: one more score in each row, whose value is zero
};

struct ROCM_CK_LAYOUT(v2) AttentionGradients {
    TensorArg d_out{}; ///< the only input
    TensorArg d_q{};
    TensorArg d_k{};
    TensorArg d_v{};
    TensorArg d_bias{};         ///< [batch, head, query, key]; computed if it has lengths
    bool deterministic = false; ///< d_q is the same, bit for bit, in every run
    void* workspace = nullptr;
    long_index_t workspace_bytes = 0;
    TensorArg d_sinks{}; ///< FP32 [head]; optional
};

} // namespace rocm_ck
