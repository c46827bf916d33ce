// fp16 GEMMs with other epilogues, layouts and ways to share out the work.
#include "options.hpp"

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Gemm kVariants[] = {
    ROCM_CK_GEMM_OPTIONS("gemm_f16", FP16),
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
