// One element of an elementwise op in double precision, with a bound on the error of fp32.
#pragma once

#include "check/strided_tensor.hpp"

#include <rocm_ck/ops/elementwise/elementwise_spec.hpp>

#include <cmath>
#include <numbers>

namespace rocm_ck::host::elementwise {

/// `other` is the second tensor's element, or the scale.
inline Estimate apply(ElementwiseOp op, double x, double other) {
    // The argument of the fast exponential is rounded up to four times; it and the reciprocal are
    // each good to 2 ulp, and up to three roundings follow.
    const auto gated = [](double factor, double argument) {
        const double value = factor / (1 + std::exp(-argument));
        return Estimate{value, std::abs(value) * (4 * std::abs(argument) + 11) * kFloatRounding +
                                   (std::abs(factor) + 1) * kFloatUnderflow};
    };
    switch (op) {
    case ElementwiseOp::Copy: return {x};
    case ElementwiseOp::Relu: return {x < 0 ? 0 : x};
    case ElementwiseOp::Add: return {x + other, std::abs(x + other) * kFloatRounding};
    case ElementwiseOp::Scale:
    case ElementwiseOp::Mul: return {x * other, std::abs(x * other) * kFloatRounding};
    // The series for erfc is off by 2.5 of these units, and each of its operations adds up to one.
    case ElementwiseOp::Gelu:
        return {x * std::erfc(-x / std::numbers::sqrt2) / 2, std::abs(x) * 16 * kFloatRounding};
    case ElementwiseOp::FastGelu: return gated(x, 1.702 * x);
    case ElementwiseOp::Silu: return gated(x, x);
    case ElementwiseOp::Sigmoid: return gated(1, x);
    case ElementwiseOp::SiluMul: return gated(x * other, x);
    }
    return {NAN};
}

} // namespace rocm_ck::host::elementwise
