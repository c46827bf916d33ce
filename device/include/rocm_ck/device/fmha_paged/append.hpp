// Writes new keys and values to a paged cache.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha_paged/rotation.hpp>
#include <rocm_ck/ops/fmha_paged/append_spec.hpp>

namespace rocm_ck::device {

template <FmhaAppendSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{fmha::kRotaryThreads, kTargetInfo.wavefront_size,
                                        fmha::Rotator::kLdsBytes};

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::fmha::AppendParameters& args, char* lds) {
        using Element = Stored<Spec.dtype>;
        const fmha::Batch batch{args.batch};
        const int token = blockIndex(0);
        const bool has_values = blockIndex(1) == 1;
        const fmha::PagedSequence sequence = batch.ofToken(token);
        const int own = token - sequence.first_token;
        if (own < 0 || own >= sequence.tokens)
            return;
        const int key = sequence.keys - sequence.tokens + own;
        const fmha::Rotator rotator(args.rotation, has_values ? 0 : args.rotation.dim,
                                    fmha::elementOr(args.rotation.positions, token, key), lds);
        if (blockIndex(1) == 2)
            return rotator.move<Spec.dtype, Spec.dtype>(
                {fmha::headsOf<const Element>(args.q, token),
                 fmha::headsOf<Element>(args.q_out, token), args.heads_q, args.hdim_q});

        if (key < 0 || key >= args.batch.capacity)
            return;
        const fmha::CachePlace place = batch.placeOf(sequence.number, key);
        if (!batch.holds(place))
            return;
        const fmha::CacheView cache = has_values ? args.v_cache : args.k_cache;
        rotator.move<Spec.dtype, Spec.cache_dtype>(
            {fmha::headsOf<const Element>(has_values ? args.v : args.k, token),
             {fmha::elementsOf<Stored<Spec.cache_dtype>>(cache.rows) + fmha::offsetIn(cache, place),
              cache.rows.strides[2]},
             args.heads_k,
             has_values ? args.hdim_v : args.hdim_q,
             cache.scales});
    }
};

} // namespace rocm_ck::device
