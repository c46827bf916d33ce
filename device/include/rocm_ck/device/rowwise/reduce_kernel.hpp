// Reductions: one source for every ReduceSpec and target.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/argmax_kernel.hpp>
#include <rocm_ck/device/rowwise/walk.hpp>
#include <rocm_ck/ops/rowwise/reduce_spec.hpp>

namespace rocm_ck::device {
namespace rowwise {

using detail::rowwise::ReduceParameters;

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
    /// Sums of these may overflow on their way to a result that fits.
    static constexpr bool kIsWide =
        Spec.dtype != DataType::FP16 && (Spec.op == ReduceOp::Sum || Spec.op == ReduceOp::Mean);
    using Total = std::conditional_t<kIsWide, double, float>;
    using In = Line<Spec.dtype>;
    using Totals = Line<DataType::FP32>;

    /// Joins two totals.
    struct Merge {
        template <class Number>
        ROCM_CK_DEVICE Number operator()(Number a, Number b) const {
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
        template <class Number>
        ROCM_CK_DEVICE Number operator()(Number total, float value) const {
            return Spec.op == ReduceOp::SumOfSquares ? total + value * value
                                                     : Merge{}(total, Number{value});
        }
    };

    template <int Width>
    ROCM_CK_DEVICE static Total plus(Total total, Floats<Width> values) {
        if constexpr (kIsWide)
            return total + wideSum<Spec.dtype, Width>(values);
        else
            return folded<Width>(total, values, Take{});
    }

public:
    static constexpr int kLdsBytes = Spec.algorithm.column_major
                                         ? kTileRows * kTileCols * int{sizeof(Total)}
                                         : Team<kThreads>::kLdsBytes;

    ROCM_CK_DEVICE Reduction(const ReduceParameters& args, char* lds)
        : args_(args), x_(args.x), lds_(lds), rows_(args.rows), cols_(args.cols),
          slices_(args.slices) {}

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
        Total total = kNeutral;
        for (int slice = team.member(); slice < count; slice += team.size())
            total = Merge{}(total, Total{partials(team.row())[slice]});
        total = team.reduce(total, Merge{});
        if (count > 0 && team.member() == 0)
            finish(team.row(), total);
    }

private:
    ROCM_CK_DEVICE float* partials(long_index_t row) const {
        return perLane(static_cast<float*>(args_.workspace)) + row * slices_.count;
    }

    ROCM_CK_DEVICE void finish(int row, Total total) const {
        const auto result = static_cast<float>(total);
        Totals::whole(args_.y).template write<1>(
            row, Spec.op == ReduceOp::AbsMax ? __builtin_fabsf(result) : result);
    }

    ROCM_CK_DEVICE void deliver(int row, Total total) const {
        if constexpr (Spec.op == ReduceOp::Mean)
            total = static_cast<Total>(total * args_.factor);
        if (slices_.count > 1)
            partials(row)[blockIndex(1)] = static_cast<float>(total);
        else
            finish(row, total);
    }

    ROCM_CK_DEVICE void alongRows(long_index_t offset, int length) const {
        Team<kThreads> team(args_.shift, lds_);
        const bool exists = team.row() < rows_;
        const In line =
            In::of(x_, offset + (exists ? team.row() : 0) * x_.strides[0], x_.strides[1]);
        using Passes = Walk<float, kWidth, kDepth>;
        Total total = kNeutral;
        Passes(team, exists ? length : 0, Passes::headOf(line), line.step == 1)
            .sweep([&](auto width, int col)
                       ROCM_CK_DETAIL_INLINE { return line.template read<width>(col); },
                   [&](auto width, auto& values, int, bool is_own) ROCM_CK_DETAIL_INLINE {
                       const Total more = plus<width>(total, values);
                       total = is_own ? more : total;
                   });
        total = team.reduce(total, Merge{});
        if (exists && team.member() == 0)
            deliver(team.row(), total);
    }

    /// The totals of Width neighbouring rows, over every kTileCols-th column from `first` on.
    template <class Number, int Width>
    ROCM_CK_DEVICE Vector<Number, Width> gather(const In& rows, int first, int length) const {
        Vector<Number, Width> totals = kNeutral;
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
                    totals[i] = Take{}(Number{totals[i]}, taken[i]);
            }
        }
        return totals;
    }

    ROCM_CK_DEVICE void acrossRows(long_index_t offset, int length) const {
        auto* totals = reinterpret_cast<Total*>(lds_);
        const int tile = blockIndex() * kTileRows;
        const int within = threadIndex() % detail::rowwise::kColumnVectors * kWidth;
        const int first = threadIndex() / detail::rowwise::kColumnVectors;
        const int own = smaller(kWidth, rows_ - tile - within);
        const In rows =
            In::of(x_, offset + (own > 0 ? tile + within : 0) * x_.strides[0], x_.strides[0]);
        Total* to = totals + first * kTileRows + within;
        bool is_done = own == kWidth && rows.template fits<kWidth>() && x_.strides[1] % kWidth == 0;
        if (is_done) {
            const Floats<kWidth> found = gather<float, kWidth>(rows, first, length);
            storeVector<kWidth>(to, __builtin_convertvector(found, Vector<Total, kWidth>));
            is_done = !kIsWide || __builtin_isfinite(sumInPairs<kWidth>(found));
        }
#pragma nounroll
        for (int i = 0; i < own && !is_done; ++i)
            to[i] = gather<Total, 1>({rows.data + i * rows.step, 1}, first, length)[0];
        barrier();
        for (int row = threadIndex(); row < smaller(kTileRows, rows_ - tile); row += kThreads) {
            Total total = kNeutral;
            for (int i = 0; i < kTileCols; ++i)
                total = Merge{}(total, totals[i * kTileRows + row]);
            deliver(tile + row, total);
        }
    }

    const ReduceParameters& args_;
    const StridedView<2>& x_;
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
    ROCM_CK_DEVICE static void run(const rowwise::ReduceParameters& args, char* lds) {
        if constexpr (Pass == 0)
            rowwise::Reduction<Spec>(args, lds).reduceSlice();
        else
            rowwise::Reduction<Spec>(args, lds).combineSlices();
    }
};
} // namespace rocm_ck::device
