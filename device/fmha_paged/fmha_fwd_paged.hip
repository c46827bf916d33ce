// Attention over a paged cache. A kernel also takes smaller heads, and any number of queries.
#include <rocm_ck/device/fmha_paged/forward.hpp>
#include <rocm_ck/device/fmha_paged/presets.hpp>

using namespace rocm_ck;
using enum DataType;

consteval Variant<FmhaPagedSpec> paged(std::string_view name, DataType dtype, DataType cache,
                                       int hdim, int queries = 16) {
    const bool latent = hdim == 576;
    return {name,
            {dtype, cache, latent, hdim, latent ? 512 : hdim, queries},
            presets::cacheTargets(cache)};
}

constexpr Variant<FmhaPagedSpec> kVariants[] = {
    paged("fmha_fwd_paged_f16_d64", FP16, FP16, 64),
    paged("fmha_fwd_paged_f16_d128", FP16, FP16, 128),
    paged("fmha_fwd_paged_f16_d128_q64", FP16, FP16, 128, 64),
    paged("fmha_fwd_paged_f16_d256", FP16, FP16, 256),
    paged("fmha_fwd_paged_f16_latent", FP16, FP16, 576),
    paged("fmha_fwd_paged_bf16_d64", BF16, BF16, 64),
    paged("fmha_fwd_paged_bf16_d128", BF16, BF16, 128),
    paged("fmha_fwd_paged_bf16_d128_q64", BF16, BF16, 128, 64),
    paged("fmha_fwd_paged_bf16_d256", BF16, BF16, 256),
    paged("fmha_fwd_paged_bf16_d256_q64", BF16, BF16, 256, 64),
    paged("fmha_fwd_paged_bf16_latent", BF16, BF16, 576),
    paged("fmha_fwd_paged_bf16_latent_q64", BF16, BF16, 576, 64),

    paged("fmha_fwd_paged_f16_f8_d128", FP16, FP8_OCP, 128),
    paged("fmha_fwd_paged_f16_f8_d256", FP16, FP8_OCP, 256),
    paged("fmha_fwd_paged_bf16_f8_d128", BF16, FP8_OCP, 128),
    paged("fmha_fwd_paged_bf16_f8_d128_q64", BF16, FP8_OCP, 128, 64),
    paged("fmha_fwd_paged_bf16_f8_d256", BF16, FP8_OCP, 256),
    paged("fmha_fwd_paged_bf16_f8_latent", BF16, FP8_OCP, 576),

    paged("fmha_fwd_paged_f16_f8fnuz_d128", FP16, FP8_FNUZ, 128),
    paged("fmha_fwd_paged_f16_f8fnuz_d256", FP16, FP8_FNUZ, 256),
    paged("fmha_fwd_paged_bf16_f8fnuz_d128", BF16, FP8_FNUZ, 128),
    paged("fmha_fwd_paged_bf16_f8fnuz_d128_q64", BF16, FP8_FNUZ, 128, 64),
    paged("fmha_fwd_paged_bf16_f8fnuz_d256", BF16, FP8_FNUZ, 256),
    paged("fmha_fwd_paged_bf16_f8fnuz_latent", BF16, FP8_FNUZ, 576),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
