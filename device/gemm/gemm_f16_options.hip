// fp16 GEMMs with other epilogues, layouts and ways to share out the work.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Signature kRowMajorRhs{.dtype = FP16,
                                 .tensors = {Tensor{.name = "B", .layout = Layout::Row}},
                                 .ops = {GemmOp{"A", "B", "C"}}};
constexpr Signature kGrouped{.dtype = FP16, .ops = {GemmOp{"A", "B", "C", FP32, "offsets"}}};

constexpr Gemm kVariants[] = {
    {"gemm_f16_bias_small", withBias(FP16), Size::Small},
    {"gemm_f16_bias_large", withBias(FP16), Size::Large},
    {"gemm_f16_bias_gelu_small", withBias(FP16, GeluOp{"sum", "C"}), Size::Small},
    {"gemm_f16_bias_gelu_large", withBias(FP16, GeluOp{"sum", "C"}), Size::Large},
    {"gemm_f16_row_rhs_large", kRowMajorRhs, Size::Large},
    {"gemm_f16_grouped_small", kGrouped, Size::Small},
    {"gemm_f16_preshuffled_skinny", product(FP16), Size::Skinny, Twist::Preshuffled},
    {"gemm_f16_split_k_skinny", product(FP16), Size::Skinny, Twist::SplitK, kMeasured},
    {"gemm_f16_split_k_small", product(FP16), Size::Small, Twist::SplitK},
    {"gemm_f16_stream_k_small", product(FP16), Size::Small, Twist::StreamK},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
