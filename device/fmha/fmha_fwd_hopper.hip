// Attention forward with producer and consumer waves.
#include <rocm_ck/device/fmha/presets.hpp>

#include <rocm_ck/device/fmha/forward.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;
using enum DataType;

/// Small heads leave registers for a third group of waves, but a mask wastes more of its rows.
consteval Variant<FmhaFwdSpec> bulk(std::string_view name, DataType dtype, int hdim,
                                    AttentionOptions options = {}) {
    FmhaFwdSpec spec = forward(dtype, hdim, options);
    spec.block_m0 = hdim == 64 && options.mask == FmhaMaskType::NO_MASK ? 192 : 128;
    spec.block_n0 = hdim == 256 ? 64 : 128;
    spec.specialized = true;
    return {name, spec, TargetSet::only(GpuTarget::sm_90)};
}

constexpr Variant<FmhaFwdSpec> kVariants[] = {
    bulk("fmha_fwd_f16_d64_bulk", FP16, 64),
    bulk("fmha_fwd_f16_d64_causal_bulk", FP16, 64, kCausal),
    bulk("fmha_fwd_f16_d128_bulk", FP16, 128),
    bulk("fmha_fwd_f16_d128_causal_bulk", FP16, 128, kCausal),
    bulk("fmha_fwd_bf16_d64_bulk", BF16, 64),
    bulk("fmha_fwd_bf16_d64_causal_bulk", BF16, 64, kCausal),
    bulk("fmha_fwd_bf16_d128_bulk", BF16, 128),
    bulk("fmha_fwd_bf16_d128_causal_bulk", BF16, 128, kCausal),
    bulk("fmha_fwd_f16_d256_bulk", FP16, 256, kUpTo),
    bulk("fmha_fwd_f16_d64_causal_br_bulk", FP16, 64, kCausalFromEnd),
    bulk("fmha_fwd_f16_d64_window_bulk", FP16, 64, kWindow),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);

consteval Variant<FmhaFwdGeneralSpec> general(std::string_view name, DataType dtype, int hdim) {
    AttentionOptions options = kMostOptions;
    options.mode = FmhaMode::BATCH;
    const Variant<FmhaFwdSpec> special = bulk(name, dtype, hdim, options);
    return {name, {special.spec}, special.targets};
}

constexpr Variant<FmhaFwdGeneralSpec> kGeneral[] = {
    general("fmha_fwd_general_f16_d64_bulk", FP16, 64),
    general("fmha_fwd_general_f16_d128_bulk", FP16, 128),
    general("fmha_fwd_general_bf16_d64_bulk", BF16, 64),
    general("fmha_fwd_general_bf16_d128_bulk", BF16, 128),
    general("fmha_fwd_general_bf16_d256_bulk", BF16, 256),
};
ROCM_CK_EXPORT_VARIANTS(kGeneral);
