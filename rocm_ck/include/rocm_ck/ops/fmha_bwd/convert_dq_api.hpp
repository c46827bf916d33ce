// Host-only helpers for launching the kernel of convert_dq_spec.hpp.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/grid_dim.hpp>
#include <rocm_ck/ops/fmha_bwd/convert_dq_spec.hpp>
#include <rocm_ck/ops/fmha_bwd/debug_checks.hpp>

namespace rocm_ck {

inline GridDim convert_dq_grid_size(int batch, int nhead, int seqlen_q, int tile_m0 = 64) {
    return detail::fmha::tileGrid(batch, nhead, "seqlen_q", seqlen_q, "tile_m0", tile_m0);
}

inline void validateArgs(const Args& args, const FmhaBwdConvertDQSpec& spec) {
    detail::fmha::requireTensors(args, Family<FmhaBwdConvertDQSpec>::slots(spec));
}

} // namespace rocm_ck
