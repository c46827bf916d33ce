// Split-K within a cluster, which needs no workspace and no second kernel.
#pragma once

#include <rocm_ck/device/tile/ring.hpp>

namespace rocm_ck::device::tile {

/// Adds all workgroups' sums, in a fixed order, to those of the first. They pass through its `lds`,
/// which all waves must be done with. Only the first `rows` count.
template <int Splits, class Total>
ROCM_CK_DEVICE void addUpInCluster(Total& total, char* lds, int rows) {
    using Sum = typename Total::Sum;
    constexpr int kCols = Total::kCols;
    constexpr int kQuads = Total::kRows * kCols / 4;
    const int rank = blockIndex() % Splits;
    const bool counts = total.row(0) < rows;
    const auto place = [&](int from, int quad) __attribute__((always_inline)) {
        return reinterpret_cast<Vector<Sum, 4>*>(lds) +
               (((from - 1) * kQuads + quad) * Total::kThreads + threadIndex());
    };
    clusterBarrier();
    if (rank > 0 && counts)
        unrolled<kQuads>([&](int quad) {
            Vector<Sum, 4> sums;
            unrolled<4>(
                [&](int r) { sums[r] = total.get(quad * 4 / kCols, quad * 4 % kCols + r); });
            storeIn(0, place(rank, quad), __builtin_bit_cast(Vector<int, 4>, sums));
        });
    clusterBarrier();
#pragma nounroll
    for (int from = 1; from < Splits && rank == 0 && counts; ++from)
        total.forEach(
            [&](int i, int j, Sum& sum) { sum += (*place(from, (i * kCols + j) / 4))[j % 4]; });
}

/// What the waves that hold no sums do meanwhile.
ROCM_CK_DEVICE void attendAddingUp() {
    syncWave();
    clusterBarrier();
    clusterBarrier();
}

} // namespace rocm_ck::device::tile
