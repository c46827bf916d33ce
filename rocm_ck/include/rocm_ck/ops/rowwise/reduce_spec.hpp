// Reduces each row of x[rows, cols] to one number of y[rows]. To reduce columns, exchange the
// lengths and the strides.
#pragma once

#include <rocm_ck/ops/rowwise/rows.hpp>
#include <rocm_ck/ops/streaming/spec.hpp>

namespace rocm_ck {

/// ArgMax gives the I32 index of the first greatest element, or of a NaN. The others give FP32, and
/// pass NaN on. Append only.
enum class ReduceOp : std::uint8_t { Sum, Mean, SumOfSquares, Max, Min, AbsMax, ArgMax };

constexpr const char* enumName(ReduceOp op) {
    return detail::spelling(op, {"Sum", "Mean", "SumOfSquares", "Max", "Min", "AbsMax", "ArgMax"});
}

struct ReduceAlgorithm {
    int workgroup_size = 256;
    int vectors = 4;           ///< of 16 bytes, that a thread loads at a time
    bool column_major = false; ///< fast where x has a stride of 1 from row to row
    bool split = false;        ///< shares long rows among workgroups, through a workspace

    constexpr bool operator==(const ReduceAlgorithm&) const = default;
};

struct ReduceSpec {
    ReduceOp op;
    DataType dtype;
    ReduceAlgorithm algorithm;

    constexpr bool operator==(const ReduceSpec&) const = default;
};

struct ReduceSignature {
    using Spec = ReduceSpec;
    using Algorithm = ReduceAlgorithm;

    DataType dtype;
    ReduceOp op;
};

struct ReduceProblem {
    long_index_t rows = 0;
    long_index_t cols = 0;
    long_index_t column_major = 0; ///< 1 if x is; this only ranks kernels
};

namespace detail::rowwise {

/// A column-major workgroup takes this many vectors of neighbouring rows: 256 bytes of a column.
inline constexpr int kColumnVectors = 16;
/// Splitting stops at about this many workgroups, which fill any device.
inline constexpr int kEnoughWorkgroupsLog2 = 11;
/// The threads that add up the slices of one row.
inline constexpr int kCombineShift = 5;

constexpr int rowShift(const ReduceSpec& spec, long_index_t cols) {
    return rowShift(spec.dtype, spec.algorithm.vectors, spec.algorithm.workgroup_size, cols);
}

/// The workgroups that one slice of all rows takes.
constexpr long_index_t workgroupsPerSlice(const ReduceSpec& spec, long_index_t rows,
                                          long_index_t cols) {
    return spec.algorithm.column_major
               ? ceilDiv(rows, kColumnVectors * widthOf(spec.dtype))
               : workgroupsFor(rows, rowShift(spec, cols), spec.algorithm.workgroup_size);
}

struct Slices {
    int count; ///< at least 1
    int length;
};

/// A slice is a power of two long, and gives each thread at least one round of loads.
constexpr Slices slicesOf(const ReduceSpec& spec, long_index_t rows, long_index_t cols) {
    const auto& [threads, vectors, column_major, split] = spec.algorithm;
    const int round =
        vectors * (column_major ? threads / kColumnVectors : threads * widthOf(spec.dtype));
    const int whole = ceilLog2(static_cast<unsigned>(cols));
    const int least = ceilLog2(static_cast<unsigned>(round));
    const int wanted = whole - kEnoughWorkgroupsLog2 +
                       ceilLog2(static_cast<unsigned>(workgroupsPerSlice(spec, rows, cols)));
    const int shift = wanted > least ? wanted : least;
    if (!split || shift >= whole)
        return {1, static_cast<int>(cols)};
    return {static_cast<int>((cols - 1) >> shift) + 1, 1 << shift};
}

struct ReduceParameters {
    StridedView<2> x, y;
    void* workspace;
    double factor; ///< of a total: 1 / cols for a mean
    int rows, cols;
    int shift; ///< see rowShift()
    Slices slices;
};

} // namespace detail::rowwise

template <>
struct Family<ReduceSpec> : DeclaredFamily<ReduceSpec> {
    using Spec = ReduceSpec;
    using Problem = ReduceProblem;
    static constexpr std::string_view name = "reduce";
    static constexpr std::string_view spec_type = "ReduceSpec";
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "op", spec.op);
        visit(Role::What, 2, "dtype", spec.dtype);
        visit(Role::How, 3, "workgroup_size", spec.algorithm.workgroup_size);
        visit(Role::How, 4, "vectors", spec.algorithm.vectors);
        visit(Role::How, 5, "column_major", spec.algorithm.column_major);
        visit(Role::How, 6, "split", spec.algorithm.split);
    }

    static constexpr Spec build(const ReduceSignature& what, const ReduceAlgorithm& how) {
        return {what.op, what.dtype, how};
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::streaming;
        if (spec.op == ReduceOp::ArgMax && (spec.algorithm.column_major || spec.algorithm.split))
            return rules.reject("ArgMax takes neither column_major nor split");
        return checkOp(spec.op, rules) && checkWideFloat(spec.dtype, rules) &&
               checkWorkgroup(spec.algorithm.workgroup_size, spec.algorithm.vectors, rules);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        spec = build({fields.get("dtype", DataType::FP16), fields.get("op", ReduceOp::Sum)}, {});
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        FamilyTable table;
        const auto [rows, cols] = detail::rowwise::declareRows(table);
        table.input(0, "x", spec.dtype, {rows, cols});
        table.output(1, "y", spec.op == ReduceOp::ArgMax ? DataType::I32 : DataType::FP32, {rows});
        return table;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules) {
        problem.column_major = args.tensors[0].strides[0] == 1 && args.tensors[0].strides[1] != 1;
        return true;
    }

    static detail::rowwise::ReduceParameters lower(const Spec& spec, const Args& args,
                                                   const Problem& problem, const LaunchPlan&) {
        using namespace detail::rowwise;
        return {viewOf<2>(args.tensors[0]),
                viewOf<2>(args.tensors[1]),
                args.workspace_ptr,
                spec.op == ReduceOp::Mean ? 1.0 / static_cast<double>(problem.cols) : 1,
                static_cast<int>(problem.rows),
                static_cast<int>(problem.cols),
                rowShift(spec, problem.cols),
                slicesOf(spec, problem.rows, problem.cols)};
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::rowwise;
        return checkSizes(problem.rows, problem.cols, rules) &&
               checkGrid(workgroupsPerSlice(spec, problem.rows, problem.cols), 1, 1,
                         spec.algorithm.workgroup_size, rules);
    }

    /// With several slices, the workspace is [rows, slices], and a second pass reduces that.
    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int) {
        using namespace detail::rowwise;
        const long_index_t workgroups = workgroupsPerSlice(spec, problem.rows, problem.cols);
        const int slices = slicesOf(spec, problem.rows, problem.cols).count;
        if (slices == 1 || workgroups == 0)
            return detail::streaming::onePass(workgroups);
        const long_index_t combining =
            workgroupsFor(problem.rows, kCombineShift, spec.algorithm.workgroup_size);
        return {2,
                {GridDim{static_cast<unsigned>(workgroups), static_cast<unsigned>(slices)},
                 GridDim{static_cast<unsigned>(combining)}},
                problem.rows * slices * 4};
    }

    /// Estimated cycles.
    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        constexpr double kBytesPerWorkgroupCycle = 4;
        constexpr double kLaunchCycles = 4000;
        const LaunchPlan launch = plan(spec, problem, target.compute_units);
        const double workgroups = 1.0 * launch.grids[0].x * launch.grids[0].y;
        const double busy = 4.0 * target.compute_units;
        const double bytes = static_cast<double>(problem.rows * problem.cols) *
                             detail::streaming::bytesOf(spec.dtype);
        const double waste = spec.algorithm.column_major == (problem.column_major != 0) ? 1 : 16;
        return waste * (1 + bytes / kBytesPerWorkgroupCycle /
                                (workgroups < busy ? workgroups + 1 : busy)) +
               launch.passes * kLaunchCycles + (spec.algorithm.split ? 1 : 0);
    }
};

} // namespace rocm_ck
