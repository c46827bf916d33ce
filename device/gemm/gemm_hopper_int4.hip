// GEMMs by int4 weights, with producer and consumer waves.
#include <rocm_ck/device/gemm/hopper_presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

// clang-format off
#define ROCM_CK_INT4(stem, signature)                                                              \
    {stem "_bulk_16x16", signature, {16, 16, 512}, {1, 1, 8}},                                     \
    {stem "_bulk_16x32", signature, {16, 32, 512}, {1, 2, 4}},                                     \
    {stem "_bulk_16x48", signature, {16, 48, 512}, {1, 1, 8}, 3},                                  \
    {stem "_bulk_16x64", signature, {16, 64, 256}, {1, 2, 2}},                                    \
    {stem "_bulk_64x64", signature, {64, 64, 256}, {1, 4, 2}}
// clang-format on

constexpr HopperInt4 kVariants[] = {
    ROCM_CK_INT4("gemm_f16_i4", int4Weights(FP16)),
    ROCM_CK_INT4("gemm_bf16_i4", int4Weights(BF16)),
    ROCM_CK_INT4("gemm_f16_i4_zeros", int4Weights(FP16, true)),
    ROCM_CK_INT4("gemm_bf16_i4_zeros", int4Weights(BF16, true)),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
