// The main loop on AMD's matrix instructions, with one stage of LDS or two. See docs/amd.md.
#pragma once

#include <rocm_ck/device/primitives/fragments.hpp>
#include <rocm_ck/device/tile/buffer_copy.hpp>

namespace rocm_ck::device::tile {

/// `Lhs` and `Rhs` are Operands. Each has its stages side by side, which keeps them within the
/// 64 KiB that an LDS instruction can add to an address.
template <class Lhs, class Rhs, class Product, int Stages>
class BufferedLoop {
    static_assert(Stages == 1 || Stages == 2, "more stages need Multistage");
    using Parts = Fragments<Product>;

public:
    ROCM_CK_DEVICE BufferedLoop(const Lhs& lhs, const Rhs& rhs, char* lds)
        : lhs_(lhs), rhs_(rhs), lhs_lds_(lds), rhs_lds_(lds + Stages * Lhs::Tile::kBytes),
          lhs_copy_(lhs.sourceAt(0), Lhs::tileAt(lhs_lds_)),
          rhs_copy_(rhs.sourceAt(0), Rhs::tileAt(rhs_lds_)) {}

    /// The inner loop has a copy of its body for each stage, so that addresses in LDS are
    /// constants. A step that buffers cannot load is copied beforehand, and goes through the same
    /// loop by itself, which saves compiling the products once more.
    ROCM_CK_DEVICE void run(Product& product, int begin, int end) {
        const int regular = uniform(smaller(end, smaller(Lhs::Buffered::steps(lhs_.sourceAt(0)),
                                                         Rhs::Buffered::steps(rhs_.sourceAt(0)))));
        const auto multiply = multiplierFor(product);
#pragma nounroll
        for (int step = begin; step < end;) {
            const int stop = larger(regular, step + 1);
            if (step < regular) {
                load(step, true);
                commit(0);
            } else {
                lhs_.copy(lhs_lds_, step);
                rhs_.copy(rhs_lds_, step);
            }
            load(step + 1, step + 1 < stop);
            ldsBarrier();
#pragma nounroll
            do {
                unrolled<Stages>([&](int stage) {
                    if (stage == 0 || step < stop)
                        runStep(multiply, stage, step++, stop);
                });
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
        if constexpr (Stages == 2 && kBarrierAwaitsLoads) {
            refill();
            multiply(stage, [] {});
            schedulingBarrier();
        } else if constexpr (Stages == 2) {
            multiply(stage, refill);
        } else {
            multiply(stage, [] {});
            ldsBarrier();
            refill();
        }
        ldsBarrier();
    }

    /// Returns a function that adds a stage, and calls its other argument when that suits it.
    ROCM_CK_DEVICE auto multiplierFor(Product& product) const {
        const auto lhs = Lhs::linesAt(lhs_lds_);
        const auto rhs = Rhs::linesAt(rhs_lds_);
        if constexpr (decltype(lhs)::kIsTransposed || decltype(rhs)::kIsTransposed)
            return [&](int stage, auto then) __attribute__((always_inline)) {
                product.accumulate(Lhs::linesAt(lhs_lds_ + stage * Lhs::Tile::kBytes),
                                   Rhs::linesAt(rhs_lds_ + stage * Rhs::Tile::kBytes));
                then();
            };
        else
            return [&product, rows = Parts::ofLhs(product, lhs), cols = Parts::ofRhs(product, rhs)](
                       int stage, auto midway) __attribute__((always_inline)) {
                Parts::accumulate(product, rows, cols, stage, midway);
            };
    }

    ROCM_CK_DEVICE void load(int step, bool exists) {
        lhs_copy_.load(step, exists);
        rhs_copy_.load(step, exists);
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
