// Kernels that are not shipped, but that the tests of extreme inputs need.
#include <rocm_ck/device/fmha/dqdkdv.hpp>
#include <rocm_ck/device/fmha/forward.hpp>
#include <rocm_ck/device/fmha/presets.hpp>
#include <rocm_ck/device/rowwise/reduce_kernel.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

constexpr Variant<FmhaFwdSpec> kForward[] = {
    {"fmha_fwd_test_bias", forward(DataType::BF16, 64, kBias)}};
ROCM_CK_EXPORT_VARIANTS(kForward);

constexpr Variant<FmhaBwdDQDKDVSpec> kBackward[] = {
    {"fmha_bwd_dqdkdv_test_bias", backward(DataType::BF16, 64, kBias)}};
ROCM_CK_EXPORT_VARIANTS(kBackward);

constexpr Variant<ReduceSpec> kMeans[] = {
    {"reduce_test_mean",
     makeSpec(ReduceSignature{DataType::FP32, ReduceOp::Mean}, {.split = true})}};
ROCM_CK_EXPORT_VARIANTS(kMeans);
