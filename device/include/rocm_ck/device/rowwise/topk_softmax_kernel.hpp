// Top-k softmax: one source for every TopkSoftmaxSpec and target.
//
// The order of the elements' keys is the order of the results, so each round takes the greatest key
// below the last.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>
#include <rocm_ck/device/rowwise/exponentials.hpp>
#include <rocm_ck/device/rowwise/keys.hpp>
#include <rocm_ck/ops/rowwise/topk_softmax_spec.hpp>

#include <cstdint>

namespace rocm_ck::device {
namespace rowwise {

using detail::rowwise::TopkParameters;

template <TopkSoftmaxSpec Spec>
class Selection {
    static constexpr int kWidth = detail::rowwise::widthOf(Spec.dtype);
    static constexpr int kDepth = Spec.algorithm.vectors;
    using In = Line<Spec.dtype>;
    using Elements = Vector<typename In::Element, kWidth>;

public:
    ROCM_CK_DEVICE explicit Selection(const TopkParameters& args)
        : args_(args), team_(args.shift, nullptr), exists_(team_.row() < args.rows),
          row_(exists_ ? team_.row() : 0), cols_(args.cols), x_(In::row(args.x, row_)) {}

    /// The choice is the same for all rows, because a wave shuffles together.
    ROCM_CK_DEVICE void run() const {
        if (cols_ > kDepth * kWidth * team_.size() || !fromRegisters())
            fromMemory();
    }

private:
    /// With -inf beyond the row.
    template <class Coding>
    ROCM_CK_DEVICE void load(Elements (&elements)[kDepth], int first, int stride) const {
        unrolled<kDepth>([&](int n) {
            elements[n] =
                __builtin_bit_cast(Elements, Vector<std::uint32_t, 4>(Coding::kMinusInfinity));
        });
        if ((cols_ | args_.x.strides[0]) % kWidth == 0 &&
            In::row(args_.x, 0).template fits<kWidth>())
            unrolled<kDepth>([&](int n) {
                if (first + n * stride < cols_)
                    elements[n] = x_.template load<kWidth>(first + n * stride);
            });
        else
            unrolled<kDepth * kWidth>([&](int i) {
                if (const int col = first + i / kWidth * stride + i % kWidth; col < cols_)
                    elements[i / kWidth][i % kWidth] = x_.template load<1>(col)[0];
            });
    }

    /// Here an index counts as if every team had 32 members, which keeps the order. A member's
    /// keys leave out its own part of that, so that all the rest is constant.
    ///
    /// Keys of 32 bits lack the lowest bits of fp32. It returns false if those might have decided
    /// something in any row of the wave.
    ROCM_CK_DEVICE bool fromRegisters() const {
        using Key = std::uint32_t;
        constexpr int kWidest = 32 * kWidth;
        using Coding =
            Keys<Spec.dtype, Key, kWidth == 4 ? detail::rowwise::ceilLog2(kDepth * kWidest) : 16>;
        constexpr int kPerWord = kWidth / 4;
        const int stride = kWidth * team_.size();
        const int first = team_.member() * kWidth;
        Elements elements[kDepth];
        load<Coding>(elements, first, stride);
        Key keys[kDepth * kWidth];
        std::uint32_t all_bits = 0;
#pragma unroll
        for (int n = 0; n < kDepth; ++n) {
            const auto words = __builtin_bit_cast(Vector<std::uint32_t, 4>, elements[n]);
#pragma unroll
            for (int i = 0; i < kWidth; ++i) {
                const std::uint32_t word = words[i / kPerWord];
                all_bits |= word;
                keys[n * kWidth + i] = Coding::of(
                    static_cast<Coding::Bits>(Coding::ordered(word) >> (i % kPerWord * 16)),
                    n * kWidest + i);
            }
        }
        const bool has_tie = select<Coding>(
            [&](Key last) ROCM_CK_DETAIL_INLINE {
                // Else the first round would add its constant to every key, with an instruction.
                const auto offset = __builtin_bit_cast(
                    Key, settled(__builtin_bit_cast(float, Key{0} - (last + first))));
                Key best[2] = {};
#pragma unroll
                for (int i = 0; i < kDepth * kWidth; ++i)
                    best[i % 2] = Greater{}(best[i % 2], Key{keys[i] + offset});
                return Greater{}(best[0], best[1]);
            },
            [&](const Exponentials& terms) ROCM_CK_DETAIL_INLINE {
                float sum = 0;
#pragma unroll
                for (int n = 0; n < kDepth; ++n)
                    sum = folded<kWidth>(
                        sum, terms.of<kWidth>(In::template widened<kWidth>(elements[n])), Plus{});
                return sum;
            },
            [&](unsigned index)
                ROCM_CK_DETAIL_INLINE { return index / kWidest * stride + index % kWidest; });
        if constexpr (Coding::kIsExact)
            return true;
        const int doubts = int{has_tie} | int{(all_bits & Coding::kLastIndex) != 0} << 1;
        return reduceByXor<kWave>(doubts, kWave, [](int a, int b) { return a | b; }) != 3;
    }

    ROCM_CK_DEVICE void fromMemory() const {
        using Coding = Keys<Spec.dtype, std::uint64_t>;
        select<Coding>(
            [&](std::uint64_t last) ROCM_CK_DETAIL_INLINE {
                std::uint64_t best = 0;
#pragma nounroll
                for (int col = team_.member(); col < cols_; col += team_.size()) {
                    const auto bits =
                        __builtin_bit_cast(typename Coding::Bits, x_.template load<1>(col));
                    best = Greater{}(
                        best,
                        Coding::of(static_cast<Coding::Bits>(Coding::ordered(bits)), col) - last);
                }
                return best;
            },
            [&](const Exponentials& terms) ROCM_CK_DETAIL_INLINE {
                float sum = 0;
#pragma nounroll
                for (int col = team_.member(); col < cols_; col += team_.size())
                    sum += terms.of(x_.template read<1>(col)[0]);
                return sum;
            },
            [](int index) ROCM_CK_DETAIL_INLINE { return index; });
    }

    /// Over this thread's elements, `bestFrom(last)` is the greatest key - last. That wraps around,
    /// which puts the keys below `last` above all others, in order. `sumOf` adds their
    /// exponentials. Returns whether an inexact key was taken before another of the same value.
    template <class Coding, class BestFrom, class SumOf, class ColumnOf>
    ROCM_CK_DEVICE bool select(BestFrom bestFrom, SumOf sumOf, ColumnOf columnOf) const {
        using Key = typename Coding::Key;
        const auto valueOf = [&](Key key) ROCM_CK_DETAIL_INLINE -> float {
            if constexpr (Coding::kIsExact)
                return Coding::value(key);
            else
                return x_.template read<1>(columnOf(Coding::index(key)))[0];
        };
        bool has_tie = false;
        const auto after = [&](Key last) ROCM_CK_DETAIL_INLINE {
            const Key next = last + acrossTeam(bestFrom(last), Greater{});
            has_tie |= !Coding::kIsExact && (next ^ last) <= Coding::kLastIndex;
            return next;
        };
        // Only NaNs with a sign lie below this, so they come first, and then those without.
        Key key = Key{static_cast<Coding::Bits>(Coding::ordered(Coding::kMinusInfinity))}
                  << Coding::kShift;
        key = after(key);
        Exponentials terms;
        terms.peak = Greater{}(terms.peak, valueOf(key));
        if constexpr (!Spec.renormalize)
            terms.sum = acrossTeam(sumOf(terms), Plus{});
        const float inverse = Spec.renormalize ? 1 : terms.inverse();
        const auto weights = Line<DataType::FP32>::row(args_.weights, row_);
        const auto indices = Line<DataType::I32>::row(args_.indices, row_);
        const int k = args_.k;
        // These terms wait for their sum in registers, and later ones in memory.
        constexpr int kHeldRuns = 4;
        float held[kHeldRuns] = {};

        // Each member keeps one result of a run of rounds, so that they store them side by side.
#pragma nounroll
        for (int run = 0; run < k; run += team_.size()) {
            Key own = key;
#pragma nounroll
            for (int round = larger(run, 1); round < smaller(k, run + team_.size()); ++round) {
                key = after(key);
                own = round - run == team_.member() ? key : own;
            }
            if (const int place = run + team_.member(); exists_ && place < k) {
                const float term = terms.of(valueOf(own));
                terms.sum += term;
                if (Spec.renormalize && run < kHeldRuns * team_.size())
                    unrolled<kHeldRuns>(
                        [&](int i) { held[i] = run == i * team_.size() ? term : held[i]; });
                else
                    weights.template write<1>(place, term * inverse);
                indices.template store<1>(place, static_cast<int>(columnOf(Coding::index(own))));
            }
        }
        if constexpr (Spec.renormalize) {
            terms.sum = acrossTeam(terms.sum, Plus{});
#pragma nounroll
            for (int place = team_.member(); exists_ && place < k; place += team_.size()) {
                const float term =
                    place < kHeldRuns * team_.size() ? held[0] : weights.template read<1>(place)[0];
                weights.template write<1>(place, term * terms.inverse());
                unrolled<kHeldRuns - 1>([&](int i) { held[i] = held[i + 1]; });
            }
        }
        if constexpr (!Coding::kIsExact)
            after(key);
        return has_tie;
    }

    /// There is one in every round, so it is worth unrolling.
    template <int Mask = 1, class T, class Combine>
    ROCM_CK_DEVICE T acrossTeam(T value, Combine combine) const {
        if constexpr (sizeof(T) > 4)
            return reduceLanes(value, team_.size(), combine);
        else if constexpr (Mask < 32)
            if (Mask < team_.size())
                return acrossTeam<2 * Mask>(combine(value, shuffleXor<kWave, Mask>(value)),
                                            combine);
        return value;
    }

    const TopkParameters& args_;
    Team<Spec.algorithm.workgroup_size> team_;
    bool exists_;
    int row_;
    int cols_;
    In x_;
};
} // namespace rowwise

template <TopkSoftmaxSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, rowwise::kWave};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const rowwise::TopkParameters& args, char*) {
        rowwise::Selection<Spec>(args).run();
    }
};
} // namespace rocm_ck::device
