// Attention forward with its options given at run time. See fmha/general.hpp.
#pragma once

#include <rocm_ck/ops/fmha/general.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

namespace rocm_ck {

struct FmhaFwdGeneralSpec : FmhaFwdSpec {
    static constexpr bool kIsGeneral = true;
};

template <>
struct Family<FmhaFwdGeneralSpec> : DeclaredFamily<FmhaFwdGeneralSpec> {
    using Spec = FmhaFwdGeneralSpec;
    using Problem = FmhaGeneralProblem;
    using Special = Family<FmhaFwdSpec>;
    static constexpr std::string_view name = "fmha_fwd_general";
    static constexpr std::string_view spec_type = "FmhaFwdGeneralSpec";
    static constexpr int contract = Special::contract;

    /// Only the first, the dtype, decides the operation.
    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        Special::fields(spec, [&](Role, int tag, const char* field_name, auto& field) {
            visit(tag == 1 ? Role::What : Role::How, tag, field_name, field);
        });
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        return Special::check(spec, target, rules) && detail::fmha::checkGeneral(spec, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        FmhaFwdSpec plain{};
        plain.dtype = spec.dtype;
        plain.hdim_q = plain.hdim_v = 64;
        plain.mask_type = FmhaMaskType::GENERIC;
        return detail::fmha::withOptions(Special::table(plain), spec.dtype);
    }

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

    static std::optional<std::array<detail::TensorMap, 4>>
    tensorMaps(const Spec& spec, const Args& args, const Problem& problem) {
        return Special::tensorMaps(spec, args, problem);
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

    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        using namespace detail::fmha;
        return generalCost(spec) *
               Special::cost(plannedSpec<FmhaFwdSpec>(spec, problem), problem, target);
    }
};

} // namespace rocm_ck
