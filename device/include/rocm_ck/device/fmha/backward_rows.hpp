// What backward's main kernels do to rows of queries: their first pass, and adding to DQ_ACC.
#pragma once

#include <rocm_ck/device/fmha/row_statistics.hpp>

namespace rocm_ck::device::fmha {

using detail::fmha::BackwardParameters;

template <auto Spec>
using AccumulatorOf = Accumulator<Spec.mode, Spec.is_deterministic>;

/// One team takes all rows of a head, so that their order is fixed.
template <auto Spec, int Threads>
ROCM_CK_DEVICE void sumSinkGradient(const BackwardParameters& args, char* lds) {
    const int head = blockIndex(1);
    if (args.d_sinks.ptr == nullptr || blockIndex(0) + blockIndex(2) > 0 || head >= args.heads_q)
        return;
    rowwise::Team<Threads> team(__builtin_ctz(Threads), lds);
    float sum = 0;
#pragma nounroll
    for (int sequence = 0; sequence < args.queries.count; ++sequence) {
        const Scoring<Spec> scoring(args, sequence);
        const float sink = scoring.sinkOf(head);
        const auto lse = rowsOf<const float>(args.lse, scoring.queries, head);
        const auto row_sums = rowsOf<const float>(args.row_sums, scoring.queries, head);
#pragma nounroll
        for (int row = team.member(); row < scoring.queries.length; row += team.size())
            sum -= sink == -kInfinity ? 0 : exponential(sink - *lse[row]) * *row_sums[row];
    }
    sum = team.reduce(sum, rowwise::Plus{}) * args.keep_probability;
    if (threadIndex() == 0)
        static_cast<float*>(const_cast<void*>(args.d_sinks.ptr))[head * args.d_sinks.strides[0]] =
            sum;
    barrier();
}

/// Clears DQ_ACC, and measures the rows whose log-sum-exp is too coarse. `Scores` is the second
/// pass's product.
template <auto Spec, int Threads, class Scores>
ROCM_CK_DEVICE void prepareRows(const BackwardParameters& args, char* lds) {
    constexpr int kRows = detail::fmha::kAccumulatorRows;
    constexpr int kRun = Spec.pad_hdim_q == 1 ? 1 : 4;
    if constexpr (kIsGeneral<Spec>)
        sumSinkGradient<Spec, Threads>(args, lds);
    const auto [sequence, tile] =
        Sequences<Spec.mode>{args.queries}.template find<kRows>(blockIndex());
    const Scoring<Spec> scoring(args, sequence);
    const AccumulatorOf<Spec> accumulator{args.d_q};
    const int first = tile * kRows;
    const int count = smaller(kRows, scoring.queries.length - first);
    if (count <= 0 || blockIndex(1) >= args.heads_q)
        return;
    for (int split = accumulator.splits() - 1; split >= 0; --split) {
        const auto rows =
            accumulator.rows(sequence, scoring.queries, blockIndex(1), split).from(first);
        forEachOwnRun<Threads, Spec.hdim_q, kRun>(count, args.hdim_q, [&](int row, int col) {
            storeVector<kRun>(rows[row] + col, Vector<float, kRun>{});
        });
    }
    if constexpr (Spec.bias_type == FmhaBiasType::ELEMENTWISE) {
#pragma nounroll
        for (int row = 0; row < count && args.statistics.ptr != nullptr; row += Scores::kBlock.m)
            RowStatistics<Spec, Scores>::measure(args, scoring, blockIndex(1), first + row, lds);
    }
}

/// Within a split, one thread makes all additions to an element, so their order is fixed.
template <auto Spec, class Sums>
ROCM_CK_DEVICE void addToAccumulator(const BackwardParameters& args, const Scoring<Spec>& scoring,
                                     const Sums& dq, Corner corner, int split, float scale) {
    constexpr int kRun = Spec.pad_hdim_q == 1 ? 1 : Sums::kRun;
    const Rows<float> rows = AccumulatorOf<Spec>{args.d_q}
                                 .rows(scoring.sequence, scoring.queries, corner.head, split)
                                 .from(corner.query);
    const int cols = args.hdim_q;
    unrolled<Sums::kRows>([&](int i) {
        if (corner.query + dq.row(i) >= scoring.queries.length)
            return;
        float* first = rows[dq.row(i)] + dq.col(0);
#pragma unroll copiesOf(Sums::kCols / kRun)
        for (int j = 0; j < Sums::kCols; j += kRun) {
            Vector<float, kRun> sums;
            unrolled<kRun>([&](int r) { sums[r] = dq.get(i, j + r) * scale; });
            if (Spec.pad_hdim_q == 0 || dq.col(j) < cols)
                atomicAdd<kRun>(first + (dq.col(j) - dq.col(0)), sums);
        }
    });
}

} // namespace rocm_ck::device::fmha
