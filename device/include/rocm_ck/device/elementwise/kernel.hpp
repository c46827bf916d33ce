// Elementwise ops, casts, copies and permutations: one source for every ElementwiseSpec and target.
#pragma once

#include <rocm_ck/device/elementwise/map.hpp>
#include <rocm_ck/device/elementwise/transpose.hpp>
#include <rocm_ck/device/export.hpp>

namespace rocm_ck::device {

template <ElementwiseSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{Spec.algorithm.workgroup_size, kTargetInfo.wavefront_size,
                                        elementwise::Transposition<Spec>::kLdsBytes};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const elementwise::Parameters& args, char* lds) {
        if constexpr (Spec.algorithm.transpose_tile != 0)
            elementwise::Transposition<Spec>::run(args, lds);
        else
            elementwise::Map<Spec>(args).run();
    }
};
} // namespace rocm_ck::device
