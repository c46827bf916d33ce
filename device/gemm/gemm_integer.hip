// GEMMs of int8, and of int4 weights.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

/// Where `direct` is not built.
constexpr TargetSet kWithoutMatrix = TargetSet::anywhere() - kWithMatrix;

// clang-format off
#define ROCM_CK_INT4(stem, signature, skinny_targets)                                              \
    {stem "_skinny", signature, Size::Skinny, Twist::None, skinny_targets},                        \
    {stem "_large", signature, Size::Large},                                                       \
    {stem "_direct", signature, Size::Direct, Twist::None, kWithMatrix - GpuTarget::sm_90}
// clang-format on

constexpr Gemm kVariants[] = {
    ROCM_CK_THREE_SIZES("gemm_i8", product(I8, I8, I32)),
    ROCM_CK_TWO_SIZES("gemm_i8_rowscale_f16", rowScaled(I8, FP16), skinny, Skinny),
    ROCM_CK_TWO_SIZES("gemm_i8_rowscale_bf16", rowScaled(I8, BF16), skinny, Skinny),
    {"gemm_f16_i4_small", int4Weights(FP16), Size::Small},
    ROCM_CK_INT4("gemm_f16_i4", int4Weights(FP16), TargetSet::anywhere()),
    ROCM_CK_INT4("gemm_bf16_i4", int4Weights(BF16), kWithoutMatrix),
    ROCM_CK_INT4("gemm_f16_i4_zeros", int4Weights(FP16, true), kWithoutMatrix),
    ROCM_CK_INT4("gemm_bf16_i4_zeros", int4Weights(BF16, true), kWithoutMatrix),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
