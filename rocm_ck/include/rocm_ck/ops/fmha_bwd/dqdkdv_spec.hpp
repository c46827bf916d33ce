// Attention backward, main kernel: the gradients of Q, K and V.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha/scores.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_tiles.hpp>

#include <optional>

namespace rocm_ck {

struct FmhaBwdDQDKDVSignature {
    DataType dtype;
    int hdim_q;
    int hdim_v;
    FmhaMode mode;
};

struct FmhaBwdDQDKDVAlgorithm {
    FmhaBiasType bias_type = FmhaBiasType::NONE;
    bool has_bias_grad = false;
    FmhaMaskType mask_type = FmhaMaskType::NO_MASK;
    bool has_dropout = false;
    bool is_deterministic = false;
    int pad_hdim_q = 0; ///< 0: no padding; 1 or 8: the head size may be any such multiple
    int pad_hdim_v = 0;
    int block_per_cu = -1;    ///< -1 takes the tile's occupancy
    bool specialized = false; ///< as a GEMM's Pipeline::Specialized
};

struct FmhaBwdDQDKDVConfig {
    FmhaBwdDQDKDVSignature signature;
    FmhaBwdDQDKDVAlgorithm algorithm = {};
};

struct FmhaBwdDQDKDVSpec {
    DataType dtype;
    int hdim_q;
    int hdim_v;
    FmhaMode mode;
    FmhaBiasType bias_type;
    bool has_bias_grad;
    FmhaMaskType mask_type;
    bool has_dropout;
    bool is_deterministic;
    int pad_hdim_q;
    int pad_hdim_v;
    int block_per_cu;
    int block_size;
    int block_n0;
    bool specialized = false;

    constexpr bool operator==(const FmhaBwdDQDKDVSpec&) const = default;
};

constexpr bool hasMask(const FmhaBwdDQDKDVSpec& spec) {
    return spec.mask_type != FmhaMaskType::NO_MASK;
}

constexpr bool usesBatchSizeSlot(const FmhaBwdDQDKDVSpec& spec) {
    return spec.is_deterministic && spec.mode == FmhaMode::BATCH;
}

namespace fmha_bwd_dqdkdv_slots {

// Q, K, V, LSE, BIAS, RANDVAL, the sequences, RAW_SCALE, and the scalars of dropout and of the
// mask.
using namespace detail::fmha::score_slots;

inline constexpr int DO = 4;
inline constexpr int D = 5;
inline constexpr int DQ_ACC = 6;
inline constexpr int DK = 7;
inline constexpr int DV = 8;
inline constexpr int DBIAS = 10;
inline constexpr int NSPLITS = 16;
inline constexpr int DQ_ACC_BATCH_OFFSET = 17;
inline constexpr int ROW_STATISTICS = 18;

inline constexpr int SCALE = 1; ///< RAW_SCALE times log2(e)
inline constexpr int NUM_HEAD_Q = 2;
inline constexpr int NHEAD_RATIO_QK = 3;
inline constexpr int P_UNDROP = 4; ///< despite its name, 1 / the probability of keeping
inline constexpr int BATCH_SIZE = 11;

constexpr int requiredTensors(const FmhaBwdDQDKDVSpec& spec) {
    if (spec.is_deterministic)
        return 1 + (spec.mode == FmhaMode::GROUP ? DQ_ACC_BATCH_OFFSET : NSPLITS);
    if (spec.mode == FmhaMode::GROUP)
        return 1 + SEQLEN_K;
    if (spec.has_dropout)
        return 1 + RANDVAL;
    if (spec.has_bias_grad)
        return 1 + DBIAS;
    return 1 + (spec.bias_type != FmhaBiasType::NONE ? BIAS : DV);
}

constexpr int requiredScalars(const FmhaBwdDQDKDVSpec& spec) {
    if (usesBatchSizeSlot(spec))
        return 1 + BATCH_SIZE;
    if (hasMask(spec))
        return 1 + MASK_TYPE;
    return 1 + (spec.has_dropout ? DROP_OFFSET : NHEAD_RATIO_QK);
}

} // namespace fmha_bwd_dqdkdv_slots

namespace detail::fmha {

constexpr void declareKeyGradients(AttentionTable& t, const FmhaBwdDQDKDVSpec& spec) {
    using namespace fmha_bwd_dqdkdv_slots;
    t.output(DK, "DK", spec.dtype, {t.outer, t.heads_k, t.seqlen_k, t.hdim_q})
        .contiguous(3)
        .inPlace(kKAndDk);
    t.output(DV, "DV", spec.dtype, {t.outer, t.heads_k, t.seqlen_k, t.hdim_v})
        .contiguous(3)
        .inPlace(kVAndDv);
    if (spec.has_bias_grad)
        t.output(DBIAS, "DBIAS", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.keys})
            .inPlace(kBiasAndDbias);
}

struct BackwardParameters : ScoreParameters {
    Heads d_out, row_sums, d_k, d_v;
    Heads statistics; ///< two floats a row
    ScoreView d_bias;
    AccumulatorView d_q;
    float undrop;
    int heads_q, heads_k;
    // Only general kernels read these.
    bool is_deterministic = false;
    StridedView<1> d_sinks{};
};

enum BackwardMap : std::uint8_t { kQMap, kKMap, kVMap, kDoMap, kDqMap, kDkMap, kDvMap, kMapCount };

/// The queries of a step. Scores, dK and dV then take 192 registers.
constexpr int specializedQueries(int hdim) { return 192 - hdim; }

constexpr bool checkSpecialized(const FmhaBwdDQDKDVSpec& spec, GpuTarget target, Rules rules) {
    return checkSpecializedOptions(spec, target, rules) &&
           ((spec.hdim_q <= 128 && spec.bias_type != FmhaBiasType::ELEMENTWISE &&
             !spec.has_bias_grad && !spec.is_deterministic) ||
            rules.reject("specialized attention backward has head sizes up to 128, takes no "
                         "elementwise bias, gives no DBIAS, and is not deterministic"));
}

} // namespace detail::fmha

template <>
struct Family<FmhaBwdDQDKDVSpec> : DeclaredFamily<FmhaBwdDQDKDVSpec> {
    using Spec = FmhaBwdDQDKDVSpec;
    static constexpr std::string_view name = "fmha_bwd_dqdkdv";
    static constexpr std::string_view spec_type = "FmhaBwdDQDKDVSpec";
    static constexpr int contract = 3;
    static constexpr int args_contract = 1;
    static constexpr int mapped_step = 1;
    using Problem = FmhaProblem;

    /// Bias, mask and dropout stand in the Algorithm, but they change the result.
    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "hdim_q", spec.hdim_q);
        visit(Role::What, 3, "hdim_v", spec.hdim_v);
        visit(Role::What, 4, "mode", spec.mode);
        visit(Role::What, 5, "bias_type", spec.bias_type);
        visit(Role::What, 6, "has_bias_grad", spec.has_bias_grad);
        visit(Role::What, 7, "mask_type", spec.mask_type);
        visit(Role::What, 8, "has_dropout", spec.has_dropout);
        visit(Role::What, 9, "is_deterministic", spec.is_deterministic);
        visit(Role::How, 10, "pad_hdim_q", spec.pad_hdim_q);
        visit(Role::How, 11, "pad_hdim_v", spec.pad_hdim_v);
        visit(Role::How, 12, "block_per_cu", spec.block_per_cu);
        visit(Role::How, 13, "block_size", spec.block_size);
        visit(Role::How, 14, "block_n0", spec.block_n0);
        visit(Role::How, 15, "specialized", spec.specialized);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        using namespace detail::fmha;
        if (!checkDtype(spec.dtype, rules) || !checkHdimQ(spec.hdim_q, rules) ||
            !checkHdimV(spec.hdim_v, rules))
            return false;
        if (spec.mode == FmhaMode::GROUP && spec.pad_hdim_q == 0 && spec.pad_hdim_v == 0)
            return rules.reject("group mode requires padding: set pad_hdim_q or pad_hdim_v");
        if (spec.has_bias_grad && spec.bias_type == FmhaBiasType::NONE)
            return rules.reject("has_bias_grad requires bias_type != NONE");
        return checkScoreOptions(spec, rules) && checkEqualHeads(spec.hdim_q, spec.hdim_v, rules) &&
               checkBlockPerCu(spec.block_per_cu, rules) && checkMode(spec.mode, rules) &&
               (!spec.specialized || checkSpecialized(spec, target, rules)) &&
               ((spec.block_size == kScoreThreads && spec.block_n0 == tilesFor(spec.hdim_q).bn0) ||
                rules.reject("block_size and block_n0 must be those that makeSpec gives",
                             spec.block_size, " and ", spec.block_n0));
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_bwd_dqdkdv_slots;
        using namespace detail::fmha;
        using enum DataType;
        AttentionTable t = scoreTable(spec);
        t.input(LSE, "LSE", FP32, {t.outer, t.heads_q, t.seqlen_q});
        t.input(DO, "DO", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_v}).contiguous(3);
        t.input(D, "D", FP32, {t.outer, t.heads_q, t.seqlen_q});
        t.accumulator(DQ_ACC, spec.is_deterministic ? NSPLITS : -1,
                      spec.is_deterministic && t.grouped ? DQ_ACC_BATCH_OFFSET : -1,
                      spec.is_deterministic)
            .is_output = true;
        declareKeyGradients(t, spec);
        if (spec.bias_type == FmhaBiasType::ELEMENTWISE)
            t.output(ROW_STATISTICS, "ROW_STATISTICS", FP32, {t.outer, t.heads_q, t.seqlen_q, 2})
                .contiguous(3)
                .optional();
        t.scalar(SCALE, "SCALE", FP32).derived();
        t.scalar(NUM_HEAD_Q, "NUM_HEAD_Q", I32).derived();
        t.scalar(NHEAD_RATIO_QK, "NHEAD_RATIO_QK", I32).derived();
        if (spec.has_dropout)
            t.scalar(P_UNDROP, "P_UNDROP", FP32).derived();
        if (usesBatchSizeSlot(spec))
            t.scalar(BATCH_SIZE, "BATCH_SIZE", I32).derived();
        return t;
    }

    static void deriveScalars(Args& args) {
        using namespace fmha_bwd_dqdkdv_slots;
        const Shape& q = args.tensors[Q].lengths;
        const index_t heads_k = args.tensors[K].lengths[1];
        args.scalars[SCALE].f32 = args.scalars[RAW_SCALE].f32 * detail::fmha::kLog2E;
        args.scalars[NUM_HEAD_Q].i32 = q[1];
        args.scalars[NHEAD_RATIO_QK].i32 = heads_k > 0 ? q[1] / heads_k : 0;
        args.scalars[P_UNDROP].f32 = 1 / args.scalars[RP_UNDROP].f32;
        args.scalars[BATCH_SIZE].i32 = q[0];
    }

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace fmha_bwd_dqdkdv_slots;
        using namespace detail::fmha;
        if (!refineScores(spec, args, problem, rules))
            return false;
        problem.unaligned_q |= anyUnaligned(args, {DK});
        problem.unaligned_v |= anyUnaligned(args, {DO, DV});
        return refineAccumulator(args, DQ_ACC, spec.is_deterministic, problem, rules) &&
               checkRepeatedScalars(spec, args, problem, rules);
    }

    static detail::fmha::BackwardParameters lower(const Spec& spec, const Args& args,
                                                  const Problem& problem, const LaunchPlan&) {
        using namespace fmha_bwd_dqdkdv_slots;
        using namespace detail::fmha;
        return {lowerScores(spec.mask_type, args, problem),
                viewOf<3>(args.tensors[DO]),
                viewOf<3>(args.tensors[D]),
                viewOf<3>(args.tensors[DK]),
                viewOf<3>(args.tensors[DV]),
                viewOf<3>(args.tensors[ROW_STATISTICS]),
                scoreView(args.tensors[DBIAS]),
                accumulatorView(args, DQ_ACC, NSPLITS, DQ_ACC_BATCH_OFFSET),
                args.scalars[P_UNDROP].f32,
                static_cast<int>(problem.heads_q),
                static_cast<int>(problem.heads_k)};
    }

    static std::optional<std::array<detail::TensorMap, detail::fmha::kMapCount>>
    tensorMaps(const Spec& spec, const Args& args, const Problem&) {
        using namespace fmha_bwd_dqdkdv_slots;
        using namespace detail::fmha;
        if (!spec.specialized)
            return {};
        const auto& all = args.tensors;
        const int queries = specializedQueries(spec.hdim_q);
        return {{mapHeads(all[Q], queries), mapHeads(all[K], spec.block_n0),
                 mapHeads(all[V], spec.block_n0), mapHeads(all[DO], queries),
                 mapHeads(all[DQ_ACC], 16, 4), mapHeads(all[DK], 16), mapHeads(all[DV], 16)}};
    }

    static constexpr long_index_t tilesOf(const Spec& spec, const Problem& problem) {
        return detail::ceilDiv(problem.seqlen_k, spec.block_n0) * detail::fmha::keyHeads(problem) *
               problem.batch;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        return checkSizes(problem, rules) && checkHeadsFit(spec, problem, rules) &&
               checkTiles(spec.mode, problem, problem.seqlen_q, kAccumulatorRows, spec.block_size,
                          rules) &&
               (spec.is_deterministic
                    ? checkGrid(problem.splits, 1, problem.batch, spec.block_size, rules)
                    : checkTiles(spec.mode, problem, problem.seqlen_k, spec.block_n0,
                                 spec.block_size, rules)) &&
               (!spec.specialized || checkPersistentTiles(tilesOf(spec, problem), rules));
    }

    /// The first pass clears DQ_ACC. In the second a workgroup has a tile of keys, or if it is
    /// deterministic a split of DQ_ACC and every tile that adds to it.
    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int compute_units) {
        using namespace detail::fmha;
        if (problem.batch == 0 || keyHeads(problem) == 0)
            return {};
        const GridDim clearing =
            gridOver(spec.mode, problem.batch, problem.heads_q > 0 ? problem.heads_q : 1,
                     problem.seqlen_q, kAccumulatorRows);
        if (spec.specialized)
            return {problem.seqlen_k > 0 ? 2 : 1,
                    {clearing, persistentGrid(tilesOf(spec, problem), compute_units)}};
        const GridDim gradients =
            spec.is_deterministic
                ? gridOver(FmhaMode::BATCH, problem.batch, keyHeads(problem), problem.splits, 1)
                : gridOver(spec.mode, problem.batch, keyHeads(problem), problem.seqlen_k,
                           spec.block_n0);
        return {2, {clearing, gradients}};
    }

    static constexpr double cost(const Spec& spec, const Problem&, const TargetInfo&) {
        using detail::fmha::paddingCost;
        return (spec.specialized ? 0.7 : 1) * paddingCost(spec.pad_hdim_q) *
               paddingCost(spec.pad_hdim_v);
    }

    /// These scalars say again what others, or the tensors, say.
    static bool checkRepeatedScalars(const Spec& spec, const Args& args, const Problem& problem,
                                     Rules rules) {
        using namespace fmha_bwd_dqdkdv_slots;
        const auto& scalars = args.scalars;
        const auto is_one = [](float ratio) { return ratio > 0.999999F && ratio < 1.000001F; };
        if (!is_one(scalars[SCALE].f32 / (scalars[RAW_SCALE].f32 * detail::fmha::kLog2E)))
            return rules.reject("SCALE must be RAW_SCALE times log2(e)");
        if (spec.has_dropout && !is_one(scalars[P_UNDROP].f32 * scalars[RP_UNDROP].f32))
            return rules.reject("P_UNDROP must be 1 / RP_UNDROP");
        if (scalars[NUM_HEAD_Q].i32 != problem.heads_q ||
            scalars[NHEAD_RATIO_QK].i32 * problem.heads_k != problem.heads_q)
            return rules.reject("NUM_HEAD_Q and NHEAD_RATIO_QK disagree with the heads of Q and K",
                                scalars[NUM_HEAD_Q].i32, " and ", scalars[NHEAD_RATIO_QK].i32,
                                " for ", problem.heads_q, " and ", problem.heads_k);
        return !usesBatchSizeSlot(spec) || scalars[BATCH_SIZE].i32 == problem.batch ||
               rules.reject("BATCH_SIZE disagrees with Q", scalars[BATCH_SIZE].i32, " for ",
                            problem.batch);
    }

    static constexpr Spec build(const FmhaBwdDQDKDVConfig& config, Rules rules) {
        const auto& [what, how] = config;
        const FmhaBwdDQDKDVTileConfig tiles = detail::fmha::tilesFor(what.hdim_q);
        const Spec spec{.dtype = what.dtype,
                        .hdim_q = what.hdim_q,
                        .hdim_v = what.hdim_v,
                        .mode = what.mode,
                        .bias_type = how.bias_type,
                        .has_bias_grad = how.has_bias_grad,
                        .mask_type = how.mask_type,
                        .has_dropout = how.has_dropout,
                        .is_deterministic = how.is_deterministic,
                        .pad_hdim_q = how.pad_hdim_q,
                        .pad_hdim_v = how.pad_hdim_v,
                        .block_per_cu = how.block_per_cu == -1 ? tiles.occupancy : how.block_per_cu,
                        .block_size = tiles.block_size(GpuTarget::gfx942),
                        .block_n0 = tiles.bn0,
                        .specialized = how.specialized};
        check(spec, GpuTarget::cpu, rules);
        return spec;
    }
};

consteval FmhaBwdDQDKDVSpec makeSpec(const FmhaBwdDQDKDVConfig& config) {
    return Family<FmhaBwdDQDKDVSpec>::build(config, Rules{});
}

constexpr Checked<FmhaBwdDQDKDVSpec> tryMakeSpec(const FmhaBwdDQDKDVConfig& config) {
    Checked<FmhaBwdDQDKDVSpec> result;
    result.value = Family<FmhaBwdDQDKDVSpec>::build(config, Rules(result.verdict));
    return result;
}

} // namespace rocm_ck
