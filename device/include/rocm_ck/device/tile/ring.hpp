// A pipeline for waves that have different jobs: producers fill a ring of stages with bulk copies,
// and consumers multiply. They meet only at each stage's two barriers.
#pragma once

#include <rocm_ck/device/primitives/bulk.hpp>
#include <rocm_ck/device/primitives/lds_tile.hpp>

namespace rocm_ck::device::tile {

/// They follow the consumers in the workgroup.
inline constexpr int kProducerThreads = 128;

/// The same in all lanes, and the compiler knows it.
ROCM_CK_DEVICE int waveIndex() { return shuffle<32>(threadIndex() / 32, 0); }

/// Runs one of the two jobs in each wave, and gives the producers' registers to the consumers.
template <int ConsumerThreads, class Produce, class Consume>
ROCM_CK_DEVICE void specializeWaves(Produce produce, Consume consume) {
    constexpr bool kTrades = ConsumerThreads > 128;
    constexpr int kOfProducers = ConsumerThreads > 256 ? 32 : 40;
    constexpr int kOfConsumers = ((64 << 10) - kOfProducers * kProducerThreads) / ConsumerThreads;
    if (waveIndex() >= ConsumerThreads / 32) {
        if constexpr (kTrades)
            setRegisters<kOfProducers, false>();
        [[clang::always_inline]] produce(threadIndex() - ConsumerThreads);
    } else {
        if constexpr (kTrades)
            setRegisters<kOfConsumers / 8 * 8, true>();
        [[clang::always_inline]] consume();
    }
}

/// One lane's place in a ring. With `InPairs`, a stage is filled by two workgroups of a cluster.
template <int Stages, bool InPairs = false>
class Ring {
public:
    struct Barriers {
        PhaseBarrier full[Stages];
        PhaseBarrier vacant[Stages];
    };

    ROCM_CK_DEVICE explicit Ring(Barriers& barriers) : barriers_(&barriers) {}

    /// One lane calls it, before a barrier.
    ROCM_CK_DEVICE static void start(Barriers& barriers, int producer_lanes, int consumer_waves) {
        unrolled<Stages>([&](int stage) {
            barriers.full[stage].start(producer_lanes);
            barriers.vacant[stage].start(consumer_waves * (InPairs ? 2 : 1));
        });
    }

    ROCM_CK_DEVICE int stage() const { return stage_; }

    ROCM_CK_DEVICE void advance() {
        const bool wraps = stage_ == Stages - 1;
        stage_ = wraps ? 0 : stage_ + 1;
        parity_ ^= int{wraps};
    }

    /// Gives the barrier that the producer is to arrive at.
    ROCM_CK_DEVICE PhaseBarrier& awaitVacant() const {
        barriers_->vacant[stage_].wait(parity_ ^ 1);
        return barriers_->full[stage_];
    }

    /// A workgroup must outlast its partner's last arrivals at its barriers.
    ROCM_CK_DEVICE void finishProducing() {
#pragma nounroll
        for (int i = 0; InPairs && i < Stages; ++i, advance())
            awaitVacant();
    }

    ROCM_CK_DEVICE void awaitFull() const { barriers_->full[stage_].wait(parity_); }

    /// Every consumer lane calls it, once its wave has read the stage.
    ROCM_CK_DEVICE void release(int stage) const {
        const int lane = threadIndex() % 32;
        if (InPairs && lane < 2)
            barriers_->vacant[stage].arriveIn(lane);
        else if (!InPairs && lane == 0)
            barriers_->vacant[stage].arrive();
    }

    ROCM_CK_DEVICE void releaseAndAdvance() {
        release(stage_);
        advance();
    }

private:
    Barriers* barriers_;
    int stage_ = 0;
    int parity_ = 0;
};

/// Loads an LdsTile, with a box for each panel. With `InHalves` a box has half the rows, and the
/// workgroup of each `rank` in a pair loads one half for both.
template <bool InHalves = false, class Tile>
ROCM_CK_DEVICE void loadTile(Tile tile, const TensorMap& map, BoxCorner at, PhaseBarrier& landed,
                             int rank = 0) {
    constexpr int kPanelCols = Tile::kPanelBytes * 8 / Tile::kBits;
    unrolled<Tile::kCols / kPanelCols>([&](int panel) {
        const auto load = [&](int row) __attribute__((always_inline)) {
            char* to = reinterpret_cast<char*>(tile.base) +
                       (panel * Tile::kRows + row) * Tile::kPanelBytes;
            const BoxCorner corner{at.col + panel * kPanelCols, at.row + row, at.plane, at.volume};
            if constexpr (InHalves && kHasClusters)
                loadBoxForPair(to, map, corner, landed);
            else
                loadBox(to, map, corner, landed);
        };
        load(InHalves ? rank * (Tile::kRows / 2) : 0);
        if constexpr (InHalves && !kHasClusters)
            load((1 - rank) * (Tile::kRows / 2));
    });
}

/// What all producer lanes do instead, slowly, for a tensor that has no map.
template <int Lanes = kProducerThreads, class Tile>
ROCM_CK_DEVICE void loadTileByLanes(Tile tile, const typename Tile::Element* from,
                                    long_index_t stride, int rows, int cols, int lane) {
#pragma unroll 2
    for (int at = lane; at < Tile::kRows * Tile::kCols; at += Lanes) {
        const int row = at / Tile::kCols;
        const int col = at % Tile::kCols;
        *tile.at(row, col) =
            row < rows && col < cols ? from[row * stride + col] : typename Tile::Element{};
    }
}

} // namespace rocm_ck::device::tile
