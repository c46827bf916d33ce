#include "gemm_parts.hpp"

#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;
using namespace rocm_ck::test;

constexpr GemmVariant kVariants[] = {
    {"gemm_unpadded", product(DataType::FP16, DataType::FP16), kLarge},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
