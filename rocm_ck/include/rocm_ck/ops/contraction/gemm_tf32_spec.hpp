// The family gemm_tf32: a GEMM of FP32 tensors that may use only 10 bits of each operand's
// fraction. No other operation ever does.
#pragma once

#include <rocm_ck/ops/contraction/product.hpp>

namespace rocm_ck {

struct GemmTf32Spec {
    static constexpr DataType dtype = DataType::FP32;

    ContractionAlgorithm algorithm = {};

    constexpr bool operator==(const GemmTf32Spec&) const = default;
};

template <>
struct Family<GemmTf32Spec> : detail::contraction::ProductFamily<GemmTf32Spec> {
    static constexpr std::string_view name = "gemm_tf32";
    static constexpr std::string_view spec_type = "GemmTf32Spec";

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        algorithmFields(spec.algorithm, visit);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        ContractionAlgorithm how = spec.algorithm;
        if (how.bulk && !how.a_along_k)
            return rules.reject("a bulk kernel takes a only along K");
        if (how.bulk && !how.b_along_k) // it computes c transposed
            std::swap(how.tile_m, how.tile_n);
        return detail::contraction::checkAlgorithm(how, target, rules);
    }

    static constexpr FamilyTable table(const Spec&) {
        FamilyTable table;
        declareMatrices(table, DataType::FP32, DataType::FP32);
        return table;
    }

    static bool read(const Spec&, const Args& args, detail::contraction::Contraction& product,
                     Rules) {
        product = readMatrices(args);
        product.arrange(true);
        return true;
    }
};

} // namespace rocm_ck
