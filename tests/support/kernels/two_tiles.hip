// Two kernels for one operation. The larger needs more LDS than NVIDIA gives without being asked.
#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;

constexpr Signature kProduct{.dtype = DataType::FP16, .ops = {GemmOp{"A", "B", "C"}}};
constexpr GemmVariant kVariants[] = {
    {"gemm_small", kProduct},
    {"gemm_large",
     kProduct,
     {.block_tile = {128, 128, 64}, .block_waves = {2, 4, 1}, .pipeline = Pipeline::V4}},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
