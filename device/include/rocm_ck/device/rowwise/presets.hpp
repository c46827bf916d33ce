// The targets for which kernels with each flavour of fp8 are shipped.
#pragma once

#include <rocm_ck/target_set.hpp>

namespace rocm_ck::presets {

constexpr TargetSet multiplying(TargetInfo::Fp8 flavour) {
    TargetSet targets = GpuTarget::cpu;
    TargetSet::anywhere().for_each([&](GpuTarget target) {
        if (targetInfo(target).fp8 == flavour)
            targets = targets | target;
    });
    return targets;
}

inline constexpr TargetSet kWithOcp = multiplying(TargetInfo::Fp8::Ocp);
inline constexpr TargetSet kWithFnuz = multiplying(TargetInfo::Fp8::Fnuz);

} // namespace rocm_ck::presets
