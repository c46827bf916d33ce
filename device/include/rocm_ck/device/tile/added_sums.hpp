// Sums that bulk copies add to an FP32 tensor. Starting a copy stalls a wave for hundreds of
// cycles, so consumers only lay their sums in LDS, and a producer's lane sends them.
#pragma once

#include <rocm_ck/device/tile/wave_epilogue.hpp>

namespace rocm_ck::device::tile {

/// It uses the LDS of a WaveEpilogue, with two boxes of 16 rows for each wave.
template <class Sums>
class AddedSums {
    static constexpr int kRun = Sums::kRun;
    using Box = LdsTile<DataType::FP32, 16, 32>;
    static_assert(Sums::kBands == 1 && Sums::kWaveCols == 2 * Box::kCols &&
                  2 * Box::kBytes == kWaveEpilogueBytes);

public:
    ROCM_CK_DEVICE static void lay(const Sums& sums, float scale, char* lds) {
        char* const own = lds + waveIndex() * kWaveEpilogueBytes;
        // Neighbouring rows write different halves of a box, or they would meet in a bank.
        constexpr int kHalf = Sums::kCols / 4;
        const bool swaps = sums.row(0) % 2 != 0;
        unrolled<Sums::kRows * Sums::kCols / kRun>([&](int at) {
            const int i = at % Sums::kRows;
            const int j = at / Sums::kRows * kRun;
            const unsigned col = static_cast<unsigned>(sums.col(j)) % Box::kCols ^ (swaps ? 16 : 0);
            const Box box{reinterpret_cast<float*>(own + j / (2 * kHalf) * Box::kBytes)};
            box.template write<kRun>(sums.row(i) % 16, col,
                                     (swaps ? sums.run(i, j ^ kHalf) : sums.run(i, j)) * scale);
        });
    }

    /// One lane calls it, once all waves have laid theirs. Afterwards the LDS is free.
    ROCM_CK_DEVICE static void send(char* lds, const TensorMap& map, BoxCorner at) {
        fenceForBulk();
#pragma nounroll
        for (unsigned box = 0; box < 2 * Sums::kThreads / 32; ++box) {
            const int row = box / 2 % Sums::kWaves.m * Box::kRows;
            const int col = (box / 2 / Sums::kWaves.m * 2 + box % 2) * Box::kCols;
            addBox(lds + box * Box::kBytes, map, {at.col + col, at.row + row, at.plane, at.volume});
        }
        commitStores();
        awaitStores<0>();
    }
};

} // namespace rocm_ck::device::tile
