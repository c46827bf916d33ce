// Appending to a paged cache, and rotary embedding alone.
#include <rocm_ck/device/fmha_paged/append.hpp>
#include <rocm_ck/device/fmha_paged/presets.hpp>
#include <rocm_ck/device/fmha_paged/rotary.hpp>

using namespace rocm_ck;
using enum DataType;
using presets::cacheTargets;

constexpr Variant<FmhaAppendSpec> kVariants[] = {
    {"fmha_append_f16", {FP16, FP16}},
    {"fmha_append_bf16", {BF16, BF16}},
    {"fmha_append_f16_f8", {FP16, FP8_OCP}, cacheTargets(FP8_OCP)},
    {"fmha_append_bf16_f8", {BF16, FP8_OCP}, cacheTargets(FP8_OCP)},
    {"fmha_append_f16_f8fnuz", {FP16, FP8_FNUZ}, cacheTargets(FP8_FNUZ)},
    {"fmha_append_bf16_f8fnuz", {BF16, FP8_FNUZ}, cacheTargets(FP8_FNUZ)},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);

constexpr Variant<RotarySpec> kRotations[] = {{"rotary_f16", {FP16}}, {"rotary_bf16", {BF16}}};
ROCM_CK_EXPORT_VARIANTS(kRotations);
