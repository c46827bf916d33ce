// GEMMs of fp8 and bf8. Each is built only where its flavour can be multiplied.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

/// A scale for each 1x128 of lhs and each 128x128 of rhs.
constexpr Signature blockScaled(DataType dtype) {
    return scaled(product(dtype, dtype, BF16), Quantization{"A_scale", FP32, 128, 1},
                  {"B_scale", FP32, 128, 128});
}

constexpr Signature kOcp = product(FP8_OCP, FP8_OCP, FP16);
constexpr TargetSet kDeepWmma = TargetSet::only(GpuTarget::gfx1250, GpuTarget::cpu);

constexpr Gemm kVariants[] = {
    ROCM_CK_THREE_SIZES("gemm_f8fnuz", product(FP8_FNUZ, FP8_FNUZ, FP16)),
    ROCM_CK_THREE_SIZES("gemm_bf8fnuz", product(BF8_FNUZ, BF8_FNUZ, FP16)),
    ROCM_CK_THREE_SIZES("gemm_f8fnuz_blockscale", blockScaled(FP8_FNUZ)),
    ROCM_CK_THREE_SIZES("gemm_f8ocp", kOcp),
    ROCM_CK_THREE_SIZES("gemm_bf8ocp", product(BF8_OCP, BF8_OCP, FP16)),
    ROCM_CK_THREE_SIZES("gemm_f8ocp_blockscale", blockScaled(FP8_OCP)),
    {"gemm_f8ocp_k128_large", kOcp, Size::Large, Twist::None, kDeepWmma, {16, 16, 128}},
    {"gemm_bf8ocp_k128_large",
     product(BF8_OCP, BF8_OCP, FP16),
     Size::Large,
     Twist::None,
     kDeepWmma,
     {16, 16, 128}},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
