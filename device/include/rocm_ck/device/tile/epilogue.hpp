// The two ways from a workgroup's sums to a writer. An epilogue is made before the main loop.
#pragma once

#include <rocm_ck/device/tile/writer.hpp>

namespace rocm_ck::device::tile {

/// Each lane stores what it holds.
template <class Writer, class Total>
class DirectEpilogue {
public:
    static constexpr int kLdsBytes = 0;

    ROCM_CK_DEVICE DirectEpilogue(const Writer& writer, char*) : writer_(writer) {}

    ROCM_CK_DEVICE void store(const Total& total) const {
        constexpr int kCount = Writer::kRowMajor && !Writer::kPadInner ? Total::kRun : 1;
        if (total.wave().k != 0)
            return;
        total.forEachRun([&](int i, int j, auto sums) {
            unrolled<Total::kRun / kCount>([&](auto part) {
                const int row = total.row(i);
                const int col = total.col(j) + part;
                if (writer_.isInside(row, col))
                    writer_.template store<kCount>(
                        row, col,
                        Writer::template finish<kCount>(
                            slice<part, kCount>(sums),
                            writer_.template loadExtras<kCount>(row, col)));
            });
        });
    }

private:
    Writer writer_;
};

struct ShuffleOptions {
    int spare_lds_bytes = 0; ///< that the main loop has used anyway
    bool unrolls = false;    ///< whole tiles get faster code of their own
    bool frees_lds = false;  ///< ends with a barrier, for a workgroup that goes on to another tile
};

/// The sums pass through LDS, a patch at a time, so that each lane can store 16 bytes.
/// A patch is some bands of rows, with the same few tiles of every wave.
template <class Writer, class Total, ShuffleOptions Options = ShuffleOptions{}>
class ShuffleEpilogue {
    using Sum = typename Total::Sum;
    using Out = typename Writer::Out;
    static constexpr bool kRowMajor = Writer::kRowMajor;
    /// Without ops, narrowing first moves fewer bytes. Ops would be copied for every register.
    static constexpr bool kFinishesFirst = !Writer::kHasOps && sizeof(Out) == 2;
    using Cell = std::conditional_t<kFinishesFirst, Out, Sum>;
    static constexpr int kEdge = Total::kEdge;
    static constexpr int kBudget = larger(Options.spare_lds_bytes, 20 << 10);
    /// Keeps lanes that write neighbouring lines in different banks.
    static constexpr int kGap = 8;

    static constexpr int bytesOf(int bands, int tiles, int gap) {
        const int rows = bands * Total::kBandRows;
        const int cols = tiles * kEdge * Total::kWaves.n;
        return (rows * cols + gap * (kRowMajor ? rows : cols)) * static_cast<int>(sizeof(Cell));
    }

    template <class Fits>
    static constexpr int largestDivisor(int whole, Fits fits) {
        int part = whole;
        while (part > 1 && (whole % part != 0 || !fits(part)))
            --part;
        return part;
    }

    static constexpr int kTiles =
        largestDivisor(Total::kTiles, [](int tiles) { return bytesOf(1, tiles, kGap) <= kBudget; });
    static constexpr int kBands = largestDivisor(
        Total::kBands, [](int bands) { return bytesOf(bands, kTiles, kGap) <= kBudget; });
    static constexpr int kUsedGap = bytesOf(kBands, kTiles, kGap) <= kBudget ? kGap : 0;
    static constexpr int kAcross = Total::kTiles / kTiles;
    static constexpr int kPatches = Total::kBands / kBands * kAcross;
    static constexpr int kRows = kBands * Total::kBandRows;
    static constexpr int kWaveCols = kTiles * kEdge;
    static constexpr int kCols = kWaveCols * Total::kWaves.n;
    static constexpr int kInner = kRowMajor ? kCols : kRows;
    static constexpr int kPitch = kInner + kUsedGap;
    static constexpr int kLength = vectorLength<Out>(kEdge);
    /// The cells that the workgroup stores at once.
    static constexpr int kRound = Total::kThreads * kLength;
    /// If so, a lane stores the same columns of every row, and needs only one run of a bias.
    static constexpr bool kKeepsColumns = kRowMajor && kAcross == 1 && kRound % kCols == 0;
    static constexpr bool kHasFastWay = Options.unrolls && kRows * kCols % (2 * kRound) == 0 &&
                                        (!Writer::kHasExtras || kKeepsColumns);
    using Extras = typename Writer::template Extras<kLength>;

    template <int Patch>
    ROCM_CK_DEVICE static void fill(const Total& total, Cell* cells) {
        constexpr int kRun = Total::kRun;
        constexpr int kOwnRows = Total::kRows / Total::kBands * kBands;
        constexpr int kOwnRuns = Total::kCols / kAcross / kRun;
        unrolled<kOwnRows * kOwnRuns>([&](int index) {
            const int i = index / kOwnRuns;
            const int j = index % kOwnRuns * kRun;
            const auto sums =
                total.run(Patch / kAcross * kOwnRows + i, Patch % kAcross * kOwnRuns * kRun + j);
            Vector<Cell, kRun> run;
            if constexpr (kFinishesFirst)
                run = Writer::template finish<kRun>(sums);
            else
                run = sums;
            const int col = total.col(j) - total.wave().n * (Total::kWaveCols - kWaveCols);
            if constexpr (kRowMajor)
                storeVector<kRun>(cells + total.row(i) * kPitch + col, run);
            else
                unrolled<kRun>([&](int r) { cells[(col + r) * kPitch + total.row(i)] = run[r]; });
        });
    }

    template <int Count>
    ROCM_CK_DEVICE void storeRun(int row, int col, const Cell* from,
                                 const typename Writer::template Extras<Count>& extras) const {
        if constexpr (kFinishesFirst)
            writer_.template store<Count>(row, col, loadVector<Count>(from));
        else
            writer_.template store<Count>(
                row, col, Writer::template finish<Count>(loadVector<Count>(from), extras));
    }

    template <bool IsFast>
    ROCM_CK_DEVICE void drainRun(int patch, const Cell* cells, unsigned at) const {
        const Cell* from = cells + static_cast<int>(at / kInner * kPitch + at % kInner);
        const unsigned down = kRowMajor ? at / kInner : at % kInner;
        const unsigned across = kRowMajor ? at % kInner : at / kInner;
        int row = patch / kAcross * kRows + static_cast<int>(down);
        int col = patch % kAcross * kWaveCols +
                  static_cast<int>(across / kWaveCols * Total::kWaveCols + across % kWaveCols);
        if constexpr (IsFast) {
            storeRun<kLength>(row, col, from, biases_);
        } else if (writer_.template takesRun<kLength>(row, col)) {
            storeRun<kLength>(row, col, from, writer_.template loadExtras<kLength>(row, col));
        } else if constexpr (Writer::kPadInner) {
            constexpr int kLeast = kSumsPerOutOf<Writer>;
#pragma nounroll
            for (int i = 0; i < kLength && writer_.isInside(row, col);
                 i += kLeast, (kRowMajor ? col : row) += kLeast)
                storeRun<kLeast>(row, col, from + i, writer_.template loadExtras<kLeast>(row, col));
        }
    }

    template <bool IsFast>
    ROCM_CK_DEVICE void drain(int patch, const Cell* cells) const {
        constexpr int kAtOnce = !IsFast ? 1 : (kRows * kCols % (4 * kRound) == 0 ? 4 : 2);
#pragma nounroll
        for (int at = threadIndex() * kLength; at < kRows * kCols; at += kAtOnce * kRound)
            unrolled<kAtOnce>([&](int i) { drainRun<IsFast>(patch, cells, at + i * kRound); });
    }

    Writer writer_;
    char* lds_;
    bool is_fast_;
    Extras biases_{};

public:
    static constexpr int kLdsBytes = bytesOf(kBands, kTiles, kUsedGap);

    /// Biases are loaded here, so that the main loop hides their latency.
    ROCM_CK_DEVICE ShuffleEpilogue(const Writer& writer, char* lds)
        : writer_(writer), lds_(lds),
          is_fast_(kHasFastWay && writer_.takesAllRuns() && writer_.hasOnlyBiases()) {
        if (is_fast_)
            biases_ = writer_.template loadExtras<kLength>(0, threadIndex() * kLength % kCols);
    }

    /// Every thread must call it, once LDS is free.
    ROCM_CK_DEVICE void store(const Total& total) const {
        auto* cells = reinterpret_cast<Cell*>(lds_);
#pragma nounroll
        for (int patch = 0; patch < kPatches; ++patch) {
            unrolled<kPatches>([&](auto each) {
                if (patch == each)
                    fill<each>(total, cells);
            });
            barrier();
            if (kHasFastWay && is_fast_)
                drain<kHasFastWay>(patch, cells);
            else
                drain<false>(patch, cells);
            if (patch + 1 < kPatches || Options.frees_lds)
                barrier();
        }
    }
};

} // namespace rocm_ck::device::tile
