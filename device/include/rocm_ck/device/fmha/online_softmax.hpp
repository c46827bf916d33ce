// A softmax whose scores come a tile at a time.
#pragma once

#include <rocm_ck/device/fmha/softmax_row.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>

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
        unrolled<Rows>([&](int i) {
            exponents[i] =
                rows_[i].raise(scores.reduceRow(peak[i], maximum), scoring_.exponentScale(),
                               liftFor<Spec.dtype>(scoring_.keys.length));
        });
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
            const SoftmaxRow& row = rows_[i];
            const float total = out.reduceRow(row.total, [](float a, float b) { return a + b; });
            factor[i] = total == 0 ? 0 : reciprocal(total * scoring_.keepProbability());
            float peak = roundedProduct(row.largest, scoring_.naturalScale());
            float weights = row.unlifted(total);
            if (const float sink = scoring_.sinkOf(head); sink != -kInfinity) {
                const float higher = __builtin_fmaxf(peak, sink);
                const float own = weights * exponential(peak - higher);
                weights = own + exponential(sink - higher);
                factor[i] *= own * reciprocal(weights);
                peak = higher;
            }
            const int query = first_query + out.row(i);
            if (lse.ptr != nullptr && out.col(0) == 0 && query < scoring_.queries.length)
                *rowsOf<float>(lse, scoring_.queries, head)[query] =
                    peak + logarithm2(weights) * (1 / kLog2E);
        });
        forEachSum(out, [&](int i, int, float& sum) { sum *= factor[i]; });
    }

private:
    const Scoring<Spec>& scoring_;
    SoftmaxRow rows_[Rows];
};

} // namespace rocm_ck::device::fmha
