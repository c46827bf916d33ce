// The family pool: the maximum or the average of each window, as PyTorch defines them.
#pragma once

#include <rocm_ck/ops/conv/geometry.hpp>

namespace rocm_ck {

/// Append only.
enum class PoolOp : std::uint8_t { Max, Average };

constexpr const char* enumName(PoolOp op) { return detail::spelling(op, {"Max", "Average"}); }

struct PoolSpec {
    PoolOp op = PoolOp::Max;
    DataType dtype = DataType::FP16;

    constexpr bool operator==(const PoolSpec&) const = default;
};

struct PoolProblem {
    long_index_t n = 0, c = 0, d = 1, h = 1, w = 1; ///< of x
    long_index_t windows = 0;                       ///< or strips of them, in all images
    long_index_t access = 0;                        ///< see conv::Access
};

namespace detail::conv {

inline constexpr int kPoolStripRows = 7;

struct PoolParameters {
    StridedView<5> x, y, indices;
    Windows windows;
    int channels;
    bool counts_padding;
    LaneShape lanes;
    Divisor channel_blocks;
    int workgroups;
    int strip_positions; ///< the height of y, if `windows` are strips
};

} // namespace detail::conv

template <>
struct Family<PoolSpec> : DeclaredFamily<PoolSpec> {
    using Spec = PoolSpec;
    using Problem = PoolProblem;
    static constexpr std::string_view name = "pool";
    static constexpr std::string_view spec_type = "PoolSpec";
    static constexpr int contract = 1;
    enum Tensors : std::uint8_t { kX, kY, kIndices };
    enum Scalars : std::uint8_t { kWindowSlot = 9, kCeilModeSlot = 12, kCountsPaddingSlot };

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "op", spec.op);
        visit(Role::What, 2, "dtype", spec.dtype);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return detail::streaming::checkOp(spec.op, rules) &&
               detail::streaming::checkWideFloat(spec.dtype, rules);
    }

    /// Tests and tuning have windows of 2x2.
    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::conv;
        FamilyTable table;
        const DimExtent n = table.size("n", {32}, {2});
        const DimExtent c = table.size("c", {64, 256}, {24});
        const DimExtent d = table.size("d", 1);
        const DimExtent h = table.size("h", {112}, {6});
        const DimExtent w = table.size("w", {112}, {10});
        const std::initializer_list<DimExtent> pooled = {n, c, d.orAny(), h.per(2).orAny(),
                                                         w.per(2).orAny()};
        table.input(kX, "x", spec.dtype, {n, c, d, h, w});
        table.output(kY, "y", spec.dtype, pooled);
        declareSliding(table, 0, false);
        declareWindow(table, kWindowSlot, 2, 2);
        table.scalar(kCeilModeSlot, "ceil_mode", DataType::I32).byDefault(0);
        if (spec.op == PoolOp::Max)
            table.output(kIndices, "indices", DataType::I64, pooled).optional();
        else
            table.scalar(kCountsPaddingSlot, "count_include_pad", DataType::I32).byDefault(1);
        preferChannelsLast(table);
        return table;
    }

    /// A stride of 0 is the window's length.
    static constexpr detail::conv::Geometry geometryOf(const Args& args) {
        detail::conv::Geometry geometry{};
        for (int i = 0; detail::conv::Axis& axis : geometry) {
            axis = detail::conv::readAxis(args, args.tensors[kX], i,
                                          detail::at(args.scalars, kWindowSlot + i).i32, false);
            axis.stride = axis.stride == 0 ? axis.taps : axis.stride;
            axis.rounds_up = args.scalars[kCeilModeSlot].i32 != 0;
            ++i;
        }
        return geometry;
    }

    [[gnu::noinline]] static bool refine(const Spec& spec, const Args& args, Problem& problem,
                                         Rules rules) {
        using namespace detail::conv;
        const Geometry geometry = geometryOf(args);
        const TensorArg& indices = args.tensors[kIndices];
        const bool has_indices = spec.op == PoolOp::Max && indices.ptr != nullptr;
        if (!checkGeometry(geometry, "x", rules) || !checkTaps(geometry, 1, rules))
            return false;
        for (const Axis& axis : geometry)
            if (axis.length == 0 || axis.pad > axis.span() / 2)
                return rules.reject("pooling needs pixels, and padding of at most half the window",
                                    "'x' has ", AxesText{geometry, &Axis::length},
                                    " pixels, the padding is ", AxesText{geometry, &Axis::pad},
                                    " and the window ", AxesText{geometry, &Axis::taps});
        if (!checkOutput(geometry, "x", "y", args.tensors[kY], rules) ||
            (has_indices && !checkOutput(geometry, "x", "indices", indices, rules)))
            return false;
        problem.windows = lanesWork(spec, args).count;
        problem.access = detail::maxOf(accessOf(args.tensors[kX], spec.dtype, problem.c),
                                       accessOf(args.tensors[kY], spec.dtype, problem.c));
        if (has_indices && problem.access == kVectors &&
            !hasVectors(indices, DataType::I64, problem.c))
            problem.access = kChannelsLast;
        return true;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::conv;
        if (problem.windows > kMaxCount || problem.c > kMaxCount)
            return rules.reject("there must be fewer than 2^31 windows", problem.n, " images of ",
                                problem.d, "x", problem.h, "x", problem.w);
        return checkGrid(workgroupsOf(spec, problem), 1, 1, kThreads, rules);
    }

    static constexpr StepPlan<1> plan(const Spec& spec, const Problem& problem, int) {
        return {{GridDim{static_cast<unsigned>(workgroupsOf(spec, problem))}}};
    }

    /// Each operation has one kernel.
    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }

    static detail::conv::PoolParameters lower(const Spec& spec, const Args& args,
                                              const Problem& problem, const StepPlan<1>& planned) {
        using namespace detail::conv;
        const LaneShape lanes = laneShape(spec.dtype, problem.c, problem.access);
        return {viewOf<5>(args.tensors[kX]),
                viewOf<5>(args.tensors[kY]),
                viewOf<5>(args.tensors[kIndices]),
                lanesWork(spec, args),
                static_cast<int>(problem.c),
                args.scalars[kCountsPaddingSlot].i32 != 0,
                lanes,
                detail::Divisor::of(detail::ceilDiv(problem.c, lanes.channels())),
                static_cast<int>(planned.grids[0].x),
                hasStrips(spec, args) ? args.tensors[kY].lengths[3] : 0};
    }

private:
    /// Whether windows are three lines high and move by one, so that neighbours share two.
    static constexpr bool hasStrips(const Spec& spec, const Args& args) {
        const auto [depth, height, width] = geometryOf(args);
        return depth.taps == 1 && height.taps == 3 && height.stride == height.dilation &&
               height.positions() >= detail::conv::kPoolStripRows &&
               (spec.op == PoolOp::Average || args.tensors[kIndices].ptr == nullptr);
    }

    /// The windows, or the first of each strip.
    static constexpr detail::Windows lanesWork(const Spec& spec, const Args& args) {
        using namespace detail::conv;
        detail::Windows windows = windowsOf(geometryOf(args), args.tensors[kX].lengths[0]);
        if (hasStrips(spec, args)) {
            auto& [depth, height, width] = windows.axes;
            height.positions =
                detail::Divisor::of(detail::ceilDiv(height.positions.value, kPoolStripRows));
            height.stride = static_cast<int>(long_index_t{height.stride} * kPoolStripRows);
            windows.count =
                static_cast<int>(countOf({args.tensors[kX].lengths[0], depth.positions.value,
                                          height.positions.value, width.positions.value}));
        }
        return windows;
    }

    static constexpr long_index_t workgroupsOf(const Spec& spec, const Problem& problem) {
        const auto lanes = detail::conv::laneShape(spec.dtype, problem.c, problem.access);
        return detail::conv::countOf({detail::ceilDiv(problem.c, lanes.channels()),
                                      detail::ceilDiv(problem.windows, lanes.pixels())});
    }
};

} // namespace rocm_ck
