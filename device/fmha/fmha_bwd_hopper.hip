// Attention backward with producer and consumer waves.
#include <rocm_ck/device/fmha/presets.hpp>

#include <rocm_ck/device/fmha/dqdkdv.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;
using enum DataType;

consteval Variant<FmhaBwdDQDKDVSpec> bulk(std::string_view name, DataType dtype, int hdim,
                                          AttentionOptions options = {}) {
    FmhaBwdDQDKDVSpec spec = backward(dtype, hdim, options);
    spec.specialized = true;
    return {name, spec, TargetSet::only(GpuTarget::sm_90)};
}

constexpr Variant<FmhaBwdDQDKDVSpec> kVariants[] = {
    bulk("fmha_bwd_dqdkdv_f16_d64_bulk", FP16, 64),
    bulk("fmha_bwd_dqdkdv_f16_d64_causal_bulk", FP16, 64, kCausal),
    bulk("fmha_bwd_dqdkdv_f16_d128_bulk", FP16, 128),
    bulk("fmha_bwd_dqdkdv_f16_d128_causal_bulk", FP16, 128, kCausal),
    bulk("fmha_bwd_dqdkdv_bf16_d64_bulk", BF16, 64),
    bulk("fmha_bwd_dqdkdv_bf16_d64_causal_bulk", BF16, 64, kCausal),
    bulk("fmha_bwd_dqdkdv_bf16_d128_bulk", BF16, 128),
    bulk("fmha_bwd_dqdkdv_bf16_d128_causal_bulk", BF16, 128, kCausal),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);

consteval Variant<FmhaBwdGeneralSpec> general(std::string_view name, DataType dtype, int hdim) {
    const Variant<FmhaBwdDQDKDVSpec> special =
        bulk(name, dtype, hdim, {8, FmhaMaskType::GENERIC, FmhaMode::BATCH, FmhaBiasType::ALIBI});
    return {name, {special.spec}, special.targets};
}

constexpr Variant<FmhaBwdGeneralSpec> kGeneral[] = {
    general("fmha_bwd_general_f16_d64_bulk", FP16, 64),
    general("fmha_bwd_general_f16_d128_bulk", FP16, 128),
    general("fmha_bwd_general_bf16_d64_bulk", BF16, 64),
    general("fmha_bwd_general_bf16_d128_bulk", BF16, 128),
};
ROCM_CK_EXPORT_VARIANTS(kGeneral);
