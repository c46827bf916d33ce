// Applies a GEMM's fused ops to its finished sums.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/gemm/scales.hpp>

namespace rocm_ck::device::gemm {

template <GemmSpec Spec>
using PlainWriter =
    tile::MatrixWriter<Spec.output().dtype,
                       tile::WriterOptions{Spec.block_tile, Spec.output().layout == Layout::Row,
                                           Spec.pad_m, Spec.pad_n,
                                           detail::gemm::columnsPerOutput(Spec)}>;

template <GemmSpec Spec, class Sum>
class OutputWriter : public PlainWriter<Spec> {
    static constexpr DataType kOutType = Spec.output().dtype;
    static constexpr bool kScalesSums = detail::gemm::scalesSums(Spec);

    /// Integer sums stay exact for as long as everything after them is integer too.
    static constexpr bool isExact() {
        bool exact = std::is_integral_v<Sum> && !kScalesSums;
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
    using PlainWriter<Spec>::kSumsPerOut;
    static constexpr bool kHasOps = Spec.num_epilogue_ops > 0 || kScalesSums;
    static constexpr bool kHasMatrixExtras = Spec.numDTensors() > 0;
    static constexpr bool kHasExtras = Spec.numDTensors() > 0 || kScalesSums;

    ROCM_CK_DEVICE OutputWriter(const Parameters& args, OutputTile tile)
        : PlainWriter<Spec>(matrixOf<Spec, 2>(args, tile.batch),
                            args.tensors[2].strides[kRowMajor ? 0 : 1], tile.row, tile.col,
                            tile.row_end, args.n),
          args_(args), batch_(tile.batch) {}

    /// Whether each D tensor is the same in every row, as a bias is.
    ROCM_CK_DEVICE bool areBiases() const {
        return (Spec.numDTensors() < 1 || args_.tensors[3].strides[0] == 0) &&
               (Spec.numDTensors() < 2 || args_.tensors[4].strides[0] == 0);
    }
    ROCM_CK_DEVICE bool hasOnlyBiases() const { return !kScalesSums && areBiases(); }

    /// What the scales, the D tensors and the scalars hold at one run.
    template <int Count>
    struct Extras {
        Vector<Stored<Spec.d0().dtype>, Count> d0;
        Vector<Stored<Spec.d1().dtype>, Count> d1;
        Vector<float, Count> along; ///< the scales that change along a run
        float across;
        float alpha, beta;
    };

    /// `AreBiases` is for a caller that has asked areBiases(), and whose K is not empty. The run
    /// may then lie outside.
    template <int Count, bool AreBiases = false>
    ROCM_CK_DEVICE Extras<Count> loadExtras(int row, int col) const {
        Extras<Count> extras{
            .d0 = {}, .d1 = {}, .along = 1, .across = 1, .alpha = args_.alpha, .beta = args_.beta};
        if constexpr (Spec.numDTensors() > 0)
            extras.d0 = AreBiases ? loadBias<3, Count>(col) : loadD<3, Count>(row, col);
        if constexpr (Spec.numDTensors() > 1)
            extras.d1 = AreBiases ? loadBias<4, Count>(col) : loadD<4, Count>(row, col);
        // An empty K has no scales.
        if (kScalesSums && (AreBiases || args_.k > 0)) {
            const OutputTile tile{smaller(this->row_, args_.m - 1),
                                  smaller(this->col_, args_.n - 1), batch_, args_.m};
            extras.across =
                Scales<Spec, kRowMajor ? 0 : 1>(args_, tile).value(kRowMajor ? row : col, 0);
            const Scales<Spec, kRowMajor ? 1 : 0> scales(args_, tile);
            unrolled<Count>(
                [&](int i) { extras.along[i] = scales.value((kRowMajor ? col : row) + i, 0); });
        }
        return extras;
    }

    template <int Count>
    ROCM_CK_DEVICE static Vector<Out, Count / kSumsPerOut>
    finish(Vector<Sum, Count> sums, const Extras<Count>& extras = {}) {
        auto values = __builtin_convertvector(sums, Vector<Value, Count>);
        if constexpr (kScalesSums)
            values *= extras.along * extras.across;
        if constexpr (kIsNarrowFloat<Spec.acc_dtype>)
            values = widenVector<Spec.acc_dtype>(narrowVector<Spec.acc_dtype>(values));
        unrolled<Spec.num_epilogue_ops>([&](auto op) { applyOp<op, Count>(values, extras); });
        if constexpr (isExact()) {
            Vector<Out, Count> run;
            unrolled<Count>([&](int i) { run[i] = narrow<kOutType>(values[i]); });
            return run;
        } else if constexpr (kSumsPerOut == 2) {
            Vector<float, Count / 2> gated;
            unrolled<Count / 2>([&](int i) {
                gated[i] = activate<EpilogueOp::Silu>(values[2 * i]) * values[2 * i + 1];
            });
            return narrowVector<kOutType>(gated);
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

    template <int Slot, int Count>
    ROCM_CK_DEVICE auto loadBias(int col) const {
        const auto* from = matrixOf<Spec, Slot>(args_, batch_);
        decltype(loadVector<Count>(from)) run;
        unrolled<Count>([&](int i) {
            run[i] =
                from[smaller(this->col_ + col + i, args_.n - 1) * args_.tensors[Slot].strides[1]];
        });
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
                if constexpr (kOp == EpilogueOp::AddScaled)
                    values[i] += extras.beta == 0 ? 0 : extras.beta * d;
                else
                    values[i] = kOp == EpilogueOp::Add ? values[i] + d : values[i] * d;
            });
        } else if constexpr (kOp == EpilogueOp::Scale) {
            values *= extras.alpha;
        } else if constexpr (kOp != EpilogueOp::Swiglu) {
            unrolled<Count>([&](int i) { values[i] = activate<kOp>(values[i]); });
        }
    }

    const Parameters& args_;
    int batch_;
};

} // namespace rocm_ck::device::gemm
