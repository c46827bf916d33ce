// Adds up the sums of waves that have divided k, through LDS and in a fixed order.
#pragma once

#include <rocm_ck/device/primitives/vector.hpp>

namespace rocm_ck::device::tile {

/// The sums that a lane hands over at a time.
template <class Total>
inline constexpr int kHandOver = Total::kRows * Total::kCols % 8 == 0 ? 8 : 4;

template <class Total>
inline constexpr int kGatherBytes =
    (Total::kThreads - Total::kAccumulatorThreads) * kHandOver<Total> * 4;

/// Every thread must call it, once LDS is free. The total is then with the accumulator threads.
template <class Total>
ROCM_CK_DEVICE void gatherWaves(Total& total, char* lds) {
    if constexpr (Total::kWaves.k > 1) {
        using Sum = typename Total::Sum;
        constexpr int kCols = Total::kCols;
        constexpr int kFours = kHandOver<Total> / 4;
        const auto cellOf = [&](int helper, int four) __attribute__((always_inline)) {
            return reinterpret_cast<Sum*>(lds) +
                   4 * ((helper * kFours + four) * Total::kAccumulatorThreads +
                        threadIndex() % Total::kAccumulatorThreads);
        };
        const int helper = total.wave().k - 1;
        unrolled<Total::kRows * kCols / kHandOver<Total>>([&](int round) {
            Vector<Sum, 4> sums[kFours];
            unrolled<4 * kFours>([&](int r) {
                const int at = round * 4 * kFours + r;
                sums[r / 4][r % 4] = total.get(at / kCols, at % kCols);
            });
            if (helper >= 0)
                unrolled<kFours>(
                    [&](int four) { storeVector<4>(cellOf(helper, four), sums[four]); });
            barrier();
            for (int from = 0; helper < 0 && from < Total::kWaves.k - 1; ++from)
                unrolled<kFours>(
                    [&](int four) { sums[four] += loadVector<4>(cellOf(from, four)); });
            unrolled<4 * kFours>([&](int r) {
                const int at = round * 4 * kFours + r;
                total.set(at / kCols, at % kCols, sums[r / 4][r % 4]);
            });
            barrier();
        });
    }
}

} // namespace rocm_ck::device::tile
