// Attention backward, main kernel: the gradients of Q, K and V.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_tiles.hpp>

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
    int block_per_cu = -1; ///< -1 takes the tile's occupancy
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

    constexpr bool operator==(const FmhaBwdDQDKDVSpec&) const = default;
};

constexpr bool hasMask(const FmhaBwdDQDKDVSpec& spec) {
    return spec.mask_type != FmhaMaskType::NO_MASK;
}

constexpr bool usesBatchSizeSlot(const FmhaBwdDQDKDVSpec& spec) {
    return spec.is_deterministic && spec.mode == FmhaMode::BATCH;
}

namespace fmha_bwd_dqdkdv_slots {

inline constexpr int Q = 0;
inline constexpr int K = 1;
inline constexpr int V = 2;
inline constexpr int LSE = 3;
inline constexpr int DO = 4;
inline constexpr int D = 5;
inline constexpr int DQ_ACC = 6;
inline constexpr int DK = 7;
inline constexpr int DV = 8;
inline constexpr int BIAS = 9;
inline constexpr int DBIAS = 10;
inline constexpr int RANDVAL = 11;
inline constexpr int SEQSTART_Q = 12;
inline constexpr int SEQSTART_K = 13;
inline constexpr int SEQLEN_Q = 14;
inline constexpr int SEQLEN_K = 15;
inline constexpr int NSPLITS = 16;
inline constexpr int DQ_ACC_BATCH_OFFSET = 17;

inline constexpr int RAW_SCALE = 0;
inline constexpr int SCALE = 1; ///< RAW_SCALE times log2(e)
inline constexpr int NUM_HEAD_Q = 2;
inline constexpr int NHEAD_RATIO_QK = 3;
inline constexpr int P_UNDROP = 4;  ///< despite its name, 1 / the probability of keeping
inline constexpr int RP_UNDROP = 5; ///< the probability of keeping
inline constexpr int DROP_SEED = 6;
inline constexpr int DROP_OFFSET = 7;
inline constexpr int WINDOW_SIZE_LEFT = 8; ///< -1 is unbounded
inline constexpr int WINDOW_SIZE_RIGHT = 9;
inline constexpr int MASK_TYPE = 10;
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

template <>
struct Family<FmhaBwdDQDKDVSpec> {
    using Spec = FmhaBwdDQDKDVSpec;
    static constexpr std::string_view name = "fmha_bwd_dqdkdv";
    static constexpr std::string_view spec_type = "FmhaBwdDQDKDVSpec";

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
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::fmha;
        const auto is_pad = [](int pad) { return pad == 0 || pad == 1 || pad == 8; };
        if (!checkDtype(spec.dtype, rules) || !checkHdimQ(spec.hdim_q, rules) ||
            !checkHdimV(spec.hdim_v, rules))
            return false;
        if (spec.mode == FmhaMode::GROUP && spec.pad_hdim_q == 0 && spec.pad_hdim_v == 0)
            return rules.reject("group mode requires padding: set pad_hdim_q or pad_hdim_v");
        if (spec.has_bias_grad && spec.bias_type == FmhaBiasType::NONE)
            return rules.reject("has_bias_grad requires bias_type != NONE");
        if (!is_pad(spec.pad_hdim_q))
            return rules.reject("pad_hdim_q must be 0, 1, or 8", spec.pad_hdim_q);
        if (!is_pad(spec.pad_hdim_v))
            return rules.reject("pad_hdim_v must be 0, 1, or 8", spec.pad_hdim_v);
        if (!detail::isDeclared(spec.mask_type))
            return rules.reject(
                "mask_type must be NO_MASK, TOP_LEFT_CAUSAL, BOTTOM_RIGHT_CAUSAL, or GENERIC",
                static_cast<int>(spec.mask_type));
        return checkEqualHeads(spec.hdim_q, spec.hdim_v, rules) &&
               checkBlockPerCu(spec.block_per_cu, rules) && checkMode(spec.mode, rules) &&
               (detail::isDeclared(spec.bias_type) ||
                rules.reject("bias_type must be NONE, ELEMENTWISE or ALIBI",
                             static_cast<int>(spec.bias_type)));
    }

    static constexpr Slots slots(const Spec& spec) {
        using namespace fmha_bwd_dqdkdv_slots;
        using namespace detail::fmha;
        Slots result{.num_tensors = requiredTensors(spec), .num_scalars = requiredScalars(spec)};
        addTensor(result, Q, "Q", spec.dtype);
        addTensor(result, K, "K", spec.dtype);
        addTensor(result, V, "V", spec.dtype);
        addTensor(result, LSE, "LSE", DataType::FP32);
        addTensor(result, DO, "DO", spec.dtype);
        addTensor(result, D, "D", DataType::FP32);
        addTensor(result, DQ_ACC, "DQ_ACC", DataType::FP32);
        addTensor(result, DK, "DK", spec.dtype);
        addTensor(result, DV, "DV", spec.dtype);
        addScalar(result, RAW_SCALE, "RAW_SCALE", DataType::FP32);
        addScalar(result, SCALE, "SCALE", DataType::FP32);
        addScalar(result, NUM_HEAD_Q, "NUM_HEAD_Q", DataType::I32);
        addScalar(result, NHEAD_RATIO_QK, "NHEAD_RATIO_QK", DataType::I32);
        if (spec.bias_type != FmhaBiasType::NONE)
            addTensor(result, BIAS, "BIAS",
                      spec.bias_type == FmhaBiasType::ALIBI ? DataType::FP32 : spec.dtype);
        if (spec.has_bias_grad)
            addTensor(result, DBIAS, "DBIAS", spec.dtype);
        if (spec.has_dropout) {
            addTensor(result, RANDVAL, "RANDVAL", DataType::U8);
            addScalar(result, P_UNDROP, "P_UNDROP", DataType::FP32);
            addScalar(result, RP_UNDROP, "RP_UNDROP", DataType::FP32);
            addScalar(result, DROP_SEED, "DROP_SEED", DataType::U64);
            addScalar(result, DROP_OFFSET, "DROP_OFFSET", DataType::U64);
        }
        if (spec.mode == FmhaMode::GROUP) {
            addTensor(result, SEQSTART_Q, "SEQSTART_Q", DataType::I32);
            addTensor(result, SEQSTART_K, "SEQSTART_K", DataType::I32);
            addTensor(result, SEQLEN_Q, "SEQLEN_Q", DataType::I32, true);
            addTensor(result, SEQLEN_K, "SEQLEN_K", DataType::I32, true);
        }
        if (spec.is_deterministic) {
            addTensor(result, NSPLITS, "NSPLITS", DataType::I32);
            addTensor(result, DQ_ACC_BATCH_OFFSET, "DQ_ACC_BATCH_OFFSET", DataType::I64);
        }
        if (hasMask(spec)) {
            addScalar(result, WINDOW_SIZE_LEFT, "WINDOW_SIZE_LEFT", DataType::I32);
            addScalar(result, WINDOW_SIZE_RIGHT, "WINDOW_SIZE_RIGHT", DataType::I32);
            addScalar(result, MASK_TYPE, "MASK_TYPE", DataType::I32);
        }
        if (usesBatchSizeSlot(spec))
            addScalar(result, BATCH_SIZE, "BATCH_SIZE", DataType::I32);
        return result;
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
                        .block_n0 = tiles.bn0};
        check(spec, GpuTarget::gfx942, rules);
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
