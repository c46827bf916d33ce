// One GEMM element in double precision, with the most that a correct kernel may differ from it.
#pragma once

#include "check/test_tensor.hpp"

#include <rocm_ck/gemm_spec.hpp>

#include <array>
#include <cmath>
#include <numbers>
#include <span>

namespace rocm_ck::host {

struct Expected {
    double value = 0;
    double tolerance = 0;
    bool may_overflow = false;

    bool accepts(double actual) const {
        return std::abs(actual - value) <= tolerance ||
               (may_overflow && std::isinf(actual) && (actual < 0) == (value < 0));
    }
};

/// The scalars of every trial. Neither is a power of two, and their signs differ.
inline constexpr float kTrialAlpha = 0.75F;
inline constexpr float kTrialBeta = -1.5F;

class GemmElement {
public:
    void addProduct(double lhs, double rhs) {
        sum_ += lhs * rhs;
        magnitude_ += std::abs(lhs * rhs);
        ++terms_;
    }

    /// The operands have been multiplied by their scales.
    void addProducts(std::span<const double> lhs, std::span<const double> rhs) {
        for (std::size_t k = 0; k < lhs.size(); ++k)
            addProduct(lhs[k], rhs[k]);
    }

    /// `zeros` are the zero points of rhs, times their scales. Their sum is made apart.
    void subtractProducts(std::span<const double> lhs, std::span<const double> zeros) {
        for (std::size_t k = 0; k < zeros.size(); ++k) {
            sum_ -= lhs[k] * zeros[k];
            magnitude_ += std::abs(lhs[k] * zeros[k]);
        }
    }

    Expected finish(const GemmSpec& spec, const std::array<double, kMaxDTensors>& d) const {
        return rounded(spec, afterOps(spec, d));
    }

    /// Of SwiGLU, whose last op gives silu(x) here and leaves the column `up` as it is.
    Expected finishGated(const GemmSpec& spec, const std::array<double, kMaxDTensors>& d,
                         const GemmElement& up,
                         const std::array<double, kMaxDTensors>& up_d) const {
        GemmSpec before = spec;
        --before.num_epilogue_ops;
        const Expected a = afterOps(spec, d);
        const Expected b = up.afterOps(before, up_d);
        const double value = a.value * b.value;
        return rounded(spec,
                       {value, a.tolerance * (std::abs(b.value) + b.tolerance) +
                                   b.tolerance * std::abs(a.value) + kFloatUnit * std::abs(value)});
    }

private:
    /// A whole unit per operation, because some matrix instructions truncate.
    static constexpr double kFloatUnit = 0x1p-23;

    Expected afterOps(const GemmSpec& spec, const std::array<double, kMaxDTensors>& d) const {
        // No activation here is steeper than this, or approximated worse than that.
        constexpr double kSteepest = 1.13;
        constexpr double kApproximation = 8 * kFloatUnit;
        // One addition for each term and for each split, and one multiplication for each scale.
        const int scales = (spec.lhs_group_size > 0 ? 1 : 0) + (spec.group_size > 0 ? 1 : 0);
        const bool is_exact = spec.acc_dtype == DataType::I32 && scales == 0;
        double error = is_exact ? 0 : (terms_ + spec.k_batch + scales) * kFloatUnit * magnitude_;
        double value = sum_;
        if (spec.acc_dtype != DataType::I32)
            error += roundingError(spec.acc_dtype, std::abs(value) + error);
        std::size_t next_d = 0;
        for (int i = 0; i < spec.num_epilogue_ops; ++i) {
            const EpilogueOp op = detail::at(spec.epilogue_ops, i);
            const double operand = readsDTensor(op) ? d[next_d++] : 0;
            error += kFloatUnit * std::abs(value);
            if (op == EpilogueOp::Mul || op == EpilogueOp::Scale)
                error *= std::abs(op == EpilogueOp::Mul ? operand : kTrialAlpha);
            else if (op == EpilogueOp::AddScaled)
                error += kFloatUnit * std::abs(kTrialBeta * operand);
            else if (op != EpilogueOp::Add && op != EpilogueOp::Relu)
                error = kSteepest * error + kApproximation * (1 + std::abs(value));
            value = apply(op, value, operand);
            error += kFloatUnit * std::abs(value);
        }
        return {value, error};
    }

    static Expected rounded(const GemmSpec& spec, const Expected& exact) {
        // The least that rounds to infinity in FP16.
        constexpr double kHalfOverflow = 65520;
        const DataType out = spec.output().dtype;
        const double value = clampTo(out, exact.value);
        const double error = exact.tolerance;
        return {value, error + roundingError(out, std::abs(value) + error),
                out == DataType::FP16 && std::abs(value) + error >= kHalfOverflow};
    }

    static double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

    static double apply(EpilogueOp op, double x, double d) {
        switch (op) {
        case EpilogueOp::Add: return x + d;
        case EpilogueOp::Mul: return x * d;
        case EpilogueOp::Relu: return std::max(x, 0.0);
        case EpilogueOp::FastGelu: return x * sigmoid(1.702 * x);
        case EpilogueOp::Gelu: return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2;
        case EpilogueOp::Scale: return x * kTrialAlpha;
        case EpilogueOp::AddScaled: return x + kTrialBeta * d;
        case EpilogueOp::Swiglu:
        case EpilogueOp::Silu: return x * sigmoid(x);
        case EpilogueOp::Sigmoid: return sigmoid(x);
        }
        return NAN;
    }

    double sum_ = 0;
    double magnitude_ = 0;
    int terms_ = 0;
};

} // namespace rocm_ck::host
