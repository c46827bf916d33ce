#include <rocm_ck/device/rowwise/kernel.hpp>
#include <rocm_ck/device/rowwise/reduce_kernel.hpp>
#include <rocm_ck/device/rowwise/topk_softmax_kernel.hpp>

using namespace rocm_ck;
using enum DataType;
using enum ReduceOp;
using enum RowwiseOp;

consteval RowwiseSpec plain(RowwiseOp op, DataType dtype, RowwiseAlgorithm algorithm = {}) {
    return makeSpec(RowwiseSignature{.dtype = dtype, .op = op}, algorithm);
}

consteval RowwiseSpec addRmsNorm(DataType dtype, std::optional<DataType> quantize = {}) {
    return makeSpec(RowwiseSignature{
        .dtype = dtype, .add_residual = true, .op = RmsNorm, .quantize = quantize});
}

consteval RowwiseSpec smoothQuant(DataType dtype, int threads, int vectors = 4) {
    return makeSpec(RowwiseSignature{.dtype = dtype, .smooth = true, .quantize = I8},
                    {threads, vectors});
}

/// For rows as long as a vocabulary.
constexpr RowwiseAlgorithm kLongRows{1024, 8};
/// GCN has too few registers for such a workgroup.
constexpr TargetSet kAfterGcn = [] {
    TargetSet targets = TargetSet::anywhere();
    TargetSet::anywhere().for_each([&](GpuTarget target) {
        if (targetInfo(target).family == ArchFamily::GCN)
            targets = targets.excluding(target);
    });
    return targets;
}();

constexpr TargetSet kMeasured = TargetSet::only(GpuTarget::sm_90, GpuTarget::cpu);

constexpr Variant<RowwiseSpec> kRowwise[] = {
    {"rowwise_layernorm_f16", plain(LayerNorm, FP16, {.vectors = 6})},
    {"rowwise_layernorm_bf16", plain(LayerNorm, BF16, {.vectors = 6})},
    {"rowwise_layernorm_f32", plain(LayerNorm, FP32)},
    {"rowwise_rmsnorm_f16", plain(RmsNorm, FP16)},
    {"rowwise_rmsnorm_bf16", plain(RmsNorm, BF16)},
    {"rowwise_rmsnorm_f16_long", plain(RmsNorm, FP16, {512}), kMeasured},
    {"rowwise_rmsnorm_bf16_long", plain(RmsNorm, BF16, {512}), kMeasured},
    {"rowwise_rmsnorm_f32", plain(RmsNorm, FP32)},
    {"rowwise_add_rmsnorm_quant_f16_i8", addRmsNorm(FP16, I8)},
    {"rowwise_add_rmsnorm_quant_bf16_i8", addRmsNorm(BF16, I8)},
    {"rowwise_smoothquant_f16_i8", smoothQuant(FP16, 128)},
    {"rowwise_smoothquant_bf16_i8", smoothQuant(BF16, 128)},
    {"rowwise_smoothquant_f16_i8_long", smoothQuant(FP16, 256)},
    {"rowwise_smoothquant_bf16_i8_long", smoothQuant(BF16, 256)},
    {"rowwise_smoothquant_f16_i8_deep", smoothQuant(FP16, 128, 6), kMeasured},
    {"rowwise_smoothquant_bf16_i8_deep", smoothQuant(BF16, 128, 6), kMeasured},
    {"rowwise_softmax_f16", plain(Softmax, FP16)},
    {"rowwise_softmax_bf16", plain(Softmax, BF16)},
    {"rowwise_softmax_f32", plain(Softmax, FP32)},
    {"rowwise_softmax_f16_long", plain(Softmax, FP16, kLongRows), kAfterGcn},
    {"rowwise_softmax_bf16_long", plain(Softmax, BF16, kLongRows), kAfterGcn},
    {"rowwise_softmax_f32_long", plain(Softmax, FP32, kLongRows), kAfterGcn},
};
ROCM_CK_EXPORT_VARIANTS(kRowwise);

consteval ReduceSpec reduce(ReduceOp op, DataType dtype, ReduceAlgorithm algorithm = {}) {
    return makeSpec(ReduceSignature{dtype, op}, algorithm);
}

constexpr ReduceAlgorithm kSplit{.split = true};
constexpr ReduceAlgorithm kColumns{.column_major = true, .split = true};

constexpr Variant<ReduceSpec> kReductions[] = {
    {"reduce_sum_f16", reduce(Sum, FP16)},
    {"reduce_sum_bf16", reduce(Sum, BF16)},
    {"reduce_sum_f32", reduce(Sum, FP32)},
    {"reduce_sum_f16_split", reduce(Sum, FP16, kSplit)},
    {"reduce_sum_bf16_split", reduce(Sum, BF16, kSplit)},
    {"reduce_sum_f32_split", reduce(Sum, FP32, kSplit)},
    {"reduce_sum_f16_columns", reduce(Sum, FP16, kColumns)},
    {"reduce_sum_bf16_columns", reduce(Sum, BF16, kColumns)},
    {"reduce_sum_f32_columns", reduce(Sum, FP32, kColumns)},
    {"reduce_max_f16", reduce(Max, FP16)},
    {"reduce_max_bf16", reduce(Max, BF16)},
    {"reduce_max_f32", reduce(Max, FP32)},
    {"reduce_absmax_f16", reduce(AbsMax, FP16)},
    {"reduce_absmax_bf16", reduce(AbsMax, BF16)},
};
ROCM_CK_EXPORT_VARIANTS(kReductions);

/// For a few experts, which would leave most of the usual registers empty.
constexpr RowwiseAlgorithm kShortRows{.vectors = 1};
/// Half as many threads shuffle for a row, which pays on an H100.
constexpr RowwiseAlgorithm kManyExperts{128, 8};
/// For 160, 192 or 384 of them, which would leave much of a power of two empty.
constexpr RowwiseAlgorithm kSixVectors{128, 6};

constexpr Variant<TopkSoftmaxSpec> kSelections[] = {
    {"topk_softmax_f16", makeSpec(TopkSoftmaxSignature{FP16})},
    {"topk_softmax_bf16", makeSpec(TopkSoftmaxSignature{BF16})},
    {"topk_softmax_f32", makeSpec(TopkSoftmaxSignature{FP32})},
    {"topk_softmax_f16_renormalize", makeSpec(TopkSoftmaxSignature{FP16, true})},
    {"topk_softmax_bf16_renormalize", makeSpec(TopkSoftmaxSignature{BF16, true})},
    {"topk_softmax_f32_renormalize", makeSpec(TopkSoftmaxSignature{FP32, true})},
    {"topk_softmax_f16_short", makeSpec(TopkSoftmaxSignature{FP16}, kShortRows)},
    {"topk_softmax_bf16_short", makeSpec(TopkSoftmaxSignature{BF16}, kShortRows)},
    {"topk_softmax_f32_short", makeSpec(TopkSoftmaxSignature{FP32}, kShortRows)},
    {"topk_softmax_f16_renormalize_short", makeSpec(TopkSoftmaxSignature{FP16, true}, kShortRows)},
    {"topk_softmax_bf16_renormalize_short", makeSpec(TopkSoftmaxSignature{BF16, true}, kShortRows)},
    {"topk_softmax_f32_renormalize_short", makeSpec(TopkSoftmaxSignature{FP32, true}, kShortRows)},
    {"topk_softmax_bf16_six", makeSpec(TopkSoftmaxSignature{BF16}, kSixVectors), kMeasured},
    {"topk_softmax_bf16_renormalize_six", makeSpec(TopkSoftmaxSignature{BF16, true}, kSixVectors),
     kMeasured},
    {"topk_softmax_f16_long", makeSpec(TopkSoftmaxSignature{FP16}, kManyExperts), kMeasured},
    {"topk_softmax_bf16_long", makeSpec(TopkSoftmaxSignature{BF16}, kManyExperts), kMeasured},
    {"topk_softmax_f16_renormalize_long", makeSpec(TopkSoftmaxSignature{FP16, true}, kManyExperts),
     kMeasured},
    {"topk_softmax_bf16_renormalize_long", makeSpec(TopkSoftmaxSignature{BF16, true}, kManyExperts),
     kMeasured},
};
ROCM_CK_EXPORT_VARIANTS(kSelections);
