#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/general_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>
#include <rocm_ck/ops/fmha_fwd/general_spec.hpp>

namespace rocm_ck::host::fmha {

Families families() {
    static constexpr std::array kFamilies = {
        &familyOf<FmhaFwdSpec>(),        &familyOf<FmhaBwdOGradDotOSpec>(),
        &familyOf<FmhaBwdDQDKDVSpec>(),  &familyOf<FmhaBwdConvertDQSpec>(),
        &familyOf<FmhaFwdGeneralSpec>(), &familyOf<FmhaBwdGeneralSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::fmha
