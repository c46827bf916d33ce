// Lets references.py call the references of a mixture of experts. Every array holds doubles.
#include "layer_reference.hpp"

using namespace rocm_ck;
using namespace rocm_ck::host;

extern "C" {

void routeBySigmoid(int experts, const double* x, const double* bias, int k, int groups,
                    int top_groups, int renormalize, double scale, double* weights,
                    double* indices) {
    const moe::Route route =
        moe::routeBySigmoid({x, x + experts}, {bias, bias != nullptr ? bias + experts : nullptr},
                            {k, groups, top_groups, renormalize != 0, scale});
    std::ranges::transform(route.weights, weights, &Estimate::value);
    std::ranges::copy(route.indices, indices);
}

void sortChoices(int choices, const double* ids, int experts, int first_expert, double* sorted,
                 double* offsets, double* places) {
    const moe::Sorted result = moe::sortChoices({ids, ids + choices}, experts, first_expert);
    std::ranges::copy(result.sorted, sorted);
    std::ranges::copy(result.offsets, offsets);
    std::ranges::copy(result.places, places);
}

void weightedSum(int k, int cols, const double* rows, const double* weights, double* y) {
    Estimates sums(cols);
    for (int j = 0; j < k; ++j, rows += cols)
        rowwise::addWeighted(sums, {rows, rows + cols}, weights[j], 0);
    std::ranges::transform(sums, y, &Estimate::value);
}

void layer(int is_fp8, int is_gelu, int experts, int hidden, int intermediate, int topk,
           const double* gate_up, const double* down, const double* x, const double* ids,
           const double* weights, double* y) {
    const int size = experts * hidden * intermediate;
    const test::LayerReference reference{DataType::FP64,
                                         is_fp8 != 0 ? DataType::FP8_OCP : DataType::FP64,
                                         is_gelu != 0 ? MoeActivation::Gelu : MoeActivation::Silu,
                                         experts,
                                         hidden,
                                         intermediate,
                                         {gate_up, gate_up + 2 * size},
                                         {down, down + size}};
    const Estimates result =
        reference.of({x, x + hidden}, {ids, ids + topk}, {weights, weights + topk});
    for (const auto& [value, error] : result) {
        *y = value;
        y++[hidden] = error;
    }
}
}
