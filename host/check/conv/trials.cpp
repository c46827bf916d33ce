#include "check/conv/trials.hpp"

#include "base/text.hpp"
#include "check/operands.hpp"

#include <rocm_ck/ops/conv/conv_spec.hpp>
#include <rocm_ck/ops/conv/img2col_spec.hpp>

#include <cmath>

namespace rocm_ck::host::conv {
namespace {

using namespace detail::conv;
using detail::at;

StridedTensor arranged(DataType dtype, const std::vector<index_t>& lengths, Arrangement how) {
    const int last = static_cast<int>(lengths.size()) - 1;
    std::vector<int> inner_first;
    for (int i = last; i >= 0; --i)
        if (i != 1 || how == Arrangement::ChannelsFirst)
            inner_first.push_back(i);
    if (how != Arrangement::ChannelsFirst)
        inner_first.insert(inner_first.begin(), 1);
    std::vector<long_index_t> strides(lengths.size());
    long_index_t stride = 1;
    for (const int i : inner_first) {
        at(strides, i) = stride;
        stride *= at(lengths, i) + (how != Arrangement::Sliced ? 0 : (i == 1 ? 8 : int{i == last}));
    }
    return {dtype, lengths, strides, how == Arrangement::Misaligned ? 1 : 0};
}

StridedTensor images(DataType dtype, int n, int channels, const Axes& axes, Arrangement how) {
    return arranged(dtype, {n, channels, axes[0], axes[1], axes[2]}, how);
}

void setAxes(Args& args, int slot, const Axes& values) {
    for (const int value : values)
        at(args.scalars, slot++).i32 = value;
}

/// Pooling has its window where the others have the padding at the end.
Args argsFor(const Sliding& sliding) {
    Args args{};
    setAxes(args, kStrideSlot, sliding.stride);
    setAxes(args, kDilationSlot, sliding.dilation);
    setAxes(args, kPadSlot, sliding.pad);
    setAxes(args, kPadEndSlot, sliding.pad_end);
    return args;
}

struct Runner {
    const Catalog& catalog;
    Device device;
    const InstalledKernel& installed;
    const Trial& trial;
    std::mt19937_64 random{installed.fingerprint};

    std::optional<std::string> convolution(ConvDirection direction, DataType dtype) {
        const auto& [n, groups, c, k, sliding] = trial.layer;
        const Arrangement how = trial.arrangement;
        // No framework leaves gaps in a filter, and bulk copies could not follow them.
        std::array tensors = {images(dtype, n, groups * c, sliding.image, how),
                              images(dtype, groups * k, c, sliding.window,
                                     how == Arrangement::Sliced ? Arrangement::ChannelsLast : how),
                              images(dtype, n, groups * k, sliding.output(), how)};
        const bool is_weight = direction == ConvDirection::BackwardWeight;
        const Tensors output = is_weight ? kW : featureSlot(direction);
        std::array<Numbers, 3> values;
        Args args = argsFor(sliding);
        args.scalars[kGroupsSlot].i32 = groups;
        for (const Tensors slot : {kX, kW, kY}) {
            if (slot != output)
                values[slot] = fillOperand(tensors[slot], random);
            args.tensors[slot] = tensors[slot].upload(device);
        }
        Estimates expected = convolve(direction, trial.layer, values[kX], values[kW], values[kY]);

        const int channels = groups * (output == kX ? c : k);
        const Axes axes = output == kX ? sliding.image : sliding.output();
        StridedTensor bias(dtype, {channels}, {1}, 0);
        StridedTensor residual = images(dtype, trial.has_residual ? n : 0, channels, axes, how);
        StridedTensor gate = images(dtype, trial.is_gated ? n : 0, channels, axes, how);
        if (!is_weight) {
            const float least = trial.clamps ? -0.75F : -INFINITY;
            const float most = trial.clamps ? 1.5F : INFINITY;
            const Numbers biases = fillOperand(bias, random);
            const Numbers residuals = fillOperand(residual, random);
            for (int i = 0; i < std::ssize(expected); ++i)
                at(expected, i) = finish(
                    at(expected, i), trial.has_bias ? at(biases, i / volumeOf(axes) % channels) : 0,
                    trial.has_residual ? at(residuals, i) : 0, trial.activation, least, most);
            // Any tensor like dx can stand for the output of a ReLU.
            if (output == kX && trial.is_gated) {
                const Numbers passed = fillOperand(gate, random);
                for (int i = 0; i < std::ssize(expected); ++i)
                    at(expected, i) = at(passed, i) > 0 ? at(expected, i) : Estimate{};
                args.tensors[kReluOutput] = gate.upload(device);
            }
            args.tensors[kBias] = trial.has_bias ? bias.upload(device) : TensorArg{};
            args.tensors[kResidual] = trial.has_residual ? residual.upload(device) : TensorArg{};
            args.scalars[kActivationSlot].i32 = static_cast<int>(trial.activation);
            args.scalars[kClampMinSlot].f32 = least;
            args.scalars[kClampMaxSlot].f32 = most;
        }
        if (!launchIfTaken(catalog, device, installed, args))
            return {};
        return tensors[output].compare(std::array{"dx", "dw", "y"}[output], expected);
    }

    std::optional<std::string> pooling(const PoolSpec& spec) {
        using Traits = Family<PoolSpec>;
        const auto& [n, groups, c, k, sliding] = trial.layer;
        StridedTensor x = images(spec.dtype, n, c, sliding.image, trial.arrangement);
        StridedTensor y = images(spec.dtype, n, c, sliding.output(), trial.arrangement);
        StridedTensor indices = images(DataType::I64, n, c, sliding.output(), trial.arrangement);
        // Few values, so that maxima tie.
        const Numbers special = {NAN, kInfinity, -kInfinity};
        for (long_index_t i = 0; i < x.size(); ++i) {
            const std::size_t which = random() % 100;
            x.set(i,
                  which < special.size() ? special[which] : std::round(6 * randomUnit(random)) / 3);
        }
        const Pooled expected = pool(spec.op, sliding, trial.counts_padding, x.all());
        const bool has_indices = trial.has_indices && spec.op == PoolOp::Max;
        Args args = argsFor(sliding);
        setAxes(args, Traits::kWindowSlot, sliding.window);
        args.scalars[Traits::kCeilModeSlot].i32 = sliding.ceil_mode ? 1 : 0;
        args.scalars[Traits::kCountsPaddingSlot].i32 = trial.counts_padding ? 1 : 0;
        args.tensors = {x.upload(device), y.upload(device),
                        has_indices ? indices.upload(device) : TensorArg{}};
        if (!launchIfTaken(catalog, device, installed, args))
            return {};
        const std::string difference = y.compare("y", expected.values);
        return difference.empty() && has_indices ? indices.compare("indices", expected.indices)
                                                 : difference;
    }

    std::optional<std::string> copying(const Img2colSpec& spec) {
        const auto& [n, groups, c, k, sliding] = trial.layer;
        const DataType dtype = spec.dtype == DataType::U16 ? DataType::FP16 : DataType::FP32;
        const int taps = volumeOf(sliding.window);
        const int windows = volumeOf(sliding.output());
        StridedTensor x = images(dtype, n, c, sliding.image, trial.arrangement);
        StridedTensor columns = trial.arrangement == Arrangement::ChannelsLast
                                    ? StridedTensor(dtype, {n, c, taps, windows},
                                                    {windows * taps * c, 1, c, taps * c}, 0)
                                    : arranged(dtype, {n, c, taps, windows}, trial.arrangement);
        const Estimates expected = img2col(sliding, fillOperand(x, random));
        Args args = argsFor(sliding);
        setAxes(args, Family<Img2colSpec>::kWindowSlot, sliding.window);
        args.tensors = {x.upload(device), columns.upload(device)};
        if (!launchIfTaken(catalog, device, installed, args))
            return {};
        return columns.compare("columns", expected);
    }
};

} // namespace

std::string Trial::str() const {
    return cat(layer.n, "x", layer.groups > 1 ? cat(layer.groups, "x") : "", layer.c,
               layer.k > 0 ? cat(">", layer.k) : "", ":", layer.sliding.str(),
               std::array{"", ",first", ",sliced", ",misaligned"}.at(
                   static_cast<std::size_t>(arrangement)));
}

std::optional<std::string> runTrial(const Catalog& catalog, Device device,
                                    const InstalledKernel& installed, const Trial& trial) {
    Runner runner{catalog, device, installed, trial};
    if (installed.family == Family<PoolSpec>::name)
        return runner.pooling(decodeSpec<PoolSpec>(installed.encoding).value);
    if (installed.family == Family<Img2colSpec>::name)
        return runner.copying(decodeSpec<Img2colSpec>(installed.encoding).value);
    // The three directions have the same fields.
    const DataType dtype = decodeSpec<ConvFwdSpec>(installed.encoding).value.dtype;
    if (installed.family == Family<ConvFwdSpec>::name)
        return runner.convolution(ConvDirection::Forward, dtype);
    return runner.convolution(installed.family == Family<ConvBwdDataSpec>::name
                                  ? ConvDirection::BackwardData
                                  : ConvDirection::BackwardWeight,
                              dtype);
}

} // namespace rocm_ck::host::conv
