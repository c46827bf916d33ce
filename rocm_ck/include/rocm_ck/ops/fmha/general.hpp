// General kernels take at run time the options that the others fix when they are compiled. Their
// specs say which options they can take, and a launch's arguments say which it does. Such a launch
// is checked and planned as that of the special spec with just those options.
#pragma once

#include <rocm_ck/ops/fmha/scores.hpp>

namespace rocm_ck {

/// Each further member is 0 or 1.
struct FmhaGeneralProblem : FmhaProblem {
    long_index_t is_grouped = 0;
    long_index_t has_bias = 0; ///< an elementwise one
    long_index_t has_dropout = 0;
    long_index_t is_deterministic = 0;
    long_index_t has_bias_grad = 0;
};

namespace detail::fmha {

namespace general_slots {

inline constexpr int SLOPES = 16;
inline constexpr int SINKS = 17;
inline constexpr int DSINKS = 19;

inline constexpr int SOFTCAP = 12;
inline constexpr int DETERMINISTIC = 13;

} // namespace general_slots

/// From the table of a kernel that has a GENERIC mask and no other option.
constexpr FamilyTable withOptions(FamilyTable t, DataType dtype) {
    using namespace score_slots;
    using namespace general_slots;
    using enum DataType;
    const DimExtent batch = t.tensors[0].extents[0];
    const DimExtent heads = t.tensors[0].extents[1];
    const DimExtent queries = t.tensors[0].extents[2];
    const DimExtent any = DimExtent(1).orAny();
    t.input(BIAS, "BIAS", dtype, {batch, heads, queries, any}).inPlace(kBiasAndDbias).optional();
    t.input(SLOPES, "SLOPES", FP32, {any, heads}).optional();
    t.input(SINKS, "SINKS", FP32, {heads}).optional();
    t.input(SEQSTART_Q, "SEQSTART_Q", I32, {any}).optional();
    t.input(SEQSTART_K, "SEQSTART_K", I32, {any}).optional();
    t.input(SEQLEN_Q, "SEQLEN_Q", I32, {any}).optional();
    t.input(SEQLEN_K, "SEQLEN_K", I32, {any}).optional();
    t.scalar(RP_UNDROP, "RP_UNDROP", FP32).byDefault(1);
    t.scalar(DROP_SEED, "DROP_SEED", U64).byDefault(0);
    t.scalar(DROP_OFFSET, "DROP_OFFSET", U64).byDefault(0);
    t.scalar(SOFTCAP, "SOFTCAP", FP32).byDefault(0);
    return t;
}

/// A question about kernels has shapes without any addresses.
inline bool asksFor(const Args& args, int slot) {
    return hasTensor(args, slot) ||
           (!hasTensor(args, score_slots::Q) && !hasTensor(args, score_slots::K) &&
            at(args.tensors, slot).lengths != Shape{});
}

/// Sets the options that these arguments ask for.
template <class Special>
Special specialSpec(Special spec, const Args& args) {
    using namespace score_slots;
    using enum FmhaBiasType;
    const float keep = args.scalars[RP_UNDROP].f32;
    spec.mode = asksFor(args, SEQSTART_Q) ? FmhaMode::GROUP : FmhaMode::BATCH;
    spec.bias_type = asksFor(args, general_slots::SLOPES) ? ALIBI : NONE;
    spec.bias_type = asksFor(args, BIAS) ? ELEMENTWISE : spec.bias_type;
    spec.has_dropout = !(keep >= 1 && keep <= 1);
    return spec;
}

inline Args specialArgs(Args args) {
    using namespace general_slots;
    if (asksFor(args, SLOPES))
        args.tensors[score_slots::BIAS] = args.tensors[SLOPES];
    args.tensors[SLOPES] = args.tensors[SINKS] = args.tensors[score_slots::RANDVAL] = {};
    return args;
}

template <class Special>
bool refineGeneral(const Special& special, const Args& args, const Args& special_args,
                   FmhaGeneralProblem& problem, Rules rules) {
    using namespace score_slots;
    using namespace general_slots;
    if (asksFor(args, BIAS) && asksFor(args, SLOPES))
        return rules.reject("give 'BIAS' or 'SLOPES', not both");
    if (asksFor(args, SEQSTART_Q) != asksFor(args, SEQSTART_K) ||
        (!asksFor(args, SEQSTART_Q) && (asksFor(args, SEQLEN_Q) || asksFor(args, SEQLEN_K))))
        return rules.reject("group mode needs both 'SEQSTART_Q' and 'SEQSTART_K'");
    FmhaProblem sizes;
    if (!Family<Special>::readProblem(special, special_args, sizes, rules))
        return false;
    problem = {sizes, special.mode == FmhaMode::GROUP,
               special.bias_type == FmhaBiasType::ELEMENTWISE, special.has_dropout};
    return checkSoftcap(args.scalars[SOFTCAP].f32, rules);
}

inline void lowerOptions(ScoreParameters& parameters, FmhaBiasType bias_type, const Args& args) {
    parameters.bias_type = bias_type;
    parameters.softcap = args.scalars[general_slots::SOFTCAP].f32;
    parameters.sinks = viewOf<1>(args.tensors[general_slots::SINKS]);
}

/// The special spec whose grids a problem gets.
template <class Special>
constexpr Special plannedSpec(Special spec, const FmhaGeneralProblem& problem) {
    spec.mode = problem.is_grouped != 0 ? FmhaMode::GROUP : FmhaMode::BATCH;
    return spec;
}

/// One for GROUP mode also takes batches, and one for an ELEMENTWISE bias also takes ALiBi.
template <class Special>
constexpr bool checkOptionsFit(const Special& spec, const FmhaGeneralProblem& problem,
                               Rules rules) {
    if (problem.is_grouped != 0 && spec.mode != FmhaMode::GROUP)
        return rules.reject("the kernel has no group mode");
    if (problem.has_bias != 0 && spec.bias_type != FmhaBiasType::ELEMENTWISE)
        return rules.reject("the kernel takes no elementwise bias");
    return problem.has_dropout == 0 || spec.has_dropout ||
           rules.reject("the kernel has no dropout");
}

/// What the two general families have in common.
template <class General, class SpecialSpec>
struct GeneralFamily : DeclaredFamily<General> {
    using Spec = General;
    using Problem = FmhaGeneralProblem;
    using Special = Family<SpecialSpec>;
    static constexpr int contract = Special::contract;
    static constexpr int mapped_step = kMappedStepOf<SpecialSpec>;

    /// Only the first, the dtype, decides the operation.
    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        Special::fields(spec, [&](Role, int tag, const char* field_name, auto& field) {
            visit(tag == 1 ? Role::What : Role::How, tag, field_name, field);
        });
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        return Special::check(spec, target, rules) &&
               ((spec.mask_type == FmhaMaskType::GENERIC && spec.bias_type != FmhaBiasType::NONE) ||
                rules.reject("a general kernel has the GENERIC mask, and takes at least ALIBI"));
    }

    static constexpr FamilyTable table(const Spec& spec) {
        SpecialSpec plain{};
        plain.dtype = spec.dtype;
        plain.hdim_q = plain.hdim_v = 64;
        plain.mask_type = FmhaMaskType::GENERIC;
        return withOptions(Special::table(plain), spec.dtype);
    }

    static auto tensorMaps(const Spec& spec, const Args& args, const Problem& problem) {
        return Special::tensorMaps(spec, args, problem);
    }

    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        // Larger heads cost their arithmetic, and unused options their registers.
        return (spec.hdim_q + spec.hdim_v) * (spec.has_dropout ? 1.2 : 1) *
               Special::cost(plannedSpec<SpecialSpec>(spec, problem), problem, target);
    }
};

} // namespace detail::fmha
} // namespace rocm_ck
