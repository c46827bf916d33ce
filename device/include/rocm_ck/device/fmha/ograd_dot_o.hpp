// Attention backward, first kernel: D, the row sums of O times dO.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/sequences.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>

namespace rocm_ck::device {

template <FmhaBwdOGradDotOSpec Spec>
struct KernelFor<Spec> {
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr KernelShape kShape{Spec.block_size, kLanes};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const detail::fmha::RowSumParameters& args, char*) {
        const fmha::Sequences<Spec.mode> sequences{args.queries};
        const auto [sequence, tile] = sequences.template find<Spec.block_size>(blockIndex());
        const fmha::Span queries = sequences[sequence];
        const auto out = fmha::rowsOf<const Element>(args.out, queries, blockIndex(1));
        const auto d_out = fmha::rowsOf<const Element>(args.d_out, queries, blockIndex(1));
        const auto sums = fmha::rowsOf<float>(args.sums, queries, blockIndex(1));
        const int cols = Spec.pad_hdim_v ? args.hdim : Spec.hdim_v;
        const bool has_vectors =
            !Spec.pad_hdim_v || (fmha::movesVectors(out, cols) && fmha::movesVectors(d_out, cols));
        const int part = threadIndex() % kParts;
        const int end = smaller((tile + 1) * Spec.block_size, queries.length);
#pragma nounroll
        for (int first = tile * Spec.block_size; first < end; first += Spec.block_size / kParts) {
            const int row = first + threadIndex() / kParts;
            const bool inside = !Spec.pad_seqlen_q || row < end;
            float sum = 0;
            if (inside && has_vectors)
                sum = cols == Spec.hdim_v ? dotOfVectors(out[row], d_out[row], part, Spec.hdim_v)
                                          : dotOfVectors(out[row], d_out[row], part, cols);
            else if (inside)
                sum = dotOfElements(out[row], d_out[row], part, cols);
            for (int distance = 1; distance < kParts; distance *= 2)
                sum += shuffle<kLanes>(sum, threadIndex() % kLanes ^ distance);
            if (inside && part == 0)
                *sums[row] = sum * args.undrop;
        }
    }

private:
    using Element = Stored<Spec.dtype>;
    /// The lanes that share a row. Every head size is a multiple of their 16 bytes each.
    static constexpr int kParts = 4;
    static constexpr int kRun = 8;

    ROCM_CK_DEVICE static float dotOfVectors(const Element* a, const Element* b, int part,
                                             int cols) {
        float sum = 0;
        for (int step = 0; step * kParts * kRun < cols; ++step) {
            const int col = (step * kParts + part) * kRun;
            if (cols % (kParts * kRun) != 0 && col >= cols)
                break;
            const auto products = widenVector<Spec.dtype>(loadVector<kRun>(a + col)) *
                                  widenVector<Spec.dtype>(loadVector<kRun>(b + col));
            unrolled<kRun>([&](int i) { sum += products[i]; });
        }
        return sum;
    }

    ROCM_CK_DEVICE static float dotOfElements(const Element* a, const Element* b, int part,
                                              int cols) {
        float sum = 0;
#pragma nounroll
        for (int col = part; col < cols; col += kParts)
            sum += widen<Spec.dtype>(a[col]) * widen<Spec.dtype>(b[col]);
        return sum;
    }
};

} // namespace rocm_ck::device
