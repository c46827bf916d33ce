// Quantises each token once for each expert that it chose, after that expert's smoothing factors.
#pragma once

#include <rocm_ck/ops/moe/sort_spec.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>

namespace rocm_ck {

struct MoeSmoothquantSpec {
    DataType dtype = DataType::FP16;
    DataType out_dtype = DataType::I8;
    RowwiseAlgorithm algorithm = {};

    constexpr bool operator==(const MoeSmoothquantSpec&) const = default;
};

struct MoeSmoothquantProblem {
    long_index_t tokens = 0, topk = 0, experts = 0, hidden = 0;
};

namespace detail::moe {

/// What is done to each choice.
constexpr RowwiseSpec rowSpecOf(const MoeSmoothquantSpec& spec) {
    return Family<RowwiseSpec>::build(
        {.dtype = spec.dtype, .smooth = true, .quantize = spec.out_dtype}, spec.algorithm);
}

struct SmoothquantParameters {
    StridedView<2> x, ids, smooth;
    StridedView<3> y;
    StridedView<2> scale;
    int choices, topk, experts, first_expert, hidden;
    int shift; ///< see rowShift()
};

} // namespace detail::moe

template <>
struct Family<MoeSmoothquantSpec> : DeclaredFamily<MoeSmoothquantSpec> {
    using Spec = MoeSmoothquantSpec;
    using Problem = MoeSmoothquantProblem;
    static constexpr std::string_view name = "moe_smoothquant";
    static constexpr std::string_view spec_type = "MoeSmoothquantSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "out_dtype", spec.out_dtype);
        visit(Role::How, 3, "workgroup_size", spec.algorithm.workgroup_size);
        visit(Role::How, 4, "vectors", spec.algorithm.vectors);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        return Rows::check(detail::moe::rowSpecOf(spec), target, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        FamilyTable table;
        const DimExtent tokens = table.size("tokens", {1, 64, 4096}, {5});
        const DimExtent topk = table.size("topk", {2, 8}, {2});
        const DimExtent experts = table.size("experts", 8);
        const DimExtent hidden = table.size("hidden", {4096, 7168}, {200});
        table.input(0, "x", spec.dtype, {tokens, hidden});
        table.input(1, "ids", DataType::I32, {tokens, topk}).indicesBelow(experts);
        table.input(2, "smooth", DataType::FP32, {experts, hidden});
        table.output(3, "y", spec.out_dtype, {tokens, topk, hidden});
        table.output(4, "scale", DataType::FP32, {tokens, topk});
        table.scalar(0, "first_expert", DataType::I32).byDefault(0);
        return table;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        return detail::moe::checkChoices(problem.tokens, problem.topk, problem.experts, rules) &&
               Rows::canRun(detail::moe::rowSpecOf(spec), rowsOf(problem), rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int units) {
        return Rows::plan(detail::moe::rowSpecOf(spec), rowsOf(problem), units);
    }

    static detail::moe::SmoothquantParameters lower(const Spec& spec, const Args& args,
                                                    const Problem& problem, const LaunchPlan&) {
        return {viewOf<2>(args.tensors[0]),
                viewOf<2>(args.tensors[1]),
                viewOf<2>(args.tensors[2]),
                viewOf<3>(args.tensors[3]),
                viewOf<2>(args.tensors[4]),
                static_cast<int>(problem.tokens * problem.topk),
                static_cast<int>(problem.topk),
                static_cast<int>(problem.experts),
                args.scalars[0].i32,
                static_cast<int>(problem.hidden),
                detail::rowwise::rowShift(detail::moe::rowSpecOf(spec), problem.hidden)};
    }

    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        return Rows::cost(detail::moe::rowSpecOf(spec), rowsOf(problem), target);
    }

private:
    using Rows = Family<RowwiseSpec>;

    static constexpr RowwiseProblem rowsOf(const Problem& problem) {
        return {problem.tokens * problem.topk, problem.hidden};
    }
};

} // namespace rocm_ck
