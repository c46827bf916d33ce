// Routing by sigmoid. An expert's score is the sigmoid of its logit, and a bias is added only to
// choose by. The experts form equal groups, and only those of the `top_groups` best can be chosen.
// A group is as good as its best expert, or with a bias as the sum of its best two.
#pragma once

#include <rocm_ck/ops/rowwise/topk_softmax_spec.hpp>

namespace rocm_ck {

struct TopkSigmoidSpec {
    DataType dtype = DataType::FP32;

    constexpr bool operator==(const TopkSigmoidSpec&) const = default;
};

namespace detail::moe {

/// A token's scores lie in LDS, and its team has a thread for each group.
inline constexpr int kMaxRouted = 1024;
inline constexpr int kRoutingShift = 5;
inline constexpr int kRoutingThreads = 128;

enum RoutingScalar { kGroups, kTopGroups, kRenormalize, kRoutingScale };

struct RoutingParameters {
    StridedView<2> x, weights, indices, bias;
    int rows, cols, k, groups, top_groups;
    float scale;
    bool renormalize;
};

} // namespace detail::moe

template <>
struct Family<TopkSigmoidSpec> : DeclaredFamily<TopkSigmoidSpec> {
    using Spec = TopkSigmoidSpec;
    using Problem = TopkSoftmaxProblem;
    static constexpr std::string_view name = "topk_sigmoid";
    static constexpr std::string_view spec_type = "TopkSigmoidSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return detail::streaming::checkWideFloat(spec.dtype, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::moe;
        FamilyTable table = Family<TopkSoftmaxSpec>::table({spec.dtype, false, {}});
        table.input(3, "bias", DataType::FP32, {table.tensors[0].extents[1]}).optional();
        table.scalar(kGroups, "groups", DataType::I32).byDefault(1);
        table.scalar(kTopGroups, "top_groups", DataType::I32).byDefault(1);
        table.scalar(kRenormalize, "renormalize", DataType::I32).byDefault(0);
        table.scalar(kRoutingScale, "scale", DataType::FP32).byDefault(1);
        return table;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules rules) {
        using namespace detail::moe;
        const int groups = args.scalars[kGroups].i32;
        const int top_groups = args.scalars[kTopGroups].i32;
        if (groups < 1 || groups > 1 << kRoutingShift || problem.cols % groups != 0)
            return rules.reject("groups must be from 1 to 32, and divide the experts", groups,
                                " for the ", problem.cols, " of 'x'");
        if (top_groups < 1 || top_groups > groups)
            return rules.reject("top_groups must be from 1 to groups", top_groups, " of ", groups);
        const long_index_t eligible = problem.cols / groups * top_groups;
        return problem.k <= eligible ||
               rules.reject("there are too few experts to choose from", "'indices' has room for ",
                            problem.k, ", and the top groups have ", eligible);
    }

    static constexpr bool canRun(const Spec&, const Problem& problem, Rules rules) {
        using namespace detail::moe;
        if (problem.cols > kMaxRouted)
            return rules.reject("there are too many experts", "'x' has ", problem.cols,
                                ", and the most is ", kMaxRouted);
        return detail::rowwise::checkSizes(problem.rows, problem.cols, rules) &&
               checkGrid(workgroups(problem), 1, 1, kRoutingThreads, rules);
    }

    static constexpr LaunchPlan plan(const Spec&, const Problem& problem, int) {
        return detail::streaming::onePass(problem.k > 0 ? workgroups(problem) : 0);
    }

    static detail::moe::RoutingParameters lower(const Spec&, const Args& args,
                                                const Problem& problem, const LaunchPlan&) {
        using namespace detail::moe;
        return {viewOf<2>(args.tensors[0]),         viewOf<2>(args.tensors[1]),
                viewOf<2>(args.tensors[2]),         viewOf<2>(args.tensors[3]),
                static_cast<int>(problem.rows),     static_cast<int>(problem.cols),
                static_cast<int>(problem.k),        args.scalars[kGroups].i32,
                args.scalars[kTopGroups].i32,       args.scalars[kRoutingScale].f32,
                args.scalars[kRenormalize].i32 != 0};
    }

    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }

private:
    static constexpr long_index_t workgroups(const Problem& problem) {
        using namespace detail::moe;
        return detail::rowwise::workgroupsFor(problem.rows, kRoutingShift, kRoutingThreads);
    }
};

} // namespace rocm_ck
