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

    /// Whether each D tensor is the same in every row, as a bias is.
    ROCM_CK_DEVICE bool hasOnlyBiases() const {
        return (Spec.numDTensors() < 1 || args_.tensors[3].strides[0] == 0) &&
               (Spec.numDTensors() < 2 || args_.tensors[4].strides[0] == 0);
    }

    /// Whether a run is aligned, and inside from end to end.
    template <int Count>
    ROCM_CK_DEVICE bool takesRun(int row, int col) const {
        return isInside(row + (kRowMajor ? 0 : Count - 1), col + (kRowMajor ? Count - 1 : 0)) &&
               (!kPadInner || isAligned<Count>(addressOf(row, col)));
    }

    /// What the D tensors hold at one run.
    template <int Count>
    struct Extras {
        Vector<Stored<Spec.d0().dtype>, Count> d0;
        Vector<Stored<Spec.d1().dtype>, Count> d1;
    };

    template <int Count>
    ROCM_CK_DEVICE Extras<Count> loadExtras(int row, int col) const {
        Extras<Count> extras{};
        if constexpr (Spec.numDTensors() > 0)
            extras.d0 = loadD<3, Count>(row, col);
        if constexpr (Spec.numDTensors() > 1)
            extras.d1 = loadD<4, Count>(row, col);
        return extras;
    }

    template <int Count>
    ROCM_CK_DEVICE static Vector<Out, Count> finish(Vector<Sum, Count> sums,
                                                    const Extras<Count>& extras = {}) {
        auto values = __builtin_convertvector(sums, Vector<Value, Count>);
        if constexpr (kIsNarrowFloat<Spec.acc_dtype>)
            values = widenVector<Spec.acc_dtype>(narrowVector<Spec.acc_dtype>(values));
        unrolled<Spec.num_epilogue_ops>([&](auto op) { applyOp<op, Count>(values, extras); });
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

    template <int Slot, int Count>
    ROCM_CK_DEVICE auto loadD(int row, int col) const {
        const Strides& strides = args_.tensors[Slot].strides;
        const long_index_t step = strides[kRowMajor ? 1 : 0];
        const auto* from = matrixOf<Spec, Slot>(args_, tile_.batch) +
                           ((tile_.row + row) * strides[0] + (tile_.col + col) * strides[1]);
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
    ROCM_CK_DEVICE static void applyOp(Vector<Value, Count>& values, const Extras<Count>& extras) {
        constexpr EpilogueOp kOp = Spec.epilogue_ops[Index];
        if constexpr (readsDTensor(kOp)) {
            constexpr int kSlot = slotOfOp(Index);
            unrolled<Count>([&](int i) {
                const Value d = kSlot == 3 ? widen<Spec.d0().dtype, Value>(extras.d0[i])
                                           : widen<Spec.d1().dtype, Value>(extras.d1[i]);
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

} // namespace rocm_ck::device::gemm
