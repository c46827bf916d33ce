// bf16 GEMMs with other epilogues, layouts and ways to share out the work.
#include "options.hpp"

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Gemm kVariants[] = {
    ROCM_CK_GEMM_OPTIONS("gemm_bf16", BF16),
    ROCM_CK_TWO_SIZES("gemm_bf16_bias_relu", withBias(BF16, ReluOp{"sum", "C"}), small, Small),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
