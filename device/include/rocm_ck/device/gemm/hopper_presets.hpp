// The building blocks of the GEMMs that only sm_90 has.
#pragma once

#include <rocm_ck/device/gemm/presets.hpp>

namespace rocm_ck::presets {

inline constexpr int kPaired = 0;

/// A kernel of the Specialized pipeline, with as many stages as fit. The k of its tile is in bytes.
struct HopperGemm {
    using SpecType = GemmSpec;

    std::string_view name;
    Signature signature;
    Dim3 tile;
    int cluster = 1; ///< kPaired, or the workgroups that split K
    TargetSet targets = TargetSet::only(GpuTarget::sm_90);

    constexpr bool specFor(GpuTarget target, GemmSpec& spec, Rules rules) const {
        GemmSpec operation{};
        if (!detail::gemm::Builder(signature, operation, rules).buildOperation())
            return false;
        const int waves = tile.m % 128 == 0 ? 8 : tile.m / 16;
        const int room = targetInfo(GpuTarget::sm_90).ldsBytes() - 1024 - waves * 4096;
        return detail::gemm::Builder(signature, spec, rules)
            .buildSpec(
                {.block_tile = {tile.m, tile.n, tile.k * 8 / dataTypeBits(operation.lhs().dtype)},
                 .block_waves = {waves, 1, 1},
                 .wave_tile = detail::gemm::usualWaveTile(operation, target),
                 .k_batch = cluster == kPaired ? 1 : cluster,
                 .pipeline = Pipeline::Specialized,
                 .tile_partitioner =
                     cluster == kPaired ? TilePartitioner::Paired : TilePartitioner::SpatiallyLocal,
                 .pad_m = true,
                 .pad_n = true,
                 .pad_k = true,
                 .lds_stages = device::smaller(room / ((tile.m + tile.n) * tile.k),
                                               detail::gemm::kMaxStages)},
                target);
    }
};

/// The same for int4 weights.
struct HopperInt4 {
    using SpecType = GemmSpec;

    std::string_view name;
    Signature signature;
    Dim3 tile;
    Dim3 waves;
    int stages = 4;
    TargetSet targets = TargetSet::only(GpuTarget::sm_90);

    constexpr bool specFor(GpuTarget target, GemmSpec& spec, Rules rules) const {
        return detail::gemm::Builder(signature, spec, rules)
            .buildSpec({.block_tile = tile,
                        .block_waves = waves,
                        .wave_tile = {16, 16, 16},
                        .pipeline = Pipeline::Specialized,
                        .tile_partitioner = TilePartitioner::Linear,
                        .store_strategy = StoreStrategy::Direct2D,
                        .pad_m = true,
                        .pad_n = true,
                        .pad_k = true,
                        .lds_stages = stages},
                       target);
    }
};

} // namespace rocm_ck::presets
