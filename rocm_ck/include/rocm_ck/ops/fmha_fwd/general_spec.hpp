// Attention forward with its options given at run time. See fmha/general.hpp.
#pragma once

#include <rocm_ck/ops/fmha/general.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

namespace rocm_ck {

struct FmhaFwdGeneralSpec : FmhaFwdSpec {
    static constexpr bool kIsGeneral = true;
};

template <>
struct Family<FmhaFwdGeneralSpec> : detail::fmha::GeneralFamily<FmhaFwdGeneralSpec, FmhaFwdSpec> {
    static constexpr std::string_view name = "fmha_fwd_general";
    static constexpr std::string_view spec_type = "FmhaFwdGeneralSpec";

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace detail::fmha;
        return refineGeneral(specialSpec<FmhaFwdSpec>(spec, args), args, specialArgs(args), problem,
                             rules);
    }

    static detail::fmha::ForwardParameters lower(const Spec& spec, const Args& args,
                                                 const Problem& problem, const LaunchPlan& plan) {
        using namespace detail::fmha;
        const auto special = specialSpec<FmhaFwdSpec>(spec, args);
        ForwardParameters parameters = Special::lower(special, specialArgs(args), problem, plan);
        lowerOptions(parameters, special.bias_type, args);
        return parameters;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        return Special::canRun(plannedSpec<FmhaFwdSpec>(spec, problem), problem, rules) &&
               checkOptionsFit(spec, problem, rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int compute_units) {
        return Special::plan(detail::fmha::plannedSpec<FmhaFwdSpec>(spec, problem), problem,
                             compute_units);
    }
};

} // namespace rocm_ck
