// Attention backward: the usual head sizes, then once for each other size and option.
#include <rocm_ck/device/fmha/presets.hpp>

#include <rocm_ck/device/fmha/convert_dq.hpp>
#include <rocm_ck/device/fmha/dqdkdv.hpp>
#include <rocm_ck/device/fmha/ograd_dot_o.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;
using enum DataType;

constexpr Variant<FmhaBwdDQDKDVSpec> kVariants[] = {
    {"fmha_bwd_dqdkdv_f16_d64", backward(FP16, 64)},
    {"fmha_bwd_dqdkdv_f16_d64_causal", backward(FP16, 64, kCausal)},
    {"fmha_bwd_dqdkdv_f16_d128", backward(FP16, 128)},
    {"fmha_bwd_dqdkdv_f16_d128_causal", backward(FP16, 128, kCausal)},
    {"fmha_bwd_dqdkdv_bf16_d64", backward(BF16, 64)},
    {"fmha_bwd_dqdkdv_bf16_d64_causal", backward(BF16, 64, kCausal)},
    {"fmha_bwd_dqdkdv_bf16_d128", backward(BF16, 128)},
    {"fmha_bwd_dqdkdv_bf16_d128_causal", backward(BF16, 128, kCausal)},
    {"fmha_bwd_dqdkdv_f16_d32", backward(FP16, 32, kPadded)},
    {"fmha_bwd_dqdkdv_f16_d96", backward(FP16, 96, kUpTo)},
    {"fmha_bwd_dqdkdv_f16_d256", backward(FP16, 256, kUpTo)},
    {"fmha_bwd_dqdkdv_f16_d64_causal_br", backward(FP16, 64, kCausalFromEnd)},
    {"fmha_bwd_dqdkdv_f16_d64_window", backward(FP16, 64, kWindow)},
    {"fmha_bwd_dqdkdv_f16_d64_group", backward(FP16, 64, kGroup)},
    {"fmha_bwd_dqdkdv_f16_d64_bias_grad", backward(FP16, 64, kBiasGrad)},
    {"fmha_bwd_dqdkdv_f16_d64_alibi", backward(FP16, 64, kAlibi)},
    {"fmha_bwd_dqdkdv_f16_d64_dropout", backward(FP16, 64, kDropout)},
    {"fmha_bwd_dqdkdv_f16_d64_deterministic", backward(FP16, 64, kDeterministic)},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);

consteval FmhaBwdOGradDotOSpec rowSums(DataType dtype, int hdim, FmhaMode mode = FmhaMode::BATCH) {
    return makeSpec(FmhaBwdOGradDotOConfig{{dtype, hdim, mode}, {true, true}});
}

consteval FmhaBwdConvertDQSpec conversion(DataType dtype, int hdim, FmhaMode mode = FmhaMode::BATCH,
                                          bool deterministic = false) {
    return makeSpec(FmhaBwdConvertDQConfig{{dtype, hdim, mode}, {deterministic}});
}

constexpr Variant<FmhaBwdOGradDotOSpec> kRowSums[] = {
    {"fmha_bwd_ograd_dot_o_f16_d32", rowSums(FP16, 32)},
    {"fmha_bwd_ograd_dot_o_f16_d64", rowSums(FP16, 64)},
    {"fmha_bwd_ograd_dot_o_f16_d96", rowSums(FP16, 96)},
    {"fmha_bwd_ograd_dot_o_f16_d128", rowSums(FP16, 128)},
    {"fmha_bwd_ograd_dot_o_f16_d256", rowSums(FP16, 256)},
    {"fmha_bwd_ograd_dot_o_bf16_d64", rowSums(BF16, 64)},
    {"fmha_bwd_ograd_dot_o_bf16_d128", rowSums(BF16, 128)},
    {"fmha_bwd_ograd_dot_o_f16_d64_group", rowSums(FP16, 64, FmhaMode::GROUP)},
    // These, and the last conversions, serve every head size that has no kernel of its own.
    {"fmha_bwd_ograd_dot_o_bf16_d256", rowSums(BF16, 256)},
    {"fmha_bwd_ograd_dot_o_f16_d256_group", rowSums(FP16, 256, FmhaMode::GROUP)},
    {"fmha_bwd_ograd_dot_o_bf16_d256_group", rowSums(BF16, 256, FmhaMode::GROUP)},
};
ROCM_CK_EXPORT_VARIANTS(kRowSums);

constexpr Variant<FmhaBwdConvertDQSpec> kConversions[] = {
    {"fmha_bwd_convert_dq_f16_d32", conversion(FP16, 32)},
    {"fmha_bwd_convert_dq_f16_d64", conversion(FP16, 64)},
    {"fmha_bwd_convert_dq_f16_d96", conversion(FP16, 96)},
    {"fmha_bwd_convert_dq_f16_d128", conversion(FP16, 128)},
    {"fmha_bwd_convert_dq_f16_d256", conversion(FP16, 256)},
    {"fmha_bwd_convert_dq_bf16_d64", conversion(BF16, 64)},
    {"fmha_bwd_convert_dq_bf16_d128", conversion(BF16, 128)},
    {"fmha_bwd_convert_dq_f16_d64_group", conversion(FP16, 64, FmhaMode::GROUP)},
    {"fmha_bwd_convert_dq_f16_d64_deterministic", conversion(FP16, 64, FmhaMode::BATCH, true)},
    {"fmha_bwd_convert_dq_f16_d256_deterministic", conversion(FP16, 256, FmhaMode::BATCH, true)},
    {"fmha_bwd_convert_dq_bf16_d256_deterministic", conversion(BF16, 256, FmhaMode::BATCH, true)},
    {"fmha_bwd_convert_dq_f16_d256_group_deterministic",
     conversion(FP16, 256, FmhaMode::GROUP, true)},
    {"fmha_bwd_convert_dq_bf16_d256_group_deterministic",
     conversion(BF16, 256, FmhaMode::GROUP, true)},
};
ROCM_CK_EXPORT_VARIANTS(kConversions);
