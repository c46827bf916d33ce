// Attention forward: the usual head sizes, then once for each other size and option.
#include <rocm_ck/device/fmha/presets.hpp>

#include <rocm_ck/device/fmha/forward.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;
using enum DataType;

constexpr Variant<FmhaFwdSpec> kVariants[] = {
    {"fmha_fwd_f16_d64", forward(FP16, 64)},
    {"fmha_fwd_f16_d64_causal", forward(FP16, 64, kCausal)},
    {"fmha_fwd_f16_d128", forward(FP16, 128)},
    {"fmha_fwd_f16_d128_causal", forward(FP16, 128, kCausal)},
    {"fmha_fwd_bf16_d64", forward(BF16, 64)},
    {"fmha_fwd_bf16_d64_causal", forward(BF16, 64, kCausal)},
    {"fmha_fwd_bf16_d128", forward(BF16, 128)},
    {"fmha_fwd_bf16_d128_causal", forward(BF16, 128, kCausal)},
    {"fmha_fwd_f16_d32", forward(FP16, 32, kPadded)},
    {"fmha_fwd_f16_d96", forward(FP16, 96, kUpTo)},
    {"fmha_fwd_f16_d256", forward(FP16, 256, kUpTo)},
    {"fmha_fwd_f16_d64_causal_br", forward(FP16, 64, kCausalFromEnd)},
    {"fmha_fwd_f16_d64_window", forward(FP16, 64, kWindow)},
    {"fmha_fwd_f16_d64_group", forward(FP16, 64, kGroup)},
    {"fmha_fwd_f16_d64_bias", forward(FP16, 64, kBias)},
    {"fmha_fwd_f16_d64_alibi", forward(FP16, 64, kAlibi)},
    {"fmha_fwd_f16_d64_dropout", forward(FP16, 64, kDropout)},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
