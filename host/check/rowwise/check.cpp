// Checks the row-wise kernels on a few problems that reach their edges.
#include "base/text.hpp"
#include "check/checks.hpp"
#include "check/rowwise/reference.hpp"
#include "check/rowwise/trial_steps.hpp"

#include <rocm_ck/ops/rowwise/block_quant_spec.hpp>
#include <rocm_ck/ops/rowwise/embedding_spec.hpp>
#include <rocm_ck/ops/rowwise/topk_softmax_spec.hpp>

namespace rocm_ck::host::rowwise {
namespace {

using namespace detail::rowwise;

enum class Placing {
    Packed,
    InPlace,     ///< packed, with outputs over inputs
    Shifted,     ///< all tensors start one element past alignment, and rows have aligned gaps
    Scattered,   ///< every other element, with the rows in reverse
    ColumnMajor, ///< with aligned columns
};

struct Trial {
    index_t rows, cols;
    Placing placing = Placing::Packed;
    index_t k = 0;

    int shift() const { return placing == Placing::Shifted ? 1 : 0; }

    StridedTensor matrix(DataType dtype, index_t length) const {
        const auto padded = [](index_t count) { return (count + 16) / 16 * 16; };
        std::vector<long_index_t> strides{length, 1};
        if (placing == Placing::Shifted)
            strides = {padded(length), 1};
        if (placing == Placing::Scattered)
            strides = {-2 * length - 1, 2};
        if (placing == Placing::ColumnMajor)
            strides = {1, padded(rows)};
        return {dtype, {rows, length}, strides, shift()};
    }

    StridedTensor vector(DataType dtype, index_t length) const {
        return {dtype, {length}, {placing == Placing::Scattered ? 3 : 1}, shift()};
    }
};

/// Replaces each element of a row, if the matrix has that row, by `change(col, value)`.
template <class Change>
void changeRow(StridedTensor& matrix, const Trial& trial, index_t row, Change change) {
    for (index_t col = 0; row < trial.rows && col < trial.cols; ++col) {
        const long_index_t number = long_index_t{row} * trial.cols + col;
        matrix.set(number, change(col, matrix.get(number)));
    }
}

/// A row's ends stand out, so that leaving one out of a sum or a maximum shows.
void raiseEnds(StridedTensor& x, const Trial& trial) {
    changeRow(x, trial, 0, [&](index_t col, double value) {
        return col == 0 ? 11 : col == trial.cols - 1 ? 12 : value;
    });
}

void addHardLogits(StridedTensor& x, const Trial& trial) {
    changeRow(x, trial, 1, [](index_t, double) { return -kInfinity; });
    changeRow(x, trial, 2, [](index_t col, double value) {
        return col % 16 < 11 ? -kInfinity : value - 300; // masked, and too small without the peak
    });
    changeRow(x, trial, 3, [](index_t, double value) { return 40 * value; });
}

void addHardRows(StridedTensor& x, const Trial& trial, RowwiseOp op) {
    if (op == RowwiseOp::Softmax) {
        addHardLogits(x, trial);
    } else {
        changeRow(x, trial, 1, [](index_t, double) { return 0; });
        changeRow(x, trial, 2, [](index_t, double value) { return 200 + value / 4; });
        changeRow(x, trial, 3, [](index_t, double value) { return value / 1024; }); // near epsilon
    }
    changeRow(x, trial, 4,
              [](index_t col, double value) { return col == 2 ? std::nan("") : value; });
}

int depthOf(index_t cols, int shift) { return (cols >> shift) + 24; }

std::vector<Trial> trialsFor(const RowwiseSpec& spec) {
    const index_t width = widthOf(spec.dtype);
    const index_t held = spec.algorithm.workgroup_size * spec.algorithm.vectors * width;
    return {{6, 19 * width},
            {2, held / 4 + width, Placing::InPlace},
            {1, held + 3 * width + 1, Placing::Shifted},
            {8, 37},
            {3, 5, Placing::Scattered},
            {2, 1},
            {2, 0},
            {0, 8}};
}

std::string runTrial(const Kernel& kernel, Device device, const RowwiseSpec& spec,
                     const Trial& trial, Random& random) {
    constexpr float kEpsilon = 1e-5F;
    const auto [rows, cols, placing, k] = trial;
    const bool in_place = placing == Placing::InPlace;
    StridedTensor x = filled(trial.matrix(spec.dtype, cols), random, 0.5, 4);
    raiseEnds(x, trial);
    addHardRows(x, trial, spec.op);
    StridedTensor residual = filled(trial.matrix(spec.dtype, cols), random, 0, 1);
    changeRow(residual, trial, 3, [](index_t, double) { return 0; });
    StridedTensor weight = filled(trial.vector(spec.dtype, cols), random, 0.5, 1);
    StridedTensor bias = filled(trial.vector(spec.dtype, cols), random, 0, 1);
    StridedTensor smooth = filled(trial.vector(DataType::FP32, cols), random, 1, 0.75);
    StridedTensor y = trial.matrix(spec.out_dtype, cols);
    StridedTensor sum = trial.matrix(spec.dtype, cols);
    StridedTensor scale = trial.vector(DataType::FP32, rows);
    const bool has_bias = spec.op == RowwiseOp::LayerNorm && !in_place;

    Estimates ys;
    Estimates sums;
    Estimates scales;
    const int depth = depthOf(cols, rowShift(spec, cols));
    for (index_t row = 0; row < rows; ++row) {
        Numbers values = x.row(row);
        const Numbers addends = residual.row(row);
        Estimates result;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (spec.add_residual)
                values[i] = roundTo(spec.dtype, values[i] + addends[i]);
            result.push_back({values[i]});
        }
        append(sums, result);
        if (isNorm(spec.op))
            result = normalize(spec.op, values, weight.all(), has_bias ? bias.all() : Numbers{},
                               kEpsilon, depth);
        if (spec.op == RowwiseOp::Softmax)
            result = softmax(values, depth);
        if (spec.smooth)
            multiply(result, smooth.all());
        if (spec.quantize)
            scales.push_back(quantize(result, spec.out_dtype));
        append(ys, result);
    }

    Args args{};
    args.scalars[0].f32 = kEpsilon;
    args.tensors = {x.upload(device),        y.upload(device),
                    weight.upload(device),   has_bias ? bias.upload(device) : TensorArg{},
                    residual.upload(device), sum.upload(device),
                    smooth.upload(device),   scale.upload(device)};
    const bool overwrites_x = in_place && !spec.quantize;
    if (overwrites_x)
        args.tensors[kY] = args.tensors[kX];
    if (in_place)
        args.tensors[kSum] = args.tensors[kResidual];
    launch(kernel, device, args);
    return firstOf({spec.add_residual ? (in_place ? residual : sum).compare("sum", sums) : "",
                    spec.quantize ? scale.compare("scale", scales) : "",
                    (overwrites_x ? x : y).compare("y", ys)});
}

std::vector<Trial> trialsFor(const TopkSoftmaxSpec& spec) {
    const index_t width = widthOf(spec.dtype);
    const index_t held = 32 * spec.algorithm.vectors * width;
    return {{8, 9 * width, Placing::Packed, 5}, {1, held, Placing::Packed, 2},
            {8, width, Placing::Packed, width}, {1, held + width, Placing::Packed, 2},
            {7, 13, Placing::Scattered, 3},     {2, width, Placing::Shifted, 1},
            {2, 3, Placing::Packed, 0},         {0, 3, Placing::Packed, 1}};
}

std::string runTrial(const Kernel& kernel, Device device, const TopkSoftmaxSpec& spec,
                     const Trial& trial, Random& random) {
    StridedTensor x = filled(trial.matrix(spec.dtype, trial.cols), random, 0, 4);
    raiseEnds(x, trial);
    addHardLogits(x, trial);
    changeRow(x, trial, 4, [](index_t, double value) { return std::round(value); }); // ties
    changeRow(x, trial, 5, [](index_t col, double) { return col % 3 == 0 ? -0.0 : 0.0; });
    changeRow(x, trial, 6,
              [](index_t col, double value) { return col == 2 ? std::nan("") : value; });
    changeRow(x, trial, 7, [](index_t, double value) { return 1 + value * 0x1p-18; }); // near ties
    StridedTensor weights = trial.matrix(DataType::FP32, trial.k);
    StridedTensor indices = trial.matrix(DataType::I32, trial.k);
    Estimates all_weights;
    Estimates all_indices;
    for (index_t row = 0; row < trial.rows; ++row) {
        const std::vector<std::size_t> chosen = greatest(x.row(row), trial.k);
        append(all_weights, topkWeights(x.row(row), chosen, spec.renormalize,
                                        depthOf(trial.cols, rowShift(spec, trial.cols))));
        for (const std::size_t index : chosen)
            all_indices.push_back({static_cast<double>(index)});
    }
    Args args{};
    args.tensors = {x.upload(device), weights.upload(device), indices.upload(device)};
    launch(kernel, device, args);
    return firstOf(
        {indices.compare("indices", all_indices), weights.compare("weights", all_weights)});
}

std::vector<Trial> trialsFor(const ReduceSpec& spec) {
    const auto& [threads, vectors, column_major, split] = spec.algorithm;
    const index_t width = widthOf(spec.dtype);
    const index_t round = vectors * (column_major ? threads / kColumnVectors : threads * width);
    const Trial longest = column_major ? Trial{kColumnVectors * width + width + 1, 2 * round + 3,
                                               Placing::ColumnMajor}
                                       : Trial{2, round + round / 8 + 3};
    return {longest, {5, 37, Placing::Shifted}, {5, 5, Placing::Scattered}, {2, 0}, {0, 8}};
}

/// The elements are small multiples of 1/4, so that every sum is exact, in any order.
std::string runTrial(const Kernel& kernel, Device device, const ReduceSpec& spec,
                     const Trial& trial, Random& random) {
    StridedTensor x = trial.matrix(spec.dtype, trial.cols);
    for (long_index_t i = 0; i < x.size(); ++i)
        x.set(i, std::floor(4 * randomUnit(random)) / 2 + 0.25);
    raiseEnds(x, trial);
    changeRow(x, trial, 1, [](index_t col, double value) { return col == 0 ? -9 : value - 2; });
    changeRow(x, trial, 2, [](index_t, double value) { return value + 2; });
    changeRow(x, trial, 3, [](index_t, double) { return -kInfinity; });
    changeRow(x, trial, 4,
              [](index_t col, double value) { return col == 2 ? std::nan("") : value; });
    Estimates totals;
    for (index_t row = 0; row < trial.rows; ++row)
        totals.push_back({reduce(spec.op, x.row(row))});

    StridedTensor y =
        trial.vector(spec.op == ReduceOp::ArgMax ? DataType::I32 : DataType::FP32, trial.rows);
    const auto floats = static_cast<index_t>(
        kernel.workspaceSize(ReduceProblem{trial.rows, trial.cols}).value() / 4);
    StridedTensor workspace(DataType::FP32, {floats}, {1}, 0);
    Args args{};
    args.tensors = {x.upload(device), y.upload(device)};
    args.workspace_ptr = const_cast<void*>(workspace.upload(device).ptr);
    launch(kernel, device, args);
    return firstOf({y.compare("y", totals),
                    workspace.compare("the workspace", Estimates(floats, {0, kInfinity}))});
}

std::vector<Trial> trialsFor(const BlockQuantSpec& spec) {
    const index_t block = spec.block_size;
    return {{6, 3 * block},
            {2, block + 13, Placing::Shifted},
            {3, block + 1, Placing::Scattered},
            {2, 0},
            {0, 8}};
}

std::string runTrial(const Kernel& kernel, Device device, const BlockQuantSpec& spec,
                     const Trial& trial, Random& random) {
    const index_t block = spec.block_size;
    StridedTensor x = filled(trial.matrix(spec.dtype, trial.cols), random, 0.5, 4);
    raiseEnds(x, trial);
    addHardRows(x, trial, RowwiseOp::Identity);
    StridedTensor y = trial.matrix(spec.out_dtype, trial.cols);
    StridedTensor scale = trial.matrix(DataType::FP32, (trial.cols + block - 1) / block);
    Estimates ys;
    Estimates scales;
    for (index_t row = 0; row < trial.rows; ++row) {
        const Numbers values = x.row(row);
        for (index_t col = 0; col < trial.cols; col += block) {
            Estimates part =
                exactly({values.begin() + col, values.begin() + std::min(col + block, trial.cols)});
            scales.push_back(quantize(part, spec.out_dtype));
            append(ys, part);
        }
    }
    Args args{};
    args.tensors = {x.upload(device), y.upload(device), scale.upload(device)};
    launch(kernel, device, args);
    return firstOf({scale.compare("scale", scales), y.compare("y", ys)});
}

std::vector<Trial> trialsFor(const EmbeddingSpec& spec) {
    const index_t width = widthOf(spec.dtype);
    return {{7, 9 * width, Placing::Packed, 1},
            {2, (kEmbeddingThreads + 1) * width, Placing::Packed, 6},
            {3, 16, Placing::Shifted, 2},
            {3, 5, Placing::Scattered, 3},
            {2, 8, Placing::Packed, 0},
            {0, 8, Placing::Packed, 1}};
}

/// One index a row comes without weights. Indices outside the table have weights of NaN.
std::string runTrial(const Kernel& kernel, Device device, const EmbeddingSpec& spec,
                     const Trial& trial, Random& random) {
    constexpr index_t kEntries = 5;
    constexpr double kIndices[] = {4, 0, -1, 2, kEntries, 3, 0x7fffffff, 1, 1};
    StridedTensor table =
        filled(Trial{kEntries, 0, trial.placing}.matrix(spec.dtype, trial.cols), random, 0, 4);
    StridedTensor indices = trial.matrix(DataType::I32, trial.k);
    StridedTensor weights = trial.matrix(DataType::FP32, trial.k);
    Estimates sums;
    for (index_t row = 0; row < trial.rows; ++row) {
        Estimates sum(trial.cols);
        for (index_t at = row * trial.k; at < (row + 1) * trial.k; ++at) {
            const auto index = static_cast<index_t>(kIndices[at % std::size(kIndices)]);
            indices.set(at, index);
            if (index >= 0 && index < kEntries) {
                weights.set(at, trial.k > 1 ? randomUnit(random) : 1);
                addWeighted(sum, table.row(index), weights.get(at), trial.k > 1 ? trial.k : 0);
            }
        }
        append(sums, sum);
    }
    StridedTensor y = trial.matrix(spec.dtype, trial.cols);
    Args args{};
    args.tensors = {table.upload(device), indices.upload(device), y.upload(device),
                    trial.k > 1 ? weights.upload(device) : TensorArg{}};
    launch(kernel, device, args);
    return y.compare("y", sums);
}

template <class Spec>
CheckOutcome check(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    const Spec spec = decodeSpec<Spec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    Random random(fingerprint(spec));
    return runTrials(
        trialsFor(spec), [](const Trial& trial) { return cat(trial.rows, "x", trial.cols); },
        [&](const Trial& trial) { return runTrial(kernel, device, spec, trial, random); });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    if (family == Family<RowwiseSpec>::name)
        return check<RowwiseSpec>;
    if (family == Family<ReduceSpec>::name)
        return check<ReduceSpec>;
    if (family == Family<BlockQuantSpec>::name)
        return check<BlockQuantSpec>;
    if (family == Family<EmbeddingSpec>::name)
        return check<EmbeddingSpec>;
    return family == Family<TopkSoftmaxSpec>::name ? check<TopkSoftmaxSpec> : nullptr;
}

} // namespace rocm_ck::host::rowwise
