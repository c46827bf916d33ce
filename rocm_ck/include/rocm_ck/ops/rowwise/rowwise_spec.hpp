// Operators that map each row of x[rows, cols] to a row of y: norms, softmax and quantisation.
#pragma once

#include <rocm_ck/narrow_types.hpp>
#include <rocm_ck/ops/rowwise/rows.hpp>
#include <rocm_ck/ops/streaming/spec.hpp>

#include <optional>

namespace rocm_ck {

/// Append only.
enum class RowwiseOp : std::uint8_t {
    Identity,  ///< for quantising alone
    LayerNorm, ///< (x - mean) / sqrt(variance + epsilon) * weight + bias; bias may be null
    RmsNorm,   ///< x / sqrt(mean of squares + epsilon) * weight
    Softmax,   ///< a row that is all -inf gives zeros
};

constexpr const char* enumName(RowwiseOp op) {
    return detail::spelling(op, {"Identity", "LayerNorm", "RmsNorm", "Softmax"});
}

struct RowwiseAlgorithm {
    int workgroup_size = 256;
    int vectors = 4; ///< of 16 bytes, that a thread keeps in registers

    constexpr bool operator==(const RowwiseAlgorithm&) const = default;
};

struct RowwiseSpec {
    RowwiseOp op;
    DataType dtype;
    bool add_residual;
    bool smooth;
    bool quantize;
    DataType out_dtype;
    RowwiseAlgorithm algorithm;

    constexpr bool operator==(const RowwiseSpec&) const = default;
};

/// The steps happen in the order of the fields.
struct RowwiseSignature {
    using Spec = RowwiseSpec;
    using Algorithm = RowwiseAlgorithm;

    DataType dtype;
    bool add_residual = false; ///< writes sum = x + residual, which then stands for x
    RowwiseOp op = RowwiseOp::Identity;
    bool smooth = false; ///< multiplies each column by its entry of `smooth`
    /// The dtype of y. Writes each row's `scale`, such that y times scale is the result.
    std::optional<DataType> quantize = std::nullopt;
};

struct RowwiseProblem {
    long_index_t rows = 0;
    long_index_t cols = 0;
};

namespace detail::rowwise {

enum RowwiseSlot { kX, kY, kWeight, kBias, kResidual, kSum, kSmooth, kScale };

/// Stands for the largest magnitude of a row that has none larger, so that no scale is zero.
inline constexpr float kLeastMagnitude = 0x1p-100F;

/// What a row's largest magnitude is quantised to.
constexpr float largestOf(DataType quantized) {
    return quantized == DataType::I8
               ? 127
               : decodeFloat(formatOf(quantized), formatOf(quantized).largest);
}

constexpr bool isNorm(RowwiseOp op) {
    return op == RowwiseOp::LayerNorm || op == RowwiseOp::RmsNorm;
}

constexpr int rowShift(const RowwiseSpec& spec, long_index_t cols) {
    return rowShift(spec.dtype, spec.algorithm.vectors, spec.algorithm.workgroup_size, cols);
}

struct RowwiseParameters {
    std::array<StridedView<2>, kScale + 1> tensors;
    double per_col; ///< 1 / cols
    int rows, cols;
    int shift; ///< see rowShift()
    float epsilon;
};

} // namespace detail::rowwise

template <>
struct Family<RowwiseSpec> : DeclaredFamily<RowwiseSpec> {
    using Spec = RowwiseSpec;
    using Problem = RowwiseProblem;
    static constexpr std::string_view name = "rowwise";
    static constexpr std::string_view spec_type = "RowwiseSpec";
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "op", spec.op);
        visit(Role::What, 2, "dtype", spec.dtype);
        visit(Role::What, 3, "add_residual", spec.add_residual);
        visit(Role::What, 4, "smooth", spec.smooth);
        visit(Role::What, 5, "quantize", spec.quantize);
        visit(Role::What, 6, "out_dtype", spec.out_dtype);
        visit(Role::How, 7, "workgroup_size", spec.algorithm.workgroup_size);
        visit(Role::How, 8, "vectors", spec.algorithm.vectors);
    }

    static constexpr Spec build(const RowwiseSignature& what, const RowwiseAlgorithm& how) {
        return {what.op,
                what.dtype,
                what.add_residual,
                what.smooth,
                what.quantize.has_value(),
                what.quantize.value_or(what.dtype),
                how};
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::streaming;
        if (!checkOp(spec.op, rules) || !checkWideFloat(spec.dtype, rules))
            return false;
        const DataType out = spec.out_dtype;
        if (spec.quantize && out != DataType::I8 && !isFnuz(out) && !isOcp(out))
            return rules.reject("quantize must be I8, or an fp8 or bf8 flavour", out);
        if (!spec.quantize && out != spec.dtype)
            return rules.reject("without quantize, y has the dtype of x", out, " and ", spec.dtype);
        if (spec.add_residual && !detail::rowwise::isNorm(spec.op))
            return rules.reject("add_residual needs LayerNorm or RmsNorm", spec.op);
        if (spec.quantize && spec.op == RowwiseOp::Softmax)
            return rules.reject("Softmax cannot be quantized");
        if (!spec.quantize && (spec.smooth || spec.op == RowwiseOp::Identity))
            return rules.reject("smooth and Identity need quantize");
        return checkWorkgroup(spec.algorithm.workgroup_size, spec.algorithm.vectors, rules);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        const DataType dtype = fields.get("dtype", DataType::FP16);
        RowwiseSignature what{dtype, fields.get("add_residual", false),
                              fields.get("op", RowwiseOp::Identity), fields.get("smooth", false)};
        if (const DataType out = fields.get("out_dtype", dtype); out != dtype)
            what.quantize = out;
        spec = build(what, {});
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::rowwise;
        FamilyTable table;
        const auto [rows, cols] = declareRows(table);
        table.input(kX, "x", spec.dtype, {rows, cols}).inPlace();
        table.output(kY, "y", spec.out_dtype, {rows, cols}).inPlace();
        if (isNorm(spec.op)) {
            table.input(kWeight, "weight", spec.dtype, {cols});
            table.scalar(0, "epsilon", DataType::FP32).byDefault(1e-5);
        }
        if (spec.op == RowwiseOp::LayerNorm)
            table.input(kBias, "bias", spec.dtype, {cols}).optional();
        if (spec.add_residual) {
            table.input(kResidual, "residual", spec.dtype, {rows, cols}).inPlace();
            table.output(kSum, "sum", spec.dtype, {rows, cols}).inPlace();
        }
        if (spec.smooth)
            table.input(kSmooth, "smooth", DataType::FP32, {cols});
        if (spec.quantize)
            table.output(kScale, "scale", DataType::FP32, {rows});
        return table;
    }

    static bool refine(const Spec& spec, const Args& args, Problem&, Rules rules) {
        return !detail::rowwise::isNorm(spec.op) || args.scalars[0].f32 >= 0 ||
               rules.reject("epsilon is negative or NaN");
    }

    static auto lower(const Spec& spec, const Args& args, const Problem& problem,
                      const LaunchPlan&) {
        using namespace detail::rowwise;
        RowwiseParameters out{{},
                              1.0 / static_cast<double>(problem.cols),
                              static_cast<int>(problem.rows),
                              static_cast<int>(problem.cols),
                              rowShift(spec, problem.cols),
                              args.scalars[0].f32};
        for (std::size_t slot = 0; slot < out.tensors.size(); ++slot)
            out.tensors[slot] = viewOf<2>(args.tensors[slot]);
        return out;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        return detail::rowwise::checkSizes(problem.rows, problem.cols, rules) &&
               checkGrid(workgroups(spec, problem), 1, 1, spec.algorithm.workgroup_size, rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int) {
        return detail::streaming::onePass(workgroups(spec, problem));
    }

    /// The bytes of a row that miss the registers are read again, and registers that it leaves
    /// empty have no load in flight, which is a little better. Smaller workgroups overlap each
    /// other's waiting better.
    static constexpr double cost(const Spec& spec, const Problem& problem, const TargetInfo&) {
        using namespace detail::streaming;
        constexpr long_index_t kBytesPerThread = 20;
        const auto [threads, vectors] = spec.algorithm;
        const long_index_t missed =
            problem.cols * bytesOf(spec.dtype) -
            (vectors * kVectorBytes << detail::rowwise::rowShift(spec, problem.cols));
        return static_cast<double>(threads * kBytesPerThread + (missed > 0 ? missed + 1 : -missed));
    }

private:
    static constexpr long_index_t workgroups(const Spec& spec, const Problem& problem) {
        using namespace detail::rowwise;
        return workgroupsFor(problem.rows, rowShift(spec, problem.cols),
                             spec.algorithm.workgroup_size);
    }
};

} // namespace rocm_ck
