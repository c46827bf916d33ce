// Attention backward, first kernel: D, the row sums of O times dO.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha/args_reader.hpp>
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

template <>
struct Family<FmhaBwdOGradDotOSpec> {
    using Spec = FmhaBwdOGradDotOSpec;
    static constexpr std::string_view name = "fmha_bwd_ograd_dot_o";
    static constexpr std::string_view spec_type = "FmhaBwdOGradDotOSpec";
    static constexpr int contract = 1;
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

    static constexpr Slots slots(const Spec& spec) {
        using namespace fmha_bwd_ograd_dot_o_slots;
        using namespace detail::fmha;
        Slots result{.num_tensors = requiredTensors(spec), .num_scalars = requiredScalars(spec)};
        addTensor(result, O, "O", spec.dtype);
        addTensor(result, DO, "DO", spec.dtype);
        addTensor(result, D, "D", DataType::FP32);
        addTensor(result, SEQSTART_Q, "SEQSTART_Q", DataType::I32);
        addTensor(result, SEQLEN_Q, "SEQLEN_Q", DataType::I32, true);
        addScalar(result, P_UNDROP, "P_UNDROP", DataType::FP32);
        return result;
    }

    static bool readProblem(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace fmha_bwd_ograd_dot_o_slots;
        using namespace detail::fmha;
        const ArgsReader reader(args, spec.mode, problem, rules);
        const float factor = args.scalars[P_UNDROP].f32;
        problem.hdim_v = args.tensors[O].lengths[3];
        return reader.readQueries(O, SEQSTART_Q) && reader.rows(O, "O", Side::Queries, Head::V) &&
               reader.rows(DO, "DO", Side::Queries, Head::V) &&
               reader.perQuery(D, "D", Access::Write) && reader.sequences(SEQSTART_Q, SEQLEN_Q) &&
               ((factor > 0 && factor <= std::numeric_limits<float>::max()) ||
                rules.reject("P_UNDROP must be positive and finite; it is 1 without dropout"));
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
