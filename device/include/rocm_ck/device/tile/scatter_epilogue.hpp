// As WaveEpilogue::store(), for a writer whose rows lie anywhere but are made of aligned runs. A
// lane keeps its rows from patch to patch, so they are located once, and it loads all of a patch's
// extras before it needs any. So the writer has locateRow(), and its loadExtras() takes runs that
// are outside.
#pragma once

#include <rocm_ck/device/tile/wave_epilogue.hpp>

namespace rocm_ck::device::tile {

/// `lds` has kWaveEpilogueBytes for each wave, from which no bulk copy may still be storing.
template <class Total, class Writer>
ROCM_CK_DEVICE void scatterRows(const Total& total, const Writer& writer, char* lds) {
    constexpr int kRows = Total::kEdge;
    constexpr int kCols = smaller(Total::kBlock.n & -Total::kBlock.n, 64);
    constexpr int kAcross = Total::kBlock.n / kCols;
    constexpr int kLength = vectorLength<typename Writer::Out>(8);
    constexpr unsigned kLanesPerRow = kCols / kLength;
    constexpr int kSlots = kRows * kLanesPerRow / 32;
    constexpr int kOwnRows = Total::kRows / Total::kBands;
    constexpr int kOwnCols = Total::kCols / kAcross;
    const int wave = waveIndex();
    const unsigned lane = threadIndex() % 32;
    const auto own_col = static_cast<int>(lane % kLanesPerRow * kLength);
    const auto ownRow = [&](int slot) __attribute__((always_inline)) {
        return static_cast<int>((lane + 32 * slot) / kLanesPerRow);
    };
    const LdsTile<DataType::FP32, kRows, kCols> cells{
        reinterpret_cast<float*>(lds + wave * kWaveEpilogueBytes)};
#pragma nounroll
    for (int band = 0; band < Total::kBands; ++band) {
        typename Writer::Row rows[kSlots];
        unrolled<kSlots>([&](int slot) {
            rows[slot] = writer.locateRow(band * Total::kBandRows + wave * kRows + ownRow(slot));
        });
#pragma nounroll
        for (int patch = 0; patch < kAcross; ++patch) {
            const int col = patch * kCols + own_col;
            typename Writer::template Extras<kLength> extras[kSlots];
            unrolled<kSlots>([&](int slot) {
                extras[slot] = writer.template loadExtras<kLength>(rows[slot], col);
            });
            syncWave();
            unrolled<Total::kBands * kAcross>([&](int each) {
                if (each == band * kAcross + patch)
                    unrolled<kOwnRows * kOwnCols / Total::kRun>([&](int index) {
                        const int i = index % kOwnRows;
                        const int j = index / kOwnRows * Total::kRun;
                        cells.template write<Total::kRun>(total.row(i) % kRows, total.col(j),
                                                          total.run(each / kAcross * kOwnRows + i,
                                                                    each % kAcross * kOwnCols + j));
                    });
            });
            syncWave();
            unrolled<kSlots>([&](int slot) {
                const auto sums = cells.template read<kLength>(ownRow(slot), own_col);
                if (writer.isInside(rows[slot], col))
                    writer.template store<kLength>(
                        rows[slot], col, Writer::template finish<kLength>(sums, extras[slot]));
            });
        }
    }
}

} // namespace rocm_ck::device::tile
