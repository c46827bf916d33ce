// Attention backward, third kernel: dQ from its FP32 accumulator, which may come in splits.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha/tensors.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>

namespace rocm_ck {

struct FmhaBwdConvertDQSignature {
    DataType dtype;
    int hdim_q;
    FmhaMode mode;
};

struct FmhaBwdConvertDQAlgorithm {
    bool is_deterministic = true;
    bool pad_seqlen_q = true;
    bool pad_hdim_q = true;
    int block_per_cu = 2;
};

struct FmhaBwdConvertDQConfig {
    FmhaBwdConvertDQSignature signature;
    FmhaBwdConvertDQAlgorithm algorithm = {};
};

struct FmhaBwdConvertDQSpec {
    DataType dtype;
    int hdim_q;
    FmhaMode mode;
    bool is_deterministic;
    bool pad_seqlen_q;
    bool pad_hdim_q;
    int block_per_cu;
    int block_size;

    constexpr bool operator==(const FmhaBwdConvertDQSpec&) const = default;
};

namespace fmha_bwd_convert_dq_slots {

inline constexpr int DQ_ACC = 0;
inline constexpr int DQ = 1;
inline constexpr int NSPLITS_BATCH = 2;
inline constexpr int SEQSTART_Q = 2;
inline constexpr int SEQLEN_Q = 3;
inline constexpr int SEQSTART_K = 4;
inline constexpr int SEQLEN_K = 5;
inline constexpr int NSPLITS_GROUP = 6;
inline constexpr int DQ_ACC_BATCH_OFFSET_GROUP = 7;

constexpr int nsplitsSlot(const FmhaBwdConvertDQSpec& spec) {
    return spec.mode == FmhaMode::GROUP ? NSPLITS_GROUP : NSPLITS_BATCH;
}
constexpr int requiredTensors(const FmhaBwdConvertDQSpec& spec) {
    return 1 + (spec.mode == FmhaMode::GROUP ? DQ_ACC_BATCH_OFFSET_GROUP : NSPLITS_BATCH);
}
constexpr int requiredScalars(const FmhaBwdConvertDQSpec&) { return 0; }

} // namespace fmha_bwd_convert_dq_slots

namespace detail::fmha {

struct ConversionParameters {
    AccumulatorView from;
    Heads to;
    SequenceList queries;
    int hdim;
};

} // namespace detail::fmha

template <>
struct Family<FmhaBwdConvertDQSpec> : DeclaredFamily<FmhaBwdConvertDQSpec> {
    using Spec = FmhaBwdConvertDQSpec;
    static constexpr std::string_view name = "fmha_bwd_convert_dq";
    static constexpr std::string_view spec_type = "FmhaBwdConvertDQSpec";
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;
    using Problem = FmhaProblem;
    static constexpr int kBlockSize = 256;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "hdim_q", spec.hdim_q);
        visit(Role::What, 3, "mode", spec.mode);
        visit(Role::What, 4, "is_deterministic", spec.is_deterministic);
        visit(Role::How, 5, "pad_seqlen_q", spec.pad_seqlen_q);
        visit(Role::How, 6, "pad_hdim_q", spec.pad_hdim_q);
        visit(Role::How, 7, "block_per_cu", spec.block_per_cu);
        visit(Role::How, 8, "block_size", spec.block_size);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::fmha;
        return checkDtype(spec.dtype, rules) && checkHdimQ(spec.hdim_q, rules) &&
               checkSequencePadding(spec.mode, spec.pad_seqlen_q, rules) &&
               checkBlockPerCu(spec.block_per_cu, rules) && checkMode(spec.mode, rules) &&
               (spec.block_size == kBlockSize ||
                rules.reject("block_size must be 256", spec.block_size));
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_bwd_convert_dq_slots;
        using enum TensorEntry::Placement;
        detail::fmha::AttentionTable t(spec.mode, spec.hdim_q, 0);
        t.output(DQ, "DQ", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_q}).contiguous(3);
        t.sequences(SEQSTART_Q, "SEQSTART_Q", SEQLEN_Q, "SEQLEN_Q", t.seqlen_q);
        t.accumulator(DQ_ACC, nsplitsSlot(spec), t.grouped ? DQ_ACC_BATCH_OFFSET_GROUP : -1,
                      spec.is_deterministic);
        if (t.grouped) {
            t.input(SEQSTART_K, "SEQSTART_K", DataType::I32, {t.batch.plus(1)})
                .optional()
                .placed(Unused);
            t.input(SEQLEN_K, "SEQLEN_K", DataType::I32, {t.batch}).optional().placed(Unused);
        }
        return t;
    }

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace fmha_bwd_convert_dq_slots;
        using namespace detail::fmha;
        problem.unaligned_q = anyUnaligned(args, {DQ});
        return checkHeadSize(problem.hdim_q, "DQ", rules) &&
               refineAccumulator(args, DQ_ACC, spec.is_deterministic, problem, rules);
    }

    static detail::fmha::ConversionParameters lower(const Spec& spec, const Args& args,
                                                    const Problem& problem, const LaunchPlan&) {
        using namespace fmha_bwd_convert_dq_slots;
        using namespace detail::fmha;
        return {accumulatorView(args, DQ_ACC, nsplitsSlot(spec), DQ_ACC_BATCH_OFFSET_GROUP),
                viewOf<3>(args.tensors[DQ]),
                sequenceList(args, SEQSTART_Q, SEQLEN_Q, problem.batch, problem.seqlen_q),
                static_cast<int>(problem.hdim_q)};
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        return checkSizes(problem, rules) &&
               checkHeadFits("hdim_q", problem.hdim_q, problem.unaligned_q, spec.hdim_q,
                             spec.pad_hdim_q ? 1 : 0, rules) &&
               checkWholeTiles(spec.pad_seqlen_q, problem.seqlen_q, kAccumulatorRows, rules) &&
               checkTiles(spec.mode, problem, problem.seqlen_q, kAccumulatorRows, spec.block_size,
                          rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int) {
        return detail::fmha::planOverQueries(spec.mode, problem, detail::fmha::kAccumulatorRows);
    }

    static constexpr double cost(const Spec& spec, const Problem&, const TargetInfo&) {
        using detail::fmha::paddingCost;
        return paddingCost(spec.pad_seqlen_q ? 1 : 0) * paddingCost(spec.pad_hdim_q ? 1 : 0);
    }

    static constexpr Spec build(const FmhaBwdConvertDQConfig& config, Rules rules) {
        const auto& [what, how] = config;
        const Spec spec{what.dtype,       what.hdim_q,    what.mode,        how.is_deterministic,
                        how.pad_seqlen_q, how.pad_hdim_q, how.block_per_cu, kBlockSize};
        check(spec, GpuTarget::gfx942, rules);
        return spec;
    }
};

consteval FmhaBwdConvertDQSpec makeSpec(const FmhaBwdConvertDQConfig& config) {
    return Family<FmhaBwdConvertDQSpec>::build(config, Rules{});
}

constexpr Checked<FmhaBwdConvertDQSpec> tryMakeSpec(const FmhaBwdConvertDQConfig& config) {
    Checked<FmhaBwdConvertDQSpec> result;
    result.value = Family<FmhaBwdConvertDQSpec>::build(config, Rules(result.verdict));
    return result;
}

} // namespace rocm_ck
