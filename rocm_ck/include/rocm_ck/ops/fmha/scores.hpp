// What decides the scores: the options, slots and checks that forward and backward's main kernel
// have in common. Both specs name these options alike, and number these slots alike.
#pragma once

#include <rocm_ck/ops/fmha/tensors.hpp>

#include <limits>

namespace rocm_ck::detail::fmha {

namespace score_slots {

inline constexpr int Q = 0;
inline constexpr int K = 1;
inline constexpr int V = 2;
inline constexpr int LSE = 3;
inline constexpr int BIAS = 9;
inline constexpr int RANDVAL = 11;
inline constexpr int SEQSTART_Q = 12;
inline constexpr int SEQSTART_K = 13;
inline constexpr int SEQLEN_Q = 14;
inline constexpr int SEQLEN_K = 15;

inline constexpr int RAW_SCALE = 0;
inline constexpr int RP_UNDROP = 5; ///< the probability of keeping
inline constexpr int DROP_SEED = 6;
inline constexpr int DROP_OFFSET = 7;
inline constexpr int WINDOW_SIZE_LEFT = 8; ///< -1 is unbounded
inline constexpr int WINDOW_SIZE_RIGHT = 9;
inline constexpr int MASK_TYPE = 10;

} // namespace score_slots

/// The threads of a workgroup, on every target.
inline constexpr int kScoreThreads = 256;

template <class Spec>
constexpr AttentionTable scoreTable(const Spec& spec) {
    using namespace score_slots;
    AttentionTable t(spec.mode, spec.hdim_q, spec.hdim_v);
    t.input(Q, "Q", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_q})
        .contiguous(3)
        .inPlace(kQAndO);
    t.input(K, "K", spec.dtype, {t.outer, t.heads_k, t.seqlen_k, t.hdim_q})
        .contiguous(3)
        .inPlace(kKAndDk);
    t.input(V, "V", spec.dtype, {t.outer, t.heads_k, t.seqlen_k, t.hdim_v})
        .contiguous(3)
        .inPlace(kVAndDv);
    t.sequences(SEQSTART_Q, "SEQSTART_Q", SEQLEN_Q, "SEQLEN_Q", t.seqlen_q);
    t.sequences(SEQSTART_K, "SEQSTART_K", SEQLEN_K, "SEQLEN_K", t.seqlen_k);
    t.scalar(RAW_SCALE, "RAW_SCALE", DataType::FP32).value = 0.125;
    if (spec.bias_type == FmhaBiasType::ELEMENTWISE)
        t.input(BIAS, "BIAS", spec.dtype, {t.outer, t.heads_q, t.seqlen_q, t.keys})
            .inPlace(kBiasAndDbias);
    if (spec.bias_type == FmhaBiasType::ALIBI)
        t.input(BIAS, "BIAS", DataType::FP32, {t.batch, t.heads_q});
    if (spec.has_dropout) {
        t.output(RANDVAL, "RANDVAL", DataType::U8, {t.outer, t.heads_q, t.seqlen_q, t.keys})
            .optional();
        t.scalar(RP_UNDROP, "RP_UNDROP", DataType::FP32).value = 0.9;
        t.scalar(DROP_SEED, "DROP_SEED", DataType::U64);
        t.scalar(DROP_OFFSET, "DROP_OFFSET", DataType::U64).byDefault(0);
    }
    if (spec.mask_type != FmhaMaskType::NO_MASK) {
        const bool is_causal = spec.mask_type != FmhaMaskType::GENERIC;
        t.scalar(WINDOW_SIZE_LEFT, "WINDOW_SIZE_LEFT", DataType::I32).byDefault(-1);
        t.scalar(WINDOW_SIZE_RIGHT, "WINDOW_SIZE_RIGHT", DataType::I32)
            .byDefault(is_causal ? 0 : -1);
        t.scalar(MASK_TYPE, "MASK_TYPE", DataType::I32).byDefault(static_cast<int>(spec.mask_type));
    }
    return t;
}

template <class Spec>
constexpr bool checkScoreOptions(const Spec& spec, Rules rules) {
    const auto is_pad = [](int pad) { return pad == 0 || pad == 1 || pad == 8; };
    if (!is_pad(spec.pad_hdim_q))
        return rules.reject("pad_hdim_q must be 0, 1, or 8", spec.pad_hdim_q);
    if (!is_pad(spec.pad_hdim_v))
        return rules.reject("pad_hdim_v must be 0, 1, or 8", spec.pad_hdim_v);
    if (!isDeclared(spec.mask_type))
        return rules.reject(
            "mask_type must be NO_MASK, TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL, or GENERIC",
            static_cast<int>(spec.mask_type));
    return isDeclared(spec.bias_type) ||
           rules.reject("bias_type must be NONE, ELEMENTWISE or ALIBI",
                        static_cast<int>(spec.bias_type));
}

template <class Spec>
constexpr bool checkSpecializedOptions(const Spec& spec, GpuTarget target, Rules rules) {
    if (target != GpuTarget::sm_90 && target != GpuTarget::cpu)
        return rules.reject("specialized attention requires sm_90", target);
    if (spec.mode != FmhaMode::BATCH || spec.has_dropout || spec.pad_hdim_q == 1 ||
        spec.pad_hdim_v == 1 || (spec.hdim_q | spec.hdim_v) % 64 != 0)
        return rules.reject(
            "specialized attention requires BATCH mode and head sizes in multiples of 64, "
            "and has no dropout or padding to 1");
    return true;
}

inline bool checkWindows(int left, int right, Rules rules) {
    return (left >= -1 && right >= -1) ||
           rules.reject("a window is -1, for no bound, or more", left, " and ", right);
}

/// As a kernel takes it: never negative.
inline int windowOf(ScalarValue given) {
    constexpr std::uint32_t kUnbounded = 2 * kMaxSequence;
    return static_cast<int>(given.u32 < kUnbounded ? given.u32 : kUnbounded);
}

inline bool checkSoftcap(float cap, Rules rules) {
    return (cap >= 0 && cap <= 0) || (cap >= 0x1p-10F && cap <= 0x1p14F) ||
           rules.reject("softcap must be from 2^-10 to 16384, or 0 for none");
}

inline bool checkMaskScalars(FmhaMaskType mask, const Args& args, Rules rules) {
    using namespace score_slots;
    const int left = args.scalars[WINDOW_SIZE_LEFT].i32;
    const int right = args.scalars[WINDOW_SIZE_RIGHT].i32;
    const auto given = static_cast<FmhaMaskType>(args.scalars[MASK_TYPE].i32);
    if (!checkWindows(left, right, rules))
        return false;
    if (!isDeclared(given) || given == FmhaMaskType::NO_MASK ||
        (mask != FmhaMaskType::GENERIC && given != mask))
        return rules.reject("MASK_TYPE disagrees with the kernel's mask",
                            args.scalars[MASK_TYPE].i32, " for ", mask);
    return mask == FmhaMaskType::GENERIC || right == 0 ||
           rules.reject("a causal mask has a WINDOW_SIZE_RIGHT of 0", right);
}

template <class Spec>
bool checkScoreScalars(const Spec& spec, const Args& args, Rules rules) {
    using namespace score_slots;
    const float scale = args.scalars[RAW_SCALE].f32;
    if (!(scale >= std::numeric_limits<float>::min() &&
          scale <= std::numeric_limits<float>::max() / 2))
        return rules.reject("the scale, RAW_SCALE, must be positive and finite");
    if (spec.has_dropout && !(args.scalars[RP_UNDROP].f32 >= 0x1p-24F && //
                              args.scalars[RP_UNDROP].f32 <= 1))
        return rules.reject("the probability of keeping, RP_UNDROP, must be from 2^-24 to 1");
    return spec.mask_type == FmhaMaskType::NO_MASK || checkMaskScalars(spec.mask_type, args, rules);
}

/// What scoreTable() cannot say.
template <class Spec>
bool refineScores(const Spec& spec, const Args& args, FmhaProblem& problem, Rules rules) {
    using namespace score_slots;
    problem.unaligned_q = anyUnaligned(args, {Q, K});
    problem.unaligned_v = anyUnaligned(args, {V});
    if (problem.heads_k == 0 && problem.heads_q > 0)
        return rules.reject("K and V have no heads");
    return checkHeadSize(problem.hdim_q, "Q", rules) && checkHeadSize(problem.hdim_v, "V", rules) &&
           checkScoreScalars(spec, args, rules);
}

/// [batch, head, query, key].
struct ScoreView {
    Heads rows;
    long_index_t key_stride;
    int keys;
};

inline ScoreView scoreView(const TensorArg& tensor) {
    return {viewOf<3>(tensor), tensor.strides[3], tensor.lengths[3]};
}

struct ScoreParameters {
    Heads q, k, v, lse;
    ScoreView bias, draws;
    SequenceList queries, keys;
    std::uint64_t seed, offset;
    float scale;
    float keep_probability;
    int hdim_q, hdim_v;
    int heads_per_key_head;
    int window_left, window_right; ///< never negative
    bool is_top_left;
    // Only general kernels read these.
    FmhaBiasType bias_type = FmhaBiasType::NONE;
    float softcap = 0;
    StridedView<1> sinks{};
};

inline ScoreParameters lowerScores(FmhaMaskType mask, const Args& args,
                                   const FmhaProblem& problem) {
    using namespace score_slots;
    const auto heads_k = static_cast<int>(problem.heads_k);
    return {viewOf<3>(args.tensors[Q]),
            viewOf<3>(args.tensors[K]),
            viewOf<3>(args.tensors[V]),
            viewOf<3>(args.tensors[LSE]),
            scoreView(args.tensors[BIAS]),
            scoreView(args.tensors[RANDVAL]),
            sequenceList(args, SEQSTART_Q, SEQLEN_Q, problem.batch, problem.seqlen_q),
            sequenceList(args, SEQSTART_K, SEQLEN_K, problem.batch, problem.seqlen_k),
            args.scalars[DROP_SEED].u64,
            args.scalars[DROP_OFFSET].u64,
            args.scalars[RAW_SCALE].f32,
            args.scalars[RP_UNDROP].f32,
            static_cast<int>(problem.hdim_q),
            static_cast<int>(problem.hdim_v),
            heads_k > 0 ? static_cast<int>(problem.heads_q) / heads_k : 0,
            windowOf(args.scalars[WINDOW_SIZE_LEFT]),
            windowOf(args.scalars[WINDOW_SIZE_RIGHT]),
            mask != FmhaMaskType::NO_MASK &&
                args.scalars[MASK_TYPE].i32 == static_cast<int>(FmhaMaskType::TOP_LEFT_CAUSAL)};
}

} // namespace rocm_ck::detail::fmha
