// A softmax whose scores come a tile at a time.
#pragma once

#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>

#include <cstdint>

namespace rocm_ck::device::fmha {

/// Of a lane's `Rows` rows.
template <auto Spec, int Rows>
class OnlineSoftmax {
public:
    ROCM_CK_DEVICE explicit OnlineSoftmax(const Scoring<Spec>& scoring) : scoring_(scoring) {}

    /// Turns a tile of products into weights.
    template <class Scores>
    ROCM_CK_DEVICE void weigh(Scores& scores, Corner corner) {
        scoring_.template finish<Scores::kBlock.m, Scores::kBlock.n>(scores, corner);
        const auto maximum = [](float a, float b) { return __builtin_fmaxf(a, b); };
        float peak[Rows];
        Exponent exponents[Rows];
        forEachSum(scores, [&](int i, int j, float score) {
            peak[i] = j == 0 ? score : maximum(peak[i], score);
        });
        unrolled<Rows>(
            [&](int i) { exponents[i] = raise(rows_[i], scores.reduceRow(peak[i], maximum)); });
        forEachSum(scores, [&](int i, int, float& score) {
            score = exponential2(exponents[i].of(score));
            rows_[i].total += score;
        });
    }

    /// Keeps the compiler from putting off any of weigh().
    ROCM_CK_DEVICE void settle() {
        unrolled<Rows>([&](int i) { rows_[i].total = settled(rows_[i].total); });
    }

    /// Brings sums of earlier weights to the scale of the latest.
    template <class Out>
    ROCM_CK_DEVICE void shrink(Out& out) const {
        forEachSum(out, [&](int i, int, float& sum) { sum *= rows_[i].shrinkage; });
    }

    /// Divides by the weights' sum, and stores each row's log-sum-exp if it is wanted.
    template <class Out>
    ROCM_CK_DEVICE void finish(Out& out, const Heads& lse, int head, int first_query) const {
        float factor[Rows];
        unrolled<Rows>([&](int i) {
            const Row& row = rows_[i];
            const float total = out.reduceRow(row.total, [](float a, float b) { return a + b; });
            factor[i] = total == 0 ? 0 : reciprocal(total * scoring_.keepProbability());
            const int query = first_query + out.row(i);
            if (lse.ptr != nullptr && out.col(0) == 0 && query < scoring_.queries.length)
                *rowsOf<float>(lse, scoring_.queries, head)[query] =
                    roundedProduct(row.largest, scoring_.naturalScale()) +
                    logarithm2(total * exponential2(-row.top)) * (1 / kLog2E);
        });
        forEachSum(out, [&](int i, int, float& sum) { sum *= factor[i]; });
    }

private:
    struct Row {
        float largest = -kInfinity; ///< score so far
        float top = 0;              ///< the exponent that it was given
        float total = 0;            ///< of this lane's weights
        float shrinkage = 0;
    };

    /// From a score to the base-2 logarithm of its weight, in one instruction.
    struct Exponent {
        float scale;
        float base;

        ROCM_CK_DEVICE float of(float score) const { return __builtin_fmaf(score, scale, -base); }
    };

    /// A row's largest weight is about 2 to this power. In bf16 the weights add up to at most 1, so
    /// that their product with V cannot overflow.
    ROCM_CK_DEVICE float lift() const {
        if constexpr (Spec.dtype == DataType::BF16)
            return static_cast<float>(__builtin_clz(scoring_.keys.length | 1) - 33);
        return kFlushesInputs<Spec.dtype> ? kHalfHeadroom : 0;
    }

    /// Takes in a tile's largest score.
    ROCM_CK_DEVICE Exponent raise(Row& row, float score) const {
        const float scale = scoring_.exponentScale();
        const float now = __builtin_fmaxf(row.largest, score);
        // A row that has seen no key must not subtract infinity from itself.
        const float peak = now == -kInfinity ? 0 : now;
        // From 2^22 on, rounding the base could overflow the weights. A power of two as the scale
        // makes it exact, and errs no more than such scores already have in their last bit.
        const float coarse =
            __builtin_bit_cast(float, __builtin_bit_cast(std::uint32_t, scale) & 0x7f800000);
        const float size = __builtin_fabsf(peak * scale);
        const float exact = size > 0x1p100F ? __builtin_fminf(coarse, 1) : coarse;
        const Exponent exponent =
            size > 0x1p22F ? Exponent{exact, peak * exact} : Exponent{scale, peak * scale - lift()};
        const float top = exponent.of(peak);
        const float shrinkage = exponential2((row.largest - peak) * scale + (top - row.top));
        row = {now, top, row.total * shrinkage, shrinkage};
        return exponent;
    }

    const Scoring<Spec>& scoring_;
    Row rows_[Rows];
};

} // namespace rocm_ck::device::fmha
