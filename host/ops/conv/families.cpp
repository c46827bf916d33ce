#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/conv/conv_spec.hpp>
#include <rocm_ck/ops/conv/img2col_spec.hpp>
#include <rocm_ck/ops/conv/pool_spec.hpp>

namespace rocm_ck::host::conv {

Families families() {
    static constexpr std::array kFamilies = {&familyOf<ConvFwdSpec>(), &familyOf<ConvBwdDataSpec>(),
                                             &familyOf<ConvBwdWeightSpec>(), &familyOf<PoolSpec>(),
                                             &familyOf<Img2colSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::conv
