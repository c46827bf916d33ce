// The GEMM kernel: one source for every spec and target, composed of loaders, a main loop and an
// epilogue.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/gemm/epilogue.hpp>
#include <rocm_ck/device/gemm/loader.hpp>
#include <rocm_ck/device/gemm/tiles.hpp>
#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::device {

template <GemmSpec Spec>
struct KernelFor<Spec> {
private:
    // The schema can describe these, so refuse them rather than compute something else.
    static_assert(!detail::gemm::hasScales(Spec), "the GEMM kernel does not implement scales");
    static_assert(!Spec.grouped, "the GEMM kernel does not implement groups");
    static_assert(Spec.pipeline != Pipeline::Preshuffle,
                  "the GEMM kernel does not implement Preshuffle");
    static_assert(Spec.block_waves.k == 1, "the GEMM kernel does not implement block_waves.k > 1");

    static constexpr int kThreads = Spec.workgroup_size;
    static constexpr int kLanes = kThreads / detail::gemm::waveCount(Spec);
    static constexpr int kStages = detail::gemm::stageCount(Spec);

    using Product = BlockProduct<detail::gemm::stagedType(Spec, 0, kTarget),
                                 detail::gemm::stagedType(Spec, 1, kTarget), Spec.block_tile,
                                 Spec.block_waves, Spec.wave_tile, kLanes>;
    using Sum = typename Product::Sum;
    using LhsTile = typename Product::LhsTile;
    using RhsTile = typename Product::RhsTile;
    using Epilogue = gemm::Epilogue<Spec, Product>;

    static constexpr gemm::OperandTraits kLhs{Spec.lhs().dtype, Spec.lhs().layout == Layout::Row,
                                              Spec.pad_m, Spec.pad_k, kThreads};
    static constexpr gemm::OperandTraits kRhs{Spec.rhs().dtype, Spec.rhs().layout == Layout::Col,
                                              Spec.pad_n, Spec.pad_k, kThreads};
    static constexpr int kStageBytes = LhsTile::kBytes + RhsTile::kBytes;

    ROCM_CK_DEVICE static int stepsOf(const Args& args) {
        return (args.tensors[0].lengths[1] + Spec.block_tile.k - 1) / Spec.block_tile.k;
    }

    /// Adds the K steps from `begin` up to `end` to the product.
    ROCM_CK_DEVICE static void mainLoop(Product& product, const Args& args, gemm::OutputTile tile,
                                        int begin, int end, char* lds) {
        const TensorArg& a = args.tensors[0];
        const TensorArg& b = args.tensors[1];
        gemm::Loader<kLhs, LhsTile> lhs(gemm::matrixOf<Spec, 0>(args, tile.batch),
                                        a.strides[kLhs.k_is_contiguous ? 0 : 1], tile.row,
                                        a.lengths[0], a.lengths[1]);
        gemm::Loader<kRhs, RhsTile> rhs(gemm::matrixOf<Spec, 1>(args, tile.batch),
                                        b.strides[kRhs.k_is_contiguous ? 1 : 0], tile.col,
                                        b.lengths[1], b.lengths[0]);
        const auto fetch = [&](int step) __attribute__((always_inline)) {
            lhs.fetch(step * Spec.block_tile.k);
            rhs.fetch(step * Spec.block_tile.k);
        };
        constexpr bool kFetchesAhead = Spec.pipeline != Pipeline::V1;
        if (kFetchesAhead && begin < end)
            fetch(begin);
        barrier();
        for (int step = begin; step < end; ++step) {
            char* stage = lds + step % kStages * kStageBytes;
            const LhsTile lhs_tile{reinterpret_cast<typename LhsTile::Element*>(stage)};
            const RhsTile rhs_tile{
                reinterpret_cast<typename RhsTile::Element*>(stage + LhsTile::kBytes)};
            if constexpr (!kFetchesAhead)
                fetch(step);
            lhs.stage(lhs_tile);
            rhs.stage(rhs_tile);
            barrier();
            if (kFetchesAhead && step + 1 < end)
                fetch(step + 1);
            product.accumulate(lhs_tile, rhs_tile);
            product.wait();
            // With two stages, the next step's barrier comes before this one is overwritten.
            if constexpr (kStages == 1)
                barrier();
        }
    }

    /// Partial tiles lie in the workspace as the lanes hold them, which makes every access
    /// coalesce.
    ROCM_CK_DEVICE static Sum* partialTile(const Args& args, long_index_t number) {
        return perLane(static_cast<Sum*>(args.workspace_ptr) +
                       number * Spec.block_tile.m * Spec.block_tile.n) +
               threadIndex();
    }

    ROCM_CK_DEVICE static void savePartial(Product& product, Sum* to) {
        product.forEach([&](int index, int, int, Sum sum)
                            __attribute__((always_inline)) { to[index * kThreads] = sum; });
    }

    ROCM_CK_DEVICE static void addPartial(Product& product, const Sum* from) {
        product.forEach([&](int index, int, int, Sum& sum)
                            __attribute__((always_inline)) { sum += from[index * kThreads]; });
    }

    /// One workgroup per tile and split.
    template <int Pass>
    ROCM_CK_DEVICE static void runTile(const Args& args, char* lds) {
        constexpr int kSplits = Spec.k_batch;
        const gemm::Tiles<Spec> tiles(args);
        const int batch = Pass == 0 ? blockIndex(2) / kSplits : blockIndex(2);
        const gemm::OutputTile tile = tiles.locate(tiles.ownNumber(), batch);
        const long_index_t first_partial =
            (long_index_t{batch} * tiles.perBatch() + tiles.ownNumber()) * kSplits;
        Product product;
        if constexpr (Pass == 0) {
            const int split = blockIndex(2) % kSplits;
            mainLoop(product, args, tile, gemm::shareStart(stepsOf(args), kSplits, split),
                     gemm::shareStart(stepsOf(args), kSplits, split + 1), lds);
            if constexpr (kSplits > 1)
                return savePartial(product, partialTile(args, first_partial + split));
        } else {
#pragma nounroll
            for (int split = 0; split < kSplits; ++split)
                addPartial(product, partialTile(args, first_partial + split));
        }
        Epilogue(args, tile).store(product, lds);
    }

    /// Stream-K. The steps of all tiles form one sequence, of which each workgroup takes an equal
    /// run. It saves at most two partial tiles: one that it enters midway, and one that it begins
    /// but does not finish. In the second pass, whoever began such a tile adds up its parts.
    template <int Pass>
    ROCM_CK_DEVICE static void runStream(const Args& args, char* lds) {
        const gemm::Tiles<Spec> tiles(args);
        const int steps = stepsOf(args) > 0 ? stepsOf(args) : 1;
        const int total = tiles.perBatch() * tiles.batches() * steps;
        const auto startOf = [&](int block) __attribute__((always_inline)) {
            return gemm::shareStart(total, gridSize(), block);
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
                Product product;
                mainLoop(product, args, tileAt(at), first, smaller(last, stepsOf(args)), lds);
                if (last - first == steps)
                    Epilogue(args, tileAt(at)).store(product, lds);
                else
                    savePartial(product,
                                partialTile(args, 2 * blockIndex() + (first == 0 ? 1 : 0)));
                at += last - first;
            }
        } else if (const int begun = end / steps * steps;
                   begun != end && begun >= startOf(blockIndex())) {
            Product product;
            addPartial(product, partialTile(args, 2 * blockIndex() + 1));
            for (int block = blockIndex() + 1; startOf(block) < begun + steps; ++block)
                addPartial(product, partialTile(args, 2 * block));
            Epilogue(args, tileAt(begun)).store(product, lds);
        }
    }

public:
    static constexpr KernelShape kShape{
        kThreads, kLanes,
        kStages * kStageBytes > Epilogue::kLdsBytes ? kStages* kStageBytes : Epilogue::kLdsBytes,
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
