// The row-wise operators on one row in double precision, with bounds on the error of fp32.
// `depth` is the most additions that any term of a sum goes through.
#pragma once

#include "check/strided_tensor.hpp"

#include <rocm_ck/ops/rowwise/reduce_spec.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace rocm_ck::host::rowwise {

/// An empty `bias` is zero.
inline Estimates normalize(RowwiseOp op, const Numbers& x, const Numbers& weight,
                           const Numbers& bias, double epsilon, int depth) {
    const auto count = static_cast<double>(x.size());
    const double summing = (depth + 4) * kFloatRounding;
    Estimate mean;
    if (op == RowwiseOp::LayerNorm)
        for (const double value : x)
            mean = {mean.value + value / count, mean.error + summing * std::abs(value) / count};
    double spread = epsilon;
    for (const double value : x)
        spread += (value - mean.value) * (value - mean.value) / count;
    // Squares about a wrong mean exceed the true ones by the square of its error. The rest is for a
    // subtraction, an approximate root and reciprocal, and two products.
    const double relative = (summing + mean.error * mean.error / spread) / 2 + 12 * kFloatRounding;
    Estimates y;
    for (std::size_t i = 0; i < x.size(); ++i) {
        const double factor = weight[i] / std::sqrt(spread);
        const double scaled = (x[i] - mean.value) * factor;
        y.push_back({scaled + (bias.empty() ? 0 : bias[i]),
                     mean.error * std::abs(factor) + relative * std::abs(scaled)});
    }
    return y;
}

inline Estimates softmax(const Numbers& x, int depth) {
    double peak = std::numeric_limits<double>::lowest();
    for (const double value : x)
        peak = std::max(peak, value);
    // The argument of a fast exponential is rounded three times, and its result is good to 2 ulp.
    const auto termOf = [&](double value) {
        const double term = std::exp(value - peak);
        return Estimate{term, term > 0 ? term * (3 * (peak - value) + 4) * kFloatRounding : 0};
    };
    Estimate sum;
    for (const double value : x)
        sum = {sum.value + termOf(value).value, sum.error + termOf(value).error};
    if (sum.value == 0)
        return Estimates(x.size());
    // Each step of the running sum may also rescale it by an exponential.
    const double relative = sum.error / sum.value + (6 * depth + 4) * kFloatRounding;
    Estimates y;
    for (const double value : x) {
        const auto [term, error] = termOf(value);
        y.push_back({term / sum.value, (error + term * relative) / sum.value + kFloatUnderflow});
    }
    return y;
}

inline void multiply(Estimates& values, const Numbers& factors) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        const auto [value, error] = values[i];
        values[i] = {value * factors[i],
                     (error + 2 * kFloatRounding * std::abs(value)) * std::abs(factors[i])};
    }
}

/// Divides the values by their scale, and returns that.
inline Estimate quantize(Estimates& values, DataType dtype) {
    double largest = detail::rowwise::kLeastMagnitude;
    double error = 0;
    for (const Estimate& value : values) {
        largest = std::isnan(value.value) ? value.value : std::max(largest, std::abs(value.value));
        error = std::max(error, value.error);
    }
    const double scale = largest / detail::rowwise::largestOf(dtype);
    const double relative = error / largest + 8 * kFloatRounding;
    for (Estimate& value : values)
        value = std::isfinite(scale)
                    ? Estimate{value.value / scale,
                               (value.error + relative * std::abs(value.value)) / scale}
                    : Estimate{0, kInfinity};
    return {scale, std::isfinite(scale) ? scale * relative : 0};
}

/// The indices of the k greatest, with NaN above all.
inline std::vector<std::size_t> greatest(const Numbers& x, std::size_t k) {
    std::vector<std::size_t> order(x.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t i) {
        return std::tuple(!std::isnan(x[i]), std::isnan(x[i]) ? 0 : -x[i], i);
    });
    order.resize(k);
    return order;
}

inline Estimates topkWeights(const Numbers& x, const std::vector<std::size_t>& chosen,
                             bool renormalize, int depth) {
    const Estimates all = softmax(x, depth);
    Numbers logits;
    Estimates weights;
    for (const std::size_t index : chosen) {
        logits.push_back(x[index]);
        weights.push_back(all[index]);
    }
    return renormalize ? softmax(logits, depth) : weights;
}

inline void addWeighted(Estimates& sums, const Numbers& x, double weight, int depth) {
    for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] = {sums[i].value + weight * x[i],
                   sums[i].error + depth * kFloatRounding * std::abs(weight * x[i])};
}

inline double reduce(ReduceOp op, const Numbers& x) {
    if (op == ReduceOp::ArgMax)
        return x.empty() ? -1 : static_cast<double>(greatest(x, 1)[0]);
    double sum = 0;
    double squares = 0;
    double most = -kInfinity;
    double least = kInfinity;
    for (const double value : x) {
        if (std::isnan(value))
            return value;
        sum += value;
        squares += value * value;
        most = std::max(most, value);
        least = std::min(least, value);
    }
    switch (op) {
    case ReduceOp::Sum: return sum;
    case ReduceOp::Mean: return sum / static_cast<double>(x.size());
    case ReduceOp::SumOfSquares: return squares;
    case ReduceOp::Max: return most;
    case ReduceOp::Min: return least;
    case ReduceOp::AbsMax: return std::max({0.0, most, -least});
    case ReduceOp::ArgMax: break;
    }
    return NAN;
}

} // namespace rocm_ck::host::rowwise
