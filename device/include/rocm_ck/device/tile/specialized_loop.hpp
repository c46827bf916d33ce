// The loop over k for producer and consumer waves, whatever bulk copies fill its stages. A
// workgroup stays for many tiles, and its producer runs ahead into the next while the consumers
// store the last.
#pragma once

#include <rocm_ck/device/primitives/block_product.hpp>
#include <rocm_ck/device/tile/cluster_split.hpp>
#include <rocm_ck/device/tile/order.hpp>
#include <rocm_ck/device/tile/wave_epilogue.hpp>

namespace rocm_ck::device::tile {

/// With several `Splits`, the workgroups of a cluster share the steps of their only tile.
template <class Product, DataType Type, bool LhsAlongK, bool RhsAlongK, int Splits = 1>
class SpecializedLoop {
    static constexpr Dim3 kBlock = Product::kBlock;
    static constexpr int kConsumers = Product::kThreads;
    template <int Lines, bool AlongK>
    using TileOf = LdsTile<Type, AlongK ? Lines : kBlock.k, AlongK ? kBlock.k : Lines>;
    using LhsTile = TileOf<kBlock.m, LhsAlongK>;
    using RhsTile = TileOf<kBlock.n, RhsAlongK>;
    static constexpr int kStageBytes = LhsTile::kBytes + RhsTile::kBytes;
    static constexpr int kEpilogueBytes = kConsumers / 32 * kWaveEpilogueBytes;
    static constexpr int kStages =
        smaller((targetInfo(GpuTarget::sm_90).ldsBytes() - 1024 - kEpilogueBytes) / kStageBytes, 8);
    static constexpr int kBarriersAt = kStages * kStageBytes + kEpilogueBytes;
    using Barriers = typename Ring<kStages>::Barriers;
    static_assert((Splits - 1) * kBlock.m * kBlock.n * 4 <= kStages * kStageBytes,
                  "a cluster's sums must fit the stages");

public:
    static constexpr int kThreads = kConsumers + kProducerThreads;
    static constexpr int kLdsBytes = kBarriersAt + int{sizeof(Barriers)};

    /// One lane calls `produce(loop)`, and every consumer `consume(loop, epilogue)`. Both go
    /// through the same tiles, with fill() and accumulate().
    template <class Maps, class Produce, class Consume>
    ROCM_CK_DEVICE static void run(const Maps& maps, char* lds, Produce produce, Consume consume) {
        SpecializedLoop loop(lds);
        if (threadIndex() == kConsumers) {
            for (const TensorMap& map : maps)
                prefetchMap(map);
            Ring<kStages>::start(barriersIn(lds), 1, kConsumers / 32);
            fenceForBulk();
        }
        barrier();
        awaitEarlierKernels();
        specializeWaves<kConsumers>(
            [&](int lane) __attribute__((always_inline)) {
                if (lane == 0)
                    produce(loop);
                if constexpr (Splits > 1 && kHasClusters)
                    attendAddingUp();
            },
            [&]() __attribute__((always_inline)) {
                WaveEpilogue<Product> epilogue(loop.epilogueLds());
                consume(loop, epilogue);
                epilogue.finish();
            });
    }

    ROCM_CK_DEVICE char* epilogueLds() const { return lds_ + kStages * kStageBytes; }

    /// Calls `load(step, lhs, rhs, landed)`, which starts the copies of both whole tiles.
    template <class Load>
    ROCM_CK_DEVICE void fill(int begin, int end, Load load) {
        const int last = shareOf(begin, end, 1);
#pragma nounroll
        for (int step = shareOf(begin, end, 0); step < last; ++step, ring_.advance()) {
            PhaseBarrier& landed = ring_.awaitVacant();
            landed.arriveExpecting(kStageBytes);
            [[clang::always_inline]] load(step, lhs(), rhs(), landed);
        }
    }

    /// Each step's product runs on into the next step. True for the workgroup that has the total.
    ROCM_CK_DEVICE bool accumulate(int begin, int end, Product& total) {
        const int last = shareOf(begin, end, 1);
        int earlier = -1;
#pragma nounroll
        for (int step = shareOf(begin, end, 0); step < last; ++step, ring_.advance()) {
            ring_.awaitFull();
            total.accumulate(linesOf<LhsAlongK>(lhs()), linesOf<RhsAlongK>(rhs()));
            total.template wait<1>();
            if (earlier >= 0)
                ring_.release(earlier);
            earlier = ring_.stage();
        }
        total.wait();
        if (earlier >= 0)
            ring_.release(earlier);
        if constexpr (Splits > 1 && kHasClusters)
            addUpInCluster<Splits>(total, lds_, kBlock.m);
        return blockIndex() % Splits == 0;
    }

private:
    ROCM_CK_DEVICE explicit SpecializedLoop(char* lds) : lds_(lds), ring_(barriersIn(lds)) {}

    ROCM_CK_DEVICE static Barriers& barriersIn(char* lds) {
        return *reinterpret_cast<Barriers*>(lds + kBarriersAt);
    }

    /// Where the steps of this workgroup, or of the next, begin. Without clusters the first has
    /// all.
    ROCM_CK_DEVICE static int shareOf(int begin, int end, int next) {
        const int split = blockIndex() % Splits + next;
        return kHasClusters ? begin + shareStart(end - begin, Splits, split)
                            : (split == 0 ? begin : end);
    }

    ROCM_CK_DEVICE LhsTile lhs() const {
        return {reinterpret_cast<Stored<Type>*>(lds_ + ring_.stage() * kStageBytes)};
    }
    ROCM_CK_DEVICE RhsTile rhs() const { return {lhs().base + kBlock.m * kBlock.k}; }

    template <bool AlongK, class Tile>
    ROCM_CK_DEVICE static auto linesOf(Tile tile) {
        if constexpr (AlongK)
            return tile;
        else
            return tile.transposed();
    }

    char* lds_;
    Ring<kStages> ring_;
};

} // namespace rocm_ck::device::tile
