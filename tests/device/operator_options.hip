// One variant for each op, dtype and algorithm of the row-wise and elementwise families that the
// shipped ones lack.
#include <rocm_ck/device/elementwise/kernel.hpp>
#include <rocm_ck/device/rowwise/kernel.hpp>
#include <rocm_ck/device/rowwise/reduce_kernel.hpp>
#include <rocm_ck/device/rowwise/topk_softmax_kernel.hpp>

using namespace rocm_ck;
using enum DataType;

constexpr Variant<RowwiseSpec> kRowwise[] = {
    {"rowwise_test_everything",
     makeSpec(RowwiseSignature{FP32, true, RowwiseOp::LayerNorm, true, FP8_OCP}, {64, 1})},
    {"rowwise_test_add_layernorm",
     makeSpec(RowwiseSignature{FP16, true, RowwiseOp::LayerNorm}, {1024, 1})},
    {"rowwise_test_quantize",
     makeSpec(RowwiseSignature{.dtype = BF16, .quantize = BF8_FNUZ}, {128, 3})},
};
ROCM_CK_EXPORT_VARIANTS(kRowwise);

constexpr Variant<ReduceSpec> kReductions[] = {
    {"reduce_test_mean", makeSpec(ReduceSignature{FP16, ReduceOp::Mean}, {64, 3, false, true})},
    {"reduce_test_squares",
     makeSpec(ReduceSignature{FP32, ReduceOp::SumOfSquares}, {64, 1, true, true})},
    {"reduce_test_min", makeSpec(ReduceSignature{BF16, ReduceOp::Min}, {1024, 2, true})},
};
ROCM_CK_EXPORT_VARIANTS(kReductions);

constexpr Variant<TopkSoftmaxSpec> kSelections[] = {
    {"topk_softmax_test_renormalize", makeSpec(TopkSoftmaxSignature{FP32, true}, {64, 1})},
};
ROCM_CK_EXPORT_VARIANTS(kSelections);

consteval ElementwiseSpec map(DataType from, ElementwiseOp op, DataType to, int vectors = 1) {
    return makeSpec(ElementwiseSignature{from, op, to}, {64, vectors});
}

constexpr Variant<ElementwiseSpec> kElementwise[] = {
    {"elementwise_test_scale", map(I8, ElementwiseOp::Scale, FP16, 3)},
    {"elementwise_test_relu", map(FP8_FNUZ, ElementwiseOp::Relu, U8)},
    {"elementwise_test_gelu", map(FP32, ElementwiseOp::Gelu, FP32)},
    {"elementwise_test_fast_gelu", map(FP32, ElementwiseOp::FastGelu, FP32)},
    {"elementwise_test_silu", map(BF8_OCP, ElementwiseOp::Silu, FP32)},
    {"elementwise_test_sigmoid", map(BF16, ElementwiseOp::Sigmoid, FP32)},
    {"elementwise_test_cast_fp8", map(FP32, ElementwiseOp::Copy, FP8_OCP)},
    {"elementwise_test_cast_i8", map(FP16, ElementwiseOp::Copy, I8)},
    {"elementwise_test_transpose", makeSpec(ElementwiseSignature{FP64}, {64, 1, 16})},
};
ROCM_CK_EXPORT_VARIANTS(kElementwise);
