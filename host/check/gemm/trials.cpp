#include "check/gemm/trials.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

/// One of M, N and K. It bends the lengths that are asked for to those that the spec takes.
struct Dimension {
    index_t tile;
    index_t unit;      ///< every length is a multiple of it
    index_t per_scale; ///< elements that share a scale

    index_t fit(index_t length) const {
        return static_cast<index_t>(detail::ceilDiv(std::max(length, 1), unit)) * unit;
    }
    /// Reaches into a second tile, and a second scale.
    index_t beyondFirst(index_t extra) const { return fit(std::max(tile, per_scale) + extra); }
};

struct Dimensions {
    Dimension m, n, k;

    explicit Dimensions(const GemmSpec& spec)
        : m{spec.block_tile.m, spec.pad_m ? 1 : spec.block_tile.m, reachable(spec.lhs_block_size)},
          n{spec.block_tile.n,
            spec.pad_n ? detail::gemm::columnsPerOutput(spec) : spec.block_tile.n,
            reachable(spec.block_size)},
          k{spec.block_tile.k, spec.pad_k ? 1 : detail::gemm::depthUnit(spec),
            std::max(reachable(spec.lhs_group_size), reachable(spec.group_size))} {}

    /// Larger sizes are a way to ask for one scale along the whole dimension.
    static index_t reachable(int per_scale) { return per_scale <= 1024 ? per_scale : 1; }
};

/// Goes round the ring of LDS stages: twice, or once in all but one of the splits.
index_t stepsRoundTheRing(const GemmSpec& spec) {
    const int stages = detail::gemm::stageCount(spec);
    return spec.k_batch == 1 ? 2 * stages + 1 : spec.k_batch * (stages + 1) - 1;
}

} // namespace

std::string GemmTrial::str() const {
    return cat(m, "x", n, "x", k, batch > 1 ? cat("x", batch) : "");
}

std::vector<index_t> GemmTrial::groupOffsets() const {
    if (batch <= 2)
        return batch == 1 ? std::vector{0, m} : std::vector{0, m / 3, m};
    // Every third group has one row, the last has the rest, and the others are empty.
    const index_t end = std::max(m - 1, 0);
    std::vector<index_t> offsets(static_cast<std::size_t>(batch) + 1, end);
    for (index_t group = 0; group < batch; ++group)
        detail::at(offsets, group) = std::min(1 + (group + 2) / 3, end);
    return offsets;
}

std::vector<GemmTrial> edgeTrials(const GemmSpec& spec) {
    using enum Spacing;
    const auto [m, n, k] = Dimensions(spec);
    const index_t deep = std::max(stepsRoundTheRing(spec) * k.tile, k.beyondFirst(k.per_scale));
    const bool is_split = spec.k_batch > 1 || spec.tile_partitioner == TilePartitioner::StreamK;
    std::vector<GemmTrial> trials = {
        {m.tile, n.tile, deep, 1, Tight, is_split},
        {m.beyondFirst(5), n.fit(n.tile - 3), k.beyondFirst(7), spec.grouped ? 3 : 1, Awkward},
        {m.fit(m.tile - 3), n.beyondFirst(9), k.fit(2 * k.tile - 5), spec.grouped ? 2 : 1, Gaps},
        {m.fit(spec.grouped ? 3 : 1), n.fit(n.tile - 7), k.fit(k.tile / 2 + 1), 2, Awkward},
        {m.fit(3), n.fit(8), 0, 1, Tight}};
    // Edges that bulk copies can reach, and a K for which fp8 takes wgmma.
    if (spec.pipeline == Pipeline::Specialized)
        trials.push_back({m.beyondFirst(5), n.beyondFirst(16),
                          k.fit(detail::gemm::kLeastWgmmaDepthOfFp8 + 16), 2, Tight});
    return trials;
}

GemmTrial manyTilesTrial(const GemmSpec& spec) {
    const auto [m, n, k] = Dimensions(spec);
    // More rows than one stripe of the local order has, and more groups than a wave has lanes.
    const index_t rows = spec.tile_partitioner == TilePartitioner::SpatiallyLocal ? 11 : 3;
    return {m.fit((rows - 1) * m.tile + 1), n.fit(n.tile + 1), k.tile, spec.grouped ? 67 : 1,
            Spacing::Gaps};
}

GemmTrial sharedTilesTrial(const GemmSpec& spec, index_t workgroups) {
    const auto [m, n, k] = Dimensions(spec);
    const index_t tiles = workgroups * 3 / 2 + 1;
    const index_t steps = detail::gemm::stageCount(spec) + 2;
    return {m.fit(3), tiles * n.tile, steps * k.tile, 1, Spacing::Tight, true};
}

} // namespace rocm_ck::host
