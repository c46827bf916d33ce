// Attention with its options given at run time, for whatever the special kernels do not take.
#include <rocm_ck/device/fmha/presets.hpp>

#include <rocm_ck/device/fmha/dqdkdv.hpp>
#include <rocm_ck/device/fmha/forward.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;
using enum DataType;

constexpr Variant<FmhaFwdGeneralSpec> kForward[] = {
    {"fmha_fwd_general_f16_d64", {forward(FP16, 64, kMostOptions)}},
    {"fmha_fwd_general_f16_d128", {forward(FP16, 128, kMostOptions)}},
    {"fmha_fwd_general_f16_d128_all", {forward(FP16, 128, kAllOptions)}},
    {"fmha_fwd_general_f16_d256_all", {forward(FP16, 256, kAnything)}},
    {"fmha_fwd_general_bf16_d64", {forward(BF16, 64, kMostOptions)}},
    {"fmha_fwd_general_bf16_d128", {forward(BF16, 128, kMostOptions)}},
    {"fmha_fwd_general_bf16_d128_all", {forward(BF16, 128, kAllOptions)}},
    {"fmha_fwd_general_bf16_d256_all", {forward(BF16, 256, kAnything)}},
};
ROCM_CK_EXPORT_VARIANTS(kForward);

constexpr Variant<FmhaBwdGeneralSpec> kBackward[] = {
    {"fmha_bwd_general_f16_d64", {backward(FP16, 64, kAllOptions)}},
    {"fmha_bwd_general_f16_d128", {backward(FP16, 128, kAllOptions)}},
    {"fmha_bwd_general_f16_d256", {backward(FP16, 256, kAnything)}},
    {"fmha_bwd_general_bf16_d64", {backward(BF16, 64, kAllOptions)}},
    {"fmha_bwd_general_bf16_d128", {backward(BF16, 128, kAllOptions)}},
    {"fmha_bwd_general_bf16_d256", {backward(BF16, 256, kAnything)}},
};
ROCM_CK_EXPORT_VARIANTS(kBackward);
