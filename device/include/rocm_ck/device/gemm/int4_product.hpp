// A few rows of 16 bits by int4 weights, with mma.
//
// The weights are the product's lhs: mma wants the registers of that operand interleaved, which
// costs nothing for values that have just been widened, and a move for each that was loaded.
#pragma once

#include <rocm_ck/device/gemm/scales.hpp>

namespace rocm_ck::device::gemm {

template <GemmSpec Spec>
struct Int4Product {
    static constexpr DataType kType = Spec.lhs().dtype;
    static constexpr Dim3 kTile = Spec.block_tile;
    static constexpr Dim3 kWaves{Spec.block_waves.n, 1, Spec.block_waves.k};

    template <int Cols>
    using ProductOf = BlockProduct<kType, kType, Dim3{Cols, kTile.m, kTile.k}, kWaves,
                                   Spec.wave_tile, 32, detail::MatrixUnit::Wave>;
    using Product = ProductOf<kTile.n>;
    /// Its rows are the output's columns.
    using Total = typename Product::template Like<float>;
    using ColumnScales = Scales<Spec, 1>;
    using ZeroPoints = Scales<Spec, 1, Spec.num_physical_tensors - 2>;

    /// Of one column and one group of k.
    struct Quantization {
        Stored<Spec.scale().dtype> scale;
        Stored<Spec.scale().dtype> zero_point;

        ROCM_CK_DEVICE static Quantization load(const Parameters& args, OutputTile tile, int col,
                                                int k) {
            Quantization loaded{ColumnScales(args, tile).load(col, k), {}};
            if constexpr (Spec.hasZeroPoints())
                loaded.zero_point = ZeroPoints(args, tile).load(col, k);
            return loaded;
        }
    };

    /// Adds this wave's part of a step, from `k` on.
    template <class Codes, class Tokens>
    ROCM_CK_DEVICE static void add(Total& total, const Codes& codes, const Tokens& tokens, int k,
                                   const Quantization (&of_rows)[Total::kRows]) {
        Product run;
        ProductOf<16 * kWaves.m> of_tokens;
        run.template accumulateSlice<Product::kWaveDepth>(codes, tokens, k);
        if constexpr (Spec.hasZeroPoints())
            of_tokens.template accumulateSlice<Product::kWaveDepth>(Ones<kType, 0>{}, tokens, k);
        total.forEach([&](int i, int j, float& sum) {
            float part = run.get(i, j);
            if constexpr (Spec.hasZeroPoints())
                part -= ColumnScales::valueOf(of_rows[i].zero_point) * of_tokens.get(0, j);
            sum += part * ColumnScales::valueOf(of_rows[i].scale);
        });
    }

    template <class Writer>
    ROCM_CK_DEVICE static void store(const Writer& writer, int row, int col, float sum) {
        if (writer.isInside(row, col))
            writer.template store<1>(
                row, col, Writer::template finish<1>(sum, writer.template loadExtras<1>(row, col)));
    }
};

} // namespace rocm_ck::device::gemm
