#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/fmha_paged/append_spec.hpp>
#include <rocm_ck/ops/fmha_paged/forward_spec.hpp>
#include <rocm_ck/ops/fmha_paged/rotary_spec.hpp>

namespace rocm_ck::host::fmha_paged {

Families families() {
    static constexpr std::array kFamilies = {&familyOf<FmhaPagedSpec>(),
                                             &familyOf<FmhaAppendSpec>(), &familyOf<RotarySpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::fmha_paged
