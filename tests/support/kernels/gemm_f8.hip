#include "gemm_parts.hpp"

#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;
using namespace rocm_ck::test;
using enum DataType;

// Each is built only where its flavour can be multiplied.
constexpr GemmVariant kVariants[] = {
    {"gemm_f8fnuz_64x64_pad", product(FP8_FNUZ, FP16), padded(64)},
    {"gemm_f8ocp_64x64_pad", product(FP8_OCP, FP16), padded(64)},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
