// Convolutions for every target.
#include <rocm_ck/device/conv/kernel.hpp>

using namespace rocm_ck;
using enum DataType;

/// Plain arithmetic gains too little from a large tile. `cpu` has it for its tests.
constexpr TargetSet kWithLarge = [] {
    TargetSet targets = GpuTarget::cpu;
    TargetSet::anywhere().for_each([&](GpuTarget target) {
        if (targetInfo(target).matrix != TargetInfo::Matrix::None)
            targets = targets | target;
    });
    return targets;
}();

// clang-format off
#define ROCM_CK_CONVOLUTIONS(stem, split)                                                          \
    {stem "_f16_small", {FP16, ConvMethod::General, 64, 64, split}},                               \
    {stem "_f16_large", {FP16, ConvMethod::General, 128, 128, split}, kWithLarge},                 \
    {stem "_f16_depthwise", {FP16, ConvMethod::Depthwise, 64, 64, split}},                         \
    {stem "_bf16_small", {BF16, ConvMethod::General, 64, 64, split}},                              \
    {stem "_bf16_large", {BF16, ConvMethod::General, 128, 128, split}, kWithLarge},                \
    {stem "_bf16_depthwise", {BF16, ConvMethod::Depthwise, 64, 64, split}},                        \
    {stem "_f32_small", {FP32, ConvMethod::General, 64, 64, split}},                               \
    {stem "_f32_depthwise", {FP32, ConvMethod::Depthwise, 64, 64, split}}
// clang-format on

constexpr Variant<ConvFwdSpec> kForward[] = {
    ROCM_CK_CONVOLUTIONS("conv_fwd", false),
    // For a model's first layer, which has many pixels and few channels.
    {"conv_fwd_f16_tall", {FP16, ConvMethod::General, 128, 64}, kWithLarge},
    {"conv_fwd_bf16_tall", {BF16, ConvMethod::General, 128, 64}, kWithLarge},
};
ROCM_CK_EXPORT_VARIANTS(kForward);

constexpr Variant<ConvBwdDataSpec> kData[] = {ROCM_CK_CONVOLUTIONS("conv_bwd_data", false)};
ROCM_CK_EXPORT_VARIANTS(kData);

constexpr Variant<ConvBwdWeightSpec> kWeight[] = {
    ROCM_CK_CONVOLUTIONS("conv_bwd_weight", true),
    // For callers that have no workspace.
    {"conv_bwd_weight_f16_whole", {FP16}},
    {"conv_bwd_weight_bf16_whole", {BF16}},
    {"conv_bwd_weight_f32_whole", {FP32}},
};
ROCM_CK_EXPORT_VARIANTS(kWeight);
