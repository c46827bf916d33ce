// Applies a GEMM's fused ops to its finished sums, and stores the results.
#pragma once

#include <rocm_ck/device/gemm/tiles.hpp>
#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::device::gemm {

ROCM_CK_DEVICE float sigmoid(float x) { return 1 / (1 + exponential(-x)); }

/// With formula 7.1.26 of Abramowitz and Stegun for erfc, which is off by at most 1.5e-7.
ROCM_CK_DEVICE float gelu(float x) {
    const float z = __builtin_fabsf(x) * 0.70710678F;
    const float t = 1 / (1 + 0.3275911F * z);
    const float series =
        t * (0.254829592F +
             t * (-0.284496736F + t * (1.421413741F + t * (-1.453152027F + t * 1.061405429F))));
    const float tail = 0.5F * series * exponential(-z * z);
    return x * (x < 0 ? tail : 1 - tail);
}

template <GemmSpec Spec, class Product>
class Epilogue {
    using Sum = typename Product::Sum;
    static constexpr DataType kOutType = Spec.output().dtype;
    using Out = Stored<kOutType>;
    static constexpr bool kRowMajor = Spec.output().layout == Layout::Row;

    /// Integer sums stay exact for as long as everything after them is integer too.
    static constexpr bool isExact() {
        bool exact = Spec.acc_dtype == DataType::I32;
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

    // CShuffle passes a whole row of bands through LDS at a time, if that is small enough.
    static constexpr int kBandsAtOnce =
        Product::kBandRows * Spec.block_tile.n * 4 <= 32768 ? Product::kBandsN : 1;
    static constexpr int kPatchRows = Product::kBandRows;
    static constexpr int kPatchCols = Product::kBandCols * kBandsAtOnce;
    static constexpr int kPatchInner = kRowMajor ? kPatchCols : kPatchRows;
    static constexpr int kLength = vectorLength<Out>(kPatchInner);

public:
    static constexpr int kLdsBytes =
        Spec.store_strategy == StoreStrategy::CShuffle ? kPatchRows * kPatchCols * 4 : 0;

    ROCM_CK_DEVICE Epilogue(const Args& args, OutputTile tile)
        : args_(args), tile_(tile), out_(matrixOf<Spec, 2>(args, tile.batch)),
          stride_(args.tensors[2].strides[kRowMajor ? 0 : 1]) {}

    /// Every thread must call it. It may overwrite LDS.
    ROCM_CK_DEVICE void store(Product& product, char* lds) const {
        if constexpr (Spec.store_strategy == StoreStrategy::Direct2D)
            product.forEach([&](int, int row, int col, Sum sum) __attribute__((always_inline)) {
                storeOne(tile_.row + row, tile_.col + col, sum);
            });
        else
            unrolled<Product::kBandsM * Product::kBandsN / kBandsAtOnce>([&](auto patch) {
                storePatch<patch * kBandsAtOnce>(product, reinterpret_cast<Sum*>(lds));
            });
    }

private:
    ROCM_CK_DEVICE bool isInside(int row, int col) const {
        return (!Spec.pad_m || row < args_.tensors[2].lengths[0]) &&
               (!Spec.pad_n || col < args_.tensors[2].lengths[1]);
    }

    ROCM_CK_DEVICE Out* addressOf(int row, int col) const {
        return out_ + (kRowMajor ? row * stride_ + col : col * stride_ + row);
    }

    template <int Index>
    ROCM_CK_DEVICE Value applyOp(Value x, int row, int col) const {
        constexpr EpilogueOp kOp = Spec.epilogue_ops[Index];
        if constexpr (readsDTensor(kOp)) {
            constexpr int kSlot = slotOfOp(Index);
            const Strides& strides = args_.tensors[kSlot].strides;
            const Value d = widen<Spec.physical_tensors[kSlot].dtype, Value>(
                matrixOf<Spec, kSlot>(args_, tile_.batch)[row * strides[0] + col * strides[1]]);
            return kOp == EpilogueOp::Add ? x + d : x * d;
        } else if constexpr (kOp == EpilogueOp::Relu) {
            return x < 0 ? 0 : x; // keeps NaN
        } else if constexpr (kOp == EpilogueOp::Gelu) {
            return gelu(x);
        } else if constexpr (kOp == EpilogueOp::Sigmoid) {
            return sigmoid(x);
        } else {
            return x * sigmoid(kOp == EpilogueOp::FastGelu ? 1.702F * x : x);
        }
    }

    ROCM_CK_DEVICE Out finish(int row, int col, Sum sum) const {
        auto value = static_cast<Value>(sum);
        if constexpr (kIsNarrowFloat<Spec.acc_dtype>)
            value = widen<Spec.acc_dtype>(narrow<Spec.acc_dtype>(value));
        unrolled<Spec.num_epilogue_ops>([&](auto op) { value = applyOp<op>(value, row, col); });
        return narrow<kOutType>(value);
    }

    ROCM_CK_DEVICE void storeOne(int row, int col, Sum sum) const {
        if (isInside(row, col))
            *addressOf(row, col) = finish(row, col, sum);
    }

    /// `sums` are neighbours along the output's contiguous dimension, from (row, col) on.
    ROCM_CK_DEVICE void storeRun(int row, int col, const Sum* sums) const {
        constexpr int kDown = kRowMajor ? 0 : 1;
        constexpr int kAcross = 1 - kDown;
        constexpr bool kPadInner = kRowMajor ? Spec.pad_n : Spec.pad_m;
        Out* to = addressOf(row, col);
        const bool aligned =
            !kPadInner || reinterpret_cast<std::uintptr_t>(to) % (kLength * sizeof(Out)) == 0;
        if (aligned && isInside(row + kDown * (kLength - 1), col + kAcross * (kLength - 1))) {
            Vector<Out, kLength> run;
            unrolled<kLength>(
                [&](auto i) { run[int{i}] = finish(row + kDown * i, col + kAcross * i, sums[i]); });
            storeVector<kLength>(to, run);
        } else if constexpr (kPadInner) {
#pragma nounroll
            for (int i = 0; i < kLength; ++i)
                storeOne(row + kDown * i, col + kAcross * i, sums[i]);
        }
    }

    template <int FirstBand>
    ROCM_CK_DEVICE void storePatch(Product& product, Sum* patch) const {
        constexpr int kBandM = FirstBand / Product::kBandsN;
        constexpr int kBandN = FirstBand % Product::kBandsN;
        barrier();
        unrolled<kBandsAtOnce>([&](auto band) {
            product.template forEachInBand<kBandM, kBandN + band>(
                [&](int, int row, int col, Sum sum) __attribute__((always_inline)) {
                    col += band * Product::kBandCols;
                    patch[kRowMajor ? row * kPatchCols + col : col * kPatchRows + row] = sum;
                });
        });
        barrier();
#pragma nounroll
        for (int at = threadIndex() * kLength; at < kPatchRows * kPatchCols;
             at += Spec.workgroup_size * kLength) {
            const int outer = at / kPatchInner;
            const int inner = at % kPatchInner;
            storeRun(tile_.row + kBandM * Product::kBandRows + (kRowMajor ? outer : inner),
                     tile_.col + kBandN * Product::kBandCols + (kRowMajor ? inner : outer),
                     patch + at);
        }
    }

    const Args& args_;
    OutputTile tile_;
    Out* out_;
    long_index_t stride_;
};

} // namespace rocm_ck::device::gemm
