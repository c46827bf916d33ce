// The Args of attention's kernels, from those of the whole operation. The operation numbers its
// slots as backward's main kernel does, and has O and DQ in place of what stays in the workspace.
#pragma once

#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/general_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>
#include <rocm_ck/ops/fmha_fwd/general_spec.hpp>

#include <algorithm>
#include <utility>

namespace rocm_ck::host::fmha {

namespace slots {

using namespace fmha_bwd_dqdkdv_slots;
using namespace detail::fmha::general_slots;
inline constexpr int O = D;
inline constexpr int DQ = DQ_ACC;

} // namespace slots

/// The smallest of the kernels' head sizes that holds this one.
constexpr int kernelHeadSize(int size) {
    for (const int hdim : {32, 64, 96, 128, 256})
        if (size <= hdim)
            return hdim;
    return size;
}

/// What backward's kernels hand to each other.
struct Scratch {
    TensorArg accumulator{};
    TensorArg row_sums{};
    TensorArg statistics{};
    long_index_t bytes = 16;

    Scratch() = default;

    Scratch(const Args& args, const FmhaBwdDQDKDVSpec& options, void* memory) {
        const Shape& q = args.tensors[slots::Q].lengths;
        const index_t splits = options.is_deterministic ? splitsFor(args, options.mode) : 1;
        accumulator = {memory, makeShape(q[0], q[1], q[2], q[3], splits), makeStrides(0, 0, 0, 1)};
        row_sums = {memory, makeShape(q[0], q[1], q[2]), {}};
        if (std::min({q[0], q[1], q[2], q[3]}) < 0 || 1.0 * q[0] * q[1] * q[2] * q[3] > 0x1p50)
            return; // the kernels' own checks refuse these
        const long_index_t row = detail::ceilDiv(q[3], 4) * 4;
        const long_index_t head = q[2];
        const long_index_t sequence = head * q[1];
        const long_index_t rows = sequence * q[0];
        long_index_t floats = splits * rows * row;
        const auto take = [&](long_index_t count) {
            floats += count;
            return memory != nullptr ? static_cast<float*>(memory) + floats - count : nullptr;
        };
        accumulator.strides = makeStrides(sequence * row, head * row, row, 1, rows * row);
        row_sums = {take(rows), row_sums.lengths, makeStrides(sequence, head, 1)};
        if (options.bias_type == FmhaBiasType::ELEMENTWISE)
            statistics = {take(2 * rows), makeShape(q[0], q[1], q[2], 2),
                          makeStrides(2 * sequence, 2 * head, 2, 1)};
        bytes = std::max(bytes, floats * 4);
    }

private:
    /// Enough workgroups to fill a large GPU. Shapes alone decide, so that results repeat.
    static index_t splitsFor(const Args& args, FmhaMode mode) {
        using detail::ceilDiv;
        constexpr long_index_t kWorkgroups = 512;
        constexpr long_index_t kMostSplits = 16;
        const Shape& k = args.tensors[slots::K].lengths;
        const long_index_t batch =
            mode == FmhaMode::GROUP ? args.tensors[slots::SEQSTART_Q].lengths[0] - 1 : k[0];
        const long_index_t heads = std::max<long_index_t>(batch * k[1], 1);
        const long_index_t tiles = ceilDiv(k[2], detail::fmha::tilesFor(kernelHeadSize(k[3])).bn0);
        return static_cast<index_t>(
            std::clamp<long_index_t>(std::min(tiles, ceilDiv(kWorkgroups, heads)), 1, kMostSplits));
    }
};

inline Args forwardArgs(Args args) {
    args.tensors[fmha_fwd_slots::O] = args.tensors[slots::O];
    return args;
}

inline Args rowSumArgs(const Args& args, const Scratch& scratch) {
    namespace own = fmha_bwd_ograd_dot_o_slots;
    Args out{};
    out.tensors[own::O] = args.tensors[slots::O];
    out.tensors[own::DO] = args.tensors[slots::DO];
    out.tensors[own::D] = scratch.row_sums;
    out.tensors[own::SEQSTART_Q] = args.tensors[slots::SEQSTART_Q];
    out.tensors[own::SEQLEN_Q] = args.tensors[slots::SEQLEN_Q];
    out.scalars[own::P_UNDROP].f32 = 1 / args.scalars[slots::RP_UNDROP].f32;
    return out;
}

inline Args gradientArgs(Args args, const Scratch& scratch) {
    args.tensors[slots::D] = scratch.row_sums;
    args.tensors[slots::DQ_ACC] = scratch.accumulator;
    args.tensors[slots::ROW_STATISTICS] = scratch.statistics;
    Family<FmhaBwdDQDKDVSpec>::deriveScalars(args);
    return args;
}

/// From the Args of a special kernel with these options, to those of a general one.
inline Args generalArgs(Args args, const FmhaBwdDQDKDVSpec& options) {
    using namespace slots;
    if (options.bias_type == FmhaBiasType::ALIBI)
        args.tensors[SLOPES] = std::exchange(args.tensors[BIAS], {});
    if (options.mask_type == FmhaMaskType::NO_MASK) {
        args.scalars[WINDOW_SIZE_LEFT].i32 = args.scalars[WINDOW_SIZE_RIGHT].i32 = -1;
        args.scalars[MASK_TYPE].i32 = static_cast<int>(FmhaMaskType::GENERIC);
    }
    args.scalars[DETERMINISTIC].i32 = options.is_deterministic ? 1 : 0;
    return args;
}

inline Args conversionArgs(const Args& args, const Scratch& scratch, FmhaMode mode) {
    namespace own = fmha_bwd_convert_dq_slots;
    Args out{};
    out.tensors[own::DQ_ACC] = scratch.accumulator;
    out.tensors[own::DQ] = args.tensors[slots::DQ];
    if (mode == FmhaMode::GROUP) {
        out.tensors[own::SEQSTART_Q] = args.tensors[slots::SEQSTART_Q];
        out.tensors[own::SEQLEN_Q] = args.tensors[slots::SEQLEN_Q];
    }
    return out;
}

} // namespace rocm_ck::host::fmha
