// Attention backward, third kernel: adds the splits of DQ_ACC in order, and rounds them to dQ.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/sequences.hpp>
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>

namespace rocm_ck::device {

template <FmhaBwdConvertDQSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{Spec.block_size, kTargetInfo.wavefront_size};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const detail::fmha::ConversionParameters& args, char*) {
        constexpr int kRows = detail::fmha::kAccumulatorRows;
        const fmha::Sequences<Spec.mode> sequences{args.queries};
        const fmha::Accumulator<Spec.mode, Spec.is_deterministic> accumulator{args.from};
        const auto [sequence, tile] = sequences.template find<kRows>(blockIndex());
        const fmha::Span queries = sequences[sequence];
        const int first = tile * kRows;
        if (first >= queries.length)
            return;
        const Block block{accumulator.rows(sequence, queries, blockIndex(1), 0).from(first),
                          fmha::rowsOf<Element>(args.to, queries, blockIndex(1)).from(first),
                          Spec.pad_seqlen_q ? smaller(kRows, queries.length - first) : kRows,
                          Spec.pad_hdim_q ? args.hdim : Spec.hdim_q,
                          accumulator.splits(),
                          args.from.split_stride};
        if (!Spec.pad_hdim_q || (fmha::movesVectors(block.from, block.cols) &&
                                 fmha::movesVectors(block.to, block.cols) &&
                                 (block.splits == 1 || block.split_stride % 4 == 0)))
            convert<8>(block);
        else
            convert<1>(block);
    }

private:
    using Element = Stored<Spec.dtype>;

    struct Block {
        fmha::Rows<float> from;
        fmha::Rows<Element> to;
        int rows;
        int cols;
        int splits;
        long_index_t split_stride;
    };

    template <int Run>
    ROCM_CK_DEVICE static void convert(const Block& block) {
        fmha::forEachOwnRun<Spec.block_size, Spec.hdim_q, Run>(
            block.rows, block.cols, [&](int row, int col) {
                const float* from = block.from[row] + col;
                Vector<float, Run> sums = loadVector<Run>(from);
#pragma nounroll
                for (int split = 1; split < block.splits; ++split)
                    sums += loadVector<Run>(from + split * block.split_stride);
                storeVector<Run>(block.to[row] + col, narrowVector<Spec.dtype>(sums));
            });
    }
};

} // namespace rocm_ck::device
