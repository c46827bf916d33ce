// The GEMMs that fp16 and bf16 both have, beyond the plain ones.
#pragma once

#include <rocm_ck/device/gemm/presets.hpp>

namespace rocm_ck::presets {

using enum Layout;

constexpr Signature grouped(DataType dtype) {
    return {.dtype = dtype, .ops = {GemmOp{"A", "B", "C", FP32, "offsets"}}};
}

} // namespace rocm_ck::presets

// clang-format off
#define ROCM_CK_GEMM_OPTIONS(stem, dtype)                                                          \
    ROCM_CK_TWO_SIZES(stem "_bias", withBias(dtype), small, Small),                                \
    ROCM_CK_TWO_SIZES(stem "_bias_gelu", withBias(dtype, GeluOp{"sum", "C"}), small, Small),       \
    ROCM_CK_TWO_SIZES(stem "_swiglu", withSwiglu(dtype), skinny, Skinny),                          \
    ROCM_CK_TWO_SIZES(stem "_alpha_beta", withAlphaAndBeta(dtype), small, Small),                  \
    ROCM_CK_TWO_SIZES(stem "_row_rhs", laidOut(product(dtype), Row, Row), small, Small),           \
    {stem "_col_lhs_row_rhs_large", laidOut(product(dtype), Col, Row), Size::Large},               \
    {stem "_col_lhs_small", laidOut(product(dtype), Col, Col), Size::Small},                       \
    {stem "_alpha_beta_row_rhs_small", laidOut(withAlphaAndBeta(dtype), Row, Row), Size::Small},   \
    {stem "_alpha_beta_col_lhs_small", laidOut(withAlphaAndBeta(dtype), Col, Col), Size::Small},   \
    {stem "_alpha_beta_col_lhs_row_rhs_small", laidOut(withAlphaAndBeta(dtype), Col, Row),         \
     Size::Small},                                                                                 \
    {stem "_grouped_small", grouped(dtype), Size::Small},                                          \
    {stem "_preshuffled_skinny", product(dtype), Size::Skinny, Twist::Preshuffled},                \
    {stem "_preshuffled_direct", product(dtype), Size::Direct, Twist::Preshuffled, kWithMatrix},   \
    {stem "_split_k_skinny", product(dtype), Size::Skinny, Twist::SplitK, kMeasured},              \
    {stem "_split_k_small", product(dtype), Size::Small, Twist::SplitK},                           \
    {stem "_stream_k_small", product(dtype), Size::Small, Twist::StreamK}
// clang-format on
