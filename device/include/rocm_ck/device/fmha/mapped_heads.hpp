// What attention's kernels with producer and consumer waves share: the order of their tiles, and
// how those move.
#pragma once

#include <rocm_ck/device/fmha/tiles.hpp>
#include <rocm_ck/device/tile/wave_epilogue.hpp>

namespace rocm_ck::device::fmha {

/// Calls `visit(sequence, head, tile)` for this workgroup's share of all tiles. Under a mask, a
/// head's last tile goes with its first, and so on inwards, so that all workgroups have the same
/// work while neighbours share the other operand in cache.
template <bool IsMasked, class Visit>
ROCM_CK_DEVICE void forEachOwnTile(int sequences, int heads, int tiles, Visit visit) {
    const int all_heads = heads * sequences;
    const bool folds = IsMasked && tiles * all_heads > gridSize();
    const int units = folds ? (tiles + 1) / 2 : tiles;
    bool is_second = false;
#pragma nounroll
    for (int number = blockIndex(); number < units * all_heads;) {
        const int unit = number % units;
        [[clang::always_inline]] visit(number / units / heads, number / units % heads,
                                       is_second ? unit : tiles - 1 - unit);
        is_second = folds && !is_second && 2 * unit + 1 < tiles;
        number += is_second ? 0 : gridSize();
    }
}

/// A BoxCorner's plane is the head, and its volume the sequence.
template <DataType Type>
struct MappedHeads {
    const Heads& view;
    const TensorMap& map;
    int rows;
    int cols;

    /// One lane calls it, and arrives at `full`.
    template <class Tile>
    ROCM_CK_DEVICE void loadInBulk(Tile to, BoxCorner at, PhaseBarrier& full) const {
        at.volume = view.strides[0] != 0 ? at.volume : 0;
        at.plane = view.strides[1] != 0 ? at.plane : 0;
        full.arriveExpecting(Tile::kBytes);
        tile::loadTile(to, map, at, full);
    }

    /// All producer lanes call it, and arrive at `full`.
    template <class Tile>
    ROCM_CK_DEVICE void loadByLanes(Tile to, BoxCorner at, PhaseBarrier& full, int lane) const {
        const auto from = rowsOf<const Stored<Type>>(view, {at.volume, at.row, 0}, at.plane);
        tile::loadTileByLanes(to, from.first, from.stride, rows - at.row, cols, lane);
        fenceForBulk();
        full.arrive();
    }

    template <class Sums>
    ROCM_CK_DEVICE void store(tile::WaveEpilogue<Sums>& epilogue, const Sums& sums, BoxCorner at,
                              bool is_mapped) const {
        using Writer = tile::MatrixWriter<Type, tile::WriterOptions{Sums::kBlock}>;
        if (is_mapped)
            return epilogue.template storeBoxes<Type>(
                sums, map, at, [](auto run) { return narrowVector<Type>(run); });
        const auto to = rowsOf<Stored<Type>>(view, {at.volume, 0, 0}, at.plane);
        epilogue.finish();
        epilogue.store(sums, Writer(to.first, to.stride, at.row, 0, rows, cols));
    }
};

} // namespace rocm_ck::device::fmha
