// Producer and consumer waves: on `cpu`, where nothing shipped has them, and with the options that
// nothing shipped uses.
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

constexpr Variant<FmhaFwdSpec> kAttention[] = {
    {"fmha_fwd_specialized",
     makeSpec(
         FmhaFwdConfig{{BF16, 64, 64, FmhaMode::BATCH, FmhaBiasType::ALIBI, FmhaMaskType::GENERIC},
                       {8, 8, 128, 32, true}}),
     kBoth}};
ROCM_CK_EXPORT_VARIANTS(kAttention);
