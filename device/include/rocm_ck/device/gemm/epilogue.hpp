// Applies a GEMM's fused ops to its finished sums, and stores the results.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/gemm/tiles.hpp>

namespace rocm_ck::device::gemm {

/// Finishes and stores runs of sums that are neighbours in the output.
template <GemmSpec Spec, class Sum>
class OutputWriter {
    static constexpr DataType kOutType = Spec.output().dtype;

    /// Integer sums stay exact for as long as everything after them is integer too.
    static constexpr bool isExact() {
        bool exact = std::is_integral_v<Sum>;
        for (int slot = 2; slot < 3 + Spec.numDTensors(); ++slot)
            exact = exact && isInteger(detail::at(Spec.physical_tensors, slot).dtype);
        for (int i = 0; i < Spec.num_epilogue_ops; ++i)
            exact = exact && detail::at(Spec.epilogue_ops, i) <= EpilogueOp::Relu;
        return exact;
    }
    using Value = std::conditional_t<isExact(), std::int64_t, float>;

    static constexpr int slotOfOp(int op) {
        int slot = 3;
        for (int i = 0; i < op; ++i)
            slot += readsDTensor(detail::at(Spec.epilogue_ops, i)) ? 1 : 0;
        return slot;
    }

public:
    using Out = Stored<kOutType>;
    static constexpr bool kRowMajor = Spec.output().layout == Layout::Row;
    /// If so, the output may be misaligned, and a run may cross its edge.
    static constexpr bool kPadInner = kRowMajor ? Spec.pad_n : Spec.pad_m;

    ROCM_CK_DEVICE OutputWriter(const Args& args, OutputTile tile)
        : args_(args), tile_(tile), out_(matrixOf<Spec, 2>(args, tile.batch)),
          stride_(args.tensors[2].strides[kRowMajor ? 0 : 1]) {}

    /// Rows and columns count within the tile.
    ROCM_CK_DEVICE bool isInside(int row, int col) const {
        return (!Spec.pad_m || tile_.row + row < tile_.row_end) &&
               (!Spec.pad_n || tile_.col + col < args_.tensors[2].lengths[1]);
    }

    /// Whether takesRun() holds for every run of the tile.
    ROCM_CK_DEVICE bool takesAllRuns() const {
        return isInside(Spec.block_tile.m - 1, Spec.block_tile.n - 1) &&
               (!kPadInner || (isAligned<16>(addressOf(0, 0)) && stride_ * sizeof(Out) % 16 == 0));
    }

    /// Lets the first row of each D tensor, which is all of a bias, arrive during the main loop.
    ROCM_CK_DEVICE void prefetchD() const {
        const int col = threadIndex() * 8;
        unrolled<Spec.numDTensors()>([&](auto d) {
            if (col < Spec.block_tile.n && isInside(0, col))
                prefetch(addressInD<3 + d>(0, col));
        });
    }

    /// Whether a run is aligned, and inside from end to end.
    template <int Count>
    ROCM_CK_DEVICE bool takesRun(int row, int col) const {
        return isInside(row + (kRowMajor ? 0 : Count - 1), col + (kRowMajor ? Count - 1 : 0)) &&
               (!kPadInner || isAligned<Count>(addressOf(row, col)));
    }

    template <int Count>
    ROCM_CK_DEVICE Vector<Out, Count> finish(int row, int col, Vector<Sum, Count> sums) const {
        auto values = __builtin_convertvector(sums, Vector<Value, Count>);
        if constexpr (kIsNarrowFloat<Spec.acc_dtype>)
            values = widenVector<Spec.acc_dtype>(narrowVector<Spec.acc_dtype>(values));
        unrolled<Spec.num_epilogue_ops>([&](auto op) { applyOp<op, Count>(values, row, col); });
        if constexpr (isExact()) {
            Vector<Out, Count> run;
            unrolled<Count>([&](int i) { run[i] = narrow<kOutType>(values[i]); });
            return run;
        } else {
            return narrowVector<kOutType>(values);
        }
    }

    template <int Count>
    ROCM_CK_DEVICE void store(int row, int col, Vector<Out, Count> run) const {
        storeVector<Count>(addressOf(row, col), run);
    }

private:
    template <int Count, class T>
    ROCM_CK_DEVICE static bool isAligned(const T* address) {
        return reinterpret_cast<std::uintptr_t>(address) % smaller(Count * sizeof(T), 16) == 0;
    }

    ROCM_CK_DEVICE Out* addressOf(int row, int col) const {
        row += tile_.row;
        col += tile_.col;
        return out_ + (kRowMajor ? row * stride_ + col : col * stride_ + row);
    }

    template <int Slot>
    ROCM_CK_DEVICE const auto* addressInD(int row, int col) const {
        const Strides& strides = args_.tensors[Slot].strides;
        return matrixOf<Spec, Slot>(args_, tile_.batch) +
               ((tile_.row + row) * strides[0] + (tile_.col + col) * strides[1]);
    }

    template <int Slot, int Count>
    ROCM_CK_DEVICE auto loadD(int row, int col) const {
        const long_index_t step = args_.tensors[Slot].strides[kRowMajor ? 1 : 0];
        const auto* from = addressInD<Slot>(row, col);
        if (Count == 1 || (step == 1 && isAligned<Count>(from)))
            return loadVector<Count>(from);
        decltype(loadVector<Count>(from)) run;
        unrolled<Count>([&](int i) { run[i] = from[i * step]; });
        return run;
    }

    template <EpilogueOp Op>
    ROCM_CK_DEVICE static Value activate(Value x) {
        if constexpr (Op == EpilogueOp::Relu)
            return x < 0 ? 0 : x; // keeps NaN
        else if constexpr (Op == EpilogueOp::Gelu)
            return gelu(x);
        else if constexpr (Op == EpilogueOp::Sigmoid)
            return sigmoid(x);
        else
            return x * sigmoid(Op == EpilogueOp::FastGelu ? 1.702F * x : x);
    }

    template <int Index, int Count>
    ROCM_CK_DEVICE void applyOp(Vector<Value, Count>& values, int row, int col) const {
        constexpr EpilogueOp kOp = Spec.epilogue_ops[Index];
        if constexpr (readsDTensor(kOp)) {
            constexpr int kSlot = slotOfOp(Index);
            const auto run = loadD<kSlot, Count>(row, col);
            unrolled<Count>([&](int i) {
                const Value d = widen<Spec.physical_tensors[kSlot].dtype, Value>(run[i]);
                values[i] = kOp == EpilogueOp::Add ? values[i] + d : values[i] * d;
            });
        } else {
            unrolled<Count>([&](int i) { values[i] = activate<kOp>(values[i]); });
        }
    }

    const Args& args_;
    OutputTile tile_;
    Out* out_;
    long_index_t stride_;
};

/// Direct2D: each lane stores what it holds.
template <GemmSpec Spec, class Total>
struct DirectEpilogue {
    using Writer = OutputWriter<Spec, typename Total::Sum>;
    static constexpr int kLdsBytes = 0;

    ROCM_CK_DEVICE static void store(const Total& total, const Writer& writer, char*) {
        constexpr int kCount = Writer::kRowMajor && !Writer::kPadInner ? Total::kRun : 1;
        if (total.wave().k != 0)
            return;
        total.forEachRun([&](int i, int j, auto sums) {
            unrolled<Total::kRun / kCount>([&](auto part) {
                const int row = total.row(i);
                const int col = total.col(j) + part;
                if (writer.isInside(row, col))
                    writer.template store<kCount>(
                        row, col,
                        writer.template finish<kCount>(row, col, slice<part, kCount>(sums)));
            });
        });
    }
};

/// CShuffle: the sums pass through LDS, a patch at a time, so that each lane can store 16 bytes.
/// A patch is some bands of rows, with the same few tiles of every wave. With `Unrolls`, whole
/// tiles get faster code of their own.
template <GemmSpec Spec, class Total, int SpareLdsBytes, bool Unrolls>
class ShuffleEpilogue {
    using Sum = typename Total::Sum;

public:
    using Writer = OutputWriter<Spec, Sum>;

private:
    using Out = typename Writer::Out;
    static constexpr bool kRowMajor = Writer::kRowMajor;
    /// Without ops, narrowing first moves fewer bytes. Ops would be copied for every register.
    static constexpr bool kFinishesFirst = Spec.num_epilogue_ops == 0 && sizeof(Out) == 2;
    using Cell = std::conditional_t<kFinishesFirst, Out, Sum>;
    static constexpr int kEdge = Spec.wave_tile.m;
    static constexpr int kBudget = larger(SpareLdsBytes, 20 << 10);
    /// Keeps lanes that write neighbouring lines in different banks.
    static constexpr int kGap = 8;

    static constexpr int bytesOf(int bands, int tiles, int gap) {
        const int rows = bands * Total::kBandRows;
        const int cols = tiles * kEdge * Spec.block_waves.n;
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
    static constexpr int kCols = kWaveCols * Spec.block_waves.n;
    static constexpr int kInner = kRowMajor ? kCols : kRows;
    static constexpr int kPitch = kInner + kUsedGap;
    static constexpr int kLength = vectorLength<Out>(kEdge);

    template <int Patch>
    ROCM_CK_DEVICE static void fill(const Total& total, const Writer& writer, Cell* cells) {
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
                run = writer.template finish<kRun>(0, 0, sums);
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
    ROCM_CK_DEVICE static void storeRun(const Writer& writer, int row, int col, const Cell* from) {
        if constexpr (kFinishesFirst)
            writer.template store<Count>(row, col, loadVector<Count>(from));
        else
            writer.template store<Count>(
                row, col, writer.template finish<Count>(row, col, loadVector<Count>(from)));
    }

    template <bool IsTaken>
    ROCM_CK_DEVICE static void drainRun(const Writer& writer, int patch, const Cell* cells,
                                        unsigned at) {
        const Cell* from = cells + static_cast<int>(at / kInner * kPitch + at % kInner);
        const unsigned down = kRowMajor ? at / kInner : at % kInner;
        const unsigned across = kRowMajor ? at % kInner : at / kInner;
        const int row = patch / kAcross * kRows + static_cast<int>(down);
        const int col =
            patch % kAcross * kWaveCols +
            static_cast<int>(across / kWaveCols * Total::kWaveCols + across % kWaveCols);
        if (IsTaken || writer.template takesRun<kLength>(row, col)) {
            storeRun<kLength>(writer, row, col, from);
        } else if constexpr (Writer::kPadInner) {
            constexpr int kDown = kRowMajor ? 0 : 1;
#pragma nounroll
            for (int i = 0; i < kLength && writer.isInside(row + kDown * i, col + i - kDown * i);
                 ++i)
                storeRun<1>(writer, row + kDown * i, col + i - kDown * i, from + i);
        }
    }

    ROCM_CK_DEVICE static void drain(const Writer& writer, int patch, const Cell* cells) {
        constexpr int kRound = Spec.workgroup_size * kLength;
        if constexpr (Unrolls && kRows * kCols % (2 * kRound) == 0) {
            constexpr int kAtOnce = kRows * kCols % (4 * kRound) == 0 ? 4 : 2;
            if (writer.takesAllRuns()) {
#pragma nounroll
                for (int at = threadIndex() * kLength; at < kRows * kCols; at += kAtOnce * kRound)
                    unrolled<kAtOnce>(
                        [&](int i) { drainRun<true>(writer, patch, cells, at + i * kRound); });
                return;
            }
        }
#pragma nounroll
        for (int at = threadIndex() * kLength; at < kRows * kCols; at += kRound)
            drainRun<false>(writer, patch, cells, at);
    }

public:
    static constexpr int kLdsBytes = bytesOf(kBands, kTiles, kUsedGap);

    /// Every thread must call it, once LDS is free. It leaves LDS free.
    ROCM_CK_DEVICE static void store(const Total& total, const Writer& writer, char* lds) {
        auto* cells = reinterpret_cast<Cell*>(lds);
#pragma nounroll
        for (int patch = 0; patch < kPatches; ++patch) {
            unrolled<kPatches>([&](auto each) {
                if (patch == each)
                    fill<each>(total, writer, cells);
            });
            barrier();
            drain(writer, patch, cells);
            if (patch + 1 < kPatches || Spec.tile_partitioner == TilePartitioner::StreamK)
                barrier();
        }
    }
};

} // namespace rocm_ck::device::gemm
