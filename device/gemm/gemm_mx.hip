// GEMMs of the microscaling formats, for the targets that have them.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Signature mx(DataType dtype) {
    return scaled(product(dtype, dtype, BF16), mxScales("A_scale"), mxScales("B_scale"));
}

constexpr Gemm kVariants[] = {
    ROCM_CK_THREE_SIZES("gemm_mxfp8", mx(FP8_OCP)),
    ROCM_CK_THREE_SIZES("gemm_mxfp4", mx(FP4)),
    {"gemm_mxfp8_preshuffled_skinny", mx(FP8_OCP), Size::Skinny, Twist::Preshuffled},
    {"gemm_mxfp8_preshuffled_large", mx(FP8_OCP), Size::Large, Twist::Preshuffled},
    {"gemm_mxfp4_preshuffled_skinny", mx(FP4), Size::Skinny, Twist::Preshuffled},
    {"gemm_mxfp8_preshuffled_direct", mx(FP8_OCP), Size::Direct, Twist::Preshuffled},
    {"gemm_mxfp4_preshuffled_direct", mx(FP4), Size::Direct, Twist::Preshuffled},
    {"gemm_mxfp4_preshuffled_large", mx(FP4), Size::Large, Twist::Preshuffled},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
