// The layouts and epilogues of a model's layers and their gradients, with producer and consumer
// waves.
#include <rocm_ck/device/gemm/hopper_presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;
using enum Layout;

// clang-format off
#define ROCM_CK_TILES(stem, signature)                                                             \
    {stem "_bulk_128x256_paired", signature, {128, 256, 128}, kPaired},                            \
    {stem "_bulk_128x128", signature, {128, 128, 128}},                                            \
    {stem "_bulk_64x64", signature, {64, 64, 256}}

#define ROCM_CK_OPTIONS(stem, dtype)                                                               \
    ROCM_CK_TILES(stem "_bias", withBias(dtype)),                                                  \
    ROCM_CK_TILES(stem "_swiglu", withSwiglu(dtype)),                                              \
    ROCM_CK_TILES(stem "_row_rhs", laidOut(product(dtype), Row, Row)),                             \
    ROCM_CK_TILES(stem "_col_lhs_row_rhs", laidOut(product(dtype), Col, Row)),                     \
    ROCM_CK_TILES(stem "_alpha_beta", withAlphaAndBeta(dtype)),                                    \
    {stem "_col_lhs_bulk_128x128", laidOut(product(dtype), Col, Col), {128, 128, 128}}
// clang-format on

constexpr HopperGemm kVariants[] = {
    ROCM_CK_OPTIONS("gemm_f16", FP16),
    ROCM_CK_OPTIONS("gemm_bf16", BF16),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
