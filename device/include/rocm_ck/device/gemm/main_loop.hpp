// The loops over k, which differ in how far loading runs ahead of multiplying.
#pragma once

#include <rocm_ck/device/gemm/operand.hpp>
#include <rocm_ck/device/gemm/scales.hpp>

namespace rocm_ck::device::gemm {

template <GemmSpec Spec>
class MainLoop {
    using Lhs = Operand<Spec, 0>;
    using Rhs = Operand<Spec, 1>;
    static constexpr int kStages = detail::gemm::stageCount(Spec);
    static constexpr int kStageBytes = Lhs::Tile::kBytes + Rhs::Tile::kBytes;

public:
    static constexpr int kLanes = Spec.workgroup_size / detail::gemm::waveCount(Spec);
    using Product = BlockProduct<Lhs::kType, Rhs::kType, Spec.block_tile, Spec.block_waves,
                                 Spec.wave_tile, kLanes>;
    using Total = typename Multiplier<Spec, Product>::Total;

private:
    /// Waves that divide k hand over this many sums at a time.
    static constexpr int kHandOver = Total::kRows * Total::kCols % 8 == 0 ? 8 : 4;
    static constexpr int kHelpers = Spec.workgroup_size - Total::kHolders;

public:
    static constexpr int kLdsBytes = larger(kStages * kStageBytes, kHelpers * kHandOver * 4);

    ROCM_CK_DEVICE MainLoop(const Args& args, OutputTile tile, Total& total, char* lds)
        : lhs_(args, tile), rhs_(args, tile), multiplier_(args, tile, total), total_(total),
          lds_(lds) {}

    /// Adds the steps from `begin` up to `end`. The total is then with the first kHolders threads.
    ROCM_CK_DEVICE void run(int begin, int end) {
        if constexpr (kStages > 1)
            runRing(begin, end);
        else
            runSingle<Spec.pipeline != Pipeline::V1>(begin, end);
        if constexpr (kHelpers > 0)
            gatherWaves();
    }

private:
    ROCM_CK_DEVICE void fetch(int step, char* stage) {
        lhs_.fetch(stage, step * Spec.block_tile.k);
        rhs_.fetch(stage + Lhs::Tile::kBytes, step * Spec.block_tile.k);
    }

    ROCM_CK_DEVICE void land(char* stage) {
        lhs_.land(stage);
        rhs_.land(stage + Lhs::Tile::kBytes);
    }

    ROCM_CK_DEVICE void multiply(int step, char* stage) {
        multiplier_.add(Lhs::linesAt(stage), Rhs::linesAt(stage + Lhs::Tile::kBytes),
                        step * Spec.block_tile.k);
    }

    /// One tile in LDS. With `Ahead`, the next one waits in registers.
    template <bool Ahead>
    ROCM_CK_DEVICE void runSingle(int begin, int end) {
        if (Ahead && begin < end)
            fetch(begin, lds_);
#pragma nounroll
        for (int step = begin; step < end; ++step) {
            if constexpr (!Ahead)
                fetch(step, lds_);
            land(lds_);
            commitFetches();
            awaitFetches<0>();
            operandBarrier();
            if (Ahead && step + 1 < end)
                fetch(step + 1, lds_);
            multiply(step, lds_);
            multiplier_.wait();
            barrier();
        }
    }

    /// A ring of tiles in LDS, with one barrier a step. An asynchronous product is left running
    /// into the next step if a stage can be spared for it.
    ROCM_CK_DEVICE void runRing(int begin, int end) {
        constexpr int kRunning = Multiplier<Spec, Product>::kIsAsync && kStages > 2 ? 1 : 0;
        constexpr int kAhead = kStages - 1 - kRunning;
#pragma nounroll
        for (int stage = 0; stage < kAhead; ++stage) {
            if (begin + stage < end) {
                fetch(begin + stage, lds_ + stage * kStageBytes);
                land(lds_ + stage * kStageBytes);
            }
            commitFetches();
        }
        const auto next = [](int offset) __attribute__((always_inline)) {
            return offset == (kStages - 1) * kStageBytes ? 0 : offset + kStageBytes;
        };
        int ready = 0;
        int vacant = kAhead * kStageBytes;
#pragma nounroll
        for (int step = begin; step < end; ++step) {
            awaitFetches<kAhead - 1>();
            operandBarrier();
            const bool more = step + kAhead < end;
            if constexpr (Multiplier<Spec, Product>::kIsAsync)
                multiply(step, lds_ + ready);
            if (more)
                fetch(step + kAhead, lds_ + vacant);
            commitFetches();
            if constexpr (!Multiplier<Spec, Product>::kIsAsync)
                multiply(step, lds_ + ready);
            if (more)
                land(lds_ + vacant);
            multiplier_.template wait<kRunning>();
            ready = next(ready);
            vacant = next(vacant);
        }
        multiplier_.wait();
        barrier();
    }

    ROCM_CK_DEVICE void gatherWaves() {
        constexpr int kCols = Total::kCols;
        auto* own = reinterpret_cast<typename Total::Sum*>(lds_) + threadIndex() % Total::kHolders;
        const int helper = total_.wave().k - 1;
        unrolled<Total::kRows * kCols / kHandOver>([&](int round) {
            if (helper >= 0)
                unrolled<kHandOver>([&](int r) {
                    const int at = round * kHandOver + r;
                    own[(helper * kHandOver + r) * Total::kHolders] =
                        total_.get(at / kCols, at % kCols);
                });
            barrier();
            for (int from = 0; helper < 0 && from < Spec.block_waves.k - 1; ++from)
                unrolled<kHandOver>([&](int r) {
                    const int at = round * kHandOver + r;
                    total_.set(at / kCols, at % kCols,
                               total_.get(at / kCols, at % kCols) +
                                   own[(from * kHandOver + r) * Total::kHolders]);
                });
            barrier();
        });
    }

    Lhs lhs_;
    Rhs rhs_;
    Multiplier<Spec, Product> multiplier_;
    Total& total_;
    char* lds_;
};

} // namespace rocm_ck::device::gemm
