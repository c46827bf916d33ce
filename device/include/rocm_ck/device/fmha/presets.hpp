// The attention operations that are shipped. Each is a forward kernel and a main backward kernel.
#pragma once

#include <rocm_ck/ops/fmha_bwd/general_spec.hpp>
#include <rocm_ck/ops/fmha_fwd/general_spec.hpp>

namespace rocm_ck::presets {

struct AttentionOptions {
    int pad = 0;
    FmhaMaskType mask = FmhaMaskType::NO_MASK;
    FmhaMode mode = FmhaMode::BATCH;
    FmhaBiasType bias = FmhaBiasType::NONE;
    bool bias_grad = false;
    bool dropout = false;
    bool deterministic = false;
};

inline constexpr AttentionOptions kCausal{.mask = FmhaMaskType::TOP_LEFT_CAUSAL};
inline constexpr AttentionOptions kUpTo{.pad = 8};
inline constexpr AttentionOptions kPadded{.pad = 1};
inline constexpr AttentionOptions kCausalFromEnd{.mask = FmhaMaskType::BOTTOM_RIGHT_CAUSAL};
inline constexpr AttentionOptions kWindow{.mask = FmhaMaskType::GENERIC};
inline constexpr AttentionOptions kGroup{.pad = 8, .mode = FmhaMode::GROUP};
inline constexpr AttentionOptions kBias{.bias = FmhaBiasType::ELEMENTWISE};
inline constexpr AttentionOptions kBiasGrad{.bias = FmhaBiasType::ELEMENTWISE, .bias_grad = true};
inline constexpr AttentionOptions kAlibi{.bias = FmhaBiasType::ALIBI};
inline constexpr AttentionOptions kDropout{.dropout = true};
inline constexpr AttentionOptions kDeterministic{.deterministic = true};

/// For general kernels. Without a tensor of biases and dropout, forward has faster loops.
inline constexpr AttentionOptions kMostOptions{
    8, FmhaMaskType::GENERIC, FmhaMode::GROUP, FmhaBiasType::ALIBI, true, false, true};
inline constexpr AttentionOptions kAllOptions{
    8, FmhaMaskType::GENERIC, FmhaMode::GROUP, FmhaBiasType::ELEMENTWISE, true, true, true};
inline constexpr AttentionOptions kAnything{
    1, FmhaMaskType::GENERIC, FmhaMode::GROUP, FmhaBiasType::ELEMENTWISE, true, true, true};

/// With small heads, smaller tiles let several workgroups share a compute unit of an H100.
consteval FmhaFwdSpec forward(DataType dtype, int hdim, AttentionOptions options = {}) {
    return makeSpec(FmhaFwdConfig{
        {dtype, hdim, hdim, options.mode, options.bias, options.mask, options.dropout},
        {options.pad, options.pad, hdim == 32 ? 64 : 128, hdim <= 64 ? 64 : 128}});
}

consteval FmhaBwdDQDKDVSpec backward(DataType dtype, int hdim, AttentionOptions options = {}) {
    return makeSpec(
        FmhaBwdDQDKDVConfig{{dtype, hdim, hdim, options.mode},
                            {options.bias, options.bias_grad, options.mask, options.dropout,
                             options.deterministic, options.pad, options.pad}});
}

} // namespace rocm_ck::presets
