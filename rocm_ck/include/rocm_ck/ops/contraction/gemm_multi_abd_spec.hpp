// The family gemm_multi_abd: a GEMM whose operands are a a_scale + a_shift and b b_scale + b_shift,
// elementwise. They are computed while they are loaded, and rounded to the dtype.
#pragma once

#include <rocm_ck/ops/contraction/product.hpp>

namespace rocm_ck {

struct GemmMultiAbdSpec {
    DataType dtype = DataType::FP16;
    DataType b_dtype = DataType::FP16; ///< the same, or I8
    ContractionAlgorithm algorithm = {};

    constexpr bool operator==(const GemmMultiAbdSpec&) const = default;
};

namespace detail::contraction {

enum Terms : std::uint8_t { kAScale = kTensorCount, kAShift, kBScale, kBShift };

struct MultiAbdParameters : Parameters {
    /// In the order of Terms, with the strides of the batch, of M or N, and of K.
    std::array<StridedView<3>, 4> terms;
};

} // namespace detail::contraction

template <>
struct Family<GemmMultiAbdSpec> : detail::contraction::ProductFamily<GemmMultiAbdSpec> {
    static constexpr std::string_view name = "gemm_multi_abd";
    static constexpr std::string_view spec_type = "GemmMultiAbdSpec";

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "b_dtype", spec.b_dtype);
        algorithmFields(spec.algorithm, visit);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        if (spec.b_dtype != spec.dtype && spec.b_dtype != DataType::I8)
            return rules.reject("b_dtype must be the dtype, or I8", spec.b_dtype, " with ",
                                spec.dtype);
        if (spec.algorithm.bulk)
            return rules.reject("bulk copies cannot combine tensors");
        return detail::streaming::checkWideFloat(spec.dtype, rules) &&
               detail::contraction::checkAlgorithm(spec.algorithm, target, rules);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        spec.dtype = fields.get("dtype", DataType::FP16);
        spec.b_dtype = fields.get("b_dtype", spec.dtype);
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::contraction;
        FamilyTable table;
        const auto [m, n, k] = declareMatrices(table, spec.dtype, spec.b_dtype);
        table.input(kAScale, "a_scale", spec.dtype, {m, k}).batched().optional();
        table.input(kAShift, "a_shift", spec.dtype, {m, k}).batched().optional();
        table.input(kBScale, "b_scale", spec.dtype, {k, n}).batched().optional();
        table.input(kBShift, "b_shift", spec.dtype, {k, n}).batched().optional();
        return table;
    }

    static bool read(const Spec&, const Args& args, detail::contraction::Contraction& product,
                     Rules) {
        product = readMatrices(args);
        return true;
    }

    static detail::contraction::MultiAbdParameters
    lower(const Spec& spec, const Args& args, const Problem& problem, const StepPlan<1>& planned) {
        using namespace detail::contraction;
        MultiAbdParameters made{ProductFamily::lower(spec, args, problem, planned), {}};
        const int width = detail::streaming::vectorWidth(spec.dtype);
        for (const Terms slot : {kAScale, kAShift, kBScale, kBShift}) {
            const TensorArg& given = args.tensors[slot];
            const bool of_b = slot >= kBScale;
            StridedView<3>& term = detail::at(made.terms, slot - kAScale);
            term = {given.ptr,
                    {args.batch_strides[slot], given.strides[of_b ? 1 : 0],
                     given.strides[of_b ? 0 : 1]}};
            const bool along_k = of_b ? spec.algorithm.b_along_k : spec.algorithm.a_along_k;
            const long_index_t step = term.strides[along_k ? 2 : 1];
            made.has_vectors[of_b ? kB : kA] &=
                term.ptr == nullptr || step == 0 ||
                (step == 1 && reinterpret_cast<std::uintptr_t>(term.ptr) % 16 == 0 &&
                 term.strides[0] % width == 0 && term.strides[along_k ? 1 : 2] % width == 0);
        }
        return made;
    }
};

} // namespace rocm_ck
