// Pooling and img2col.
#include <rocm_ck/device/conv/img2col.hpp>
#include <rocm_ck/device/conv/pool.hpp>

using namespace rocm_ck;
using enum DataType;

constexpr Variant<PoolSpec> kPools[] = {
    {"pool_max_f16", {PoolOp::Max, FP16}},          {"pool_max_bf16", {PoolOp::Max, BF16}},
    {"pool_max_f32", {PoolOp::Max, FP32}},          {"pool_average_f16", {PoolOp::Average, FP16}},
    {"pool_average_bf16", {PoolOp::Average, BF16}}, {"pool_average_f32", {PoolOp::Average, FP32}},
};
ROCM_CK_EXPORT_VARIANTS(kPools);

constexpr Variant<Img2colSpec> kCopies[] = {{"img2col_16", {U16}}, {"img2col_32", {U32}}};
ROCM_CK_EXPORT_VARIANTS(kCopies);
