// Producer and consumer waves: on `cpu`, where nothing shipped has them, and with the options that
// nothing shipped uses.
#include <rocm_ck/device/fmha/dqdkdv.hpp>
#include <rocm_ck/device/fmha/forward.hpp>
#include <rocm_ck/device/gemm/hopper_presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr TargetSet kBoth = kMeasured;
constexpr Signature kTransposed{.dtype = BF16,
                                .tensors = {Tensor{.name = "A", .layout = Layout::Col},
                                            Tensor{.name = "B", .layout = Layout::Row}},
                                .ops = {GemmOp{"A", "B", "C"}}};
constexpr Signature kScaled =
    scaled(product(FP8_OCP, BF8_OCP, FP32), Quantization{"A_scale", FP32, 128, 1},
           {"B_scale", FP32, 256, 64});

constexpr HopperGemm kGemms[] = {
    {"gemm_specialized_transposed", kTransposed, {64, 96, 128}, kPaired, kBoth},
    {"gemm_specialized_scaled", kScaled, {64, 32, 256}, kPaired, kBoth},
    {"gemm_specialized_bias", withBias(FP16, ReluOp{"sum", "C"}), {128, 32, 128}, 2, kBoth},
    {"gemm_specialized_swiglu", withSwiglu(BF16), {64, 64, 128}, 1, kBoth},
    {"gemm_specialized_rowscale", rowScaled(I8, FP16), {64, 32, 128}, 1, kBoth},
};
ROCM_CK_EXPORT_VARIANTS(kGemms);

constexpr HopperInt4 kInt4[] = {
    {"gemm_specialized_int4", int4Weights(BF16), {16, 48, 512}, {1, 1, 8}, 3, kBoth},
    {"gemm_specialized_int4_zeros", int4Weights(FP16, true), {64, 64, 256}, {1, 4, 2}, 4, kBoth},
};
ROCM_CK_EXPORT_VARIANTS(kInt4);

constexpr Variant<FmhaFwdSpec> kAttention[] = {
    {"fmha_fwd_specialized",
     makeSpec(
         FmhaFwdConfig{{BF16, 64, 64, FmhaMode::BATCH, FmhaBiasType::ALIBI, FmhaMaskType::GENERIC},
                       {8, 8, 128, 32, true}}),
     kBoth}};
ROCM_CK_EXPORT_VARIANTS(kAttention);

consteval FmhaBwdDQDKDVSpec specializedBackward(DataType dtype, int hdim) {
    return makeSpec(FmhaBwdDQDKDVConfig{{dtype, hdim, hdim, FmhaMode::BATCH},
                                        {.bias_type = FmhaBiasType::ALIBI,
                                         .mask_type = FmhaMaskType::GENERIC,
                                         .pad_hdim_q = 8,
                                         .pad_hdim_v = 8,
                                         .specialized = true}});
}

constexpr Variant<FmhaBwdDQDKDVSpec> kBackward[] = {
    {"fmha_bwd_dqdkdv_specialized", specializedBackward(FP16, 64), kBoth}};
ROCM_CK_EXPORT_VARIANTS(kBackward);
constexpr Variant<FmhaBwdGeneralSpec> kGeneralBackward[] = {
    {"fmha_bwd_general_specialized", {specializedBackward(BF16, 128)}, kBoth}};
ROCM_CK_EXPORT_VARIANTS(kGeneralBackward);
