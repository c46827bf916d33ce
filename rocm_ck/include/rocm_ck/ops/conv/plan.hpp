// How a convolution divides into tiles, and about how many cycles that takes.
//
// Forward, a tile's rows are windows and its columns output channels. The data's gradient is the
// same once for each phase: the pixels of dx that are a multiple of the stride apart, which all
// meet the same taps. For the weights' gradient, rows are output channels, columns are taps and
// input channels, and the sum runs over the windows.
#pragma once

#include <rocm_ck/matrix_instruction.hpp>
#include <rocm_ck/ops/conv/types.hpp>

namespace rocm_ck::detail::conv {

struct Tiling {
    long_index_t rows, cols, groups;
    long_index_t slices = 1;       ///< phases, or the splits of the weights' gradient
    long_index_t steps = 0;        ///< of all slices of a tile together
    long_index_t partial_cols = 0; ///< of the weights' gradient in the workspace, if it goes there
    long_index_t rounds = 1; ///< of strips, that a depthwise workgroup takes with the same weights

    constexpr long_index_t count() const { return countOf({rows, cols, groups, slices}); }
};

constexpr long_index_t tapsOf(const ConvProblem& problem) {
    return countOf({problem.t, problem.r, problem.s});
}

/// The windows of one phase along each axis.
constexpr std::array<long_index_t, 3> positionsOf(ConvDirection direction,
                                                  const ConvProblem& problem) {
    if (direction != ConvDirection::BackwardData)
        return {problem.d, problem.h, problem.w};
    return {ceilDiv(problem.d, problem.stride_d), ceilDiv(problem.h, problem.stride_h),
            ceilDiv(problem.w, problem.stride_w)};
}

/// Strips run down the height, so a depthwise kernel takes a single row for a column.
constexpr bool exchangesAxes(ConvMethod method, const ConvProblem& problem) {
    return method == ConvMethod::Depthwise && problem.h == 1;
}

/// The channels that each tap takes up in a tile. Bulk copies bring whole steps of them.
template <ConvDirection Direction>
constexpr long_index_t paddedChannels(const ConvSpec<Direction>& spec, const ConvProblem& problem) {
    const long_index_t channels =
        (Direction == ConvDirection::BackwardData ? problem.k : problem.c) / problem.groups;
    const int unit = spec.method == ConvMethod::Bulk ? depthOf(spec.dtype) : 1;
    return ceilDiv(channels, unit) * unit;
}

/// Without splits.
template <ConvDirection Direction>
constexpr Tiling wholeTiles(const ConvSpec<Direction>& spec, const ConvProblem& problem) {
    constexpr bool kIsData = Direction == ConvDirection::BackwardData;
    auto [d, h, w] = positionsOf(Direction, problem);
    const long_index_t windows = countOf({problem.n, d, h, w});
    const long_index_t taps = tapsOf(problem);
    const long_index_t phases =
        kIsData ? countOf({minOf(problem.d, problem.stride_d), minOf(problem.h, problem.stride_h),
                           minOf(problem.w, problem.stride_w)})
                : 1;
    if (spec.method == ConvMethod::Depthwise) {
        const LaneShape lanes = laneShape(spec.dtype, problem.c, problem.access);
        const long_index_t cols = ceilDiv(problem.c, lanes.channels());
        if (Direction == ConvDirection::BackwardWeight)
            return {ceilDiv(taps, kTapsAtOnce), cols, 1, 1, ceilDiv(windows, lanes.pixels())};
        if (exchangesAxes(spec.method, problem))
            std::swap(h, w);
        constexpr int kEnoughWorkgroups = 2048;
        const long_index_t blocks =
            ceilDiv(countOf({problem.n, d, ceilDiv(h, kStripRows), w}), lanes.pixels());
        const long_index_t rounds =
            minOf(1 + countOf({blocks, cols, phases}) / kEnoughWorkgroups, 8);
        return {ceilDiv(blocks, rounds), cols, 1, phases, taps * rounds, 0, rounds};
    }
    const long_index_t patch = countOf({taps, paddedChannels(spec, problem)});
    const long_index_t features = (kIsData ? problem.c : problem.k) / problem.groups;
    if (Direction == ConvDirection::BackwardWeight)
        return {ceilDiv(features, spec.tile_m), ceilDiv(patch, spec.tile_n), problem.groups, 1,
                ceilDiv(windows, depthOf(spec.dtype))};
    return {ceilDiv(windows, spec.tile_m), ceilDiv(features, spec.tile_n), problem.groups, phases,
            ceilDiv(patch, depthOf(spec.dtype))};
}

/// The workgroups that a compute unit runs at once, roughly.
template <ConvDirection Direction>
constexpr int residents(const ConvSpec<Direction>& spec) {
    if (spec.method == ConvMethod::General)
        return spec.tile_m * spec.tile_n > 64 * 64 ? 2 : 4;
    return spec.method == ConvMethod::Bulk ? 1 : 2;
}

/// Only the order matters. The constants of Bulk come from an H100.
template <ConvDirection Direction>
constexpr double cyclesOf(const ConvSpec<Direction>& spec, const ConvProblem& problem,
                          const Tiling& tiling, int compute_units) {
    constexpr double kLaunchCycles = 4000;
    constexpr double kCacheBytesPerCycle = 48; // of each compute unit, when all load
    constexpr double kLoadBytesPerCycle = 90;
    const auto real = [](long_index_t count) { return static_cast<double>(count); };
    const bool in_cluster = Direction != ConvDirection::BackwardWeight && spec.split;
    const double splits = in_cluster ? kClusterSplits : 1;
    const double area = 1.0 * spec.tile_m * spec.tile_n;
    const double loaded = 1.0 * (spec.tile_m + spec.tile_n) * kStepBytes;
    // Clusters do not fill every group of compute units.
    const long_index_t slots = in_cluster ? ceilDiv(compute_units * 10, 11 * kClusterSplits)
                                          : compute_units * residents(spec);
    const double rounds = real(ceilDiv(tiling.count(), slots));
    // These two are those of a depthwise kernel.
    double step = Direction == ConvDirection::BackwardWeight ? 600 : 100;
    double ends = 1500;
    if (spec.method == ConvMethod::Bulk) {
        const double busy = real(tiling.count()) / maxOf(rounds, 1.0) / real(slots);
        // A lone group of waves leaves gaps between its products.
        step = maxOf(area / (spec.tile_m > 64 ? 30 : 21), loaded * busy / kCacheBytesPerCycle,
                     loaded / kLoadBytesPerCycle);
        // Boxes fill slowly where they lie outside a tensor.
        const long_index_t features =
            (Direction == ConvDirection::BackwardData ? problem.c : problem.k) / problem.groups;
        const int edge = Direction == ConvDirection::BackwardWeight ? spec.tile_m : spec.tile_n;
        if (features % edge != 0)
            step = maxOf(step, 600 + 8 * real(edge - features % edge));
        ends =
            800 + area * (tiling.partial_cols > 0 ? 0.4 : 0.2) + (in_cluster ? 2000 + area / 2 : 0);
    } else if (spec.method == ConvMethod::General) {
        const double sharing =
            minOf(maxOf(real(tiling.count()) / compute_units, 1.0), residents(spec));
        step = 600 + sharing * (area / 16 + loaded / (problem.access <= kVectors ? 30 : 8));
        ends = 2000 + sharing * area / 3;
    }
    const double steps = real(tiling.steps) / real(maxOf(tiling.slices, 1)) / splits;
    const double partials = real(tiling.slices) * real(problem.k) * real(tiling.partial_cols);
    return kLaunchCycles + rounds * (steps * step + ends) +
           (partials > 0 ? kLaunchCycles + partials / 2 / compute_units : 0);
}

/// The weights' gradient is split so that it just fills the device a few times over, if that pays.
template <ConvDirection Direction>
constexpr Tiling tilingOf(const ConvSpec<Direction>& spec, const ConvProblem& problem,
                          int compute_units) {
    constexpr int kLeastSteps = 4;
    Tiling best = wholeTiles(spec, problem);
    const long_index_t tiles = best.count();
    if (Direction != ConvDirection::BackwardWeight || !spec.split || tiles == 0)
        return best;
    const long_index_t channels = paddedChannels(spec, problem);
    const long_index_t partial_cols = ceilDiv(countOf({tapsOf(problem), channels}), 4) * 4;
    if (channels * problem.groups != problem.c) // the second step drops the padding
        best.partial_cols = partial_cols;
    for (long_index_t rounds = 1; rounds <= 3; ++rounds) {
        Tiling split = best;
        split.slices =
            minOf(rounds * compute_units * residents(spec) / tiles, best.steps / kLeastSteps);
        split.partial_cols = partial_cols;
        if (split.slices > 1 && cyclesOf(spec, problem, split, compute_units) <
                                    cyclesOf(spec, problem, best, compute_units))
            best = split;
    }
    return best;
}

struct Plan : StepPlan<2> {
    Tiling tiling{};
};

/// The second step has 2^shift lanes add up each four sums, so that few sums still fill a device.
constexpr int reductionShift(long_index_t splits) {
    int shift = 0;
    for (int least = 8; least <= 64; least *= 2)
        shift += splits >= least ? 1 : 0;
    return shift;
}

template <ConvDirection Direction>
constexpr Plan planOf(const ConvSpec<Direction>& spec, const ConvProblem& problem,
                      int compute_units) {
    const Tiling tiling = tilingOf(spec, problem, compute_units);
    long_index_t workgroups = tiling.count();
    if (spec.method == ConvMethod::Bulk)
        workgroups = Direction != ConvDirection::BackwardWeight && spec.split
                         ? workgroups * kClusterSplits
                         : minOf(workgroups, compute_units);
    const long_index_t sums = problem.k * tiling.partial_cols;
    const long_index_t adding = minOf(ceilDiv(sums / 4, kThreads >> reductionShift(tiling.slices)),
                                      compute_units * residents(spec));
    return {{{GridDim{static_cast<unsigned>(workgroups)}, GridDim{static_cast<unsigned>(adding)}},
             tiling.slices * sums * 4},
            tiling};
}

} // namespace rocm_ck::detail::conv
