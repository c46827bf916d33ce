#include "gemm_parts.hpp"

#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;
using namespace rocm_ck::test;
using enum DataType;

constexpr GemmVariant kVariants[] = {
    {"gemm_f16_128x128", product(FP16, FP16), kLarge},
    {"gemm_f16_64x64_pad", product(FP16, FP16), padded(32)},
    {"gemm_f16_bias_relu_128x128", productWithBiasAndRelu(FP16), kLarge},
    {"gemm_f16_bias_relu_64x64_pad", productWithBiasAndRelu(FP16), padded(32)},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
