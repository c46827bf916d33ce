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
    static constexpr bool kIsAsync = Multiplier<Spec, Product>::kIsAsync;
    /// An asynchronous product is left running into the next step, if a stage can be spared for it.
    static constexpr int kRunning = kIsAsync && kStages > 2 ? 1 : 0;
    static constexpr int kAhead = kStages - 1 - kRunning;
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
    template <bool IsRegular = false>
    ROCM_CK_DEVICE void fetch(int step, char* stage) {
        lhs_.template fetch<IsRegular>(stage, step * Spec.block_tile.k);
        rhs_.template fetch<IsRegular>(stage + Lhs::Tile::kBytes, step * Spec.block_tile.k);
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

    /// A ring of tiles in LDS, with one barrier a step.
    ROCM_CK_DEVICE void runRing(int begin, int end) {
        // An asynchronous product idles during whatever else a step does, so the tiles that need no
        // checks get loops of their own.
        constexpr bool kSetsApart = kIsAsync && (Spec.pad_n || Spec.pad_k);
        const int regular = smaller(end, smaller(lhs_.regularSteps(), rhs_.regularSteps()));
        int stage = 0;
#pragma nounroll
        for (; kSetsApart && stage < smaller(kAhead, regular - begin); ++stage)
            fillRing<true>(begin + stage, stage, true);
#pragma nounroll
        for (; stage < kAhead; ++stage)
            fillRing<false>(begin + stage, stage, begin + stage < end);
        int step = begin;
#pragma nounroll
        for (; kSetsApart && step + kAhead < regular; ++step)
            turnRing<true>(step, true);
#pragma nounroll
        for (; step < end; ++step)
            turnRing<false>(step, step + kAhead < end);
        multiplier_.wait();
        barrier();
    }

    template <bool IsRegular>
    ROCM_CK_DEVICE void fillRing(int step, int stage, bool fetches) {
        if (fetches) {
            fetch<IsRegular>(step, lds_ + stage * kStageBytes);
            land(lds_ + stage * kStageBytes);
        }
        commitFetches();
    }

    template <bool IsRegular>
    ROCM_CK_DEVICE void turnRing(int step, bool fetches) {
        awaitFetches<kAhead - 1>();
        operandBarrier();
        if constexpr (kIsAsync)
            multiply(step, lds_ + ready_);
        if (fetches)
            fetch<IsRegular>(step + kAhead, lds_ + vacant_);
        commitFetches();
        if constexpr (!kIsAsync)
            multiply(step, lds_ + ready_);
        if (fetches)
            land(lds_ + vacant_);
        multiplier_.template wait<kRunning>();
        ready_ = ready_ == (kStages - 1) * kStageBytes ? 0 : ready_ + kStageBytes;
        vacant_ = vacant_ == (kStages - 1) * kStageBytes ? 0 : vacant_ + kStageBytes;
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
    int ready_ = 0;
    int vacant_ = kAhead * kStageBytes;
};

} // namespace rocm_ck::device::gemm
