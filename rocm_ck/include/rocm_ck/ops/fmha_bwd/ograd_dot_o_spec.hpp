// Attention backward, first kernel: D, the row sums of O times dO.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha/tensors.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>

#include <limits>

namespace rocm_ck {

struct FmhaBwdOGradDotOSignature {
    DataType dtype;
    int hdim_v;
    FmhaMode mode;
};

struct FmhaBwdOGradDotOAlgorithm {
    bool pad_seqlen_q;
    bool pad_hdim_v;
    int block_per_cu = 2;
    int block_size = 64;
};

struct FmhaBwdOGradDotOConfig {
    FmhaBwdOGradDotOSignature signature;
    FmhaBwdOGradDotOAlgorithm algorithm;
};

struct FmhaBwdOGradDotOSpec {
    DataType dtype;
    int hdim_v;
    FmhaMode mode;
    bool pad_seqlen_q;
    bool pad_hdim_v;
    int block_per_cu;
    int block_size;

    constexpr bool operator==(const FmhaBwdOGradDotOSpec&) const = default;
};

namespace fmha_bwd_ograd_dot_o_slots {

inline constexpr int O = 0;
inline constexpr int DO = 1;
inline constexpr int D = 2;
inline constexpr int SEQSTART_Q = 3;
inline constexpr int SEQLEN_Q = 4;

inline constexpr int P_UNDROP = 0; ///< multiplies D; the same value as in the main kernel, or 1

constexpr int requiredTensors(const FmhaBwdOGradDotOSpec& spec) {
    return 1 + (spec.mode == FmhaMode::GROUP ? SEQLEN_Q : D);
}
constexpr int requiredScalars(const FmhaBwdOGradDotOSpec&) { return 1 + P_UNDROP; }

} // namespace fmha_bwd_ograd_dot_o_slots

namespace detail::fmha {

struct RowSumParameters {
    Heads out, d_out, sums;
    SequenceList queries;
    int hdim;
    float undrop;
};

} // namespace detail::fmha

template <>
struct Family<FmhaBwdOGradDotOSpec> : DeclaredFamily<FmhaBwdOGradDotOSpec> {
    using Spec = FmhaBwdOGradDotOSpec;
    static constexpr std::string_view name = "fmha_bwd_ograd_dot_o";
    static constexpr std::string_view spec_type = "FmhaBwdOGradDotOSpec";
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;
    using Problem = FmhaProblem;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "hdim_v", spec.hdim_v);
        visit(Role::What, 3, "mode", spec.mode);
        visit(Role::How, 4, "pad_seqlen_q", spec.pad_seqlen_q);
        visit(Role::How, 5, "pad_hdim_v", spec.pad_hdim_v);
        visit(Role::How, 6, "block_per_cu", spec.block_per_cu);
        visit(Role::How, 7, "block_size", spec.block_size);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::fmha;
        if (!checkDtype(spec.dtype, rules) || !checkHdimV(spec.hdim_v, rules))
            return false;
        if (spec.block_size <= 0)
            return rules.reject("block_size must be positive", spec.block_size);
        if (spec.block_size % 64 != 0)
            return rules.reject("block_size must be divisible by warp size (64)", spec.block_size);
        return checkBlockPerCu(spec.block_per_cu, rules) &&
               checkSequencePadding(spec.mode, spec.pad_seqlen_q, rules) &&
               checkMode(spec.mode, rules) &&
               (spec.block_size <= kMaxWorkgroupSize ||
                rules.reject("block_size exceeds the workgroup limit of 1024 threads",
                             spec.block_size));
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_bwd_ograd_dot_o_slots;
        detail::fmha::AttentionTable t(spec.mode, 0, spec.hdim_v);
        t.input(O, "O", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_v}).contiguous(3);
        t.input(DO, "DO", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_v}).contiguous(3);
        t.output(D, "D", DataType::FP32, {t.outer, t.heads_q, t.seqlen_q});
        t.sequences(SEQSTART_Q, "SEQSTART_Q", SEQLEN_Q, "SEQLEN_Q", t.seqlen_q);
        t.scalar(P_UNDROP, "P_UNDROP", DataType::FP32).byDefault(1);
        return t;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules rules) {
        using namespace fmha_bwd_ograd_dot_o_slots;
        const float factor = args.scalars[P_UNDROP].f32;
        problem.unaligned_v = detail::fmha::anyUnaligned(args, {O, DO});
        return detail::fmha::checkHeadSize(problem.hdim_v, "O", rules) &&
               ((factor > 0 && factor <= std::numeric_limits<float>::max()) ||
                rules.reject("P_UNDROP must be positive and finite; it is 1 without dropout"));
    }

    static detail::fmha::RowSumParameters lower(const Spec&, const Args& args,
                                                const Problem& problem, const LaunchPlan&) {
        using namespace fmha_bwd_ograd_dot_o_slots;
        return {
            viewOf<3>(args.tensors[O]),
            viewOf<3>(args.tensors[DO]),
            viewOf<3>(args.tensors[D]),
            detail::fmha::sequenceList(args, SEQSTART_Q, SEQLEN_Q, problem.batch, problem.seqlen_q),
            static_cast<int>(problem.hdim_v),
            args.scalars[P_UNDROP].f32};
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        return checkSizes(problem, rules) &&
               checkHeadFits("hdim_v", problem.hdim_v, problem.unaligned_v, spec.hdim_v,
                             spec.pad_hdim_v ? 1 : 0, rules) &&
               checkWholeTiles(spec.pad_seqlen_q, problem.seqlen_q, spec.block_size, rules) &&
               checkTiles(spec.mode, problem, problem.seqlen_q, spec.block_size, spec.block_size,
                          rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int) {
        return detail::fmha::planOverQueries(spec.mode, problem, spec.block_size);
    }

    static constexpr double cost(const Spec& spec, const Problem&, const TargetInfo&) {
        using detail::fmha::paddingCost;
        return paddingCost(spec.pad_seqlen_q ? 1 : 0) * paddingCost(spec.pad_hdim_v ? 1 : 0);
    }

    static constexpr Spec build(const FmhaBwdOGradDotOConfig& config, Rules rules) {
        const auto& [what, how] = config;
        const Spec spec{what.dtype,     what.hdim_v,      what.mode,     how.pad_seqlen_q,
                        how.pad_hdim_v, how.block_per_cu, how.block_size};
        check(spec, GpuTarget::gfx942, rules);
        return spec;
    }
};

consteval FmhaBwdOGradDotOSpec makeSpec(const FmhaBwdOGradDotOConfig& config) {
    return Family<FmhaBwdOGradDotOSpec>::build(config, Rules{});
}

constexpr Checked<FmhaBwdOGradDotOSpec> tryMakeSpec(const FmhaBwdOGradDotOConfig& config) {
    Checked<FmhaBwdOGradDotOSpec> result;
    result.value = Family<FmhaBwdOGradDotOSpec>::build(config, Rules(result.verdict));
    return result;
}

} // namespace rocm_ck
