// The row-wise quantiser, with each block as a row.
#pragma once

#include <rocm_ck/device/rowwise/kernel.hpp>
#include <rocm_ck/ops/rowwise/block_quant_spec.hpp>

namespace rocm_ck::device {

template <BlockQuantSpec Spec>
struct KernelFor<Spec> {
    static constexpr RowwiseSpec kRowSpec = detail::rowwise::rowSpecOf(Spec);
    using Row = rowwise::Row<kRowSpec>;
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, rowwise::kWave,
                                        Row::Threads::kLdsBytes};

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::rowwise::BlockQuantParameters& args, char* lds) {
        using namespace rowwise;
        using enum detail::rowwise::RowwiseSlot;
        constexpr int kShift = detail::rowwise::rowShift(kRowSpec, Spec.block_size);
        const auto number = static_cast<unsigned>(
            smaller(typename Row::Threads(kShift, lds).row(), args.blocks - 1));
        const long_index_t row = number / args.blocks_per_row;
        const auto block = static_cast<int>(number % args.blocks_per_row);
        const auto from = [&](auto line, int index) ROCM_CK_DETAIL_INLINE {
            line.data += index * line.step;
            return asEveryRow(line);
        };
        RowwiseParameters own{};
        own.tensors[kX] = from(Line<Spec.dtype>::row(args.x, row), block * Spec.block_size);
        own.tensors[kY] = from(Line<Spec.out_dtype>::row(args.y, row), block * Spec.block_size);
        own.tensors[kScale] = from(Line<DataType::FP32>::row(args.scale, row), block);
        own.rows = args.blocks;
        own.cols = smaller(Spec.block_size, args.cols - block * Spec.block_size);
        own.shift = kShift;
        Row(own, lds).run();
    }
};

} // namespace rocm_ck::device
