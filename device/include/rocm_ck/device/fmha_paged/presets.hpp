// Which targets get the shipped kernels for each type of cache.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/target_set.hpp>

namespace rocm_ck::presets {

/// gfx942 has its own flavour of fp8. GPUs without any take OCP's, and `cpu` takes both.
consteval TargetSet cacheTargets(DataType cache) {
    if (cache == DataType::FP8_FNUZ)
        return TargetSet::only(GpuTarget::gfx942, GpuTarget::gfx9_4_generic, GpuTarget::cpu);
    return cache == DataType::FP8_OCP ? TargetSet::anywhere().excluding(GpuTarget::gfx942)
                                      : TargetSet::anywhere();
}

} // namespace rocm_ck::presets
