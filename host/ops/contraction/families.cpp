#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/contraction/contraction_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_multi_abd_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_tf32_spec.hpp>

namespace rocm_ck::host::contraction {

Families families() {
    static constexpr std::array kFamilies = {
        &familyOf<ContractionSpec>(), &familyOf<GemmMultiAbdSpec>(), &familyOf<GemmTf32Spec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::contraction
