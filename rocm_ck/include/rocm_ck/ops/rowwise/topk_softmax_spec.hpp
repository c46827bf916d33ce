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

} // namespace detail::rowwise

template <>
struct Family<TopkSoftmaxSpec> {
    using Spec = TopkSoftmaxSpec;
    using Problem = TopkSoftmaxProblem;
    static constexpr std::string_view name = "topk_softmax";
    static constexpr std::string_view spec_type = "TopkSoftmaxSpec";
    static constexpr int contract = 1;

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

    static constexpr Slots slots(const Spec& spec) {
        using detail::streaming::addTensor;
        Slots result;
        addTensor(result, 0, "x", spec.dtype);
        addTensor(result, 1, "weights", DataType::FP32);
        addTensor(result, 2, "indices", DataType::I32);
        return result;
    }

    static bool readProblem(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        const detail::streaming::TensorChecks is(args, rules);
        const Shape& matrix = args.tensors[0].lengths;
        const Shape chosen = makeShape(matrix[0], args.tensors[1].lengths[1]);
        problem = {matrix[0], matrix[1], chosen[1]};
        return is.unbatched() && is.input(0, "x", spec.dtype, 2, matrix) &&
               is.output(1, "weights", DataType::FP32, 2, chosen) &&
               is.output(2, "indices", DataType::I32, 2, chosen);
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

    /// The registers that a row takes, or the reading again of one that they cannot hold.
    static constexpr double cost(const Spec& spec, const Problem& problem, const TargetInfo&) {
        const long_index_t held =
            long_index_t{spec.algorithm.vectors} * detail::rowwise::widthOf(spec.dtype)
            << detail::rowwise::rowShift(spec, problem.cols);
        return static_cast<double>(held >= problem.cols ? held : 8 * problem.cols);
    }

private:
    static constexpr long_index_t workgroups(const Spec& spec, const Problem& problem) {
        using namespace detail::rowwise;
        return workgroupsFor(problem.rows, rowShift(spec, problem.cols),
                             spec.algorithm.workgroup_size);
    }
};

} // namespace rocm_ck
