// The main loop on AMD's matrix instructions, with one stage of LDS or two. See docs/amd.md.
#pragma once

#include <rocm_ck/device/primitives/fragments.hpp>
#include <rocm_ck/device/tile/buffer_copy.hpp>

namespace rocm_ck::device::tile {

/// `Lhs` and `Rhs` are Operands. Each has its stages side by side, which keeps them within the
/// 64 KiB that an LDS instruction can add to an address.
template <class Lhs, class Rhs, class Multiplier, int Stages>
class BufferedLoop {
    static_assert(Stages == 1 || Stages == 2, "more stages need Multistage");
    static constexpr bool kOnlyMultiplies = requires { requires Multiplier::kOnlyMultiplies; };
    /// A multiplier that does more is too long to compile twice.
    static constexpr int kCopies = kOnlyMultiplies ? Stages : 1;
    /// Tiles go straight to the stage that is not being read.
    static constexpr bool kBypasses =
        kOnlyMultiplies && Stages == 2 && Lhs::Buffered::kCanBypass && Rhs::Buffered::kCanBypass;

public:
    ROCM_CK_DEVICE BufferedLoop(const Lhs& lhs, const Rhs& rhs, char* lds)
        : lhs_(lhs), rhs_(rhs), lhs_lds_(lds), rhs_lds_(lds + Stages * Lhs::Tile::kBytes),
          lhs_copy_(lhs.sourceAt(0), Lhs::tileAt(lhs_lds_), kBypasses),
          rhs_copy_(rhs.sourceAt(0), Rhs::tileAt(rhs_lds_), kBypasses) {}

    /// The inner loop has a copy of its body for each stage, so that addresses in LDS are
    /// constants. A step that buffers cannot load is copied beforehand, and goes through the same
    /// loop by itself, which saves compiling the products once more.
    ROCM_CK_DEVICE void run(Multiplier& multiplier, int begin, int end) {
        const int regular = uniform(smaller(end, smaller(Lhs::Buffered::steps(lhs_.sourceAt(0)),
                                                         Rhs::Buffered::steps(rhs_.sourceAt(0)))));
        const auto multiply = stepOf(multiplier);
#pragma nounroll
        for (int step = begin; step < end;) {
            const int stop = larger(regular, step + 1);
            if (kBypasses && step < regular) {
                loadToLds(step, true, 0);
                awaitLoadsToLds();
            } else if (step < regular) {
                load(step, true);
                commit(0);
            } else {
                lhs_.copy(lhs_lds_, step);
                rhs_.copy(rhs_lds_, step);
            }
            if constexpr (!kBypasses)
                load(step + 1, step + 1 < stop);
            ldsBarrier();
            int stage = 0;
#pragma nounroll
            do {
                // The same either way, but one saves gfx950 a branch, and the other gfx11
                // registers.
                if constexpr (kBypasses) {
                    runStep(multiply, 0, step++, stop);
                    if (step >= stop)
                        break;
                    runStep(multiply, 1, step++, stop);
                } else {
                    unrolled<kCopies>([&](int copy) {
                        if (copy == 0 || step < stop)
                            runStep(multiply, kCopies == Stages ? copy : stage, step++, stop);
                    });
                }
                stage = Stages - 1 - stage;
            } while (step < stop);
        }
    }

private:
    /// As soon as the next step's tiles have left their registers, the ones after are loaded. So
    /// each load has a whole step of products to hide behind.
    template <class Multiply>
    ROCM_CK_DEVICE void runStep(const Multiply& multiply, int stage, int step, int stop) {
        const auto refill = [&]() __attribute__((always_inline)) {
            schedulingBarrier();
            commit(Stages - 1 - stage);
            load(step + 2, step + 2 < stop);
            schedulingBarrier();
        };
        if constexpr (kBypasses) {
            loadToLds(step + 1, step + 1 < stop, 1 - stage);
            schedulingBarrier();
            multiply(step, stage, [] {});
            schedulingBarrier();
            awaitLoadsToLds();
        } else if constexpr (Stages == 2 && kBarrierAwaitsLoads) {
            refill();
            multiply(step, stage, [] {});
            schedulingBarrier();
        } else if constexpr (Stages == 2) {
            multiply(step, stage, refill);
        } else {
            multiply(step, stage, [] {});
            ldsBarrier();
            refill();
        }
        ldsBarrier();
    }

    /// Returns a function that adds a step from a stage, and calls its last argument when that
    /// suits it.
    ROCM_CK_DEVICE auto stepOf(Multiplier& multiplier) const {
        const auto lhs = Lhs::linesAt(lhs_lds_);
        const auto rhs = Rhs::linesAt(rhs_lds_);
        if constexpr (kOnlyMultiplies && !decltype(lhs)::kIsTransposed &&
                      !decltype(rhs)::kIsTransposed) {
            using Parts = Fragments<typename Multiplier::Total>;
            return [&total = multiplier.total, rows = Parts::ofLhs(multiplier.total, lhs),
                    cols = Parts::ofRhs(multiplier.total, rhs)](int, int stage, auto midway)
                       __attribute__((always_inline)) {
                           Parts::accumulate(total, rows, cols, stage, midway);
                       };
        } else {
            return [&](int step, int stage, auto refill) __attribute__((always_inline)) {
                const auto rows = Lhs::linesAt(lhs_lds_ + stage * Lhs::Tile::kBytes);
                const auto cols = Rhs::linesAt(rhs_lds_ + stage * Rhs::Tile::kBytes);
                if constexpr (requires { multiplier.addAround(rows, cols, step, refill); }) {
                    multiplier.addAround(rows, cols, step, refill);
                } else {
                    multiplier.add(rows, cols, step);
                    refill();
                }
            };
        }
    }

    ROCM_CK_DEVICE void load(int step, bool exists) {
        lhs_copy_.load(step, exists);
        rhs_copy_.load(step, exists);
    }

    ROCM_CK_DEVICE void loadToLds(int step, bool exists, int stage) const {
        if constexpr (kBypasses) {
            lhs_copy_.loadToLds(step, exists, stage);
            rhs_copy_.loadToLds(step, exists, stage);
        }
    }

    ROCM_CK_DEVICE void commit(int stage) const {
        lhs_copy_.commit(stage);
        rhs_copy_.commit(stage);
    }

    const Lhs& lhs_;
    const Rhs& rhs_;
    char* lhs_lds_;
    char* rhs_lds_;
    typename Lhs::Buffered lhs_copy_;
    typename Rhs::Buffered rhs_copy_;
};

} // namespace rocm_ck::device::tile
