// fp8 and int8 GEMMs with producer and consumer waves.
#include <rocm_ck/device/gemm/hopper_presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Signature kFp8 = product(FP8_OCP, FP8_OCP, FP16);
constexpr Signature kBf8 = product(BF8_OCP, BF8_OCP, FP16);
constexpr Signature kInt8 = product(I8, I8, I32);
constexpr Signature kBlockScaled = blockScaled(FP8_OCP);

// clang-format off
#define ROCM_CK_FEW_TILES(stem, signature)                                                         \
    {stem "_bulk_256x128_paired", signature, {256, 128, 128}, kPaired},                            \
    {stem "_bulk_64x64", signature, {64, 64, 256}}
// clang-format on

constexpr HopperGemm kVariants[] = {
    {"gemm_f8ocp_bulk_256x128_paired", kFp8, {256, 128, 128}, kPaired},
    {"gemm_f8ocp_bulk_128x192_paired", kFp8, {128, 192, 128}, kPaired},
    {"gemm_f8ocp_bulk_128x128", kFp8, {128, 128, 128}},
    {"gemm_f8ocp_bulk_64x128", kFp8, {64, 128, 128}},
    {"gemm_f8ocp_bulk_64x64", kFp8, {64, 64, 256}},
    {"gemm_f8ocp_bulk_64x64_split4", kFp8, {64, 64, 256}, 4},
    {"gemm_f8ocp_bulk_64x32", kFp8, {64, 32, 256}},
    {"gemm_bf8ocp_bulk_256x128_paired", kBf8, {256, 128, 128}, kPaired},
    {"gemm_bf8ocp_bulk_64x64", kBf8, {64, 64, 256}},
    {"gemm_f8ocp_blockscale_bulk_256x128_paired", kBlockScaled, {256, 128, 128}, kPaired},
    {"gemm_f8ocp_blockscale_bulk_192x128_paired", kBlockScaled, {192, 128, 128}, kPaired},
    {"gemm_f8ocp_blockscale_bulk_128x128", kBlockScaled, {128, 128, 128}},
    {"gemm_f8ocp_blockscale_bulk_64x128", kBlockScaled, {64, 128, 128}},
    {"gemm_f8ocp_blockscale_bulk_64x64", kBlockScaled, {64, 64, 256}},
    {"gemm_f8ocp_blockscale_bulk_64x64_split4", kBlockScaled, {64, 64, 256}, 4},
    ROCM_CK_FEW_TILES("gemm_f8ocp_bf16", product(FP8_OCP, FP8_OCP, BF16)),
    ROCM_CK_FEW_TILES("gemm_f8ocp_rowscale_f16", rowScaled(FP8_OCP, FP16)),
    ROCM_CK_FEW_TILES("gemm_f8ocp_rowscale_bf16", rowScaled(FP8_OCP, BF16)),
    ROCM_CK_FEW_TILES("gemm_i8_rowscale_f16", rowScaled(I8, FP16)),
    ROCM_CK_FEW_TILES("gemm_i8_rowscale_bf16", rowScaled(I8, BF16)),
    {"gemm_i8_bulk_128x256_paired", kInt8, {128, 256, 128}, kPaired},
    {"gemm_i8_bulk_128x128", kInt8, {128, 128, 128}},
    {"gemm_i8_bulk_64x64", kInt8, {64, 64, 256}},
    {"gemm_i8_bulk_64x64_split4", kInt8, {64, 64, 256}, 4},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
