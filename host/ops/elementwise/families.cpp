#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/elementwise/elementwise_spec.hpp>

namespace rocm_ck::host::elementwise {

Families families() {
    static constexpr std::array kFamilies = {&familyOf<ElementwiseSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::elementwise
