// What decides the scores: the options, slots and checks that forward and backward's main kernel
// have in common. Both specs name these options alike, and number these slots alike.
#pragma once

#include <rocm_ck/ops/fmha/args_reader.hpp>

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
constexpr void addScoreSlots(Slots& slots, const Spec& spec) {
    using namespace score_slots;
    addTensor(slots, Q, "Q", spec.dtype);
    addTensor(slots, K, "K", spec.dtype);
    addTensor(slots, V, "V", spec.dtype);
    addScalar(slots, RAW_SCALE, "RAW_SCALE", DataType::FP32);
    if (spec.bias_type != FmhaBiasType::NONE)
        addTensor(slots, BIAS, "BIAS",
                  spec.bias_type == FmhaBiasType::ALIBI ? DataType::FP32 : spec.dtype);
    if (spec.has_dropout) {
        addTensor(slots, RANDVAL, "RANDVAL", DataType::U8, true);
        addScalar(slots, RP_UNDROP, "RP_UNDROP", DataType::FP32);
        addScalar(slots, DROP_SEED, "DROP_SEED", DataType::U64);
        addScalar(slots, DROP_OFFSET, "DROP_OFFSET", DataType::U64);
    }
    if (spec.mode == FmhaMode::GROUP) {
        addTensor(slots, SEQSTART_Q, "SEQSTART_Q", DataType::I32);
        addTensor(slots, SEQSTART_K, "SEQSTART_K", DataType::I32);
        addTensor(slots, SEQLEN_Q, "SEQLEN_Q", DataType::I32, true);
        addTensor(slots, SEQLEN_K, "SEQLEN_K", DataType::I32, true);
    }
    if (spec.mask_type != FmhaMaskType::NO_MASK) {
        addScalar(slots, WINDOW_SIZE_LEFT, "WINDOW_SIZE_LEFT", DataType::I32);
        addScalar(slots, WINDOW_SIZE_RIGHT, "WINDOW_SIZE_RIGHT", DataType::I32);
        addScalar(slots, MASK_TYPE, "MASK_TYPE", DataType::I32);
    }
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

inline bool checkMaskScalars(FmhaMaskType mask, const Args& args, Rules rules) {
    using namespace score_slots;
    const int left = args.scalars[WINDOW_SIZE_LEFT].i32;
    const int right = args.scalars[WINDOW_SIZE_RIGHT].i32;
    const auto given = static_cast<FmhaMaskType>(args.scalars[MASK_TYPE].i32);
    if (left < -1 || right < -1)
        return rules.reject("a window is -1, for no bound, or more", left, " and ", right);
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

/// Reads the sizes from Q, K and V, and checks every slot of addScoreSlots().
template <class Spec>
bool readScores(const Spec& spec, const Args& args, FmhaProblem& problem, Rules rules) {
    using namespace score_slots;
    const ArgsReader reader(args, spec.mode, problem, rules);
    problem.heads_k = args.tensors[K].lengths[1];
    problem.seqlen_k = args.tensors[K].lengths[2];
    problem.hdim_q = args.tensors[Q].lengths[3];
    problem.hdim_v = args.tensors[V].lengths[3];
    if (!reader.readQueries(Q, SEQSTART_Q) || !reader.rows(Q, "Q", Side::Queries, Head::Q) ||
        !reader.rows(K, "K", Side::Keys, Head::Q) || !reader.rows(V, "V", Side::Keys, Head::V) ||
        !reader.sequences(SEQSTART_Q, SEQLEN_Q) || !reader.sequences(SEQSTART_K, SEQLEN_K))
        return false;
    if (problem.heads_k == 0 && problem.heads_q > 0)
        return rules.reject("K and V have no heads");
    if (spec.bias_type == FmhaBiasType::ELEMENTWISE && !reader.scores(BIAS, "BIAS", 2))
        return false;
    if (spec.bias_type == FmhaBiasType::ALIBI &&
        !reader.tensor(BIAS, "BIAS", {problem.batch, problem.heads_q}, 4))
        return false;
    if (spec.has_dropout && args.tensors[RANDVAL].ptr != nullptr &&
        !reader.scores(RANDVAL, "RANDVAL", 1, Access::Write))
        return false;
    return checkScoreScalars(spec, args, rules);
}

} // namespace rocm_ck::detail::fmha
