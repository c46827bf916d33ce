// The building block of the shipped contractions.
#pragma once

#include <rocm_ck/device/contraction/kernel.hpp>

namespace rocm_ck::presets {

/// A variant whose tile is large where matrix instructions can keep up with one.
template <class Spec>
struct ContractionVariant {
    using SpecType = Spec;

    std::string_view name;
    Spec operation;
    bool a_along_k, b_along_k;
    TargetSet targets = TargetSet::anywhere();

    constexpr bool specFor(GpuTarget target, Spec& spec, Rules rules) const {
        const TargetInfo& info = targetInfo(target);
        const bool is_large =
            std::is_same_v<Spec, GemmTf32Spec>
                ? device::hasTf32(target)
                : info.matrix != TargetInfo::Matrix::None && operation.dtype != DataType::FP32;
        spec = operation;
        spec.algorithm = {is_large ? 128 : 64, is_large ? 128 : 64, a_along_k, b_along_k};
        return Family<Spec>::check(spec, target, rules);
    }
};

} // namespace rocm_ck::presets
