// Turns an Attention into the specs and Args of its kernels. Not for use by programs.
#pragma once

#include <rocm_ck/attention_types.hpp>
#include <rocm_ck/host.hpp>
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

#include <algorithm>
#include <cmath>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace rocm_ck::detail::fmha {

template <class Spec>
struct Launch {
    Checked<Spec> spec; ///< only its operation counts; any kernel for that will do
    Args args{};

    Availability query(const Catalog& catalog, const std::string& where) const {
        FmhaProblem problem;
        if (const Status status = read(problem, false); !status)
            return {status, false, {}, {}, {}, {}, {}};
        Availability answer = catalog.query(where, Query(request(), problem));
        if (!answer)
            static_cast<Status&>(answer) = named(answer.code(), answer.message());
        return answer;
    }

    /// Checks all that a launch would, and loads the kernel.
    Status load(const Catalog& catalog, Device device, std::vector<Kernel>& kernels) const {
        FmhaProblem problem;
        if (Status status = read(problem, true); !status)
            return status;
        const Result<Kernel> kernel = catalog.load(device, Query(request(), problem));
        if (!kernel)
            return named(kernel.code(), kernel.message());
        kernels.push_back(kernel.value());
        return {};
    }

    Request<Spec> request() const { return {operationKey(spec.value)}; }

    Status read(FmhaProblem& problem, bool with_pointers) const {
        Verdict verdict = spec.verdict;
        const Rules rules(verdict);
        if (verdict &&
            (!with_pointers || checkSlots(Family<Spec>::slots(spec.value), args, nullptr, rules)))
            Family<Spec>::readProblem(spec.value, args, problem, rules);
        return verdict ? Status() : named(ROCM_CK_INVALID_ARGUMENT, verdict.message());
    }

    /// Says which kernel a message is about, in the words that would build it.
    Status named(rocm_ck_status code, std::string_view message) const {
        Verdict text;
        text.append(Family<Spec>::name);
        Spec copy = spec.value;
        const char* separator = " with ";
        Family<Spec>::fields(copy, [&](Role role, int, const char* name, const auto& field) {
            if (role != Role::What || static_cast<int>(field) == 0)
                return;
            text.append(std::exchange(separator, ", "));
            text.append(name);
            text.append("=");
            text.append(field);
        });
        return {code, std::string(text.message()).append(": ").append(message)};
    }
};

template <class... Specs>
Status runAll(const Catalog& catalog, Device device, void* stream,
              const Launch<Specs>&... launches) {
    std::vector<Kernel> kernels;
    Status status;
    ((status = status ? launches.load(catalog, device, kernels) : status), ...);
    std::size_t next = 0;
    ((status = status ? kernels[next++].launch(launches.args, stream) : status), ...);
    return status;
}

/// The smallest of the kernels' head sizes that holds this one.
constexpr int kernelHeadSize(int size) {
    for (const int hdim : {32, 64, 96, 128, 256})
        if (size <= hdim)
            return hdim;
    return size;
}

constexpr bool isGiven(const TensorArg& tensor) {
    return tensor.ptr != nullptr || tensor.lengths != Shape{};
}

inline bool hasDropout(const Attention& attention) {
    return std::fpclassify(attention.dropout.probability) != FP_ZERO;
}

/// Refuses options that the others would leave without effect.
inline bool checkOptions(const Attention& attention, Rules rules) {
    if (attention.window_left != -1 && attention.mask == FmhaMaskType::NO_MASK)
        return rules.reject("window_left needs a mask");
    if (attention.window_right != -1 && attention.mask != FmhaMaskType::GENERIC)
        return rules.reject("window_right needs the GENERIC mask");
    if (isGiven(attention.bias) && attention.bias_type == FmhaBiasType::NONE)
        return rules.reject("a bias needs a bias_type");
    if (!(attention.dropout.probability >= 0 && attention.dropout.probability < 1))
        return rules.reject("the probability of dropout must be at least 0, and below 1");
    const AttentionSequences& sequences = attention.sequences;
    if (sequences.count < 0 || sequences.count > kMaxSequence)
        return rules.reject("the count of sequences must be from 0 to 2^29", sequences.count);
    return attention.mode == FmhaMode::GROUP ||
           (sequences.count == 0 && sequences.starts_q == nullptr &&
            sequences.starts_k == nullptr && sequences.lengths_q == nullptr &&
            sequences.lengths_k == nullptr) ||
           rules.reject("sequences need the GROUP mode");
}

inline TensorArg listOf(const index_t* entries, long_index_t count) {
    return {entries, makeShape(static_cast<index_t>(count)), makeStrides(1)};
}

/// The slots of addScoreSlots().
inline Args scoreArgs(const Attention& attention) {
    using namespace score_slots;
    const AttentionSequences& sequences = attention.sequences;
    Args args{};
    args.tensors[Q] = attention.q;
    args.tensors[K] = attention.k;
    args.tensors[V] = attention.v;
    args.tensors[LSE] = attention.lse;
    args.tensors[BIAS] = attention.bias;
    args.tensors[SEQSTART_Q] = listOf(sequences.starts_q, long_index_t{sequences.count} + 1);
    args.tensors[SEQSTART_K] = listOf(sequences.starts_k, long_index_t{sequences.count} + 1);
    args.tensors[SEQLEN_Q] = listOf(sequences.lengths_q, sequences.count);
    args.tensors[SEQLEN_K] = listOf(sequences.lengths_k, sequences.count);
    args.scalars[RAW_SCALE].f32 = std::fpclassify(attention.scale) == FP_ZERO
                                      ? 1 / std::sqrt(static_cast<float>(attention.q.lengths[3]))
                                      : attention.scale;
    args.scalars[RP_UNDROP].f32 = 1 - attention.dropout.probability;
    args.scalars[DROP_SEED].u64 = attention.dropout.seed;
    args.scalars[DROP_OFFSET].u64 = attention.dropout.offset;
    args.scalars[WINDOW_SIZE_LEFT].i32 = attention.window_left;
    args.scalars[WINDOW_SIZE_RIGHT].i32 =
        attention.mask == FmhaMaskType::GENERIC ? attention.window_right : 0;
    args.scalars[MASK_TYPE].i32 = static_cast<int>(attention.mask);
    return args;
}

inline Launch<FmhaFwdSpec> forwardLaunch(const Attention& attention) {
    Launch<FmhaFwdSpec> launch{
        tryMakeSpec(FmhaFwdConfig{{attention.dtype, kernelHeadSize(attention.q.lengths[3]),
                                   kernelHeadSize(attention.v.lengths[3]), attention.mode,
                                   attention.bias_type, attention.mask, hasDropout(attention)}}),
        scoreArgs(attention)};
    launch.args.tensors[fmha_fwd_slots::O] = attention.out;
    checkOptions(attention, Rules(launch.spec.verdict));
    return launch;
}

/// What backward's kernels hand to each other.
struct Workspace {
    TensorArg accumulator{};
    TensorArg row_sums{};
    long_index_t bytes = 16;

    Workspace(const Attention& attention, const AttentionGradients& gradients, void* memory) {
        const Shape& q = attention.q.lengths;
        const index_t splits = gradients.deterministic ? splitsFor(attention) : 1;
        accumulator = {memory, makeShape(q[0], q[1], q[2], q[3], splits), makeStrides(0, 0, 0, 1)};
        row_sums = {memory, makeShape(q[0], q[1], q[2]), {}};
        if (std::min({q[0], q[1], q[2], q[3]}) < 0 || 1.0 * q[0] * q[1] * q[2] * q[3] > 0x1p50)
            return; // the kernels' own checks refuse these
        const long_index_t row = ceilDiv(q[3], 4) * 4;
        const long_index_t head = q[2];
        const long_index_t sequence = head * q[1];
        const long_index_t rows = sequence * q[0];
        accumulator.strides = makeStrides(sequence * row, head * row, row, 1, rows * row);
        row_sums.strides = makeStrides(sequence, head, 1);
        if (memory != nullptr)
            row_sums.ptr = static_cast<float*>(memory) + splits * rows * row;
        bytes = std::max(bytes, (splits * rows * row + rows) * 4);
    }

    /// Enough workgroups to fill a large GPU. Shapes alone decide, so that results repeat.
    static index_t splitsFor(const Attention& attention) {
        constexpr long_index_t kWorkgroups = 512;
        constexpr long_index_t kMostSplits = 16;
        const Shape& k = attention.k.lengths;
        const long_index_t batch =
            attention.mode == FmhaMode::GROUP ? attention.sequences.count : k[0];
        const long_index_t heads = std::max<long_index_t>(batch * k[1], 1);
        const long_index_t tiles = ceilDiv(k[2], tilesFor(kernelHeadSize(k[3])).bn0);
        return static_cast<index_t>(
            std::clamp<long_index_t>(std::min(tiles, ceilDiv(kWorkgroups, heads)), 1, kMostSplits));
    }
};

inline Launch<FmhaBwdOGradDotOSpec>
rowSumsLaunch(const Attention& attention, const TensorArg& d_out, const TensorArg& row_sums) {
    namespace slots = fmha_bwd_ograd_dot_o_slots;
    const AttentionSequences& sequences = attention.sequences;
    Launch<FmhaBwdOGradDotOSpec> launch{tryMakeSpec(FmhaBwdOGradDotOConfig{
        {attention.dtype, kernelHeadSize(attention.v.lengths[3]), attention.mode}, {true, true}})};
    checkOptions(attention, Rules(launch.spec.verdict));
    Args& args = launch.args;
    args.tensors[slots::O] = attention.out;
    args.tensors[slots::DO] = d_out;
    args.tensors[slots::D] = row_sums;
    args.tensors[slots::SEQSTART_Q] = listOf(sequences.starts_q, long_index_t{sequences.count} + 1);
    args.tensors[slots::SEQLEN_Q] = listOf(sequences.lengths_q, sequences.count);
    args.scalars[slots::P_UNDROP].f32 = 1 / (1 - attention.dropout.probability);
    return launch;
}

inline Launch<FmhaBwdDQDKDVSpec> mainLaunch(const Attention& attention,
                                            const AttentionGradients& gradients,
                                            const TensorArg& row_sums,
                                            const TensorArg& accumulator) {
    namespace slots = fmha_bwd_dqdkdv_slots;
    const Shape& q = attention.q.lengths;
    Launch<FmhaBwdDQDKDVSpec> launch{
        tryMakeSpec(
            FmhaBwdDQDKDVConfig{{attention.dtype, kernelHeadSize(q[3]),
                                 kernelHeadSize(attention.v.lengths[3]), attention.mode},
                                {attention.bias_type, isGiven(gradients.d_bias), attention.mask,
                                 hasDropout(attention), gradients.deterministic, 1, 1}}),
        scoreArgs(attention)};
    checkOptions(attention, Rules(launch.spec.verdict));
    Args& args = launch.args;
    args.tensors[slots::DO] = gradients.d_out;
    args.tensors[slots::D] = row_sums;
    args.tensors[slots::DQ_ACC] = accumulator;
    args.tensors[slots::DK] = gradients.d_k;
    args.tensors[slots::DV] = gradients.d_v;
    args.tensors[slots::DBIAS] = gradients.d_bias;
    args.scalars[slots::SCALE].f32 = args.scalars[slots::RAW_SCALE].f32 * kLog2E;
    args.scalars[slots::NUM_HEAD_Q].i32 = q[1];
    args.scalars[slots::NHEAD_RATIO_QK].i32 = q[1] / std::max(attention.k.lengths[1], 1);
    args.scalars[slots::P_UNDROP].f32 = 1 / args.scalars[slots::RP_UNDROP].f32;
    args.scalars[slots::BATCH_SIZE].i32 = q[0];
    return launch;
}

inline Launch<FmhaBwdConvertDQSpec> convertLaunch(const Attention& attention,
                                                  const AttentionGradients& gradients,
                                                  const TensorArg& accumulator) {
    namespace slots = fmha_bwd_convert_dq_slots;
    const AttentionSequences& sequences = attention.sequences;
    Launch<FmhaBwdConvertDQSpec> launch{tryMakeSpec(FmhaBwdConvertDQConfig{
        {attention.dtype, kernelHeadSize(attention.q.lengths[3]), attention.mode},
        {gradients.deterministic}})};
    Args& args = launch.args;
    args.tensors[slots::DQ_ACC] = accumulator;
    args.tensors[slots::DQ] = gradients.d_q;
    if (attention.mode == FmhaMode::GROUP) {
        args.tensors[slots::SEQSTART_Q] =
            listOf(sequences.starts_q, long_index_t{sequences.count} + 1);
        args.tensors[slots::SEQLEN_Q] = listOf(sequences.lengths_q, sequences.count);
    }
    return launch;
}

inline std::tuple<Launch<FmhaBwdOGradDotOSpec>, Launch<FmhaBwdDQDKDVSpec>,
                  Launch<FmhaBwdConvertDQSpec>>
backwardLaunches(const Attention& attention, const AttentionGradients& gradients,
                 const Workspace& workspace) {
    return {rowSumsLaunch(attention, gradients.d_out, workspace.row_sums),
            mainLaunch(attention, gradients, workspace.row_sums, workspace.accumulator),
            convertLaunch(attention, gradients, workspace.accumulator)};
}

} // namespace rocm_ck::detail::fmha
