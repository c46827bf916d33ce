// Checks the kernels of a mixture of experts on a few problems that reach their edges.
#include "check/checks.hpp"
#include "check/moe/reference.hpp"
#include "check/rowwise/trial_steps.hpp"

#include <rocm_ck/ops/moe/smoothquant_spec.hpp>
#include <rocm_ck/ops/moe/topk_sigmoid_spec.hpp>

namespace rocm_ck::host::moe {
namespace {

using namespace detail::moe;
using enum DataType;
using rowwise::append, rowwise::exactly, rowwise::filled, rowwise::firstOf, rowwise::launch;
using rowwise::Random;

/// Each row is followed by a gap, and each matrix by another.
StridedTensor withGaps(DataType dtype, const std::vector<index_t>& lengths, int gap) {
    std::vector<long_index_t> strides(lengths.size(), 1);
    for (std::size_t i = lengths.size(); i-- > 1;)
        strides[i - 1] = strides[i] * lengths[i] + gap;
    return {dtype, lengths, strides, 0};
}

template <class Make>
StridedTensor made(StridedTensor tensor, Make make) {
    for (long_index_t i = 0; i < tensor.size(); ++i)
        tensor.set(i, make(i));
    return tensor;
}

StridedTensor listOf(const Numbers& values) {
    return made(withGaps(I32, {static_cast<index_t>(values.size())}, 0),
                [&](long_index_t i) { return values[static_cast<std::size_t>(i)]; });
}

struct ChoiceTrial {
    index_t tokens, topk, experts, hidden;
    int first_expert;
    int gap;

    std::string name() const { return cat(tokens, "x", topk, "of", experts); }

    /// The first expert gets none. Some lie just outside the local ones, and some far outside.
    StridedTensor ids(DataType dtype, Random& random) const {
        const double far[] = {-1, 0x7fffffff, -0x1p31, dtype == I64 ? 0x1p32 + first_expert : -2};
        return made(withGaps(dtype, {tokens, topk}, gap), [&](long_index_t i) {
            const auto local = static_cast<double>(random() % (experts + 1U));
            return i % 7 == 3 ? far[i / 7 % 4] : first_expert + (local > 0 ? local : -1);
        });
    }
};

std::vector<ChoiceTrial> trialsFor(const MoeSortSpec&) {
    return {{37, 3, 5, 0, 8, 2}, {1, 8, 70, 0, 0, 0}, {4200, 2, 3, 0, 0, 0}, {0, 2, 2, 0, 0, 0}};
}

std::string runTrial(const Kernel& kernel, Device device, const MoeSortSpec& spec,
                     const ChoiceTrial& trial, Random& random) {
    StridedTensor ids = trial.ids(spec.id_dtype, random);
    StridedTensor sorted = withGaps(I32, {trial.tokens * trial.topk}, 0);
    StridedTensor places = withGaps(I32, {trial.tokens * trial.topk}, 0);
    StridedTensor offsets = withGaps(I32, {trial.experts + 1}, 0);
    Args args{};
    args.tensors = {ids.upload(device), sorted.upload(device), offsets.upload(device),
                    places.upload(device)};
    args.scalars[0].i32 = trial.first_expert;
    launch(kernel, device, args);
    const Sorted expected = sortChoices(ids.all(), trial.experts, trial.first_expert);
    return firstOf({offsets.compare("offsets", exactly(expected.offsets)),
                    sorted.compare("sorted", exactly(expected.sorted)),
                    places.compare("places", exactly(expected.places))});
}

std::vector<ChoiceTrial> trialsFor(const MoeSmoothquantSpec& spec) {
    const index_t held = spec.algorithm.workgroup_size * spec.algorithm.vectors * 8;
    return {
        {5, 3, 4, 152, 8, 16}, {3, 2, 3, 37, 0, 0}, {2, 2, 3, held + 8, 0, 0}, {0, 2, 2, 8, 0, 0}};
}

std::string runTrial(const Kernel& kernel, Device device, const MoeSmoothquantSpec& spec,
                     const ChoiceTrial& trial, Random& random) {
    const auto [tokens, topk, experts, hidden, first_expert, gap] = trial;
    StridedTensor x = filled(withGaps(spec.dtype, {tokens, hidden}, gap), random, 0.5, 4);
    StridedTensor ids = trial.ids(I32, random);
    StridedTensor smooth = filled(withGaps(FP32, {experts, hidden}, gap), random, 1, 0.75);
    StridedTensor y = withGaps(spec.out_dtype, {tokens, topk, hidden}, gap);
    StridedTensor scale = withGaps(FP32, {tokens, topk}, gap);
    Estimates ys;
    Estimates scales;
    for (index_t choice = 0; choice < tokens * topk; ++choice) {
        const double expert = ids.get(choice) - first_expert;
        Estimates row = exactly(x.row(choice / topk));
        rowwise::multiply(row, expert >= 0 && expert < experts
                                   ? smooth.row(static_cast<index_t>(expert))
                                   : Numbers(row.size()));
        scales.push_back(rowwise::quantize(row, spec.out_dtype));
        append(ys, row);
    }
    Args args{};
    args.tensors = {x.upload(device), ids.upload(device), smooth.upload(device), y.upload(device),
                    scale.upload(device)};
    args.scalars[0].i32 = first_expert;
    launch(kernel, device, args);
    return firstOf({scale.compare("scale", scales), y.compare("y", ys)});
}

struct RoutingTrial {
    index_t rows, cols;
    Routing how;
    bool has_bias;

    std::string name() const { return cat(rows, "x", how.k, "of", cols); }
};

std::vector<RoutingTrial> trialsFor(const TopkSigmoidSpec&) {
    return {{6, 256, {8, 8, 4, true, 2.5}, true},
            {6, 15, {6, 5, 2}, false},
            {4, 32, {3, 32, 3}, true},
            {1, kMaxRouted, {35, 1, 1, true}, true},
            {0, 8, {2}, false}};
}

std::string runTrial(const Kernel& kernel, Device device, const TopkSigmoidSpec& spec,
                     const RoutingTrial& trial, Random& random) {
    const auto& [rows, cols, how, has_bias] = trial;
    StridedTensor x = made(withGaps(spec.dtype, {rows, cols}, 3), [&](long_index_t i) {
        const double value = 4 * randomUnit(random);
        const double hard[] = {value, std::round(value), -kInfinity,
                               i % trial.cols == 2 ? std::nan("") : value};
        return hard[i / trial.cols % 4];
    });
    // Some scores are negative with it, and must still beat those of other groups.
    StridedTensor bias = filled(withGaps(FP32, {cols}, 0), random, -0.75, 0.25);
    StridedTensor weights = withGaps(FP32, {rows, how.k}, 1);
    StridedTensor indices = withGaps(I32, {rows, how.k}, 2);
    Estimates all_weights;
    Numbers all_indices;
    for (index_t row = 0; row < rows; ++row) {
        const Route route = routeBySigmoid(x.row(row), has_bias ? bias.all() : Numbers{}, how);
        append(all_weights, route.weights);
        all_indices.insert(all_indices.end(), route.indices.begin(), route.indices.end());
    }
    Args args{};
    args.tensors = {x.upload(device), weights.upload(device), indices.upload(device),
                    has_bias ? bias.upload(device) : TensorArg{}};
    args.scalars[kGroups].i32 = how.groups;
    args.scalars[kTopGroups].i32 = how.top_groups;
    args.scalars[kRenormalize].i32 = int{how.renormalize};
    args.scalars[kRoutingScale].f32 = static_cast<float>(how.scale);
    launch(kernel, device, args);
    return firstOf({indices.compare("indices", exactly(all_indices)),
                    weights.compare("weights", all_weights)});
}

struct GemmTrial {
    Numbers offsets;
    index_t rows, n, k, parts;
    int topk; ///< 0 without a list
    MoeActivation activation = MoeActivation::Silu;

    std::string name() const { return cat(rows, "x", parts, "x", n, "x", k); }
    index_t experts() const { return static_cast<index_t>(offsets.size()) - 1; }

    /// -1 for a row of none.
    index_t expertOf(index_t row) const {
        for (std::size_t i = 0; i + 1 < offsets.size(); ++i)
            if (row >= offsets[i] && row < offsets[i + 1])
                return static_cast<index_t>(i);
        return -1;
    }
};

std::vector<GemmTrial> trialsFor(const MoeGemmSpec& spec) {
    const auto [m, n, k] = spec.block_tile;
    const double past_a_tile = m + 5;
    // More experts than lanes, of which only two have rows.
    Numbers sparse(71, 1);
    sparse[0] = 0;
    sparse[70] = 3;
    return {
        {{0, 2, 2, past_a_tile}, m + 8, n / 2 + 8, std::max(k * spec.lds_stages, 256) + 16, 2, 3},
        {{-5, 3, 1e9}, 7, std::max(n, kScaleBlock) + 9, 2 * k, 1, 0},
        {sparse, 3, 8, 16, 2, 1, MoeActivation::Gelu},
        {{0, 2}, 2, 8, 0, 1, 0},
        {{0, 0}, 0, 8, 16, 2, 1}};
}

/// An operand and its scales, which are 1 unless it is fp8.
struct Operand {
    StridedTensor values, scales;
    index_t lines, depth, block;

    /// fp8 elements are multiples of 1/2, so that 128 products add up exactly, even in wgmma.
    Operand(DataType dtype, std::vector<index_t> lengths, index_t block_lines, Random& random)
        : values(made(withGaps(dtype, lengths, 16),
                      [&](long_index_t) {
                          const double value = randomUnit(random);
                          return std::round(value * (isScaled(dtype) ? 2 : 1024)) /
                                 (isScaled(dtype) ? 2 : 1024);
                      })),
          scales(filled(withGaps(FP32, blocksOf(lengths, block_lines), 1), random, 1,
                        isScaled(dtype) ? 0.5 : 0)),
          lines(lengths.end()[-2]), depth(lengths.back()), block(block_lines) {}

    Numbers line(long_index_t matrix, index_t number) const {
        const long_index_t first_scale = (matrix * detail::ceilDiv(lines, block) + number / block) *
                                         detail::ceilDiv(depth, kScaleBlock);
        Numbers scaled;
        for (index_t i = 0; i < depth; ++i)
            scaled.push_back(values.get((matrix * lines + number) * depth + i) *
                             scales.get(first_scale + i / kScaleBlock));
        return scaled;
    }

private:
    static std::vector<index_t> blocksOf(std::vector<index_t> lengths, index_t block_lines) {
        lengths.end()[-2] = (lengths.end()[-2] + block_lines - 1) / block_lines;
        lengths.back() = (lengths.back() + kScaleBlock - 1) / kScaleBlock;
        return lengths;
    }
};

std::string runTrial(const Kernel& kernel, Device device, const MoeGemmSpec& spec,
                     const GemmTrial& trial, Random& random) {
    const auto& [offsets, rows, n, k, parts, topk, activation] = trial;
    Operand a(spec.dtype, {topk > 0 ? rows / topk + 1 : rows, k}, 1, random);
    Operand w(spec.dtype, {trial.experts(), parts, n, k}, kScaleBlock, random);
    Numbers choices;
    std::vector<Numbers> inputs;
    for (index_t row = 0; row < rows; ++row) {
        const auto choice = static_cast<index_t>(random() % rows);
        choices.push_back(choice);
        inputs.push_back(a.line(0, topk > 0 ? choice / topk : row));
    }
    // The rows of no expert must keep their NaN.
    Estimates expected(static_cast<std::size_t>(rows) * n, {std::nan("")});
    for (index_t expert = 0; expert < trial.experts(); ++expert)
        for (index_t col = 0; col < n; ++col) {
            const Numbers first = w.line(expert * parts, col);
            const Numbers last = w.line(expert * parts + parts - 1, col);
            for (index_t row = 0; row < rows; ++row)
                if (trial.expertOf(row) == expert) {
                    const Estimate sum = dot(inputs[row], first);
                    expected[row * n + col] =
                        parts == 1 ? sum : activate(activation, sum, dot(inputs[row], last));
                }
        }
    StridedTensor bounds = listOf(offsets);
    StridedTensor sorted = listOf(choices);
    StridedTensor c = withGaps(spec.out_dtype, {rows, n}, 8);
    Args args{};
    args.tensors = {a.values.upload(device),
                    w.values.upload(device),
                    bounds.upload(device),
                    c.upload(device),
                    topk > 0 ? sorted.upload(device) : TensorArg{},
                    a.scales.upload(device),
                    w.scales.upload(device)};
    args.scalars[kTopk].i32 = std::max(topk, 1);
    args.scalars[kActivation].i32 = static_cast<int>(activation);
    launch(kernel, device, args);
    return c.compare("c", expected);
}

template <class Spec>
CheckOutcome check(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const Spec spec = decodeSpec<Spec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    Random random(1);
    return runTrials(
        trialsFor(spec), [](const auto& trial) { return trial.name(); },
        [&](const auto& trial) { return runTrial(kernel, device, spec, trial, random); });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    if (family == Family<TopkSigmoidSpec>::name)
        return check<TopkSigmoidSpec>;
    if (family == Family<MoeSortSpec>::name)
        return check<MoeSortSpec>;
    if (family == Family<MoeSmoothquantSpec>::name)
        return check<MoeSmoothquantSpec>;
    return family == Family<MoeGemmSpec>::name ? check<MoeGemmSpec> : nullptr;
}

} // namespace rocm_ck::host::moe
