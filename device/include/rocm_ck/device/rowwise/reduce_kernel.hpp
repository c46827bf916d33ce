// Reductions: one source for every ReduceSpec and target.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/walk.hpp>
#include <rocm_ck/ops/rowwise/reduce_spec.hpp>

namespace rocm_ck::device {
namespace rowwise {

template <ReduceSpec Spec>
class Reduction {
    static constexpr int kThreads = Spec.algorithm.workgroup_size;
    static constexpr int kDepth = Spec.algorithm.vectors;
    static constexpr int kWidth = detail::rowwise::widthOf(Spec.dtype);
    static constexpr int kTileRows = detail::rowwise::kColumnVectors * kWidth;
    static constexpr int kTileCols = kThreads / detail::rowwise::kColumnVectors;
    static constexpr float kNeutral = Spec.op == ReduceOp::Max   ? -__builtin_inff()
                                      : Spec.op == ReduceOp::Min ? __builtin_inff()
                                                                 : 0;
    using In = Line<Spec.dtype>;
    using Totals = Line<DataType::FP32>;

    /// Joins two totals.
    struct Merge {
        ROCM_CK_DEVICE float operator()(float a, float b) const {
            if constexpr (Spec.op == ReduceOp::Max)
                return a > b || __builtin_isnan(a) ? a : b;
            else if constexpr (Spec.op == ReduceOp::Min)
                return a < b || __builtin_isnan(a) ? a : b;
            else if constexpr (Spec.op == ReduceOp::AbsMax)
                return GreaterMagnitude{}(a, b);
            else
                return a + b;
        }
    };

    /// Adds an element to a total.
    struct Take {
        ROCM_CK_DEVICE float operator()(float total, float value) const {
            return Spec.op == ReduceOp::SumOfSquares ? total + value * value
                                                     : Merge{}(total, value);
        }
    };

public:
    static constexpr int kLdsBytes =
        Spec.algorithm.column_major ? kTileRows * kTileCols * 4 : Team<kThreads>::kLdsBytes;

    ROCM_CK_DEVICE Reduction(const Args& args, char* lds)
        : args_(args), x_(args.tensors[0]), lds_(lds), rows_(x_.lengths[0]), cols_(x_.lengths[1]),
          slices_(detail::rowwise::slicesOf(Spec, rows_, cols_)) {}

    ROCM_CK_DEVICE void reduceSlice() const {
        const int begin = Spec.algorithm.split ? blockIndex(1) * slices_.length : 0;
        const int length = smaller(slices_.length, cols_ - begin);
        if constexpr (Spec.algorithm.column_major)
            acrossRows(begin * x_.strides[1], length);
        else
            alongRows(begin * x_.strides[1], length);
    }

    ROCM_CK_DEVICE void combineSlices() const {
        Team<kThreads> team(detail::rowwise::kCombineShift, lds_);
        const int count = team.row() < rows_ ? slices_.count : 0;
        float total = kNeutral;
        for (int slice = team.member(); slice < count; slice += team.size())
            total = Merge{}(total, partials(team.row())[slice]);
        total = team.reduce(total, Merge{});
        if (count > 0 && team.member() == 0)
            finish(team.row(), total);
    }

private:
    ROCM_CK_DEVICE float* partials(long_index_t row) const {
        return perLane(static_cast<float*>(args_.workspace_ptr)) + row * slices_.count;
    }

    ROCM_CK_DEVICE void finish(int row, float total) const {
        if constexpr (Spec.op == ReduceOp::Mean)
            total /= static_cast<float>(cols_);
        if constexpr (Spec.op == ReduceOp::AbsMax)
            total = __builtin_fabsf(total);
        Totals::whole(args_.tensors[1]).template write<1>(row, total);
    }

    ROCM_CK_DEVICE void deliver(int row, float total) const {
        if (slices_.count > 1)
            partials(row)[blockIndex(1)] = total;
        else
            finish(row, total);
    }

    ROCM_CK_DEVICE void alongRows(long_index_t offset, int length) const {
        Team<kThreads> team(detail::rowwise::rowShift(Spec, cols_), lds_);
        const bool exists = team.row() < rows_;
        const In line =
            In::of(x_, offset + (exists ? team.row() : 0) * x_.strides[0], x_.strides[1]);
        using Passes = Walk<float, kWidth, kDepth>;
        float total = kNeutral;
        Passes(team, exists ? length : 0, Passes::headOf(line), line.step == 1)
            .sweep([&](auto width, int col)
                       ROCM_CK_DETAIL_INLINE { return line.template read<width>(col); },
                   [&](auto width, auto& values, int, bool is_own) ROCM_CK_DETAIL_INLINE {
                       const float more = folded<width>(total, values, Take{});
                       total = is_own ? more : total;
                   });
        total = team.reduce(total, Merge{});
        if (exists && team.member() == 0)
            deliver(team.row(), total);
    }

    /// The totals of Width neighbouring rows, over every kTileCols-th column from `first` on.
    template <int Width>
    ROCM_CK_DEVICE Floats<Width> gather(const In& rows, int first, int length) const {
        Floats<Width> totals = kNeutral;
#pragma nounroll
        for (int col = first; col < length; col += kDepth * kTileCols) {
            Floats<Width> values[kDepth];
#pragma unroll
            for (int n = 0; n < kDepth; ++n) {
                const int within = smaller(col + n * kTileCols, length - 1);
                values[n] = In{rows.data + within * x_.strides[1], 1}.template read<Width>(0);
            }
#pragma unroll
            for (int n = 0; n < kDepth; ++n) {
                const Floats<Width> taken = col + n * kTileCols < length ? values[n] : kNeutral;
#pragma unroll
                for (int i = 0; i < Width; ++i)
                    totals[i] = Take{}(totals[i], taken[i]);
            }
        }
        return totals;
    }

    ROCM_CK_DEVICE void acrossRows(long_index_t offset, int length) const {
        auto* totals = reinterpret_cast<float*>(lds_);
        const int tile = blockIndex() * kTileRows;
        const int within = threadIndex() % detail::rowwise::kColumnVectors * kWidth;
        const int first = threadIndex() / detail::rowwise::kColumnVectors;
        const int own = smaller(kWidth, rows_ - tile - within);
        const In rows =
            In::of(x_, offset + (own > 0 ? tile + within : 0) * x_.strides[0], x_.strides[0]);
        float* to = totals + first * kTileRows + within;
        if (own == kWidth && rows.template fits<kWidth>() && x_.strides[1] % kWidth == 0) {
            storeVector<kWidth>(to, gather<kWidth>(rows, first, length));
        } else {
#pragma nounroll
            for (int i = 0; i < own; ++i)
                to[i] = gather<1>({rows.data + i * rows.step, 1}, first, length)[0];
        }
        barrier();
        for (int row = threadIndex(); row < smaller(kTileRows, rows_ - tile); row += kThreads) {
            float total = kNeutral;
            for (int i = 0; i < kTileCols; ++i)
                total = Merge{}(total, totals[i * kTileRows + row]);
            deliver(tile + row, total);
        }
    }

    const Args& args_;
    const TensorArg& x_;
    char* lds_;
    int rows_;
    int cols_;
    detail::rowwise::Slices slices_;
};
} // namespace rowwise

template <ReduceSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, rowwise::kWave,
                                        rowwise::Reduction<Spec>::kLdsBytes,
                                        Spec.algorithm.split ? 2 : 1};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Args& args, char* lds) {
        if constexpr (Pass == 0)
            rowwise::Reduction<Spec>(args, lds).reduceSlice();
        else
            rowwise::Reduction<Spec>(args, lds).combineSlices();
    }
};
} // namespace rocm_ck::device
