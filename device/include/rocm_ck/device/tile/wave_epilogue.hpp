// An epilogue in which no wave waits for another: each has whole rows of the tile, and passes them
// through some LDS of its own.
#pragma once

#include <rocm_ck/device/tile/ring.hpp>
#include <rocm_ck/device/tile/writer.hpp>

namespace rocm_ck::device::tile {

inline constexpr int kWaveEpilogueBytes = 4096;

template <class Total>
class WaveEpilogue {
    using Sum = typename Total::Sum;
    static constexpr int kRows = Total::kEdge;
    static constexpr int kRun = Total::kRun;
    static constexpr int kWidth = Total::kBlock.n;
    static_assert(Total::kWaves.n == 1 && kRows == 16);

public:
    /// `lds` has kWaveEpilogueBytes for each wave.
    ROCM_CK_DEVICE explicit WaveEpilogue(char* lds)
        : wave_(waveIndex()), lane_(threadIndex() % 32), lds_(lds + wave_ * kWaveEpilogueBytes) {}

    /// Stores `finish(sums)`, or `finish(sums, i, j)`, for each run, with bulk copies that go on
    /// during the next tile. A box has 16 rows.
    template <DataType Type, int SumsPerOut = 1, class Finish>
    ROCM_CK_DEVICE void storeBoxes(const Total& total, const TensorMap& map, BoxCorner at,
                                   Finish finish) {
        constexpr int kOuts = kWidth / SumsPerOut;
        constexpr int kCols = smaller(kOuts & -kOuts, 1024 / dataTypeBits(Type));
        unrolled<Total::kBands * kOuts / kCols>([&](int patch) {
            const LdsTile<Type, kRows, kCols> cells{reinterpret_cast<Stored<Type>*>(lds_ + half_)};
            half_ ^= kWaveEpilogueBytes / 2;
            if (lane_ == 0)
                awaitStores<1>();
            syncWave();
            fill<SumsPerOut>(total, patch, cells, finish);
            fenceForBulk();
            syncWave();
            if (lane_ == 0) {
                storeBox(cells.base, map,
                         {at.col + patch * kCols % kOuts,
                          at.row + firstRow(patch * kCols * SumsPerOut), at.plane, at.volume});
                commitStores();
            }
        });
    }

    /// Through a row-major writer, which may have ops, and needs no alignment.
    template <class Writer>
    ROCM_CK_DEVICE void store(const Total& total, const Writer& writer) const {
        constexpr int kCols = smaller(kWidth & -kWidth, 64);
        constexpr int kPatches = Total::kBands * kWidth / kCols;
        constexpr int kLength = vectorLength<typename Writer::Out>(8);
        constexpr DataType kType = std::is_integral_v<Sum> ? DataType::I32 : DataType::FP32;
        const LdsTile<kType, kRows, kCols> cells{reinterpret_cast<Sum*>(lds_)};
        // A patch's extras then wait for memory together.
        constexpr int kRuns = kRows * kCols / (32 * kLength);
        bool loads_ahead = false;
        if constexpr (requires { requires Writer::kHasMatrixExtras; })
            loads_ahead = writer.takesAllRuns();
#pragma nounroll
        for (int patch = 0; patch < kPatches; ++patch) {
            const auto rowOf = [&](int at) { return firstRow(patch * kCols) + at / kCols; };
            const auto colOf = [&](int at) { return patch * kCols % kWidth + at % kCols; };
            typename Writer::template Extras<kLength> extras[kRuns];
            if (loads_ahead)
                unrolled<kRuns>([&](int run) {
                    const int at = (run * 32 + lane_) * kLength;
                    extras[run] = writer.template loadExtras<kLength>(rowOf(at), colOf(at));
                });
            syncWave();
            unrolled<kPatches>([&](int each) {
                if (patch == each)
                    fill<1>(total, each, cells, [](auto sums) { return sums; });
            });
            syncWave();
            if (loads_ahead) {
                unrolled<kRuns>([&](int run) {
                    const int at = (run * 32 + lane_) * kLength;
                    writer.template store<kLength>(
                        rowOf(at), colOf(at),
                        Writer::template finish<kLength>(
                            cells.template read<kLength>(at / kCols, at % kCols), extras[run]));
                });
                continue;
            }
#pragma nounroll
            for (int at = lane_ * kLength; at < kRows * kCols; at += 32 * kLength) {
                const int row = rowOf(at);
                const int col = colOf(at);
                const auto put = [&](auto count, int skipped) __attribute__((always_inline)) {
                    writer.template store<count>(
                        row, col + skipped,
                        Writer::template finish<count>(
                            cells.template read<count>(at / kCols, at % kCols + skipped),
                            writer.template loadExtras<count>(row, col + skipped)));
                };
                if (writer.template takesRun<kLength>(row, col)) {
                    put(std::integral_constant<int, kLength>{}, 0);
                    continue;
                }
#pragma nounroll
                for (int i = 0; i < kLength && writer.isInside(row, col + i);
                     i += kSumsPerOutOf<Writer>)
                    put(std::integral_constant<int, kSumsPerOutOf<Writer>>{}, i);
            }
        }
    }

    /// Before the wave ends.
    ROCM_CK_DEVICE void finish() const { awaitStores<0>(); }

private:
    /// Of the patch that begins so far along the wave's bands, laid end to end.
    ROCM_CK_DEVICE int firstRow(int along) const {
        return along / kWidth * Total::kBandRows + wave_ * kRows;
    }

    template <int SumsPerOut, class Cells, class Finish>
    ROCM_CK_DEVICE static void fill(const Total& total, int patch, Cells cells, Finish finish) {
        constexpr int kPatchWidth = Cells::kCols * SumsPerOut;
        constexpr int kOwnRows = Total::kRows / Total::kBands;
        constexpr int kOwnCols = Total::kCols * kPatchWidth / kWidth;
        unrolled<kOwnRows * kOwnCols / kRun>([&](int index) {
            const int i = index % kOwnRows;
            const int j = index / kOwnRows * kRun;
            const int own_row = patch * kPatchWidth / kWidth * kOwnRows + i;
            const int own_col = patch * kOwnCols % Total::kCols + j;
            const auto put = [&](auto run) __attribute__((always_inline)) {
                cells.template write<kRun / SumsPerOut>(
                    total.row(i) % kRows, static_cast<unsigned>(total.col(j)) / SumsPerOut, run);
            };
            if constexpr (std::is_invocable_v<Finish, Vector<Sum, kRun>>)
                put(finish(total.run(own_row, own_col)));
            else [[clang::always_inline]]
                put(finish(total.run(own_row, own_col), own_row, own_col));
        });
    }

    int wave_;
    int lane_;
    char* lds_;
    int half_ = 0;
};

} // namespace rocm_ck::device::tile
