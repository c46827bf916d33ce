// With this library, `rocm-ck check --families libgathered_gemm.so` runs the family's kernels.
#include "family.hpp"

#include <rocm_ck/host_family.hpp>

ROCM_CK_EXPORT_FAMILIES(GatheredGemmSpec);
