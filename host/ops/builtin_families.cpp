#include "ops/builtin_families.hpp"

#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host_family.hpp>

namespace rocm_ck::host {

std::span<const rocm_ck_family* const> builtinFamilies() {
    static constexpr std::array kFamilies = {&familyOf<GemmSpec>()};
    return kFamilies;
}

} // namespace rocm_ck::host
