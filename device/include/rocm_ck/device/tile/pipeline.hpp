// Pipelines: loops that differ in how far loading runs ahead of computing.
//
// A producer fills stages of LDS. It has kStageBytes, `load(step, stage)` and `commit(stage)`,
// which are those of its TileCopy objects. A consumer reads a stage, and keeps in registers
// whatever it likes: its sums, or an operand that never changes. The two share nothing but the
// stage, so they need not be the same waves.
#pragma once

#include <rocm_ck/device/tile/copy.hpp>

namespace rocm_ck::device::tile {

struct Stage {
    int index;
    int offset; ///< in bytes
};

template <int Stages, int StageBytes>
ROCM_CK_DEVICE Stage nextStage(Stage stage) {
    if constexpr (Stages <= 2)
        return {Stages - 1 - stage.index, (Stages - 1) * StageBytes - stage.offset};
    else if (stage.offset == (Stages - 1) * StageBytes)
        return {0, 0};
    else
        return {stage.index + 1, stage.offset + StageBytes};
}

/// Steps that are numbers. Any other kind has the same two functions.
struct Counter {
    int at;
    int end;
    int stride = 1;

    ROCM_CK_DEVICE bool exists() const { return at < end; }
    ROCM_CK_DEVICE Counter next() const { return {at + stride, end, stride}; }
};

/// Loads a step, then computes it. `consume(step, stage)` ends with a barrier.
template <class Step, class Producer, class Consume>
ROCM_CK_DEVICE void runUnpipelined(Step first, Producer& producer, Consume consume) {
#pragma nounroll
    for (Step step = first; step.exists(); step = step.next()) {
        producer.load(step, Stage{});
        producer.commit(Stage{});
        publishTiles();
        [[clang::always_inline]] consume(step, Stage{});
    }
}

/// One step is loaded while the one before is computed. `consume(step, stage, prefetch)` calls
/// `prefetch()` once, when it can spare the registers. With one stage, it also has a barrier after
/// its last read of that stage.
template <int Stages, class Step, class Producer, class Consume>
ROCM_CK_DEVICE void runPrefetching(Step first, Producer& producer, Consume consume) {
    static_assert(Stages == 1 || Stages == 2, "more stages need Multistage");
    Stage stage{};
    if (first.exists())
        producer.load(first, stage);
#pragma nounroll
    for (Step step = first; step.exists(); step = step.next()) {
        const Stage other = nextStage<Stages, Producer::kStageBytes>(stage);
        producer.commit(stage);
        publishTiles();
        [[clang::always_inline]] consume(step, stage, [&]() __attribute__((always_inline)) {
            if (step.next().exists())
                producer.load(step.next(), other);
        });
        stage = other;
    }
}

/// A ring of stages, with one barrier a step. The consumer has kIsAsync, `consume(step, stage)` and
/// `wait<Pending>()`. With `Peels`, the producer's first `regularSteps()`, which need no bounds
/// checks, get loops of their own: an asynchronous product idles during whatever else a step does.
template <int Stages, bool Peels, class Producer, class Consumer>
class Multistage {
    /// An asynchronous product is left running into the next step, if a stage can be spared for it.
    static constexpr int kRunning = Consumer::kIsAsync && Stages > 2 ? 1 : 0;
    static constexpr int kAhead = Stages - 1 - kRunning;
    static constexpr int kStageBytes = Producer::kStageBytes;

public:
    ROCM_CK_DEVICE Multistage(Producer& producer, Consumer& consumer)
        : producer_(producer), consumer_(consumer) {}

    ROCM_CK_DEVICE void run(int begin, int end) {
        int stage = 0;
        int step = begin;
        const int regular = Peels ? smaller(end, producer_.regularSteps()) : 0;
        if constexpr (Peels) {
#pragma nounroll
            for (; stage < smaller(kAhead, regular - begin); ++stage)
                prologue<true>({begin + stage, end}, stage);
        }
#pragma nounroll
        for (; stage < kAhead; ++stage)
            prologue<false>({begin + stage, end}, stage);
        if constexpr (Peels) {
#pragma nounroll
            for (; step + kAhead < regular; ++step)
                steadyStep<true>(step, end);
        }
#pragma nounroll
        for (; step < end; ++step)
            steadyStep<false>(step, end);
        consumer_.wait();
        barrier();
    }

private:
    template <bool IsRegular>
    ROCM_CK_DEVICE void prologue(Counter step, int index) {
        if (IsRegular || step.exists()) {
            const Stage stage{index, index * kStageBytes};
            producer_.template load<IsRegular>(step, stage);
            producer_.commit(stage);
        }
        commitFetches();
    }

    template <bool IsRegular>
    ROCM_CK_DEVICE void steadyStep(int step, int end) {
        const Counter ahead{step + kAhead, end};
        const bool loads = IsRegular || ahead.exists();
        awaitFetches<kAhead - 1>();
        operandBarrier();
        if constexpr (Consumer::kIsAsync)
            consumer_.consume({step, end}, read_);
        if (loads)
            producer_.template load<IsRegular>(ahead, written_);
        commitFetches();
        if constexpr (!Consumer::kIsAsync)
            consumer_.consume({step, end}, read_);
        if (loads)
            producer_.commit(written_);
        consumer_.template wait<kRunning>();
        read_ = nextStage<Stages, kStageBytes>(read_);
        written_ = nextStage<Stages, kStageBytes>(written_);
    }

    Producer& producer_;
    Consumer& consumer_;
    Stage read_{};
    Stage written_{kAhead, kAhead * kStageBytes};
};

} // namespace rocm_ck::device::tile
