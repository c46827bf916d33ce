// The tile sizes of attention backward's main kernel, as AMD's headers report them.
#pragma once

#include <rocm_ck/arch_properties.hpp>
#include <rocm_ck/ops/fmha_bwd/common.hpp>

namespace rocm_ck {

/// b: block tile; r: waves; w: wave tile. The digit numbers the product that it belongs to.
struct FmhaBwdDQDKDVTileConfig {
    int hdim_q, hdim_v;
    int bm0, bn0, bk0, bk1, bk2, bk3, bk4;
    int rm0, rn0, rk0, wm0, wn0, wk0;
    int rm1, rn1, rk1, wm1, wn1, wk1;
    int rm2, rn2, rk2;
    int occupancy, max_seq_q;

    constexpr int num_warps() const { return rm0 * rn0 * rk0; }
    constexpr int block_size(GpuTarget target) const { return num_warps() * wavefrontSize(target); }
};

namespace detail::fmha {

constexpr bool checkEqualHeads(int hdim_q, int hdim_v, Rules rules) {
    return hdim_q == hdim_v ||
           rules.reject("FMHA backward requires hdim_q == hdim_v", hdim_q, " and ", hdim_v);
}

constexpr FmhaBwdDQDKDVTileConfig tilesFor(int hdim) {
    FmhaBwdDQDKDVTileConfig tiles{};
    tiles.hdim_q = tiles.hdim_v = tiles.bk0 = tiles.bk2 = hdim;
    tiles.bm0 = tiles.bk1 = tiles.bk3 = hdim < 128 ? 32 : 16;
    tiles.bn0 = hdim < 256 ? 128 : 64;
    tiles.bk4 = hdim == 32 ? 64 : 32;
    tiles.rm0 = tiles.rk0 = tiles.rn1 = tiles.rk1 = tiles.rk2 = tiles.occupancy = 1;
    tiles.rn0 = tiles.rm1 = 4;
    tiles.wm0 = tiles.wn0 = tiles.wm1 = tiles.wn1 = tiles.wk1 = 16;
    tiles.wk0 = 32;
    tiles.rm2 = hdim % 64 == 0 ? 1 : 2;
    tiles.rn2 = 4 / tiles.rm2;
    return tiles;
}

constexpr FmhaBwdDQDKDVTileConfig checkedTiles(int hdim_q, int hdim_v, DataType dtype,
                                               GpuTarget target, Rules rules) {
    if (!checkEqualHeads(hdim_q, hdim_v, rules) || !checkDtype(dtype, rules) ||
        !checkHdimQ(hdim_q, rules))
        return {};
    if (target != GpuTarget::gfx90a && target != GpuTarget::gfx942)
        rules.reject("getTileConfig has tiles only for gfx90a and gfx942", target);
    return tilesFor(hdim_q);
}

} // namespace detail::fmha

consteval FmhaBwdDQDKDVTileConfig getTileConfig(int hdim_q, int hdim_v, DataType dtype,
                                                GpuTarget target) {
    return detail::fmha::checkedTiles(hdim_q, hdim_v, dtype, target, Rules{});
}

constexpr Checked<FmhaBwdDQDKDVTileConfig> tryGetTileConfig(int hdim_q, int hdim_v, DataType dtype,
                                                            GpuTarget target) {
    Checked<FmhaBwdDQDKDVTileConfig> result;
    result.value = detail::fmha::checkedTiles(hdim_q, hdim_v, dtype, target, Rules(result.verdict));
    return result;
}

} // namespace rocm_ck
