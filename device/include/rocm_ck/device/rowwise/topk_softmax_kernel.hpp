// Top-k softmax: one source for every TopkSoftmaxSpec and target.
//
// Each element becomes an integer key, with its value above its inverted index. Keys are distinct,
// and their order is the order of the results, so each round takes the greatest key below the last.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/rowwise/exponentials.hpp>
#include <rocm_ck/ops/rowwise/topk_softmax_spec.hpp>

#include <cstdint>

namespace rocm_ck::device {
namespace rowwise {

using detail::rowwise::TopkParameters;

/// The top of a key is a number that grows with the element. The bottom is its inverted index.
template <DataType Type, class Key>
struct Keys {
    static constexpr int kElementBits = dataTypeBits(Type);
    static constexpr int kIndexBits = 8 * sizeof(Key) - kElementBits;
    static constexpr Key kLastIndex = (Key{1} << kIndexBits) - 1;
    static constexpr std::uint32_t kSign = 1U << (kElementBits - 1);
    using Bits = UnsignedOf<kElementBits>;

    /// In each element of a word.
    static constexpr std::uint32_t kMinusInfinity =
        Type == DataType::FP16 ? 0xfc00fc00 : (Type == DataType::BF16 ? 0xff80ff80 : 0xff800000);

    /// Turns each element of a word into kSign plus or minus its magnitude, so -0 ties with 0.
    ROCM_CK_DEVICE static std::uint32_t ordered(std::uint32_t word) {
        constexpr std::uint32_t kSigns = kSign | 0x80000000;
        const std::uint32_t negatives = (word & kSigns) >> (kElementBits - 1);
        return (word ^ negatives * (kSign - 1) ^ kSigns) + negatives;
    }

    ROCM_CK_DEVICE static Key of(Bits ordered, int index) {
        return Key{ordered} << kIndexBits | (kLastIndex - index);
    }

    ROCM_CK_DEVICE static float value(Key key) {
        const auto ordered = static_cast<std::uint32_t>(key >> kIndexBits);
        const auto bits = static_cast<Bits>(ordered >= kSign ? ordered - kSign : 0 - ordered);
        return widen<Type>(__builtin_bit_cast(Stored<Type>, bits));
    }

    ROCM_CK_DEVICE static int index(Key key) { return static_cast<int>(~key & kLastIndex); }
};

template <TopkSoftmaxSpec Spec>
class Selection {
    static constexpr int kWidth = detail::rowwise::widthOf(Spec.dtype);
    static constexpr int kDepth = Spec.algorithm.vectors;
    using In = Line<Spec.dtype>;

public:
    ROCM_CK_DEVICE explicit Selection(const TopkParameters& args)
        : args_(args), team_(args.shift, nullptr), exists_(team_.row() < args.rows),
          row_(exists_ ? team_.row() : 0), cols_(args.cols), x_(In::row(args.x, row_)) {}

    /// The choice is the same for all rows, because a wave shuffles together.
    ROCM_CK_DEVICE void run() const {
        const StridedView<2>& x = args_.x;
        if (cols_ <= kDepth * kWidth * team_.size() && (cols_ | x.strides[0]) % kWidth == 0 &&
            In::row(x, 0).template fits<kWidth>())
            fromRegisters();
        else
            fromMemory();
    }

private:
    /// Here an index counts as if every team had 32 members, which keeps the order. A member's
    /// keys leave out its own part of that, so that all the rest is constant.
    ROCM_CK_DEVICE void fromRegisters() const {
        using Key = std::conditional_t<Spec.dtype == DataType::FP32, std::uint64_t, std::uint32_t>;
        using Coding = Keys<Spec.dtype, Key>;
        constexpr int kWidest = 32 * kWidth;
        constexpr int kPerWord = kWidth / 4;
        const int stride = kWidth * team_.size();
        const int first = team_.member() * kWidth;
        Vector<typename In::Element, kWidth> elements[kDepth];
#pragma unroll
        for (int n = 0; n < kDepth; ++n)
            elements[n] = x_.template load<kWidth>(smaller(first + n * stride, cols_ - kWidth));
        Key keys[kDepth * kWidth];
#pragma unroll
        for (int n = 0; n < kDepth; ++n) {
            const auto words = __builtin_bit_cast(Vector<std::uint32_t, 4>, elements[n]);
#pragma unroll
            for (int i = 0; i < kWidth; ++i) {
                const std::uint32_t word =
                    first + n * stride < cols_ ? words[i / kPerWord] : Coding::kMinusInfinity;
                keys[n * kWidth + i] = Coding::of(
                    static_cast<Coding::Bits>(Coding::ordered(word) >> (i % kPerWord * 16)),
                    n * kWidest + i);
            }
        }
        select<Key>(
            [&](Key last) ROCM_CK_DETAIL_INLINE {
                Key best = 0;
#pragma unroll
                for (const Key key : keys)
                    best = Greater{}(best, Key{key - (last + first)});
                return best;
            },
            [&](const Exponentials& terms) ROCM_CK_DETAIL_INLINE {
                float sum = 0;
#pragma unroll
                for (int n = 0; n < kDepth; ++n)
                    if (first + n * stride < cols_)
                        sum = folded<kWidth>(
                            sum, terms.of<kWidth>(In::template widened<kWidth>(elements[n])),
                            Plus{});
                return sum;
            },
            [&](unsigned index)
                ROCM_CK_DETAIL_INLINE { return index / kWidest * stride + index % kWidest; });
    }

    ROCM_CK_DEVICE void fromMemory() const {
        using Coding = Keys<Spec.dtype, std::uint64_t>;
        select<std::uint64_t>(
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
    /// exponentials.
    template <class Key, class BestFrom, class SumOf, class ColumnOf>
    ROCM_CK_DEVICE void select(BestFrom bestFrom, SumOf sumOf, ColumnOf columnOf) const {
        using Coding = Keys<Spec.dtype, Key>;
        // Only NaNs with a sign lie below this, so they come first, and then those without.
        Key key = Key{static_cast<Coding::Bits>(Coding::ordered(Coding::kMinusInfinity))}
                  << Coding::kIndexBits;
        key += reduceLanes(bestFrom(key), team_.size(), Greater{});
        Exponentials terms;
        terms.peak = Greater{}(terms.peak, Coding::value(key));
        if constexpr (!Spec.renormalize)
            terms.sum = reduceLanes(sumOf(terms), team_.size(), Plus{});
        const float inverse = Spec.renormalize ? 1 : terms.inverse();
        const auto weights = Line<DataType::FP32>::row(args_.weights, row_);
        const auto indices = Line<DataType::I32>::row(args_.indices, row_);
        const int k = args_.k;

        // Each member keeps one result of a run of rounds, so that they store them side by side.
#pragma nounroll
        for (int run = 0; run < k; run += team_.size()) {
            Key own = key;
#pragma nounroll
            for (int round = larger(run, 1); round < smaller(k, run + team_.size()); ++round) {
                key += reduceLanes(bestFrom(key), team_.size(), Greater{});
                own = round - run == team_.member() ? key : own;
            }
            if (const int place = run + team_.member(); exists_ && place < k) {
                const float term = terms.of(Coding::value(own));
                terms.sum += term;
                weights.template write<1>(place, term * inverse);
                indices.template store<1>(place, static_cast<int>(columnOf(Coding::index(own))));
            }
        }
        if constexpr (Spec.renormalize) {
            terms.sum = reduceLanes(terms.sum, team_.size(), Plus{});
#pragma nounroll
            for (int place = team_.member(); exists_ && place < k; place += team_.size())
                weights.template write<1>(place, weights.template read<1>(place) * terms.inverse());
        }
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
