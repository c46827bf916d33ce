// The row-wise quantiser, with a row for each choice.
#pragma once

#include <rocm_ck/device/rowwise/kernel.hpp>
#include <rocm_ck/ops/moe/smoothquant_spec.hpp>

namespace rocm_ck::device {

template <MoeSmoothquantSpec Spec>
struct KernelFor<Spec> {
    using Row = rowwise::Row<detail::moe::rowSpecOf(Spec)>;
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, rowwise::kWave,
                                        Row::Threads::kLdsBytes};

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::moe::SmoothquantParameters& args, char* lds) {
        using enum detail::rowwise::RowwiseSlot;
        const typename Row::Threads team(args.shift, lds);
        const int choice = smaller(team.row(), args.choices - 1);
        const int token = choice / args.topk;
        const int slot = choice % args.topk;
        const long_index_t expert =
            long_index_t{
                streaming::Line<DataType::I32>::row(args.ids, token).template load<1>(slot)[0]} -
            args.first_expert;
        const bool is_local = expert >= 0 && expert < args.experts;
        const auto y = streaming::Line<Spec.out_dtype>::of(
            args.y, token * args.y.strides[0] + slot * args.y.strides[1], args.y.strides[2]);

        rowwise::RowwiseParameters own{};
        own.tensors[kX] = rowwise::asEveryRow(streaming::Line<Spec.dtype>::row(args.x, token));
        own.tensors[kY] = rowwise::asEveryRow(y);
        own.tensors[kSmooth] = {
            streaming::Line<DataType::FP32>::row(args.smooth, is_local ? expert : 0).data,
            {args.smooth.strides[1]}};
        own.tensors[kScale] = rowwise::asEveryRow(streaming::Line<DataType::FP32>::of(
            args.scale, token * args.scale.strides[0] + slot * args.scale.strides[1], 0));
        own.rows = args.choices;
        // An empty row gets the scale that a row of zeros does.
        own.cols = is_local ? args.hidden : 0;
        own.shift = args.shift;
        Row(own, lds).run();
        if (is_local || team.row() >= args.choices)
            return;
#pragma nounroll
        for (int col = team.member(); col < args.hidden; col += team.size())
            y.template store<1>(col, 0);
    }
};

} // namespace rocm_ck::device
