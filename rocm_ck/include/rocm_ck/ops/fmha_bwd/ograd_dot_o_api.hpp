// Host-only helpers for launching the kernel of ograd_dot_o_spec.hpp.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/grid_dim.hpp>
#include <rocm_ck/ops/fmha_bwd/debug_checks.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>

namespace rocm_ck {

inline GridDim ograd_dot_o_grid_size(int batch, int nhead, int seqlen_q, int block_size) {
    return detail::fmha::tileGrid(batch, nhead, "seqlen_q", seqlen_q, "block_size", block_size);
}

inline void validateArgs(const Args& args, const FmhaBwdOGradDotOSpec& spec) {
    using namespace detail::fmha;
    using fmha_bwd_ograd_dot_o_slots::P_UNDROP;
    requireTensors(args, Family<FmhaBwdOGradDotOSpec>::slots(spec));
    requireScalar(!isZero(args.scalars[P_UNDROP].f32), "P_UNDROP", P_UNDROP, "is zero");
}

} // namespace rocm_ck
