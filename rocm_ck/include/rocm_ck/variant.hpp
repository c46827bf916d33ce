// An entry in a list of kernels to build.
#pragma once

#include <rocm_ck/family.hpp>
#include <rocm_ck/rules.hpp>
#include <rocm_ck/target_set.hpp>

#include <string_view>

namespace rocm_ck {

/// A finished spec of any family, built for those of `targets` on which it is valid.
/// A family may offer its own kind of variant with the same members, as GemmVariant does.
template <FamilySpec Spec>
struct Variant {
    using SpecType = Spec;

    std::string_view name;
    Spec spec;
    TargetSet targets = TargetSet::anywhere();

    constexpr bool specFor(GpuTarget target, Spec& out, Rules rules) const {
        out = spec;
        return Family<Spec>::check(spec, target, rules);
    }
};

/// The spec that a variant has on a target, or why it is not built there.
template <class AnyVariant, class Spec = typename AnyVariant::SpecType>
constexpr Checked<Spec> variantSpec(const AnyVariant& variant, GpuTarget target) {
    Checked<Spec> result;
    const Rules rules(result.verdict);
    if (variant.targets.covers(target))
        variant.specFor(target, result.value, rules);
    else
        rules.reject("the variant's targets leave this one out", target);
    return result;
}

} // namespace rocm_ck
