// GEMMs of fp8 and bf8. Each is built only where its flavour can be multiplied.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

// clang-format off
#define ROCM_CK_MORE_OUTPUTS(flavour, e4m3, e5m2)                                                  \
    ROCM_CK_TWO_SIZES("gemm_f8" flavour "_bf16", product(e4m3, e4m3, BF16), skinny, Skinny),       \
    {"gemm_bf8" flavour "_bf16_small", product(e5m2, e5m2, BF16), Size::Small},                    \
    ROCM_CK_TWO_SIZES("gemm_f8" flavour "_rowscale_f16", rowScaled(e4m3, FP16), skinny, Skinny),   \
    ROCM_CK_TWO_SIZES("gemm_f8" flavour "_rowscale_bf16", rowScaled(e4m3, BF16), skinny, Skinny)
// clang-format on

constexpr Signature kOcp = product(FP8_OCP, FP8_OCP, FP16);
constexpr TargetSet kDeepWmma = TargetSet::only(GpuTarget::gfx1250, GpuTarget::cpu);

constexpr Gemm kVariants[] = {
    ROCM_CK_THREE_SIZES("gemm_f8fnuz", product(FP8_FNUZ, FP8_FNUZ, FP16)),
    ROCM_CK_THREE_SIZES("gemm_bf8fnuz", product(BF8_FNUZ, BF8_FNUZ, FP16)),
    ROCM_CK_THREE_SIZES("gemm_f8fnuz_blockscale", blockScaled(FP8_FNUZ)),
    ROCM_CK_THREE_SIZES("gemm_f8ocp", kOcp),
    ROCM_CK_THREE_SIZES("gemm_bf8ocp", product(BF8_OCP, BF8_OCP, FP16)),
    ROCM_CK_THREE_SIZES("gemm_f8ocp_blockscale", blockScaled(FP8_OCP)),
    ROCM_CK_MORE_OUTPUTS("fnuz", FP8_FNUZ, BF8_FNUZ),
    ROCM_CK_MORE_OUTPUTS("ocp", FP8_OCP, BF8_OCP),
    {"gemm_f8ocp_k128_large", kOcp, Size::Large, Twist::None, kDeepWmma, {16, 16, 128}},
    {"gemm_bf8ocp_k128_large",
     product(BF8_OCP, BF8_OCP, FP16),
     Size::Large,
     Twist::None,
     kDeepWmma,
     {16, 16, 128}},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
