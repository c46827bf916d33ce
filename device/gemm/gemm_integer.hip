// GEMMs of int8, and of int4 weights with a scale for each 128.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Signature kInt4Weights = scaled(product(FP16, I4, FP16), {}, {"B_scale", FP16, 128, 1});

constexpr Gemm kVariants[] = {
    ROCM_CK_THREE_SIZES("gemm_i8", product(I8, I8, I32)),
    ROCM_CK_THREE_SIZES("gemm_f16_i4", kInt4Weights),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
