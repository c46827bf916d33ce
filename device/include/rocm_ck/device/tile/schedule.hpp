// Schedules: how workgroups share the steps of output tiles. Where several share a tile, they save
// partial sums, and a second kernel adds those in a fixed order before the epilogue.
//
// The work has a Total, and
//
//   steps()                                    of each tile
//   accumulate(tile, total, begin, end)        some of those steps
//   epilogue(tile)                             an object with `store(total)`
//   count(), locate(number), isSpare(tile)     for stream-K: all its tiles, and those with no
//   output
#pragma once

#include <rocm_ck/device/tile/order.hpp>
#include <rocm_ck/index_t.hpp>

namespace rocm_ck::device::tile {

/// Partial tiles lie in the workspace as the lanes hold them, four sums at a time, which makes
/// every access wide and coalesced.
template <class Total>
struct PartialTiles {
    using Sum = typename Total::Sum;
    static constexpr int kCols = Total::kCols;

    void* workspace;

    ROCM_CK_DEVICE void save(const Total& total, long_index_t number) const {
        if (total.wave().k != 0)
            return;
        unrolled<Total::kRows * kCols / 4>([&](int quad) {
            Vector<Sum, 4> sums;
            unrolled<4>(
                [&](int r) { sums[r] = total.get(quad * 4 / kCols, quad * 4 % kCols + r); });
            storeVector<4>(own(number, quad * 4), sums);
        });
    }

    ROCM_CK_DEVICE void addTo(Total& total, long_index_t number) const {
        if (total.wave().k != 0)
            return;
        total.forEach([&](int i, int j, Sum& sum) {
            sum += loadVector<4>(own(number, i * kCols + j / 4 * 4))[j % 4];
        });
    }

private:
    ROCM_CK_DEVICE Sum* own(long_index_t number, int index) const {
        return perLane(static_cast<Sum*>(workspace) + number * Total::kBlock.m * Total::kBlock.n) +
               (index * Total::kAccumulatorThreads + threadIndex() * 4);
    }
};

/// One workgroup for each of a tile's `Splits` in pass 0, and if there are several, one for the
/// tile in pass 1. `number` tells the tile from all others.
template <int Splits, int Pass, class Work, class Tile>
ROCM_CK_DEVICE void runSplitK(const Work& work, Tile tile, long_index_t number, int split,
                              void* workspace) {
    using Total = typename Work::Total;
    const PartialTiles<Total> partials{workspace};
    Total total;
    if constexpr (Pass == 0 && Splits > 1) {
        work.accumulate(tile, total, shareStart(work.steps(), Splits, split),
                        shareStart(work.steps(), Splits, split + 1));
        partials.save(total, number * Splits + split);
    } else {
        const auto epilogue = work.epilogue(tile);
        if constexpr (Pass == 0) {
            work.accumulate(tile, total, 0, work.steps());
        } else {
            // Small tiles have registers to spare for more loads in flight.
            constexpr int kAtOnce = Total::kRows * Total::kCols <= 32 && Splits % 4 == 0 ? 4 : 1;
#pragma nounroll
            for (int first = 0; first < Splits; first += kAtOnce)
                unrolled<kAtOnce>(
                    [&](int i) { partials.addTo(total, number * Splits + first + i); });
        }
        epilogue.store(total);
    }
}

/// The steps of all tiles form one sequence, of which each workgroup takes an equal run. It saves
/// at most two partial tiles: one that it enters midway, and one that it begins but does not
/// finish. In pass 1, whoever began such a tile adds up its parts.
template <int Pass, class Work>
ROCM_CK_DEVICE void runStreamK(const Work& work, int workgroups, void* workspace) {
    using Total = typename Work::Total;
    const PartialTiles<Total> partials{workspace};
    const int steps = larger(work.steps(), 1);
    const auto startOf = [&](int block) __attribute__((always_inline)) {
        return shareStart(work.count() * steps, workgroups, block);
    };
    const int end = startOf(blockIndex() + 1);
    if constexpr (Pass == 0) {
        for (int at = startOf(blockIndex()); at < end;) {
            const int first = at % steps;
            const int last = first + smaller(end - at, steps - first);
            const auto tile = work.locate(at / steps);
            at += last - first;
            if (work.isSpare(tile))
                continue;
            Total total;
            work.accumulate(tile, total, first, smaller(last, work.steps()));
            if (last - first == steps)
                work.epilogue(tile).store(total);
            else
                partials.save(total, 2 * blockIndex() + (first == 0 ? 1 : 0));
        }
    } else if (const int begun = end / steps * steps;
               begun != end && begun >= startOf(blockIndex())) {
        const auto tile = work.locate(begun / steps);
        if (work.isSpare(tile))
            return;
        Total total;
        partials.addTo(total, 2 * blockIndex() + 1);
        for (int block = blockIndex() + 1; startOf(block) < begun + steps; ++block)
            partials.addTo(total, 2 * block);
        work.epilogue(tile).store(total);
    }
}

} // namespace rocm_ck::device::tile
