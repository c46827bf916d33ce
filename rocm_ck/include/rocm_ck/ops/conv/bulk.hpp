// Which convolutions bulk copies can load, and the tensor maps with which they do.
#pragma once

#include <rocm_ck/im2col_map.hpp>
#include <rocm_ck/ops/conv/parameters.hpp>

#include <optional>

namespace rocm_ck::detail::conv {

enum Maps : std::uint8_t { kImageMap, kFilterMap, kFeatureMap, kPartialsMap, kMapCount };

/// The dimensions as one, if each steps over all that follow it. Else a stride of 0.
inline MapDimension flatten(const TensorArg& tensor, std::initializer_list<int> inner_first) {
    MapDimension flat{1, streaming::kVectorBytes};
    for (const int i : inner_first) {
        const long_index_t length = at(tensor.lengths, i);
        if (length == 1)
            continue;
        if (flat.length == 1)
            flat.stride = at(tensor.strides, i);
        else if (at(tensor.strides, i) != flat.length * flat.stride)
            return {2, 0};
        flat.length *= length;
    }
    return {flat.length, flat.stride};
}

inline TensorMap mapImage(ConvDirection direction, const Args& args, int pixels) {
    const TensorArg& image = args.tensors[imageSlot(direction)];
    const Geometry geometry = geometryOf(args);
    std::array<PhaseAxis, 3> phases{};
    const Windows windows = windowsOf(direction, geometry, image.lengths[0], phases);
    const int rank = hasDepth(geometry) ? 5 : 4;
    Im2colMap map{.ptr = image.ptr,
                  .lengths = {static_cast<std::uint32_t>(image.lengths[1])},
                  .rank = static_cast<std::uint8_t>(rank),
                  .pixels = static_cast<std::uint16_t>(pixels),
                  .channels = kStepBytes / 2,
                  .element_bytes = 2};
    bool fits = true;
    for (int i = 0; i < rank - 1; ++i) {
        const int dimension = i < rank - 2 ? 4 - i : 0;
        const long_index_t length = at(image.lengths, dimension);
        const long_index_t stride = length > 1 ? at(image.strides, dimension) : 8;
        fits &= length > 0 && stride > 0 && stride < long_index_t{1} << 39;
        at(map.lengths, i + 1) = static_cast<std::uint32_t>(length);
        at(map.strides, i) = 2 * static_cast<std::uint64_t>(stride);
    }
    for (int i = 0; i < rank - 2; ++i) {
        const WindowAxis& axis = at(windows.axes, 2 - i);
        const Axis& given = at(geometry, 2 - i);
        const long_index_t lower = axis.origin;
        const long_index_t upper =
            lower + long_index_t{axis.positions.value - 1} * axis.stride - (axis.length - 1);
        const long_index_t last_tap = direction == ConvDirection::BackwardData
                                          ? ceilDiv(given.pad, given.stride) - lower
                                          : given.span() - 1;
        const int reach = Im2colMap::reach(rank);
        fits &= minOf(lower, upper) >= -reach && maxOf(lower, upper) < reach &&
                last_tap < 2 * reach && axis.stride <= Im2colMap::kMaxStep;
        at(map.lower, i) = static_cast<std::int8_t>(lower);
        at(map.upper, i) = static_cast<std::int8_t>(upper);
        at(map.steps, i) = static_cast<std::uint8_t>(axis.stride);
    }
    return fits ? map.pack() : TensorMap{};
}

/// As [group, tap, k, c]. The gradient is stored as [group, k, taps and c].
inline TensorMap mapFilter(ConvDirection direction, const Args& args, const ConvProblem& problem,
                           int box_rows) {
    const TensorArg& filter = args.tensors[kW];
    const MapDimension k{problem.k / problem.groups, filter.strides[0]};
    const MapDimension groups{problem.groups, k.length * k.stride};
    if (direction != ConvDirection::BackwardWeight)
        return mapTensor(filter.ptr, 2, filter.lengths[1], {k, flatten(filter, {4, 3, 2}), groups},
                         kStepBytes, box_rows);
    const MapDimension patch = flatten(filter, {1, 4, 3, 2});
    return mapTensor(filter.ptr, 2, patch.stride == 1 ? patch.length : 0, {k, groups}, kStepBytes,
                     box_rows);
}

/// As [group, window, channel].
inline TensorMap mapFeatures(ConvDirection direction, const Args& args, const ConvProblem& problem,
                             int box_bytes, int box_rows) {
    const TensorArg& features = args.tensors[featureSlot(direction)];
    const long_index_t channels = features.lengths[1] / problem.groups;
    return mapTensor(features.ptr, 2, channels,
                     {flatten(features, {4, 3, 2, 0}), {problem.groups, channels}}, box_bytes,
                     box_rows);
}

/// For tensors that have vectors. A query has no pointers, so `args` is a copy that gets some.
inline bool suitsBulkCopies(ConvDirection direction, Args args, const ConvProblem& problem) {
    alignas(16) static constexpr char kAnywhere = 0;
    for (const Tensors slot : {kX, kW, kY})
        args.tensors[slot].ptr = &kAnywhere;
    // The next group's channels would meet zero weights, which does not keep a NaN out.
    const long_index_t channels = args.tensors[imageSlot(direction)].lengths[1] / problem.groups;
    return (problem.groups == 1 || channels % (kStepBytes / 2) == 0) &&
           mapImage(direction, args, 1).ptr != nullptr &&
           mapFilter(direction, args, problem, 1).ptr != nullptr &&
           (direction != ConvDirection::BackwardWeight ||
            mapFeatures(direction, args, problem, kStepBytes, 1).ptr != nullptr);
}

template <ConvDirection Direction>
std::optional<std::array<TensorMap, kMapCount>>
tensorMaps(const ConvSpec<Direction>& spec, const Args& args, const ConvProblem& problem) {
    constexpr int kDepth = kStepBytes / 2;
    constexpr int kStoredRows = 16;
    if (spec.method != ConvMethod::Bulk)
        return {};
    if (Direction == ConvDirection::BackwardWeight) {
        const long_index_t cols = tapsOf(problem) * paddedChannels(spec, problem);
        const long_index_t rows = problem.k / problem.groups;
        // The plan has no more splits than this, and a kernel stores only those.
        const long_index_t splits = maxOf(wholeTiles(spec, problem).steps, 1);
        return {
            {mapImage(Direction, args, kDepth), mapFilter(Direction, args, problem, kStoredRows),
             mapFeatures(Direction, args, problem, kStepBytes, kDepth),
             mapTensor(args.workspace_ptr, 4, cols,
                       {{{rows, cols}, {problem.groups, rows * cols}, {splits, problem.k * cols}}},
                       kStepBytes, kStoredRows)}};
    }
    const bool is_forward = Direction == ConvDirection::Forward;
    const bool has_one_phase =
        is_forward || (problem.stride_d == 1 && problem.stride_h == 1 && problem.stride_w == 1);
    const int box_bytes = minOf(2 * (spec.tile_n & -spec.tile_n), kStepBytes);
    return {{mapImage(Direction, args, spec.tile_m),
             mapFilter(Direction, args, problem, is_forward ? spec.tile_n : kDepth),
             has_one_phase ? mapFeatures(Direction, args, problem, box_bytes, kStoredRows)
                           : TensorMap{},
             TensorMap{}}};
}

} // namespace rocm_ck::detail::conv
