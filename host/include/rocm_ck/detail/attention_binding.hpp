// Turns an Attention into the operation that librocm_ck plans. Not for use by programs.
#pragma once

#include <rocm_ck/attention_types.hpp>
#include <rocm_ck/operation.hpp>
#include <rocm_ck/ops/fmha/problem.hpp>

#include <cmath>

namespace rocm_ck::detail::fmha {

constexpr bool isGiven(const TensorArg& tensor) {
    return tensor.ptr != nullptr || tensor.lengths != Shape{};
}

inline bool hasDropout(const Attention& attention) {
    return std::fpclassify(attention.dropout.probability) != FP_ZERO;
}

inline bool hasSoftcap(const Attention& attention) {
    return std::fpclassify(attention.softcap) != FP_ZERO;
}

/// Refuses options that the others would leave without effect.
inline bool checkOptions(const Attention& attention, Rules rules) {
    if (attention.window_left != -1 && attention.mask == FmhaMaskType::NO_MASK)
        return rules.reject("window_left needs a mask");
    if (attention.window_right != -1 && attention.mask != FmhaMaskType::GENERIC)
        return rules.reject("window_right needs the GENERIC mask");
    if (isGiven(attention.bias) && attention.bias_type == FmhaBiasType::NONE)
        return rules.reject("a bias needs a bias_type");
    if (!(attention.dropout.probability >= 0 && attention.dropout.probability < 1))
        return rules.reject("the probability of dropout must be at least 0, and below 1");
    const AttentionSequences& sequences = attention.sequences;
    if (sequences.count < 0 || sequences.count > kMaxSequence)
        return rules.reject("the count of sequences must be from 0 to 2^29", sequences.count);
    return attention.mode == FmhaMode::GROUP ||
           (sequences.count == 0 && sequences.starts_q == nullptr &&
            sequences.starts_k == nullptr && sequences.lengths_q == nullptr &&
            sequences.lengths_k == nullptr) ||
           rules.reject("sequences need the GROUP mode");
}

/// Lengths beyond the rank are passed on if they are above 1, so that they are refused.
inline TypedTensor typed(const TensorArg& tensor, DataType dtype, int rank = 4) {
    for (int i = rank; i < kMaxRank; ++i)
        rank = at(tensor.lengths, i) > 1 ? i + 1 : rank;
    return {tensor.ptr,
            dtype,
            {tensor.lengths.begin(), tensor.lengths.begin() + rank},
            {tensor.strides.begin(), tensor.strides.begin() + rank}};
}

inline void bindSequences(NamedOperation& operation, const AttentionSequences& sequences) {
    const auto list = [](const index_t* entries, long_index_t count) {
        return TypedTensor{entries, DataType::I32, {count}, {1}};
    };
    operation.bind("SEQSTART_Q", list(sequences.starts_q, long_index_t{sequences.count} + 1))
        .bind("SEQSTART_K", list(sequences.starts_k, long_index_t{sequences.count} + 1))
        .bind("SEQLEN_Q", list(sequences.lengths_q, sequences.count))
        .bind("SEQLEN_K", list(sequences.lengths_k, sequences.count));
}

/// Backward if there are gradients.
inline NamedOperation operationOf(const Catalog& catalog, const Attention& attention,
                                  const AttentionGradients* gradients = nullptr) {
    const DataType dtype = attention.dtype;
    std::vector fields = {fieldText("dtype", dtype),
                          fieldText("mode", attention.mode),
                          fieldText("bias_type", attention.bias_type),
                          fieldText("mask", attention.mask),
                          fieldText("dropout", hasDropout(attention)),
                          fieldText("softcap", hasSoftcap(attention)),
                          fieldText("sinks", isGiven(attention.sinks))};
    if (gradients != nullptr)
        fields.insert(fields.end(), {fieldText("bias_grad", isGiven(gradients->d_bias)),
                                     fieldText("deterministic", gradients->deterministic)});
    NamedOperation operation(catalog, gradients != nullptr ? "attention_backward" : "attention",
                             fields);
    if (Verdict verdict; !checkOptions(attention, Rules(verdict)))
        operation.fail(std::string(verdict.message()));
    operation.bind("Q", typed(attention.q, dtype))
        .bind("K", typed(attention.k, dtype))
        .bind("V", typed(attention.v, dtype))
        .bind("O", typed(attention.out, dtype))
        .bind("LSE", typed(attention.lse, DataType::FP32, 3))
        .set("scale", attention.scale);
    if (attention.bias_type == FmhaBiasType::ELEMENTWISE)
        operation.bind("BIAS", typed(attention.bias, dtype));
    if (attention.bias_type == FmhaBiasType::ALIBI)
        operation.bind("BIAS", typed(attention.bias, DataType::FP32, 2));
    if (attention.mode == FmhaMode::GROUP)
        bindSequences(operation, attention.sequences);
    if (attention.mask != FmhaMaskType::NO_MASK)
        operation.set("window_left", attention.window_left);
    if (attention.mask == FmhaMaskType::GENERIC)
        operation.set("window_right", attention.window_right);
    if (hasDropout(attention))
        operation.set("keep_probability", 1 - attention.dropout.probability)
            .set("seed", attention.dropout.seed)
            .set("offset", attention.dropout.offset);
    if (hasSoftcap(attention))
        operation.set("softcap", attention.softcap);
    if (isGiven(attention.sinks))
        operation.bind("SINKS", typed(attention.sinks, DataType::FP32, 1));
    if (gradients == nullptr)
        return operation;
    operation.bind("DO", typed(gradients->d_out, dtype))
        .bind("DQ", typed(gradients->d_q, dtype))
        .bind("DK", typed(gradients->d_k, dtype))
        .bind("DV", typed(gradients->d_v, dtype));
    if (isGiven(gradients->d_sinks))
        operation.bind("DSINKS", typed(gradients->d_sinks, DataType::FP32, 1));
    if (isGiven(gradients->d_bias))
        operation.bind("DBIAS", typed(gradients->d_bias, dtype));
    return operation;
}

} // namespace rocm_ck::detail::fmha
