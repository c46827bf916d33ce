// The tiles that a GPU is shipped, for tiles.sh to run on the CPU.
#include <rocm_ck/device/moe/presets.hpp>

using namespace rocm_ck;
using enum DataType;
using enum presets::ExpertRows;

constexpr DataType kFp8 = device::kTargetInfo.fp8 == TargetInfo::Fp8::Fnuz ? FP8_FNUZ : FP8_OCP;

constexpr presets::MoeGemm kVariants[] = {
    {"fused_moe_gemm_tiles_skinny", BF16, BF16, Few},
    {"fused_moe_gemm_tiles_scaled", kFp8, BF16, Some},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
