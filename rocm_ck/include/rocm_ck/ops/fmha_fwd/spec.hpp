// Attention forward: O = softmax(scale Q K^T + bias) V in one kernel, and each row's log-sum-exp.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha/scores.hpp>

#include <optional>

namespace rocm_ck {

struct FmhaFwdSignature {
    DataType dtype;
    int hdim_q; ///< of Q and K
    int hdim_v; ///< of V and O
    FmhaMode mode = FmhaMode::BATCH;
    FmhaBiasType bias_type = FmhaBiasType::NONE;
    FmhaMaskType mask_type = FmhaMaskType::NO_MASK;
    bool has_dropout = false;
};

struct FmhaFwdAlgorithm {
    int pad_hdim_q = 0; ///< 0: no padding; 1 or 8: the head size may be any smaller such multiple
    int pad_hdim_v = 0;
    int block_m0 = 128;       ///< the queries of a workgroup
    int block_n0 = 128;       ///< the most keys in a step; a target takes fewer if it must
    bool specialized = false; ///< as a GEMM's Pipeline::Specialized; allows a block_m0 of 192
};

struct FmhaFwdConfig {
    FmhaFwdSignature signature;
    FmhaFwdAlgorithm algorithm = {};
};

struct FmhaFwdSpec {
    DataType dtype;
    int hdim_q;
    int hdim_v;
    FmhaMode mode;
    FmhaBiasType bias_type;
    FmhaMaskType mask_type;
    bool has_dropout;
    int pad_hdim_q;
    int pad_hdim_v;
    int block_m0;
    int block_n0;
    bool specialized = false;

    constexpr bool operator==(const FmhaFwdSpec&) const = default;
};

/// A slot that backward's main kernel also has is called, and numbered, as it is there.
namespace fmha_fwd_slots {

using namespace detail::fmha::score_slots;
inline constexpr int O = 4;

} // namespace fmha_fwd_slots

namespace detail::fmha {

struct ForwardParameters : ScoreParameters {
    Heads out;
    int workgroups; ///< along x
    int heads;
};

constexpr bool checkSpecialized(const FmhaFwdSpec& spec, GpuTarget target, Rules rules) {
    if (!checkSpecializedOptions(spec, target, rules))
        return false;
    const int bytes =
        2 * spec.block_m0 * (spec.hdim_q + 128) + 4 * spec.block_n0 * (spec.hdim_q + spec.hdim_v);
    return bytes < targetInfo(GpuTarget::sm_90).ldsBytes() ||
           rules.reject("the tiles need more LDS than the target has", bytes, " bytes");
}

} // namespace detail::fmha

template <>
struct Family<FmhaFwdSpec> : DeclaredFamily<FmhaFwdSpec> {
    using Spec = FmhaFwdSpec;
    using Problem = FmhaProblem;
    static constexpr std::string_view name = "fmha_fwd";
    static constexpr std::string_view spec_type = "FmhaFwdSpec";
    static constexpr int contract = 3;
    static constexpr int args_contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "hdim_q", spec.hdim_q);
        visit(Role::What, 3, "hdim_v", spec.hdim_v);
        visit(Role::What, 4, "mode", spec.mode);
        visit(Role::What, 5, "bias_type", spec.bias_type);
        visit(Role::What, 6, "mask_type", spec.mask_type);
        visit(Role::What, 7, "has_dropout", spec.has_dropout);
        visit(Role::How, 8, "pad_hdim_q", spec.pad_hdim_q);
        visit(Role::How, 9, "pad_hdim_v", spec.pad_hdim_v);
        visit(Role::How, 10, "block_m0", spec.block_m0);
        visit(Role::How, 11, "block_n0", spec.block_n0);
        visit(Role::How, 12, "specialized", spec.specialized);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        using namespace detail::fmha;
        if (spec.dtype != DataType::FP16 && spec.dtype != DataType::BF16)
            return rules.reject("FMHA forward only supports FP16 or BF16", spec.dtype);
        if (spec.block_m0 != 64 && spec.block_m0 != 128 &&
            !(spec.specialized && spec.block_m0 == 192))
            return rules.reject("block_m0 must be 64 or 128", spec.block_m0);
        if (spec.block_n0 != 32 && spec.block_n0 != 64 && spec.block_n0 != 128)
            return rules.reject("block_n0 must be 32, 64 or 128", spec.block_n0);
        return checkHdimQ(spec.hdim_q, rules) && checkHdimV(spec.hdim_v, rules) &&
               checkMode(spec.mode, rules) && checkScoreOptions(spec, rules) &&
               (!spec.specialized || checkSpecialized(spec, target, rules));
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_fwd_slots;
        using namespace detail::fmha;
        AttentionTable t = scoreTable(spec);
        t.output(O, "O", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_v})
            .contiguous(3)
            .inPlace(kQAndO);
        t.output(LSE, "LSE", DataType::FP32, {t.outer, t.heads_q, t.seqlen_q}).optional();
        return t;
    }

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        const bool sound = detail::fmha::refineScores(spec, args, problem, rules);
        problem.unaligned_v |= detail::fmha::anyUnaligned(args, {fmha_fwd_slots::O});
        return sound;
    }

    static detail::fmha::ForwardParameters lower(const Spec& spec, const Args& args,
                                                 const Problem& problem, const LaunchPlan& plan) {
        return {detail::fmha::lowerScores(spec.mask_type, args, problem),
                viewOf<3>(args.tensors[fmha_fwd_slots::O]), static_cast<int>(plan.grids[0].x),
                static_cast<int>(problem.heads_q)};
    }

    /// Of Q, K, V and O.
    static std::optional<std::array<detail::TensorMap, 4>>
    tensorMaps(const Spec& spec, const Args& args, const Problem&) {
        using namespace fmha_fwd_slots;
        if (!spec.specialized)
            return {};
        const auto map = [&](int slot, int box_rows) {
            return detail::fmha::mapHeads(detail::at(args.tensors, slot), box_rows);
        };
        return {{map(Q, spec.block_m0), map(K, spec.block_n0), map(V, spec.block_n0), map(O, 16)}};
    }

    static constexpr long_index_t tilesOf(const Spec& spec, const Problem& problem) {
        return detail::ceilDiv(problem.seqlen_q, spec.block_m0) * problem.heads_q * problem.batch;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        return checkSizes(problem, rules) && checkHeadsFit(spec, problem, rules) &&
               checkTiles(spec.mode, problem, problem.seqlen_q, spec.block_m0, 4 * spec.block_m0,
                          rules) &&
               (!spec.specialized || checkPersistentTiles(tilesOf(spec, problem), rules));
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int compute_units) {
        LaunchPlan plan = detail::fmha::planOverQueries(spec.mode, problem, spec.block_m0);
        if (spec.specialized && plan.passes > 0)
            plan.grids[0] = detail::fmha::persistentGrid(tilesOf(spec, problem), compute_units);
        return plan;
    }

    /// Rounds of workgroups, times the work of one. Small tiles load more for what they compute.
    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        using namespace detail::fmha;
        const GridDim grid =
            gridOver(spec.mode, problem.batch, problem.heads_q, problem.seqlen_q, spec.block_m0);
        const double blocks = static_cast<double>(grid.x) * grid.y * grid.z;
        const double rounds = blocks > target.compute_units ? blocks / target.compute_units : 1;
        return (spec.specialized ? 0.75 : 1) * rounds * (spec.block_m0 + 32) *
               (1 + 16.0 / spec.block_n0) * paddingCost(spec.pad_hdim_q) *
               paddingCost(spec.pad_hdim_v);
    }

    static constexpr Spec build(const FmhaFwdConfig& config, Rules rules) {
        const auto& [what, how] = config;
        const Spec spec{what.dtype,     what.hdim_q,    what.hdim_v,      what.mode,
                        what.bias_type, what.mask_type, what.has_dropout, how.pad_hdim_q,
                        how.pad_hdim_v, how.block_m0,   how.block_n0,     how.specialized};
        check(spec, GpuTarget::cpu, rules);
        return spec;
    }
};

consteval FmhaFwdSpec makeSpec(const FmhaFwdConfig& config) {
    return Family<FmhaFwdSpec>::build(config, Rules{});
}

constexpr Checked<FmhaFwdSpec> tryMakeSpec(const FmhaFwdConfig& config) {
    Checked<FmhaFwdSpec> result;
    result.value = Family<FmhaFwdSpec>::build(config, Rules(result.verdict));
    return result;
}

} // namespace rocm_ck
