// ReduceOp::ArgMax, which carries an index where the other reductions carry a total.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/keys.hpp>
#include <rocm_ck/device/rowwise/walk.hpp>
#include <rocm_ck/ops/rowwise/reduce_spec.hpp>

namespace rocm_ck::device {

template <ReduceSpec Spec>
    requires(Spec.op == ReduceOp::ArgMax)
struct KernelFor<Spec> {
    using Threads = rowwise::Team<Spec.algorithm.workgroup_size>;
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, rowwise::kWave,
                                        Threads::kLdsBytes};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const detail::rowwise::ReduceParameters& args, char* lds) {
        using namespace rowwise;
        using In = Line<Spec.dtype>;
        using Passes = Walk<typename In::Element, detail::rowwise::widthOf(Spec.dtype),
                            Spec.algorithm.vectors>;
        Threads team(args.shift, lds);
        const bool exists = team.row() < args.rows;
        const In x = In::row(args.x, exists ? team.row() : 0);
        std::uint64_t best = 0; // which stands for an index of -1
        Passes(team, exists ? args.cols : 0, Passes::headOf(x), x.step == 1)
            .sweep([&](auto width, int col)
                       ROCM_CK_DETAIL_INLINE { return x.template load<width>(col); },
                   [&](auto width, auto& elements, int col, bool is_own) ROCM_CK_DETAIL_INLINE {
                       const Floats<width> values = In::template widened<width>(elements);
                       std::uint32_t top = 0;
                       int first = 0;
                       unrolled<width>([&](int i) {
                           const std::uint32_t rank = rankOf(values[i]);
                           first = rank > top ? i : first;
                           top = Greater{}(top, rank);
                       });
                       best = Greater{}(best, is_own ? FloatKeys::of(top, col + first) : 0);
                   });
        best = team.reduce(best, Greater{});
        if (exists && team.member() == 0)
            Line<DataType::I32>::whole(args.y).template store<1>(team.row(),
                                                                 FloatKeys::index(best));
    }
};

} // namespace rocm_ck::device
