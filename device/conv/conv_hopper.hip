// fp16 and bf16 convolutions with bulk copies, and producer and consumer waves.
#include <rocm_ck/device/conv/kernel.hpp>

using namespace rocm_ck;
using enum DataType;

// clang-format off
#define ROCM_CK_BULK(stem, tile, ...)                                                              \
    {stem "_f16_bulk_" tile, {FP16, ConvMethod::Bulk, __VA_ARGS__}, GpuTarget::sm_90},             \
    {stem "_bf16_bulk_" tile, {BF16, ConvMethod::Bulk, __VA_ARGS__}, GpuTarget::sm_90}

constexpr Variant<ConvFwdSpec> kForward[] = {
    ROCM_CK_BULK("conv_fwd", "128x256", 128, 256),
    ROCM_CK_BULK("conv_fwd", "128x160", 128, 160),
    ROCM_CK_BULK("conv_fwd", "128x128", 128, 128),
    ROCM_CK_BULK("conv_fwd", "128x128_split", 128, 128, true),
    ROCM_CK_BULK("conv_fwd", "128x64", 128, 64),
};

constexpr Variant<ConvBwdDataSpec> kData[] = {
    ROCM_CK_BULK("conv_bwd_data", "256x128", 256, 128),
    ROCM_CK_BULK("conv_bwd_data", "128x128", 128, 128),
    ROCM_CK_BULK("conv_bwd_data", "128x128_split", 128, 128, true),
    ROCM_CK_BULK("conv_bwd_data", "128x64", 128, 64),
};

constexpr Variant<ConvBwdWeightSpec> kWeight[] = {
    ROCM_CK_BULK("conv_bwd_weight", "128x256", 128, 256, true),
    ROCM_CK_BULK("conv_bwd_weight", "128x128", 128, 128, true),
    ROCM_CK_BULK("conv_bwd_weight", "64x192", 64, 192, true),
};
// clang-format on

ROCM_CK_EXPORT_VARIANTS(kForward);
ROCM_CK_EXPORT_VARIANTS(kData);
ROCM_CK_EXPORT_VARIANTS(kWeight);
