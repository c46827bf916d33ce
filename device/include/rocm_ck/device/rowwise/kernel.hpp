// Norms, softmax and quantisation: one source for every RowwiseSpec and target.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/exponentials.hpp>
#include <rocm_ck/device/rowwise/walk.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>

namespace rocm_ck::device {
namespace rowwise {

using detail::rowwise::RowwiseParameters;

/// For a family that finds each team's row by itself, and then has Row do the work.
template <DataType Type>
ROCM_CK_DEVICE StridedView<2> asEveryRow(Line<Type> line) {
    return {line.data, {0, line.step}};
}

template <RowwiseSpec Spec>
class Row {
    using enum detail::rowwise::RowwiseSlot;
    static constexpr int kWidth = detail::rowwise::widthOf(Spec.dtype);
    static constexpr bool kIsNorm = detail::rowwise::isNorm(Spec.op);
    static constexpr bool kCentres = Spec.op == RowwiseOp::LayerNorm;
    /// Whether an element's square may leave fp32's range.
    static constexpr bool kIsWide = Spec.dtype != DataType::FP16;
    static constexpr float kLimit = Spec.quantize ? detail::rowwise::largestOf(Spec.out_dtype) : 0;
    using In = Line<Spec.dtype>;
    using Out = Line<Spec.out_dtype>;
    using Factors = Line<DataType::FP32>;
    /// Elements stay as they are in memory, which saves registers, unless results take their place.
    using Held = std::conditional_t<Spec.quantize, float, typename In::Element>;
    using Passes = Walk<Held, kWidth, Spec.algorithm.vectors>;

public:
    using Threads = Team<Spec.algorithm.workgroup_size>;

    ROCM_CK_DEVICE Row(const RowwiseParameters& args, char* lds)
        : args_(args), team_(args.shift, lds), exists_(team_.row() < args.rows),
          number_(exists_ ? team_.row() : 0),
          walk_(team_, exists_ ? cols() : 0, Passes::headOf(line(kX)),
                vectorsFit(Passes::headOf(line(kX)))) {}

    ROCM_CK_DEVICE void run() {
        if constexpr (Spec.op == RowwiseOp::Softmax)
            return softmax();
        if constexpr (Spec.add_residual)
            addResidual();
        if constexpr (kIsNorm)
            measure();
        if constexpr (Spec.quantize)
            quantize();
        else
            withResults([&](auto result) ROCM_CK_DETAIL_INLINE {
                walk_.pass(input(), [&](auto width, auto& values, int col) ROCM_CK_DETAIL_INLINE {
                    y().template write<width>(col, result(width, floats<width>(values), col));
                });
            });
    }

private:
    ROCM_CK_DEVICE int cols() const { return args_.cols; }
    ROCM_CK_DEVICE In line(int slot) const { return In::row(args_.tensors[slot], number_); }
    ROCM_CK_DEVICE Out y() const { return Out::row(args_.tensors[kY], number_); }
    ROCM_CK_DEVICE In weight() const { return In::whole(args_.tensors[kWeight]); }
    ROCM_CK_DEVICE In bias() const { return In::whole(args_.tensors[kBias]); }
    ROCM_CK_DEVICE Factors smooth() const { return Factors::whole(args_.tensors[kSmooth]); }
    ROCM_CK_DEVICE bool hasBias() const { return kCentres && args_.tensors[kBias].ptr != nullptr; }

    /// Whether it holds for every tensor that has an element for each column.
    template <class Holds>
    ROCM_CK_DEVICE bool ofAllColumns(Holds holds) const {
        return (!kIsNorm || holds(weight())) && (!hasBias() || holds(bias())) &&
               (!Spec.smooth || holds(smooth()));
    }

    /// Rows of odd length are each aligned differently, so the columns' tensors cannot be like all.
    ROCM_CK_DEVICE bool vectorsFit(int head) const {
        const auto fits = [&](const auto& tensor)
                              ROCM_CK_DETAIL_INLINE { return tensor.template fits<kWidth>(head); };
        return fits(line(kX)) && fits(y()) &&
               ofAllColumns([](const auto& tensor)
                                ROCM_CK_DETAIL_INLINE { return tensor.step == 1; }) &&
               (!Spec.add_residual || (fits(line(kResidual)) && fits(line(kSum))));
    }

    template <int Width>
    ROCM_CK_DEVICE static Vector<Held, Width> held(Vector<typename In::Element, Width> elements) {
        if constexpr (Spec.quantize)
            return In::template widened<Width>(elements);
        else
            return elements;
    }

    template <int Width>
    ROCM_CK_DEVICE static Floats<Width> floats(Vector<Held, Width> values) {
        if constexpr (Spec.quantize)
            return values;
        else
            return In::template widened<Width>(values);
    }

    /// A thread reads back only the sums that it wrote itself, so `sum` may be x or the residual.
    ROCM_CK_DEVICE auto input() const {
        return [from = line(Spec.add_residual ? kSum : kX)](auto width, int col)
                   ROCM_CK_DETAIL_INLINE { return held<width>(from.template load<width>(col)); };
    }

    ROCM_CK_DEVICE void addResidual() {
        walk_.pass(
            [&](auto width, int col) ROCM_CK_DETAIL_INLINE {
                return held<width>(
                    In::template narrowed<width>(line(kX).template read<width>(col) +
                                                 line(kResidual).template read<width>(col)));
            },
            [&](auto width, auto& values, int col) ROCM_CK_DETAIL_INLINE {
                line(kSum).template write<width>(col, floats<width>(values));
            });
    }

    /// The mean comes first: the difference of two large moments would lose the variance.
    ROCM_CK_DEVICE void measure() {
        if constexpr (kCentres) {
            double sum = 0;
            walk_.pass(input(), [&](auto width, auto& values, int) ROCM_CK_DETAIL_INLINE {
                sum += sumInPairs<width>(floats<width>(values));
            });
            if (kIsWide && !__builtin_isfinite(sum)) [[unlikely]]
                sum = wideSumOf([](double value) ROCM_CK_DETAIL_INLINE { return value; });
            mean_ = static_cast<float>(team_.reduce(sum, Plus{}) * args_.per_col);
        }
        float squares = 0;
        walk_.pass(input(), [&](auto width, auto& values, int) ROCM_CK_DETAIL_INLINE {
            squares = folded<width>(squares, floats<width>(values) - mean_,
                                    [](float total, float value)
                                        ROCM_CK_DETAIL_INLINE { return total + value * value; });
        });
        float variance = 0;
        if constexpr (kIsWide) {
            const double wide =
                team_.reduce(inRange(squares), Plus{}) * args_.per_col + args_.epsilon;
            // A factor of 1 / sqrt(wide) may itself be out of range, so a power of two goes first.
            const int exponent =
                static_cast<int>(__builtin_bit_cast(std::int64_t, wide) >> 52) - 1023;
            if (exponent > 100)
                unit_ = 0x1p-80F;
            else if (exponent < -125 && __builtin_fabsf(mean_) < 1)
                unit_ = 0x1p100F;
            variance = static_cast<float>(wide * unit_ * unit_);
            mean_ *= unit_;
        } else {
            variance =
                team_.reduce(squares, Plus{}) * static_cast<float>(args_.per_col) + args_.epsilon;
        }
        factor_ = reciprocal(squareRoot(variance));
    }

    /// This thread's sum of squares, made anew if it has overflowed, or underflowed where that
    /// counts.
    ROCM_CK_DEVICE double inRange(float squares) const {
        constexpr float kTiny = 0x1p-90F;
        if (squares < 0x1p126F && (squares > kTiny || args_.epsilon > kTiny)) [[likely]]
            return squares;
        return wideSumOf([&](double value)
                             ROCM_CK_DETAIL_INLINE { return (value - mean_) * (value - mean_); });
    }

    /// Over this thread's elements, slowly.
    template <class Term>
    ROCM_CK_DEVICE double wideSumOf(Term term) const {
        double sum = 0;
        walk_.forEachColumn([&](int col) ROCM_CK_DETAIL_INLINE {
            sum += term(floats<1>(input()(Count<1>{}, col))[0]);
        });
        return sum;
    }

    /// Calls `body(result)`, where `result(Count<W>, values, col)` normalises and smooths. Choosing
    /// once for a whole pass takes fewer registers.
    template <class Body>
    ROCM_CK_DEVICE void withResults(Body body) const {
        const auto run = [&](auto is_aligned) ROCM_CK_DETAIL_INLINE {
            body([&](auto width, auto values, int col) ROCM_CK_DETAIL_INLINE {
                return result < width, is_aligned || width == 1 > (values, col);
            });
        };
        const int head = Passes::headOf(line(kX));
        if (ofAllColumns([&](const auto& tensor)
                             ROCM_CK_DETAIL_INLINE { return tensor.template fits<kWidth>(head); }))
            run(std::true_type{});
        else if constexpr (kIsNorm || Spec.smooth)
            run(std::false_type{});
    }

    template <int Width, bool IsAligned>
    ROCM_CK_DEVICE Floats<Width> result(Floats<Width> values, int col) const {
        const auto read = [&](auto tensor) ROCM_CK_DETAIL_INLINE {
            if constexpr (IsAligned)
                return tensor.template read<Width>(col);
            else
                return tensor.template widened<Width>(tensor.template loadUnaligned<Width>(col));
        };
        if constexpr (kIsNorm)
            values = (values * unit_ - mean_) * factor_;
        // With both loads in one branch, their latencies overlap.
        if (hasBias())
            values = values * read(weight()) + read(bias());
        else if constexpr (kIsNorm)
            values *= read(weight());
        if constexpr (Spec.smooth)
            values *= read(smooth());
        return values;
    }

    ROCM_CK_DEVICE void quantize() {
        float largest = detail::rowwise::kLeastMagnitude;
        withResults([&](auto result) ROCM_CK_DETAIL_INLINE {
            walk_.pass(input(), [&](auto width, auto& values, int col) ROCM_CK_DETAIL_INLINE {
                values = result(width, values, col);
                largest = folded<width>(largest, values, GreaterMagnitude{});
            });
        });
        const float scale =
            __builtin_fabsf(team_.reduce(largest, GreaterMagnitude{})) * (1 / kLimit);
        if (exists_ && team_.member() == 0)
            Factors::whole(args_.tensors[kScale]).template write<1>(number_, scale);
        const float inverse = reciprocal(scale);
        // Only rows that exceed the registers are read again. A second way would cost more of
        // those.
        walk_.pass(
            [&](auto width, int col) ROCM_CK_DETAIL_INLINE {
                return result<width, width == 1>(input()(width, col), col);
            },
            [&](auto width, auto& values, int col) ROCM_CK_DETAIL_INLINE {
                y().template store<width>(col, quantized<width>(values * inverse));
            });
    }

    /// An I8 is known to be in range, so adding 1.5 * 2^23 rounds it into the lowest byte. Not for
    /// a single one: NVIDIA's assembler stores a float's byte by converting its value.
    template <int Width>
    ROCM_CK_DEVICE static auto quantized(Floats<Width> values) {
        if constexpr (Spec.out_dtype == DataType::I8 && Width > 1)
            return __builtin_convertvector(
                __builtin_bit_cast(Vector<std::int32_t, Width>, values + 0x1.8p23F),
                Vector<std::int8_t, Width>);
        else
            return Out::template narrowed<Width>(values);
    }

    ROCM_CK_DEVICE void softmax() {
        Exponentials terms;
        walk_.pass(input(), [&](auto width, auto& values, int)
                                ROCM_CK_DETAIL_INLINE { terms.add<width>(floats<width>(values)); });
        terms.raisePeak(team_.reduce(terms.peak, Greater{}));
        terms.sum = team_.reduce(terms.sum, Plus{});
        const float inverse = terms.inverse();
        walk_.pass(input(), [&](auto width, auto& values, int col) ROCM_CK_DETAIL_INLINE {
            y().template write<width>(col, terms.of<width>(floats<width>(values)) * inverse);
        });
    }

    const RowwiseParameters& args_;
    Threads team_;
    bool exists_;
    int number_;
    Passes walk_;
    float mean_ = 0;
    float unit_ = 1;
    float factor_ = 1;
};
} // namespace rowwise

template <RowwiseSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, rowwise::kWave,
                                        rowwise::Row<Spec>::Threads::kLdsBytes};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const rowwise::RowwiseParameters& args, char* lds) {
        rowwise::Row<Spec>(args, lds).run();
    }
};
} // namespace rocm_ck::device
