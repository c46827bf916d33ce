#include "ops/builtin_families.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/ops/rowwise/block_quant_spec.hpp>
#include <rocm_ck/ops/rowwise/embedding_spec.hpp>
#include <rocm_ck/ops/rowwise/reduce_spec.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>
#include <rocm_ck/ops/rowwise/topk_softmax_spec.hpp>

namespace rocm_ck::host::rowwise {

Families families() {
    static constexpr std::array kFamilies = {
        &familyOf<RowwiseSpec>(), &familyOf<ReduceSpec>(), &familyOf<TopkSoftmaxSpec>(),
        &familyOf<BlockQuantSpec>(), &familyOf<EmbeddingSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host::rowwise
