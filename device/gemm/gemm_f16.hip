// The fp16 GEMMs that the examples use.
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Gemm kVariants[] = {
    ROCM_CK_ALL_SIZES("gemm_f16", product(FP16)),
    ROCM_CK_ALL_SIZES("gemm_f16_bias_relu", withBias(FP16, ReluOp{"sum", "C"})),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
