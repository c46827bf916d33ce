// Contractions and tf32 with bulk copies, and producer and consumer waves.
#include <rocm_ck/device/contraction/kernel.hpp>

using namespace rocm_ck;
using enum DataType;

// clang-format off
#define ROCM_CK_BULK_LAYOUTS(stem, dtype)                                                          \
    {stem "_bulk_kk", {dtype, {128, 256, true, true, true}}, GpuTarget::sm_90},                    \
    {stem "_bulk_kn", {dtype, {128, 256, true, false, true}}, GpuTarget::sm_90},                   \
    {stem "_bulk_mk", {dtype, {128, 256, false, true, true}}, GpuTarget::sm_90},                   \
    {stem "_bulk_mn", {dtype, {128, 256, false, false, true}}, GpuTarget::sm_90}
// clang-format on

constexpr Variant<ContractionSpec> kContractions[] = {
    ROCM_CK_BULK_LAYOUTS("contraction_f16", FP16),
    ROCM_CK_BULK_LAYOUTS("contraction_bf16", BF16),
};
ROCM_CK_EXPORT_VARIANTS(kContractions);

constexpr Variant<GemmTf32Spec> kTf32[] = {
    {"gemm_tf32_bulk_kn", {{256, 128, true, false, true}}, GpuTarget::sm_90},
    {"gemm_tf32_bulk_kk_128x256", {{128, 256, true, true, true}}, GpuTarget::sm_90},
    {"gemm_tf32_bulk_kk_128x128", {{128, 128, true, true, true}}, GpuTarget::sm_90},
};
ROCM_CK_EXPORT_VARIANTS(kTf32);
