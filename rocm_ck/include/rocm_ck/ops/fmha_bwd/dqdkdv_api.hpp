// Host-only helpers for launching the kernel of dqdkdv_spec.hpp.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/grid_dim.hpp>
#include <rocm_ck/ops/fmha_bwd/debug_checks.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>

namespace rocm_ck {

inline GridDim dqdkdv_grid_size(int batch, int nhead, int seqlen_k, int block_n0) {
    return detail::fmha::tileGrid(batch, nhead, "seqlen_k", seqlen_k, "block_n0", block_n0);
}

inline void validateArgs(const Args& args, const FmhaBwdDQDKDVSpec& spec) {
    using namespace detail::fmha;
    using namespace fmha_bwd_dqdkdv_slots;
    requireScalar(!isZero(args.scalars[SCALE].f32), "SCALE", SCALE, "is zero");
    requireScalar(args.scalars[NHEAD_RATIO_QK].i32 > 0, "NHEAD_RATIO_QK", NHEAD_RATIO_QK,
                  "must be positive");
    requireScalar(!usesBatchSizeSlot(spec) || args.scalars[BATCH_SIZE].i32 > 0, "BATCH_SIZE",
                  BATCH_SIZE, "must be positive");
    Slots slots = Family<FmhaBwdDQDKDVSpec>::slots(spec);
    slots.num_tensors = requiredTensors(spec);
    requireTensors(args, slots, SEQLEN_Q, SEQLEN_K);
}

} // namespace rocm_ck
