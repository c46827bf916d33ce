// Paged attention reads its values in each GPU's own order, and divides its rows and keys by that
// GPU's waves. These have few rows on an fp8 cache, and many rows.
#include <rocm_ck/device/fmha_paged/forward.hpp>

using namespace rocm_ck;
using enum DataType;

constexpr Variant<FmhaPagedSpec> kVariants[] = {
    {"fmha_fwd_paged_lanes_f8", {BF16, FP8_OCP, false, 128, 128, 16}},
    {"fmha_fwd_paged_lanes_q64", {FP16, FP16, false, 64, 64, 64}}};
ROCM_CK_EXPORT_VARIANTS(kVariants);
