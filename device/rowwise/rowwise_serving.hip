// What a step of a language model needs besides rowwise.hip.
#include <rocm_ck/device/rowwise/argmax_kernel.hpp>
#include <rocm_ck/device/rowwise/block_quant_kernel.hpp>
#include <rocm_ck/device/rowwise/embedding_kernel.hpp>
#include <rocm_ck/device/rowwise/presets.hpp>

using namespace rocm_ck;
using enum DataType;
using enum RowwiseOp;
using presets::kWithFnuz, presets::kWithOcp;

consteval RowwiseSpec addNorm(RowwiseOp op, DataType dtype, std::optional<DataType> quantize = {}) {
    return makeSpec(
        RowwiseSignature{.dtype = dtype, .add_residual = true, .op = op, .quantize = quantize});
}

consteval RowwiseSpec byToken(DataType dtype, DataType to) {
    return makeSpec(RowwiseSignature{.dtype = dtype, .quantize = to});
}

constexpr Variant<RowwiseSpec> kRowwise[] = {
    {"rowwise_add_rmsnorm_f16", addNorm(RmsNorm, FP16)},
    {"rowwise_add_rmsnorm_bf16", addNorm(RmsNorm, BF16)},
    {"rowwise_add_layernorm_f16", addNorm(LayerNorm, FP16)},
    {"rowwise_add_layernorm_bf16", addNorm(LayerNorm, BF16)},
    {"rowwise_quant_f16_f8ocp", byToken(FP16, FP8_OCP), kWithOcp},
    {"rowwise_quant_bf16_f8ocp", byToken(BF16, FP8_OCP), kWithOcp},
    {"rowwise_quant_f16_f8fnuz", byToken(FP16, FP8_FNUZ), kWithFnuz},
    {"rowwise_quant_bf16_f8fnuz", byToken(BF16, FP8_FNUZ), kWithFnuz},
};
ROCM_CK_EXPORT_VARIANTS(kRowwise);

constexpr Variant<BlockQuantSpec> kBlocks[] = {
    {"block_quant_f16_f8ocp", {FP16, FP8_OCP}, kWithOcp},
    {"block_quant_bf16_f8ocp", {BF16, FP8_OCP}}, // fused_moe has it everywhere,
    {"block_quant_f16_f8fnuz", {FP16, FP8_FNUZ}, kWithFnuz},
    {"block_quant_bf16_f8fnuz", {BF16, FP8_FNUZ}, kWithFnuz},
};
ROCM_CK_EXPORT_VARIANTS(kBlocks);

constexpr Variant<EmbeddingSpec> kEmbeddings[] = {
    {"embedding_f16", {FP16}},
    {"embedding_bf16", {BF16}},
    {"embedding_f32", {FP32}},
};
ROCM_CK_EXPORT_VARIANTS(kEmbeddings);

/// A few rows as long as a vocabulary have a compute unit each, which should be full.
consteval ReduceSpec argMax(DataType dtype) {
    return makeSpec(ReduceSignature{dtype, ReduceOp::ArgMax}, {.workgroup_size = 1024});
}

constexpr Variant<ReduceSpec> kArgMax[] = {
    {"reduce_argmax_f16", argMax(FP16)},
    {"reduce_argmax_bf16", argMax(BF16)},
    {"reduce_argmax_f32", argMax(FP32)},
};
ROCM_CK_EXPORT_VARIANTS(kArgMax);
