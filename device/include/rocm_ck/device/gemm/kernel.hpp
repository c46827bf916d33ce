// The GEMM kernel: one source for every spec and target, composed of loaders, a main loop and an
// epilogue.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/gemm/epilogue.hpp>
#include <rocm_ck/device/gemm/main_loop.hpp>
#include <rocm_ck/device/gemm/tiles.hpp>
#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::device {

template <GemmSpec Spec>
struct KernelFor<Spec> {
private:
    using Tiles = gemm::Tiles<Spec>;
    using MainLoop = gemm::MainLoop<Spec>;
    using Total = typename MainLoop::Total;
    using Sum = typename Total::Sum;
    using Epilogue = std::conditional_t<
        Spec.store_strategy == StoreStrategy::Direct2D, gemm::DirectEpilogue<Spec, Total>,
        gemm::ShuffleEpilogue<Spec, Total, MainLoop::kLdsBytes, MainLoop::Product::kIsAsync>>;

    ROCM_CK_DEVICE static int stepsOf(const Args& args) {
        return (args.tensors[0].lengths[1] + Spec.block_tile.k - 1) / Spec.block_tile.k;
    }

    /// Partial tiles lie in the workspace as the lanes hold them, four sums at a time, which makes
    /// every access wide and coalesced.
    ROCM_CK_DEVICE static Sum* ownPartial(const Args& args, long_index_t number, int index) {
        return perLane(static_cast<Sum*>(args.workspace_ptr) +
                       number * Spec.block_tile.m * Spec.block_tile.n) +
               (index * Total::kHolders + threadIndex() * 4);
    }

    ROCM_CK_DEVICE static void savePartial(const Total& total, const Args& args,
                                           long_index_t number) {
        constexpr int kCols = Total::kCols;
        if (total.wave().k != 0)
            return;
        unrolled<Total::kRows * kCols / 4>([&](int quad) {
            Vector<Sum, 4> sums;
            unrolled<4>(
                [&](int r) { sums[r] = total.get(quad * 4 / kCols, quad * 4 % kCols + r); });
            storeVector<4>(ownPartial(args, number, quad * 4), sums);
        });
    }

    ROCM_CK_DEVICE static void addPartial(Total& total, const Args& args, long_index_t number) {
        if (total.wave().k != 0)
            return;
        total.forEach([&](int i, int j, Sum& sum) {
            sum += loadVector<4>(ownPartial(args, number, i * Total::kCols + j / 4 * 4))[j % 4];
        });
    }

    /// One workgroup per tile and split.
    template <int Pass>
    ROCM_CK_DEVICE static void runTile(const Args& args, char* lds) {
        constexpr int kSplits = Spec.k_batch;
        const Tiles tiles(args);
        const int batch = Pass == 0 ? blockIndex(2) / kSplits : blockIndex(2);
        const gemm::OutputTile tile = tiles.locate(tiles.ownNumber(), batch);
        if (Tiles::isSpare(tile))
            return;
        const long_index_t first_partial =
            (long_index_t{batch} * tiles.perBatch() + tiles.ownNumber()) * kSplits;
        const Epilogue epilogue(args, tile);
        Total total;
        if constexpr (Pass == 0) {
            const int split = blockIndex(2) % kSplits;
            MainLoop(args, tile, total, lds)
                .run(gemm::shareStart(stepsOf(args), kSplits, split),
                     gemm::shareStart(stepsOf(args), kSplits, split + 1));
            if constexpr (kSplits > 1)
                return savePartial(total, args, first_partial + split);
        } else {
            // Small tiles have registers to spare for more loads in flight.
            constexpr int kAtOnce = Total::kRows * Total::kCols <= 32 && kSplits % 4 == 0 ? 4 : 1;
#pragma nounroll
            for (int split = 0; split < kSplits; split += kAtOnce)
                unrolled<kAtOnce>(
                    [&](int i) { addPartial(total, args, first_partial + split + i); });
        }
        epilogue.store(total, lds);
    }

    /// Stream-K. The steps of all tiles form one sequence, of which each workgroup takes an equal
    /// run. It saves at most two partial tiles: one that it enters midway, and one that it begins
    /// but does not finish. In the second pass, whoever began such a tile adds up its parts.
    template <int Pass>
    ROCM_CK_DEVICE static void runStream(const Args& args, char* lds) {
        const Tiles tiles(args);
        const int steps = stepsOf(args) > 0 ? stepsOf(args) : 1;
        const int all_steps = tiles.perBatch() * tiles.batches() * steps;
        const auto startOf = [&](int block) __attribute__((always_inline)) {
            return gemm::shareStart(all_steps, gridSize(), block);
        };
        const auto tileAt = [&](int position) __attribute__((always_inline)) {
            const int number = position / steps;
            return tiles.locate(number % tiles.perBatch(), number / tiles.perBatch());
        };
        const int end = startOf(blockIndex() + 1);
        if constexpr (Pass == 0) {
            for (int at = startOf(blockIndex()); at < end;) {
                const int first = at % steps;
                const int last = first + smaller(end - at, steps - first);
                const gemm::OutputTile tile = tileAt(at);
                at += last - first;
                if (Tiles::isSpare(tile))
                    continue;
                Total total;
                MainLoop(args, tile, total, lds).run(first, smaller(last, stepsOf(args)));
                if (last - first == steps)
                    Epilogue(args, tile).store(total, lds);
                else
                    savePartial(total, args, 2 * blockIndex() + (first == 0 ? 1 : 0));
            }
        } else if (const int begun = end / steps * steps; begun != end &&
                                                          begun >= startOf(blockIndex()) &&
                                                          !Tiles::isSpare(tileAt(begun))) {
            Total total;
            addPartial(total, args, 2 * blockIndex() + 1);
            for (int block = blockIndex() + 1; startOf(block) < begun + steps; ++block)
                addPartial(total, args, 2 * block);
            Epilogue(args, tileAt(begun)).store(total, lds);
        }
    }

public:
    static constexpr KernelShape kShape{Spec.workgroup_size, MainLoop::kLanes,
                                        larger(MainLoop::kLdsBytes, Epilogue::kLdsBytes),
                                        detail::gemm::passCount(Spec)};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Args& args, char* lds) {
        if constexpr (Spec.tile_partitioner == TilePartitioner::StreamK)
            runStream<Pass>(args, lds);
        else
            runTile<Pass>(args, lds);
    }
};

} // namespace rocm_ck::device
