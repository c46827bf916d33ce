#include <rocm_ck/device/moe/smoothquant_kernel.hpp>
#include <rocm_ck/device/moe/sort_kernel.hpp>
#include <rocm_ck/device/moe/topk_sigmoid_kernel.hpp>
#include <rocm_ck/device/rowwise/presets.hpp>

using namespace rocm_ck;
using enum DataType;

constexpr Variant<TopkSigmoidSpec> kRouters[] = {
    {"topk_sigmoid_f16", {FP16}},
    {"topk_sigmoid_bf16", {BF16}},
    {"topk_sigmoid_f32", {FP32}},
};
ROCM_CK_EXPORT_VARIANTS(kRouters);

constexpr Variant<MoeSortSpec> kSorts[] = {
    {"moe_sort_i32", {I32}},
    {"moe_sort_i64", {I64}},
};
ROCM_CK_EXPORT_VARIANTS(kSorts);

constexpr Variant<MoeSmoothquantSpec> kQuantizers[] = {
    {"moe_smoothquant_f16_i8", {FP16, I8}},
    {"moe_smoothquant_bf16_i8", {BF16, I8}},
    {"moe_smoothquant_f16_f8ocp", {FP16, FP8_OCP}, presets::kWithOcp},
    {"moe_smoothquant_bf16_f8ocp", {BF16, FP8_OCP}, presets::kWithOcp},
    {"moe_smoothquant_f16_f8fnuz", {FP16, FP8_FNUZ}, presets::kWithFnuz},
    {"moe_smoothquant_bf16_f8fnuz", {BF16, FP8_FNUZ}, presets::kWithFnuz},
};
ROCM_CK_EXPORT_VARIANTS(kQuantizers);
