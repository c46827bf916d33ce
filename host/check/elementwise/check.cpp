// Checks an elementwise kernel on a few shapes and strides that reach its edges.
#include "base/text.hpp"
#include "check/checks.hpp"
#include "check/elementwise/reference.hpp"

#include <utility>

namespace rocm_ck::host::elementwise {
namespace {

using namespace detail::elementwise;

struct Trial {
    std::vector<index_t> lengths;
    std::vector<long_index_t> x, y, other; ///< strides
    int misalignment = 0;
    bool in_place = false;

    std::string str() const {
        std::string text;
        for (const index_t length : lengths)
            text += cat(text.empty() ? "" : "x", length);
        return text;
    }
};

std::vector<Trial> trialsFor(const ElementwiseSpec& spec) {
    const index_t width = widthOf(spec);
    std::vector<Trial> trials = {
        // A permutation of rank 6, with a reversed and a broadcast dimension.
        {{2, 3, 1, 2, 5, 3}, {1, -2, 7, 90, 6, 30}, {100, 31, 0, 15, 3, 1}, {0, 1, 0, 3, 0, 6}},
        {{37}, {1}, {1}, {1}, 1},
        {{3, 1}, {5, 0}, {2, 0}, {0, 0}},
        {{4, 0}, {1, 1}, {1, 1}, {1, 1}}};
    if (const index_t edge = spec.algorithm.transpose_tile; edge != 0) {
        const index_t rows = edge + width;
        const index_t cols = 2 * width;
        trials.push_back({{edge, edge}, {1, edge}, {edge, 1}, {}});
        trials.push_back({{2, rows, cols}, {rows * cols, 1, rows}, {rows * cols, cols, 1}, {}});
        trials.push_back({{3, edge + 1}, {edge + 1, 1}, {1, 3}, {}, 1});
        return trials;
    }
    // A whole workgroup of vectors and a few elements more: first as one run, then as rows with
    // gaps, permuted, and with `other` as a bias.
    const index_t whole = elementsPerWorkgroup(spec);
    trials.push_back({{whole / 3 + 2, 3}, {3, 1}, {3, 1}, {3, 1}, 0, spec.dtype == spec.out_dtype});
    const index_t cols = 3 * width;
    const index_t rows = whole / (2 * cols) + 1;
    trials.push_back({{2, rows, cols},
                      {cols, 2 * cols, 1},
                      {rows * (cols + width), cols + width, 1},
                      {0, 0, 1}});
    return trials;
}

/// Bits that are only moved use every byte. Numbers span many exponents, and then some that
/// overflow, are NaN, or lie halfway between two of a narrower type.
void fill(StridedTensor& tensor, const ElementwiseSpec& spec, std::mt19937_64& random) {
    const int bits = dataTypeBits(spec.dtype);
    for (long_index_t i = 0; i < tensor.size(); ++i) {
        const double unit = randomUnit(random);
        if (movesBits(spec))
            tensor.set(i, std::ldexp(std::abs(unit), bits < 64 ? bits : 53 + 10 * (i % 2 == 0)));
        else
            tensor.set(i,
                       std::ldexp(unit, isInteger(spec.dtype) ? 7 : 5 - static_cast<int>(i % 9)));
    }
    if (isInteger(spec.dtype))
        return;
    Numbers special = {0, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 2.5, 1e-7, 200, -200, NAN};
    if (spec.op == ElementwiseOp::Copy)
        special.insert(special.end(), {1e5, -1e5, kInfinity, -kInfinity});
    for (std::size_t i = 0; i < special.size() && std::cmp_less(i, tensor.size()); ++i)
        tensor.set(static_cast<long_index_t>(i), special[i]);
}

std::string runTrial(const Kernel& kernel, Device device, const ElementwiseSpec& spec,
                     const Trial& trial, std::mt19937_64& random) {
    constexpr float kFactor = -0.3F;
    const bool binary = isBinary(spec.op);
    StridedTensor x(spec.dtype, trial.lengths, trial.x, trial.misalignment);
    StridedTensor other(spec.dtype, trial.lengths, binary ? trial.other : trial.x, 0);
    StridedTensor y(spec.out_dtype, trial.lengths, trial.y, trial.misalignment);
    fill(x, spec, random);
    fill(other, spec, random);
    Estimates expected;
    for (long_index_t i = 0; i < x.size(); ++i)
        expected.push_back(apply(spec.op, x.get(i), binary ? other.get(i) : kFactor));

    Args args{};
    args.scalars[kRank].i32 = static_cast<int>(trial.lengths.size());
    args.scalars[kScale].f32 = kFactor;
    args.tensors = {x.upload(device), y.upload(device), other.upload(device)};
    if (trial.in_place)
        args.tensors[kY] = args.tensors[kX];
    kernel.launch(args).orThrow();
    device.synchronize().orThrow();
    return (trial.in_place ? x : y).compare("y", expected);
}

CheckOutcome check(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const ElementwiseSpec spec = decodeSpec<ElementwiseSpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    std::mt19937_64 random(fingerprint(spec));
    return runTrials(
        trialsFor(spec), [](const Trial& trial) { return trial.str(); },
        [&](const Trial& trial) { return runTrial(kernel, device, spec, trial, random); });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    return family == Family<ElementwiseSpec>::name ? check : nullptr;
}

} // namespace rocm_ck::host::elementwise
