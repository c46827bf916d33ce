#include <rocm_ck/device/elementwise/kernel.hpp>

using namespace rocm_ck;
using enum DataType;
using enum ElementwiseOp;

consteval ElementwiseSpec map(ElementwiseOp op, DataType dtype) {
    return makeSpec(ElementwiseSignature{dtype, op}, {.vectors = 2});
}

consteval ElementwiseSpec cast(DataType from, DataType to) {
    return makeSpec(ElementwiseSignature{from, Copy, to});
}

consteval ElementwiseSpec transpose(DataType dtype, int threads, int tile) {
    return makeSpec(ElementwiseSignature{dtype},
                    {.workgroup_size = threads, .transpose_tile = tile});
}

constexpr Variant<ElementwiseSpec> kVariants[] = {
    {"elementwise_copy_8", map(Copy, U8)},
    {"elementwise_copy_16", map(Copy, U16)},
    {"elementwise_copy_32", map(Copy, U32)},
    {"elementwise_copy_64", map(Copy, U64)},
    {"elementwise_transpose_8", transpose(U8, 256, 128)},
    {"elementwise_transpose_16", transpose(U16, 128, 64)},
    {"elementwise_transpose_32", transpose(U32, 256, 64)},
    {"elementwise_cast_f32_f16", cast(FP32, FP16)},
    {"elementwise_cast_f32_bf16", cast(FP32, BF16)},
    {"elementwise_cast_f16_f32", cast(FP16, FP32)},
    {"elementwise_cast_bf16_f32", cast(BF16, FP32)},
    {"elementwise_add_f16", map(Add, FP16)},
    {"elementwise_add_bf16", map(Add, BF16)},
    {"elementwise_add_f32", map(Add, FP32)},
    {"elementwise_mul_f16", map(Mul, FP16)},
    {"elementwise_mul_bf16", map(Mul, BF16)},
    {"elementwise_mul_f32", map(Mul, FP32)},
    {"elementwise_gelu_f16", map(Gelu, FP16)},
    {"elementwise_gelu_bf16", map(Gelu, BF16)},
    {"elementwise_silu_mul_f16", map(SiluMul, FP16)},
    {"elementwise_silu_mul_bf16", map(SiluMul, BF16)},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
