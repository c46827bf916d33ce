// Attention backward's main kernel with its options given at run time. See fmha/general.hpp.
#pragma once

#include <rocm_ck/ops/fmha/general.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>

namespace rocm_ck {

struct FmhaBwdGeneralSpec : FmhaBwdDQDKDVSpec {
    static constexpr bool kIsGeneral = true;
};

template <>
struct Family<FmhaBwdGeneralSpec>
    : detail::fmha::GeneralFamily<FmhaBwdGeneralSpec, FmhaBwdDQDKDVSpec> {
    static constexpr std::string_view name = "fmha_bwd_general";
    static constexpr std::string_view spec_type = "FmhaBwdGeneralSpec";

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_bwd_dqdkdv_slots;
        using namespace detail::fmha;
        using namespace general_slots;
        FamilyTable t = GeneralFamily::table(spec);
        const auto& q = t.tensors[0].extents;
        t.output(DBIAS, "DBIAS", spec.dtype, {q[0], q[1], q[2], DimExtent(1).orAny()})
            .inPlace(kBiasAndDbias)
            .optional();
        t.output(ROW_STATISTICS, "ROW_STATISTICS", DataType::FP32, {q[0], q[1], q[2], 2})
            .contiguous(3)
            .optional();
        t.output(DSINKS, "DSINKS", DataType::FP32, {q[1]}).optional();
        t.scalar(DETERMINISTIC, "DETERMINISTIC", DataType::I32).byDefault(0);
        return t;
    }

    static void deriveScalars(Args& args) { Special::deriveScalars(args); }

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace detail::fmha;
        using namespace general_slots;
        const FmhaBwdDQDKDVSpec special = specialOf(spec, args);
        if (asksFor(args, DSINKS) && !asksFor(args, SINKS))
            return rules.reject("'DSINKS' needs 'SINKS'");
        if (special.has_bias_grad && args.scalars[SOFTCAP].f32 > 0)
            return rules.reject("'DBIAS' cannot be computed together with a softcap");
        if (!refineGeneral(special, args, argsOf(args), problem, rules))
            return false;
        problem.is_deterministic = special.is_deterministic ? 1 : 0;
        problem.has_bias_grad = special.has_bias_grad ? 1 : 0;
        return true;
    }

    static detail::fmha::BackwardParameters lower(const Spec& spec, const Args& args,
                                                  const Problem& problem, const LaunchPlan& plan) {
        using namespace detail::fmha;
        const FmhaBwdDQDKDVSpec special = specialOf(spec, args);
        BackwardParameters parameters = Special::lower(special, argsOf(args), problem, plan);
        lowerOptions(parameters, special.bias_type, args);
        if (special.bias_type != FmhaBiasType::ELEMENTWISE)
            parameters.statistics = {};
        parameters.is_deterministic = special.is_deterministic;
        parameters.d_sinks = viewOf<1>(args.tensors[general_slots::DSINKS]);
        return parameters;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        if (problem.is_deterministic != 0 && !spec.is_deterministic)
            return rules.reject("the kernel is not deterministic");
        if (problem.has_bias_grad != 0 && !spec.has_bias_grad)
            return rules.reject("the kernel gives no DBIAS");
        return Special::canRun(plannedOf(spec, problem), problem, rules) &&
               detail::fmha::checkOptionsFit(spec, problem, rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int compute_units) {
        return Special::plan(plannedOf(spec, problem), problem, compute_units);
    }

private:
    static FmhaBwdDQDKDVSpec specialOf(const Spec& spec, const Args& args) {
        using namespace detail::fmha;
        auto special = specialSpec<FmhaBwdDQDKDVSpec>(spec, args);
        special.has_bias_grad = asksFor(args, fmha_bwd_dqdkdv_slots::DBIAS);
        special.is_deterministic = args.scalars[general_slots::DETERMINISTIC].i32 != 0;
        return special;
    }

    static Args argsOf(const Args& given) {
        Args args = detail::fmha::specialArgs(given);
        deriveScalars(args);
        return args;
    }

    static constexpr FmhaBwdDQDKDVSpec plannedOf(const Spec& spec, const Problem& problem) {
        auto special = detail::fmha::plannedSpec<FmhaBwdDQDKDVSpec>(spec, problem);
        special.is_deterministic = problem.is_deterministic != 0;
        return special;
    }
};

} // namespace rocm_ck
