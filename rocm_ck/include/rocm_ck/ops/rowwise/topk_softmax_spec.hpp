// The k largest entries of the softmax of each row of x[rows, cols], as a mixture of experts routes
// by. `weights` (FP32) and `indices` (I32) are [rows, k], largest first; a tie goes to the lower
// index.
#pragma once

#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>

namespace rocm_ck {

struct TopkSoftmaxSpec {
    DataType dtype;
    bool renormalize;
    RowwiseAlgorithm algorithm;

    constexpr bool operator==(const TopkSoftmaxSpec&) const = default;
};

struct TopkSoftmaxSignature {
    using Spec = TopkSoftmaxSpec;
    using Algorithm = RowwiseAlgorithm;

    DataType dtype;
    bool renormalize = false; ///< makes the k weights add up to 1
};

struct TopkSoftmaxProblem {
    long_index_t rows = 0;
    long_index_t cols = 0;
    long_index_t k = 0;
};

namespace detail::rowwise {

/// A row stays within the narrowest wave, so that each of the k rounds needs no barrier.
constexpr int rowShift(const TopkSoftmaxSpec& spec, long_index_t cols) {
    return rowShift(spec.dtype, spec.algorithm.vectors, 32, cols);
}

struct TopkParameters {
    StridedView<2> x, weights, indices;
    int rows, cols, k;
    int shift; ///< see rowShift()
};

} // namespace detail::rowwise

template <>
struct Family<TopkSoftmaxSpec> : DeclaredFamily<TopkSoftmaxSpec> {
    using Spec = TopkSoftmaxSpec;
    using Problem = TopkSoftmaxProblem;
    static constexpr std::string_view name = "topk_softmax";
    static constexpr std::string_view spec_type = "TopkSoftmaxSpec";
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "renormalize", spec.renormalize);
        visit(Role::How, 3, "workgroup_size", spec.algorithm.workgroup_size);
        visit(Role::How, 4, "vectors", spec.algorithm.vectors);
    }

    static constexpr Spec build(const TopkSoftmaxSignature& what, const RowwiseAlgorithm& how) {
        return {what.dtype, what.renormalize, how};
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::streaming;
        return checkWideFloat(spec.dtype, rules) &&
               checkWorkgroup(spec.algorithm.workgroup_size, spec.algorithm.vectors, rules);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        spec = build({fields.get("dtype", DataType::FP16), fields.get("renormalize", false)}, {});
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        FamilyTable table;
        const DimExtent rows = table.size("rows", {1, 64, 8192}, {1, 37});
        const DimExtent cols = table.size("cols", {8, 64, 256}, {8, 100});
        const DimExtent k = table.size("k", {2, 8}, {2, 8});
        table.input(0, "x", spec.dtype, {rows, cols});
        table.output(1, "weights", DataType::FP32, {rows, k});
        table.output(2, "indices", DataType::I32, {rows, k});
        return table;
    }

    static detail::rowwise::TopkParameters lower(const Spec& spec, const Args& args,
                                                 const Problem& problem, const LaunchPlan&) {
        return {viewOf<2>(args.tensors[0]),
                viewOf<2>(args.tensors[1]),
                viewOf<2>(args.tensors[2]),
                static_cast<int>(problem.rows),
                static_cast<int>(problem.cols),
                static_cast<int>(problem.k),
                detail::rowwise::rowShift(spec, problem.cols)};
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        if (!detail::rowwise::checkSizes(problem.rows, problem.cols, rules))
            return false;
        if (problem.k < 0 || problem.k > problem.cols)
            return rules.reject("k must be from 0 to cols", problem.k, " and ", problem.cols);
        return checkGrid(workgroups(spec, problem), 1, 1, spec.algorithm.workgroup_size, rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int) {
        return detail::streaming::onePass(problem.k > 0 ? workgroups(spec, problem) : 0);
    }

    /// The registers that a row takes, or the reading again of one that they cannot hold. Each of
    /// its threads also has work of its own, like that for a dozen elements.
    static constexpr double cost(const Spec& spec, const Problem& problem, const TargetInfo&) {
        const long_index_t threads = long_index_t{1}
                                     << detail::rowwise::rowShift(spec, problem.cols);
        const long_index_t held =
            threads * spec.algorithm.vectors * detail::rowwise::widthOf(spec.dtype);
        return static_cast<double>(12 * threads + (held >= problem.cols ? held : 8 * problem.cols));
    }

private:
    static constexpr long_index_t workgroups(const Spec& spec, const Problem& problem) {
        using namespace detail::rowwise;
        return workgroupsFor(problem.rows, rowShift(spec, problem.cols),
                             spec.algorithm.workgroup_size);
    }
};

} // namespace rocm_ck
