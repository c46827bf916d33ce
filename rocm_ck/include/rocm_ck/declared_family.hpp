// What a family gets from its FamilyTable, and how it lowers checked Args into its kernels'
// parameters. docs/kernels.md has a worked example.
#pragma once

#include <rocm_ck/detail/table_checks.hpp>
#include <rocm_ck/family.hpp>
#include <rocm_ck/family_table.hpp>

#include <cstring>
#include <type_traits>

namespace rocm_ck {

template <class Spec>
concept DeclaredSpec = requires(const Spec& spec) { Family<Spec>::table(spec); };

/// A LaunchPlan for any number of kernels. A step whose grid is empty is left out.
template <std::size_t Count>
struct StepPlan {
    static_assert(Count <= kMaxPlanSteps, "an operation has at most eight steps");

    std::array<GridDim, Count> grids{};
    long_index_t workspace_bytes = 0;
};

/// A tensor as a kernel's parameter. Its lengths are among the other parameters, once.
template <std::size_t Rank>
struct StridedView {
    const void* ptr;
    std::array<long_index_t, Rank> strides;
};

template <std::size_t Rank>
constexpr StridedView<Rank> viewOf(const TensorArg& tensor) {
    StridedView<Rank> view{tensor.ptr, {}};
    for (std::size_t i = 0; i < Rank; ++i)
        view.strides[i] = tensor.strides[i];
    return view;
}

namespace detail {

template <class Spec, class Problem>
bool readDeclaredProblem(const Spec& spec, TableChecks& checks, const Args& args, Problem& problem,
                         Rules rules) {
    SizeValues sizes{};
    if (!checks.shapes(sizes))
        return false;
    std::memcpy(static_cast<void*>(&problem), sizes.data(), sizeof problem);
    if constexpr (requires { Family<Spec>::refine(spec, args, problem, rules); })
        return Family<Spec>::refine(spec, args, problem, rules);
    return true;
}

/// The one parameter of a step's kernel. Without a `lower`, that is Args.
template <int Step, class Spec, class Problem, class Plan>
auto lowerStep(const Spec& spec, const Args& args, const Problem& problem, const Plan& plan) {
    if constexpr (requires { Family<Spec>::template lower<Step>(spec, args, problem, plan); })
        return Family<Spec>::template lower<Step>(spec, args, problem, plan);
    else if constexpr (requires { Family<Spec>::lower(spec, args, problem, plan); })
        return Family<Spec>::lower(spec, args, problem, plan);
    else
        return args;
}

template <class Spec>
using PlanOf = decltype(Family<Spec>::plan(std::declval<Spec>(), {}, 0));

template <class Spec, int Step>
using ParametersOf = decltype(lowerStep<Step>(std::declval<Spec>(), Args{},
                                              typename Family<Spec>::Problem{}, PlanOf<Spec>{}));

template <class Spec>
inline constexpr int kStepCount = std::tuple_size_v<decltype(PlanOf<Spec>::grids)>;

/// The one step that can have tensor maps: the first, unless the family names another.
template <class Spec>
inline constexpr int kMappedStepOf = 0;
template <class Spec>
    requires requires { Family<Spec>::mapped_step; }
inline constexpr int kMappedStepOf<Spec> = Family<Spec>::mapped_step;

/// Of all steps together, or 0 for Args. A kernel and its loader must agree on it.
template <class Spec>
constexpr std::uint32_t parameterBytes() {
    if constexpr (std::is_same_v<ParametersOf<Spec, 0>, Args>)
        return 0;
    else
        return []<int... Step>(std::integer_sequence<int, Step...>) {
            return static_cast<std::uint32_t>((sizeof(ParametersOf<Spec, Step>) + ...));
        }(std::make_integer_sequence<int, kStepCount<Spec>>{});
}

} // namespace detail

/// The base of a Family that has a `table(spec)`.
template <class Spec>
struct DeclaredFamily {
    static constexpr Slots slots(const Spec& spec) { return Family<Spec>::table(spec).slots(); }

    /// Checks shapes and strides, but takes null pointers. A launch also checks the addresses.
    template <class Problem>
    static bool readProblem(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        const FamilyTable table = Family<Spec>::table(spec);
        detail::TableChecks checks(table, args, rules);
        return detail::readDeclaredProblem(spec, checks, args, problem, rules);
    }
};

} // namespace rocm_ck
