// GEMMs of bf16 and fp32.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Gemm kVariants[] = {
    ROCM_CK_ALL_SIZES("gemm_bf16", product(BF16)),
    ROCM_CK_THREE_SIZES("gemm_f32", product(FP32)),
    {"gemm_f32_row_rhs_small", laidOut(product(FP32), Layout::Row, Layout::Row), Size::Small},
    {"gemm_f32_col_lhs_small", laidOut(product(FP32), Layout::Col, Layout::Col), Size::Small},
    {"gemm_f32_col_lhs_row_rhs_small", laidOut(product(FP32), Layout::Col, Layout::Row),
     Size::Small},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
