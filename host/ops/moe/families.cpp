#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/moe/gemm_spec.hpp>
#include <rocm_ck/ops/moe/smoothquant_spec.hpp>
#include <rocm_ck/ops/moe/sort_spec.hpp>
#include <rocm_ck/ops/moe/topk_sigmoid_spec.hpp>

namespace rocm_ck::host::moe {

Families families() {
    static constexpr std::array kFamilies = {&familyOf<TopkSigmoidSpec>(), &familyOf<MoeSortSpec>(),
                                             &familyOf<MoeSmoothquantSpec>(),
                                             &familyOf<MoeGemmSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::moe
