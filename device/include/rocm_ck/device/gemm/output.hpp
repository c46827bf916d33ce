// Applies a GEMM's fused ops to its finished sums.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/gemm/tiles.hpp>

namespace rocm_ck::device::gemm {

template <GemmSpec Spec>
using PlainWriter =
    tile::MatrixWriter<Spec.output().dtype,
                       tile::WriterOptions{Spec.block_tile, Spec.output().layout == Layout::Row,
                                           Spec.pad_m, Spec.pad_n}>;

template <GemmSpec Spec, class Sum>
class OutputWriter : public PlainWriter<Spec> {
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
    using typename PlainWriter<Spec>::Out;
    using PlainWriter<Spec>::kRowMajor;
    static constexpr bool kHasOps = Spec.num_epilogue_ops > 0;
    static constexpr bool kHasExtras = Spec.numDTensors() > 0;

    ROCM_CK_DEVICE OutputWriter(const Parameters& args, OutputTile tile)
        : PlainWriter<Spec>(matrixOf<Spec, 2>(args, tile.batch),
                            args.tensors[2].strides[kRowMajor ? 0 : 1], tile.row, tile.col,
                            tile.row_end, args.n),
          args_(args), batch_(tile.batch) {}

    /// Whether each D tensor is the same in every row, as a bias is.
    ROCM_CK_DEVICE bool hasOnlyBiases() const {
        return (Spec.numDTensors() < 1 || args_.tensors[3].strides[0] == 0) &&
               (Spec.numDTensors() < 2 || args_.tensors[4].strides[0] == 0);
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

private:
    template <int Slot, int Count>
    ROCM_CK_DEVICE auto loadD(int row, int col) const {
        const auto& strides = args_.tensors[Slot].strides;
        const long_index_t step = strides[kRowMajor ? 1 : 0];
        const auto* from = matrixOf<Spec, Slot>(args_, batch_) +
                           ((this->row_ + row) * strides[0] + (this->col_ + col) * strides[1]);
        if (Count == 1 || (step == 1 && this->template isAligned<Count>(from)))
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

    const Parameters& args_;
    int batch_;
};

} // namespace rocm_ck::device::gemm
