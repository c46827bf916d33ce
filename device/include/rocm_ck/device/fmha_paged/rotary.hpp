// Rotary embedding alone.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha_paged/rotation.hpp>
#include <rocm_ck/ops/fmha_paged/rotary_spec.hpp>

namespace rocm_ck::device {

template <RotarySpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{fmha::kRotaryThreads, kTargetInfo.wavefront_size,
                                        fmha::Rotator::kLdsBytes};

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::fmha::RotaryParameters& args, char* lds) {
        using Element = Stored<Spec.dtype>;
        const int token = blockIndex(0);
        const bool has_keys = blockIndex(1) == 1;
        const fmha::Rotator rotator(args.rotation, args.rotation.dim,
                                    fmha::elementOr(args.rotation.positions, token, 0), lds);
        rotator.move<Spec.dtype, Spec.dtype>(
            {fmha::headsOf<const Element>(has_keys ? args.k : args.q, token),
             fmha::headsOf<Element>(has_keys ? args.k_out : args.q_out, token),
             has_keys ? args.heads_k : args.heads_q, args.hdim});
    }
};

} // namespace rocm_ck::device
