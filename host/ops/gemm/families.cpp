#include "ops/builtin_families.hpp"

#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host_family.hpp>

namespace rocm_ck::host::gemm {

Families families() {
    static constexpr std::array kFamilies = {&familyOf<GemmSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::gemm
