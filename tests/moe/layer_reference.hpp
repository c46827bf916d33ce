// A whole mixture of experts for one token, with the roundings that happen between its kernels.
#pragma once

#include "check/moe/reference.hpp"

namespace rocm_ck::test {

struct LayerReference {
    DataType dtype; ///< FP64 leaves out the roundings
    DataType weight_dtype;
    MoeActivation activation;
    std::ptrdiff_t experts, hidden, intermediate;
    host::Numbers gate_up, down; ///< packed, with their scales applied

    /// `ids` count from the first local expert.
    host::Estimates of(const host::Numbers& x, const host::Numbers& ids,
                       const host::Numbers& weights) const {
        host::Estimates token;
        for (const double value : x)
            token.push_back({value});
        token = asOperand(token);
        host::Estimates y(x.size());
        for (std::size_t j = 0; j < ids.size(); ++j) {
            if (ids[j] < 0 || ids[j] >= static_cast<double>(experts))
                continue;
            const auto expert = static_cast<std::ptrdiff_t>(ids[j]);
            host::Estimates activated;
            for (std::ptrdiff_t row = 0; row < intermediate; ++row)
                activated.push_back(rounded(
                    dtype, host::moe::activate(
                               activation, times(token, gate_up, 2 * expert * intermediate + row),
                               times(token, gate_up, (2 * expert + 1) * intermediate + row))));
            activated = asOperand(activated);
            for (std::ptrdiff_t row = 0; host::Estimate& sum : y) {
                const auto [value, error] =
                    rounded(dtype, times(activated, down, expert * hidden + row++));
                const double adding = static_cast<double>(ids.size()) * host::kFloatRounding;
                sum = {sum.value + weights[j] * value,
                       sum.error + std::abs(weights[j]) * (error + adding * std::abs(value))};
            }
        }
        for (host::Estimate& sum : y)
            sum = rounded(dtype, sum);
        return y;
    }

private:
    /// The error is 0 unless it leaves open which way the value rounds.
    static host::Estimate rounded(DataType to, host::Estimate number) {
        if (to == DataType::FP64)
            return number;
        const double least = host::roundTo(to, number.value - number.error);
        const double most = host::roundTo(to, number.value + number.error);
        return {(least + most) / 2, (most - least) / 2};
    }

    host::Estimates asOperand(host::Estimates row) const {
        for (auto first = row.begin(); detail::moe::isScaled(weight_dtype) && first < row.end();) {
            host::Estimates block(first, first + std::min<std::ptrdiff_t>(128, row.end() - first));
            const host::Estimate scale = host::rowwise::quantize(block, weight_dtype);
            for (const host::Estimate& exact : block) {
                const auto [value, error] = rounded(weight_dtype, exact);
                *first++ = {value * scale.value,
                            error * (scale.value + scale.error) + std::abs(value) * scale.error};
            }
        }
        return row;
    }

    static host::Estimate times(const host::Estimates& a, const host::Numbers& matrix,
                                std::ptrdiff_t row) {
        const auto first = matrix.begin() + row * std::ssize(a);
        const host::Numbers b(first, first + std::ssize(a));
        host::Numbers values;
        double inherited = 0;
        for (std::size_t i = 0; i < a.size(); ++i) {
            values.push_back(a[i].value);
            inherited += a[i].error * std::abs(b[i]);
        }
        const host::Estimate sum = host::moe::dot(values, b);
        return {sum.value, sum.error + inherited};
    }
};

} // namespace rocm_ck::test
