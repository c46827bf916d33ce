// Attention and its gradients for one sequence, in double precision. Each result comes with a bound
// on the error of a kernel that sums in FP32 and rounds P and dS to the dtype for their products.
#pragma once

#include "check/test_tensor.hpp"

#include <rocm_ck/ops/fmha/dropout.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace rocm_ck::host::fmha {

/// The relative error of one FP32 operation. Matrix units may truncate instead of rounding.
inline constexpr double kEpsilon = 0x1p-23;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// [head, row, column]
template <class T>
struct Cube {
    int heads = 0, rows = 0, cols = 0;
    std::vector<T> values;

    Cube() = default;
    Cube(int head_count, int row_count, int col_count)
        : heads(head_count), rows(row_count), cols(col_count),
          values(static_cast<std::size_t>(heads) * rows * cols) {}

    T& operator()(int head, int row, int col) { return values[(head * rows + row) * cols + col]; }
    const T& operator()(int head, int row, int col) const {
        return values[(head * rows + row) * cols + col];
    }

    template <class Visit>
    void forEach(Visit visit) const {
        for (int head = 0; head < heads; ++head)
            for (int row = 0; row < rows; ++row)
                for (int col = 0; col < cols; ++col)
                    visit(head, row, col);
    }
};

struct Bounded {
    double value = 0;
    double error = 0;

    /// Adds one of `terms` products to an FP32 sum.
    void addProduct(const Bounded& factor, double exact, int terms) {
        value += factor.value * exact;
        error += (factor.error + std::abs(factor.value) * (terms + 4) * kEpsilon) * std::abs(exact);
    }

    Bounded roundedTo(DataType dtype) const {
        return {value, error + roundingError(dtype, std::abs(value) + error)};
    }

    bool accepts(double actual) const {
        return std::isinf(value) ? actual == value : std::abs(actual - value) <= error;
    }
};

struct SequenceInputs {
    DataType dtype = DataType::FP16;
    double scale = 1;
    bool top_left = false; ///< where the diagonal is anchored, else at the bottom right
    int window_left = -1;
    int window_right = -1;
    float keep_probability = 1;
    std::uint64_t seed = 0;
    std::uint64_t offset = 0;
    int number = 0; ///< in its batch
    Cube<double> q{}, k{}, v{}, d_out{};
    Cube<double> bias{};          ///< may have no heads
    std::vector<double> slopes{}; ///< of ALiBi; may be empty
    std::vector<double> sinks{};  ///< likewise
    double softcap = 0;

    int keyHead(int head) const { return head / (q.heads / k.heads); }

    int pastDiagonal(int query, int key) const {
        return key - query - (top_left ? 0 : k.rows - q.rows);
    }

    bool isVisible(int query, int key) const {
        const int past = pastDiagonal(query, key);
        return (window_left < 0 || -past <= window_left) &&
               (window_right < 0 || past <= window_right);
    }

    std::uint32_t draw(int head, int query, int key) const {
        return detail::fmha::DropoutStream(seed, offset, number, head).draw(query, key);
    }

    /// What dropout multiplies a probability by.
    double dropoutFactor(int head, int query, int key) const {
        const bool kept =
            detail::fmha::DropoutStream::keeps(draw(head, query, key), keep_probability);
        return kept ? 1 / double{keep_probability} : 0;
    }
};

struct Forward {
    Cube<Bounded> probabilities; ///< before dropout
    Cube<Bounded> out;
    Cube<Bounded> lse; ///< one column
};

struct Backward {
    Cube<Bounded> d_q; ///< before it is rounded to the dtype
    Cube<Bounded> d_k, d_v, d_bias;
    Cube<Bounded> d_sinks; ///< one row and column
};

inline Bounded dot(const Cube<double>& a, int a_head, int a_row, const Cube<double>& b, int b_head,
                   int b_row) {
    Bounded sum;
    for (int col = 0; col < a.cols; ++col)
        sum.addProduct({a(a_head, a_row, col)}, b(b_head, b_row, col), a.cols);
    return sum;
}

/// A score before its bias.
inline Bounded cappedProduct(const SequenceInputs& in, int head, int query, int key) {
    const Bounded product = dot(in.q, head, query, in.k, in.keyHead(head), key);
    const Bounded scaled{product.value * in.scale, product.error * in.scale};
    if (in.softcap == 0)
        return scaled;
    return {in.softcap * std::tanh(scaled.value / in.softcap),
            scaled.error + 8 * kEpsilon * in.softcap};
}

/// From the gradient of a score to that of what was capped.
inline Bounded throughSoftcap(const SequenceInputs& in, Bounded d_score, int head, int query,
                              int key) {
    if (in.softcap == 0)
        return d_score;
    const Bounded capped = cappedProduct(in, head, query, key);
    const double slope = 1 - std::pow(capped.value / in.softcap, 2);
    return {d_score.value * slope,
            d_score.error + std::abs(d_score.value) * 2 * capped.error / in.softcap};
}

inline Bounded scoreOf(const SequenceInputs& in, int head, int query, int key) {
    double bias = in.bias.heads > 0 ? in.bias(head, query, key) : 0;
    if (!in.slopes.empty())
        bias = -in.slopes[head] * std::abs(in.pastDiagonal(query, key));
    if (!in.isVisible(query, key) || bias == -kInfinity)
        return {-kInfinity};
    const Bounded product = cappedProduct(in, head, query, key);
    return {product.value + bias, product.error + 4 * kEpsilon * std::abs(bias)};
}

inline void softmaxRow(const SequenceInputs& in, int head, int query, Forward& result) {
    const int keys = in.k.rows;
    std::vector<double> scores(keys);
    double largest = -kInfinity;
    double drift = 0; // the most by which an exponent can be off
    for (int key = 0; key < keys; ++key) {
        const Bounded score = scoreOf(in, head, query, key);
        scores[key] = score.value;
        largest = std::max(largest, score.value);
        if (std::isfinite(score.value))
            drift = std::max(drift, score.error + 4 * kEpsilon * std::abs(score.value));
    }
    if (!in.sinks.empty())
        largest = std::max(largest, scores.emplace_back(in.sinks[head]));
    result.lse(head, query, 0) = {-kInfinity};
    if (largest == -kInfinity)
        return;
    double sum = 0;
    for (const double score : scores)
        sum += std::exp(score - largest);
    const double lse = largest + std::log(sum);
    const double lse_error = drift + (keys + 8 + 4 * std::abs(lse)) * kEpsilon;
    result.lse(head, query, 0) = {lse, lse_error};
    for (int key = 0; key < keys; ++key) {
        const double p = std::exp(scores[key] - lse);
        result.probabilities(head, query, key) = {p, p * (drift + lse_error)};
    }
}

/// A probability as it enters a product with V or dO.
inline Bounded afterDropout(const SequenceInputs& in, const Forward& forward, int head, int query,
                            int key) {
    const Bounded p = forward.probabilities(head, query, key);
    const double factor = p.value > 0 ? in.dropoutFactor(head, query, key) : 0;
    return {p.value * factor, p.roundedTo(in.dtype).error * factor};
}

inline Forward referenceForward(const SequenceInputs& in) {
    const int heads = in.q.heads;
    Forward result{
        {heads, in.q.rows, in.k.rows}, {heads, in.q.rows, in.v.cols}, {heads, in.q.rows, 1}};
    result.lse.forEach([&](int head, int query, int) { softmaxRow(in, head, query, result); });
    result.probabilities.forEach([&](int head, int query, int key) {
        const Bounded p = afterDropout(in, result, head, query, key);
        const int key_head = in.keyHead(head);
        for (int col = 0; col < in.v.cols; ++col)
            result.out(head, query, col).addProduct(p, in.v(key_head, key, col), in.k.rows);
    });
    for (Bounded& element : result.out.values)
        element = element.roundedTo(in.dtype);
    return result;
}

/// D: the row sums of O times dO. With `exact_out`, O's own error is left out.
inline Cube<Bounded> referenceRowSums(const SequenceInputs& in, const Forward& forward,
                                      bool exact_out) {
    Cube<Bounded> sums(in.q.heads, in.q.rows, 1);
    forward.out.forEach([&](int head, int query, int col) {
        const Bounded& out = forward.out(head, query, col);
        sums(head, query, 0)
            .addProduct({out.value, exact_out ? 0 : out.error}, in.d_out(head, query, col),
                        in.v.cols);
    });
    return sums;
}

inline Backward referenceBackward(const SequenceInputs& in, const Forward& forward,
                                  const Cube<Bounded>& row_sums) {
    Backward result{{in.q.heads, in.q.rows, in.q.cols},
                    {in.k.heads, in.k.rows, in.k.cols},
                    {in.v.heads, in.v.rows, in.v.cols},
                    {in.q.heads, in.q.rows, in.k.rows},
                    {in.q.heads, 1, 1}};
    const int queries_per_key = in.q.rows * (in.q.heads / in.k.heads);
    forward.probabilities.forEach([&](int head, int query, int key) {
        const Bounded p = forward.probabilities(head, query, key);
        if (p.value == 0)
            return;
        const int key_head = in.keyHead(head);
        const double factor = in.dropoutFactor(head, query, key);
        const Bounded d_p = dot(in.d_out, head, query, in.v, key_head, key);
        const Bounded row_sum = row_sums(head, query, 0);
        const double difference = d_p.value * factor - row_sum.value;
        const Bounded d_capped{p.value * difference,
                               p.error * std::abs(difference) +
                                   p.value * (d_p.error * factor + row_sum.error)};
        const Bounded d_score = throughSoftcap(in, d_capped, head, query, key).roundedTo(in.dtype);
        result.d_bias(head, query, key) = d_score;
        for (int col = 0; col < in.q.cols; ++col) {
            result.d_q(head, query, col)
                .addProduct(d_score, in.scale * in.k(key_head, key, col), in.k.rows);
            result.d_k(key_head, key, col)
                .addProduct(d_score, in.scale * in.q(head, query, col), queries_per_key);
        }
        const Bounded dropped = afterDropout(in, forward, head, query, key);
        for (int col = 0; col < in.v.cols; ++col)
            result.d_v(key_head, key, col)
                .addProduct(dropped, in.d_out(head, query, col), queries_per_key);
    });
    if (!in.sinks.empty())
        row_sums.forEach([&](int head, int query, int) {
            const Bounded lse = forward.lse(head, query, 0);
            const Bounded sum = row_sums(head, query, 0);
            const double p = std::isinf(in.sinks[head]) ? 0 : std::exp(in.sinks[head] - lse.value);
            result.d_sinks(head, 0, 0)
                .addProduct({sum.value, sum.error + std::abs(sum.value) * 2 * lse.error}, -p,
                            in.q.rows);
        });
    for (Cube<Bounded>* gradient : {&result.d_k, &result.d_v})
        for (Bounded& element : gradient->values)
            element = element.roundedTo(in.dtype);
    return result;
}

} // namespace rocm_ck::host::fmha
