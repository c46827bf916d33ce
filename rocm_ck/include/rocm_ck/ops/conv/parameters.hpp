// What a convolution's kernels receive, and how it follows from checked arguments.
#pragma once

#include <rocm_ck/ops/conv/plan.hpp>

#include <limits>
#include <numeric>

namespace rocm_ck::detail::conv {

/// What a kernel needs to find the taps of a phase along one axis. See plan.hpp.
struct PhaseAxis {
    Divisor count, stride;
    Divisor fewer_taps; ///< a phase has as many taps as the window, or one fewer
    int pad = 0, dilation = 1;
    int filter = 1, tap_step = 1; ///< a phase has every so many of the filter's taps
    int length = 1;               ///< of dx
};

/// The function, and then the clamp, of which ReLU is a part.
struct Activation {
    ConvActivation function;
    bool clamps;
    bool is_gated; ///< by a relu_output
    bool is_idle;  ///< the sums are stored as they are, with nothing added either
    float least, most;
};

/// In every direction, windows slide over `image`, and `features` has a pixel for each of them.
/// Those are x and y, or x and dy, but dy and dx for the data's gradient.
struct Parameters {
    StridedView<5> image, features, residual, relu_output;
    StridedView<5> filter; ///< [channel of the features, channel of the image, t, r, s]
    StridedView<1> bias;
    long_index_t filter_group_stride;
    bool image_has_vectors, filter_has_vectors;
    bool features_have_vectors; ///< the bias and the residual too
    Windows windows;            ///< of one phase
    std::array<PhaseAxis, 3> phases;
    Divisor image_channels; ///< of one group
    Divisor padded_channels;
    int feature_channels; ///< of one group
    int groups, images;
    bool has_depth; ///< see hasDepth()
    Activation activation;

    Divisor tile_cols, tile_groups, tile_rows;
    int tiles, slices, steps, workgroups;
    LaneShape lanes; ///< of a depthwise kernel
    int rounds;      ///< see Tiling
    Divisor strips;  ///< down its height

    float* partials; ///< [slices, k, partial_cols], or null
    int partial_cols;
};

/// Turns the windows over x into those over dy.
constexpr void transposeAxis(const Axis& axis, WindowAxis& window, PhaseAxis& phase) {
    const long_index_t common = std::gcd(axis.stride, axis.dilation);
    const long_index_t taps = ceilDiv(axis.taps, axis.stride / common);
    phase = {Divisor::of(minOf(axis.stride, axis.length)),
             Divisor::of(axis.stride),
             Divisor::of(taps - 1),
             static_cast<int>(axis.pad),
             static_cast<int>(axis.dilation),
             static_cast<int>(axis.taps),
             static_cast<int>(axis.stride / common),
             static_cast<int>(axis.length)};
    // No phase has a tap before this origin.
    const long_index_t reach = axis.span() - 1 - axis.pad;
    window = {Divisor::of(ceilDiv(axis.length, axis.stride)),
              Divisor::of(taps),
              static_cast<int>(axis.positions()),
              static_cast<int>(reach > 0 ? -(reach / axis.stride) : -reach / axis.stride),
              1,
              static_cast<int>(-axis.dilation / common)};
}

constexpr Windows windowsOf(ConvDirection direction, const Geometry& geometry, long_index_t images,
                            std::array<PhaseAxis, 3>& phases) {
    if (direction != ConvDirection::BackwardData)
        return windowsOf(geometry, images);
    Windows windows;
    for (int i = 0; i < 3; ++i) {
        transposeAxis(at(geometry, i), at(windows.axes, i), at(phases, i));
        images = countOf({images, at(windows.axes, i).positions.value});
    }
    windows.count = static_cast<int>(images);
    return windows;
}

/// A depth of one pixel, which one tap reads, needs no dimension in a tensor map.
constexpr bool hasDepth(const Geometry& geometry) {
    return geometry[0].padded() > 1 || geometry[0].length == 0;
}

constexpr Tensors imageSlot(ConvDirection direction) {
    return direction == ConvDirection::BackwardData ? kY : kX;
}
constexpr Tensors featureSlot(ConvDirection direction) {
    return direction == ConvDirection::BackwardData ? kX : kY;
}

/// Of the features, and of what is added to them.
inline Access featureAccess(ConvDirection direction, DataType dtype, const Args& args,
                            long_index_t channels) {
    const Access access = accessOf(args.tensors[featureSlot(direction)], dtype, channels);
    const TensorArg& bias = args.tensors[kBias];
    const auto suits = [&](const TensorArg& tensor) {
        return tensor.ptr == nullptr || hasVectors(tensor, dtype, channels);
    };
    const bool addends_have_vectors =
        direction == ConvDirection::BackwardWeight ||
        (suits({bias.ptr, {}, {0, bias.strides[0]}}) && suits(args.tensors[kResidual]) &&
         (direction == ConvDirection::Forward || suits(args.tensors[kReluOutput])));
    return addends_have_vectors ? access : maxOf(access, kChannelsLast);
}

inline Activation activationOf(const Args& args, bool is_gated) {
    constexpr float kUnbounded = std::numeric_limits<float>::infinity();
    auto function = static_cast<ConvActivation>(args.scalars[kActivationSlot].i32);
    float least = args.scalars[kClampMinSlot].f32;
    const float most = args.scalars[kClampMaxSlot].f32;
    if (function == ConvActivation::Relu) {
        function = ConvActivation::None;
        least = maxOf(least, 0.0F);
    }
    const bool clamps = least > -kUnbounded || most < kUnbounded;
    const bool adds = args.tensors[kBias].ptr != nullptr || args.tensors[kResidual].ptr != nullptr;
    return {function, clamps,
            is_gated, function == ConvActivation::None && !clamps && !is_gated && !adds,
            least,    most};
}

template <ConvDirection Direction>
Parameters lower(const ConvSpec<Direction>& spec, const Args& args, const ConvProblem& problem,
                 const Plan& plan) {
    const TensorArg& image = args.tensors[imageSlot(Direction)];
    const TensorArg& features = args.tensors[featureSlot(Direction)];
    const TensorArg& filter = args.tensors[kW];
    const long_index_t image_channels = image.lengths[1] / problem.groups;
    const long_index_t feature_channels = features.lengths[1] / problem.groups;
    Parameters made{};
    made.image = viewOf<5>(image);
    made.features = viewOf<5>(features);
    made.filter = viewOf<5>(filter);
    made.filter_group_stride = problem.k / problem.groups * filter.strides[0];
    if (Direction == ConvDirection::BackwardData)
        std::swap(made.filter.strides[0], made.filter.strides[1]);
    if (Direction != ConvDirection::BackwardWeight) {
        made.bias = viewOf<1>(args.tensors[kBias]);
        made.residual = viewOf<5>(args.tensors[kResidual]);
        if (Direction == ConvDirection::BackwardData)
            made.relu_output = viewOf<5>(args.tensors[kReluOutput]);
        made.activation = activationOf(args, made.relu_output.ptr != nullptr);
    }
    made.image_has_vectors = hasVectors(image, spec.dtype, image_channels);
    made.filter_has_vectors = hasVectors(filter, spec.dtype, filter.lengths[1]);
    made.features_have_vectors =
        featureAccess(Direction, spec.dtype, args, feature_channels) == kVectors;

    Geometry geometry = geometryOf(args);
    if (exchangesAxes(spec.method, problem)) {
        std::swap(geometry[1], geometry[2]);
        for (StridedView<5>* view :
             {&made.image, &made.features, &made.residual, &made.relu_output, &made.filter})
            std::swap(view->strides[3], view->strides[4]);
    }
    made.windows = windowsOf(Direction, geometry, problem.n, made.phases);
    made.image_channels = Divisor::of(image_channels);
    made.padded_channels = Divisor::of(paddedChannels(spec, problem));
    made.feature_channels = static_cast<int>(feature_channels);
    made.groups = static_cast<int>(problem.groups);
    made.images = static_cast<int>(problem.n);
    made.has_depth = hasDepth(geometry);

    const Tiling& tiling = plan.tiling;
    made.tile_cols = Divisor::of(tiling.cols);
    made.tile_groups = Divisor::of(tiling.groups);
    made.tile_rows = Divisor::of(tiling.rows);
    made.tiles = static_cast<int>(tiling.count());
    made.slices = static_cast<int>(tiling.slices);
    made.steps = static_cast<int>(tiling.steps);
    made.workgroups = static_cast<int>(plan.grids[0].x);
    made.lanes = laneShape(spec.dtype, problem.c, problem.access);
    made.rounds = static_cast<int>(tiling.rounds);
    made.strips = Divisor::of(ceilDiv(made.windows.axes[1].positions.value, kStripRows));
    made.partials = tiling.partial_cols > 0 ? static_cast<float*>(args.workspace_ptr) : nullptr;
    made.partial_cols = static_cast<int>(tiling.partial_cols);
    return made;
}

} // namespace rocm_ck::detail::conv
