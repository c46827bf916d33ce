// fp16 and bf16 GEMMs with producer and consumer waves.
#include <rocm_ck/device/gemm/hopper_presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

// clang-format off
#define ROCM_CK_TILES(stem, signature)                                                             \
    {stem "_bulk_128x256", signature, {128, 256, 128}},                                            \
    {stem "_bulk_128x256_paired", signature, {128, 256, 128}, kPaired},                            \
    {stem "_bulk_128x192_paired", signature, {128, 192, 128}, kPaired},                            \
    {stem "_bulk_128x160_paired", signature, {128, 160, 128}, kPaired},                            \
    {stem "_bulk_128x128", signature, {128, 128, 128}},                                            \
    {stem "_bulk_128x128_split4", signature, {128, 128, 128}, 4},                                  \
    {stem "_bulk_128x96", signature, {128, 96, 128}},                                              \
    {stem "_bulk_64x128", signature, {64, 128, 128}},                                              \
    {stem "_bulk_64x64", signature, {64, 64, 256}},                                                \
    {stem "_bulk_64x64_split4", signature, {64, 64, 256}, 4},                                      \
    {stem "_bulk_64x64_split8", signature, {64, 64, 256}, 8},                                      \
    {stem "_bulk_64x32", signature, {64, 32, 512}}
// clang-format on

constexpr HopperGemm kVariants[] = {
    ROCM_CK_TILES("gemm_f16", product(FP16)),
    ROCM_CK_TILES("gemm_bf16", product(BF16)),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
