// The family img2col: copies each window of x to columns[n, channel, tap, window], with zeros for
// padding. The strides of `columns` make that PyTorch's unfold, or the lhs of a GEMM.
#pragma once

#include <rocm_ck/ops/conv/geometry.hpp>

namespace rocm_ck {

struct Img2colSpec {
    DataType dtype = DataType::U16; ///< or U32. Only bits move, so it serves any dtype of that size

    constexpr bool operator==(const Img2colSpec&) const = default;
};

struct Img2colProblem {
    long_index_t n = 0, c = 0, d = 1, h = 1, w = 1; ///< of x
    long_index_t windows = 0;                       ///< in all images
    long_index_t patch = 0;                         ///< taps times channels
    long_index_t access = 0;                        ///< see conv::Access
};

namespace detail::conv {

/// A lane copies so many windows times so many runs of the patch.
inline constexpr int kCopiedRows = 4, kCopiedCols = 3;

struct Img2colParameters {
    StridedView<5> x;
    StridedView<4> columns;
    Windows windows;
    Divisor channels, per_image;
    LaneShape lanes;
    Divisor patch_blocks;
    int workgroups;
};

} // namespace detail::conv

template <>
struct Family<Img2colSpec> : DeclaredFamily<Img2colSpec> {
    using Spec = Img2colSpec;
    using Problem = Img2colProblem;
    static constexpr std::string_view name = "img2col";
    static constexpr std::string_view spec_type = "Img2colSpec";
    static constexpr int contract = 1;
    enum Tensors : std::uint8_t { kX, kColumns };
    static constexpr int kWindowSlot = 12;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return spec.dtype == DataType::U16 || spec.dtype == DataType::U32 ||
               rules.reject("dtype must be U16 or U32", spec.dtype);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        const DataType dtype = fields.get("dtype", DataType::FP16);
        spec.dtype = dataTypeBits(dtype) == 16 ? DataType::U16 : DataType::U32;
        return fields.finish() && (dataTypeBits(dtype) == dataTypeBits(spec.dtype) ||
                                   rules.reject("dtype must have 16 or 32 bits", dtype));
    }

    /// Tests and tuning have three taps along one row.
    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::conv;
        FamilyTable table;
        const DimExtent n = table.size("n", {32}, {2});
        const DimExtent c = table.size("c", {64, 256}, {24});
        const DimExtent d = table.size("d", 1);
        const DimExtent h = table.size("h", 1);
        const DimExtent w = table.size("w", {4096}, {50});
        table.input(kX, "x", spec.dtype, {n, c, d, h, w}).ofAnyDtype();
        table
            .output(kColumns, "columns", spec.dtype,
                    {n, c, DimExtent(3).orAny(), w.plus(-2).orAny()})
            .ofAnyDtype();
        declareSliding(table, 1, true);
        declareWindow(table, kWindowSlot, 1, 3);
        preferChannelsLast(table);
        return table;
    }

    static constexpr detail::conv::Geometry geometryOf(const Args& args) {
        detail::conv::Geometry geometry{};
        for (int i = 0; i < 3; ++i)
            detail::at(geometry, i) = detail::conv::readAxis(
                args, args.tensors[kX], i, detail::at(args.scalars, kWindowSlot + i).i32, true);
        return geometry;
    }

    [[gnu::noinline]] static bool refine(const Spec& spec, const Args& args, Problem& problem,
                                         Rules rules) {
        using namespace detail::conv;
        const Geometry geometry = geometryOf(args);
        if (!checkGeometry(geometry, "x", rules) || !checkTaps(geometry, problem.c, rules))
            return false;
        const TensorArg& columns = args.tensors[kColumns];
        const detail::Windows one_image = windowsOf(geometry, 1);
        if (!checkOutputShape(geometry, "x", "columns", columns.lengths,
                              makeShape(columns.lengths[0], columns.lengths[1], one_image.taps(),
                                        one_image.count),
                              4, rules))
            return false;
        problem.windows = countOf({problem.n, one_image.count});
        problem.patch = one_image.taps() * problem.c;
        // Lanes follow the output, which has the more bytes.
        problem.access = accessOf(columns, spec.dtype, problem.c);
        if (problem.access == kVectors && !hasVectors(args.tensors[kX], spec.dtype, problem.c))
            problem.access = kChannelsLast;
        return true;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::conv;
        if (problem.windows > kMaxCount)
            return rules.reject("there must be fewer than 2^31 windows", problem.n, " images of ",
                                problem.d, "x", problem.h, "x", problem.w);
        return checkGrid(workgroupsOf(spec, problem), 1, 1, kThreads, rules);
    }

    static constexpr StepPlan<1> plan(const Spec& spec, const Problem& problem, int) {
        return {{GridDim{static_cast<unsigned>(workgroupsOf(spec, problem))}}};
    }

    /// Each operation has one kernel.
    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }

    static detail::conv::Img2colParameters
    lower(const Spec& spec, const Args& args, const Problem& problem, const StepPlan<1>& planned) {
        return {viewOf<5>(args.tensors[kX]),
                viewOf<4>(args.tensors[kColumns]),
                detail::conv::windowsOf(geometryOf(args), problem.n),
                detail::Divisor::of(problem.c),
                detail::Divisor::of(args.tensors[kColumns].lengths[3]),
                lanesOf(spec, problem),
                detail::Divisor::of(patchBlocks(spec, problem)),
                static_cast<int>(planned.grids[0].x)};
    }

private:
    static constexpr detail::conv::LaneShape lanesOf(const Spec& spec, const Problem& problem) {
        return detail::conv::laneShape(spec.dtype, problem.patch, problem.access);
    }

    static constexpr long_index_t patchBlocks(const Spec& spec, const Problem& problem) {
        return detail::ceilDiv(problem.patch,
                               lanesOf(spec, problem).channels() * detail::conv::kCopiedCols);
    }

    static constexpr long_index_t workgroupsOf(const Spec& spec, const Problem& problem) {
        const int rows = lanesOf(spec, problem).pixels() * detail::conv::kCopiedRows;
        return detail::conv::countOf(
            {patchBlocks(spec, problem), detail::ceilDiv(problem.windows, rows)});
    }
};

} // namespace rocm_ck
