#include <rocm_ck/device/moe/presets.hpp>
#include <rocm_ck/device/rowwise/presets.hpp>

using namespace rocm_ck;
using enum DataType;
using enum presets::ExpertRows;

constexpr presets::MoeGemm kVariants[] = {
    {"fused_moe_gemm_f16_skinny", FP16, FP16, Few},
    {"fused_moe_gemm_f16_medium", FP16, FP16, Some},
    {"fused_moe_gemm_f16_large", FP16, FP16, Many},
    {"fused_moe_gemm_bf16_skinny", BF16, BF16, Few},
    {"fused_moe_gemm_bf16_medium", BF16, BF16, Some},
    {"fused_moe_gemm_bf16_large", BF16, BF16, Many},
    {"fused_moe_gemm_f8ocp_skinny", FP8_OCP, BF16, Few},
    {"fused_moe_gemm_f8ocp_medium", FP8_OCP, BF16, Some},
    {"fused_moe_gemm_f8ocp_large", FP8_OCP, BF16, Many},
    {"fused_moe_gemm_f8fnuz_skinny", FP8_FNUZ, BF16, Few, presets::kWithFnuz},
    {"fused_moe_gemm_f8fnuz_medium", FP8_FNUZ, BF16, Some, presets::kWithFnuz},
    {"fused_moe_gemm_f8fnuz_large", FP8_FNUZ, BF16, Many, presets::kWithFnuz},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
