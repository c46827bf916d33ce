// The kernels that only sm_90 ships, on cpu's model of bulk copies.
#include <rocm_ck/device/contraction/kernel.hpp>
#include <rocm_ck/device/conv/kernel.hpp>

using namespace rocm_ck;
using enum DataType;
constexpr ConvMethod kBulk = ConvMethod::Bulk;

constexpr Variant<ConvFwdSpec> kForward[] = {{"conv_fwd_modelled", {FP16, kBulk, 256, 32}}};
ROCM_CK_EXPORT_VARIANTS(kForward);

constexpr Variant<ConvBwdDataSpec> kData[] = {
    {"conv_bwd_data_modelled", {FP16, kBulk, 64, 128, true}}};
ROCM_CK_EXPORT_VARIANTS(kData);

constexpr Variant<ConvBwdWeightSpec> kWeight[] = {
    {"conv_bwd_weight_modelled", {FP16, kBulk, 64, 128, true}}};
ROCM_CK_EXPORT_VARIANTS(kWeight);

constexpr Variant<ContractionSpec> kContractions[] = {
    {"contraction_modelled_kn", {FP16, {64, 64, true, false, true}}},
    {"contraction_modelled_mk", {BF16, {64, 64, false, true, true}}},
};
ROCM_CK_EXPORT_VARIANTS(kContractions);

constexpr Variant<GemmTf32Spec> kTf32[] = {{"gemm_tf32_modelled", {{128, 64, true, false, true}}}};
ROCM_CK_EXPORT_VARIANTS(kTf32);
