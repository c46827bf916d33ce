// Contractions, GEMMs with combined operands, and tf32, for every target. A name ends with the
// dimensions along which it wants a and b to be contiguous.
#include <rocm_ck/device/contraction/presets.hpp>

using namespace rocm_ck;
using presets::ContractionVariant;
using enum DataType;

// clang-format off
#define ROCM_CK_LAYOUTS(stem, dtype)                                                               \
    {stem "_kk", {dtype, {}}, true, true},                                                         \
    {stem "_kn", {dtype, {}}, true, false},                                                        \
    {stem "_mk", {dtype, {}}, false, true},                                                        \
    {stem "_mn", {dtype, {}}, false, false}
// clang-format on

constexpr ContractionVariant<ContractionSpec> kContractions[] = {
    ROCM_CK_LAYOUTS("contraction_f16", FP16),
    ROCM_CK_LAYOUTS("contraction_bf16", BF16),
    ROCM_CK_LAYOUTS("contraction_f32", FP32),
};
ROCM_CK_EXPORT_VARIANTS(kContractions);

constexpr Variant<GemmMultiAbdSpec> kCombined[] = {
    {"gemm_multi_abd_f16_kk", {FP16, FP16}},
    {"gemm_multi_abd_f16_kn", {FP16, FP16, {.b_along_k = false}}},
    {"gemm_multi_abd_f16_i8_kk", {FP16, I8}},
    {"gemm_multi_abd_bf16_kk", {BF16, BF16}},
    {"gemm_multi_abd_bf16_kn", {BF16, BF16, {.b_along_k = false}}},
    {"gemm_multi_abd_bf16_i8_kk", {BF16, I8}},
};
ROCM_CK_EXPORT_VARIANTS(kCombined);

constexpr ContractionVariant<GemmTf32Spec> kTf32[] = {
    {"gemm_tf32_kk", {}, true, true},
    {"gemm_tf32_kn", {}, true, false},
    {"gemm_tf32_mn", {}, false, false},
};
ROCM_CK_EXPORT_VARIANTS(kTf32);
