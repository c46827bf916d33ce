// Estimates a GEMM's time in cycles. Only the order matters: it ranks kernels where no measurement
// exists. The constants were fitted to the shipped kernels on an H100.
#pragma once

#include <rocm_ck/matrix_instruction.hpp>
#include <rocm_ck/ops/gemm/problem.hpp>
#include <rocm_ck/ops/gemm/specialized.hpp>

namespace rocm_ck::detail::gemm {

constexpr double longer(double a, double b) { return a > b ? a : b; }

struct StepCost {
    double busy;  ///< what a step takes of its compute unit
    double alone; ///< how long it lasts, if no other workgroup fills the gaps
};

constexpr StepCost stepCost(const GemmSpec& spec, long_index_t m, const TargetInfo& target) {
    constexpr double kLoadBytesPerCycle = 50;
    constexpr double kLdsBytesPerCycle = 52;
    constexpr double kLoadLatency = 100;
    constexpr double kMultiplyLatency = 390;
    const Dim3& tile = spec.block_tile;
    const Dim3& waves = spec.block_waves;
    const DataType lhs = spec.lhs().dtype;
    const double lhs_bytes = dataTypeBits(lhs) / 8.0;
    const double rhs_bytes = dataTypeBits(spec.rhs().dtype) / 8.0;

    const MatrixUnit unit = matrixUnitFor(lhs, tile, waves, !scalesSteps(spec), target);
    const bool is_plain = unit == MatrixUnit::None;
    const bool is_async = unit == MatrixUnit::WaveGroup;
    const bool is_nvidia = target.matrix == Matrix::Mma;
    const double rate = is_plain ? 56 : 4096 / lhs_bytes / (is_nvidia && isOcp(lhs) ? 1.8 : 1);
    double multiply = 1.0 * tile.m * tile.n * tile.k / rate;
    if (!is_async) // each wave reads its own operands from LDS
        multiply += (tile.m * waves.n + tile.n * waves.m) * lhs_bytes * tile.k / kLdsBytesPerCycle *
                    (scalesSteps(spec) ? 1.7 : 1);
    const auto rows = static_cast<double>(m < tile.m ? m : tile.m);
    const double load = (rows * lhs_bytes + tile.n * rhs_bytes) * tile.k / kLoadBytesPerCycle;

    const double multiplying = multiply + (is_async ? 0 : kMultiplyLatency);
    const double loading = load + kLoadLatency;
    return {longer(multiply, load),
            spec.pipeline == Pipeline::V1 ? multiplying + loading : longer(multiplying, loading)};
}

/// One step of a specialized kernel, while `active` workgroups run.
constexpr double specializedStep(const GemmSpec& spec, const GemmProblem& problem, double rows,
                                 double active) {
    constexpr double kMultiplyBytesPerCycle = 5240;
    constexpr double kLdsBytesPerCycle = 187;
    constexpr double kCacheBytesPerCycle = 6450;
    constexpr double kLoadBytesPerCycle = 200;
    const auto [m, n, k] = spec.block_tile;
    const int element_bytes = dataTypeBits(spec.lhs().dtype) / 8;
    const double depth = k * element_bytes;

    double multiply = depth * m * n / kMultiplyBytesPerCycle;
    if (isOcp(spec.lhs().dtype)) // a lone group of waves stops multiplying while it adds
        multiply *= problem.k < kLeastWgmmaDepthOfFp8 ? 5 : (spec.block_waves.m == 4 ? 2.07 : 1.29);
    const double in_lds = (m + n * m / 64.0 + rows + n) * depth / kLdsBytesPerCycle;
    const int shared = sharedOperand(spec);
    const long_index_t pitch = (problem.lhs_stride != 0 ? problem.lhs_stride : problem.k) & 127;
    const double straddling = pitch * element_bytes % 128 != 0 ? 2.2 : 1;
    const double load = (rows / (shared == 0 ? 2 : 1) + n / (shared == 1 ? 2.0 : 1)) * depth *
                        straddling * longer(1 / kLoadBytesPerCycle, active / kCacheBytesPerCycle);

    // The three overlap, but not wholly: this is the fourth root of their fourth powers' sum.
    const auto fourth = [](double x) { return x * x * x * x; };
    const double sum = fourth(multiply) + fourth(in_lds) + fourth(load);
    double root = longer(multiply, longer(in_lds, load));
    for (int i = 0; i < 3; ++i)
        root *= (3 + sum / fourth(root)) / 4;
    return root * (shared >= 0 ? 1.02 : 1) * (suitsBulkCopies(spec, problem) ? 1 : 50);
}

/// For the Specialized pipeline: the others' model leaves out so much more of their time.
inline constexpr double kCommonScale = 0.7;

constexpr double specializedCost(const GemmSpec& spec, const GemmProblem& problem,
                                 long_index_t tiles, const TargetInfo& target) {
    constexpr double kLaunchCycles = 4080;
    constexpr double kTileCycles = 775;
    constexpr double kCyclesPerStoredByte = 0.115;
    constexpr double kSplitCycles = 1990;
    constexpr double kCyclesPerPartialSum = 0.128;
    const int splits = spec.k_batch;
    // Large clusters do not fill every group of compute units.
    const long_index_t units =
        splits > 2 ? ceilDiv(target.compute_units * 10, 11) : target.compute_units;
    const auto rounds = static_cast<double>(ceilDiv(tiles * splits, units));
    const auto rows =
        static_cast<double>(problem.m < spec.block_tile.m ? problem.m : spec.block_tile.m);
    const double area = rows * spec.block_tile.n;
    const double step =
        specializedStep(spec, problem, rows, static_cast<double>(tiles * splits) / rounds);
    const double tile = static_cast<double>(ceilDiv(stepsPerTile(spec, problem.k), splits)) * step +
                        kTileCycles +
                        area * dataTypeBits(spec.output().dtype) / 8 * kCyclesPerStoredByte +
                        (splits > 1 ? kSplitCycles + splits * area * kCyclesPerPartialSum : 0);
    return kCommonScale * (kLaunchCycles + rounds * tile);
}

/// Widening the weights bounds a compute unit.
constexpr double specializedInt4Cost(const GemmSpec& spec, const GemmProblem& problem,
                                     long_index_t tiles, const TargetInfo& target) {
    constexpr double kLaunchCycles = 3000;
    constexpr double kTileCycles = 600;
    constexpr double kCyclesPerWeight = 0.037;
    constexpr int kStepAsColumns = 16;
    const double for_rows = 0.6 + spec.block_tile.m / 40.0;
    const double tile = kTileCycles + kCyclesPerWeight * for_rows *
                                          (spec.block_tile.n + kStepAsColumns) *
                                          static_cast<double>(problem.k);
    return kCommonScale * (suitsBulkCopies(spec, problem) ? 1 : 50) *
           (kLaunchCycles + static_cast<double>(ceilDiv(tiles, target.compute_units)) * tile);
}

/// Without LDS, nothing is shared between waves, and loads or widening bound a workgroup.
constexpr double directCost(const GemmSpec& spec, const GemmProblem& problem, long_index_t tiles,
                            const TargetInfo& target) {
    constexpr double kLaunchCycles = 3400;
    constexpr double kTileCycles = 300;
    constexpr long_index_t kResident = 2;
    constexpr double kLoadBytesPerCycle = 50;
    const Dim3& tile = spec.block_tile;
    const auto rows = static_cast<double>(problem.m < tile.m ? problem.m : tile.m);
    const double bits = rows * spec.block_waves.n * dataTypeBits(spec.lhs().dtype) +
                        1.0 * tile.n * dataTypeBits(spec.rhs().dtype);
    return kLaunchCycles +
           static_cast<double>(ceilDiv(tiles, kResident * target.compute_units)) *
               (kTileCycles + bits / 8 * static_cast<double>(problem.k) / kLoadBytesPerCycle);
}

constexpr double cost(const GemmSpec& spec, const GemmProblem& problem, const TargetInfo& target) {
    constexpr double kStoresPerCycle = 4.7;
    constexpr double kPartialSumsPerCycle = 0.6;
    constexpr double kStartCycles = 1075;
    constexpr double kLaunchCycles = 2600;
    constexpr double kCyclesPerPart = 170;
    const auto real = [](long_index_t count) { return static_cast<double>(count); };

    const Grid grid = tileGrid(spec, problem);
    const long_index_t tiles = grid.x * grid.y * grid.z;
    // Without a problem, prefer a kernel that is fast on any strides.
    if (isSpecializedInt4(spec))
        return tiles == 0 ? 1 : specializedInt4Cost(spec, problem, tiles, target);
    if (isPersistent(spec))
        return tiles == 0 ? 1 : specializedCost(spec, problem, tiles, target);
    if (loadsDirectly(spec))
        return tiles == 0 ? 1 : directCost(spec, problem, tiles, target);
    if (tiles == 0)
        return 0;
    const bool streams = spec.tile_partitioner == TilePartitioner::StreamK;
    const long_index_t blocks =
        streams ? plan(spec, problem, target.compute_units).grids[0].x : tiles * spec.k_batch;
    const long_index_t steps = stepsPerTile(spec, problem.k);
    const long_index_t own_steps =
        streams ? ceilDiv(tiles * steps, blocks) : ceilDiv(steps, spec.k_batch);
    const long_index_t per_unit = ceilDiv(blocks, target.compute_units);
    const long_index_t resident = target.ldsBytes() / stagingBytes(spec, GpuTarget::cpu);
    const double rounds = real(ceilDiv(per_unit, resident > 0 ? resident : 1));

    const StepCost step = stepCost(spec, problem.m, target);
    const double area = 1.0 * spec.block_tile.m * spec.block_tile.n;
    const double stores = real(streams ? ceilDiv(tiles, target.compute_units) : per_unit) * area;
    double cycles = longer(real(per_unit) * step.busy, rounds * step.alone) * real(own_steps) +
                    rounds * kStartCycles + stores / kStoresPerCycle +
                    passCount(spec) * kLaunchCycles;
    if (passCount(spec) > 1) {
        // Split-K loads four parts at a time.
        const double parts = streams ? real(ceilDiv(blocks, tiles) + 1) : spec.k_batch / 4.0;
        cycles += real(per_unit) * area / kPartialSumsPerCycle + parts * kCyclesPerPart;
    }
    const double bounds_checks = spec.pad_n || spec.pad_k ? 1.02 : 1.0;
    return bounds_checks * cycles;
}

} // namespace rocm_ck::detail::gemm
