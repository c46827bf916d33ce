// The experts' products. One kernel serves both: a tile of weights is always two halves, which are
// the gate and the up projection, or neighbouring rows of the down projection.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/moe/multipliers.hpp>

namespace rocm_ck::device {
namespace moe {

template <MoeGemmSpec Spec>
class ExpertGemm {
    static constexpr Dim3 kBlock = Spec.block_tile;
    static constexpr Dim3 kHalfBlock{kBlock.m, kBlock.n / 2, kBlock.k};
    static constexpr Dim3 kWaves = Spec.block_waves;
    static constexpr DataType kStaged = detail::moe::stagedType(Spec.dtype, kTarget);
    static constexpr bool kIsScaled = detail::moe::isScaled(Spec.dtype);
    /// Also for fp8, whose sums have few bits there, but take at most 128 products.
    static constexpr detail::MatrixUnit kUnit = detail::matrixUnitFor(
        kIsScaled ? Spec.out_dtype : Spec.dtype, kBlock, kWaves, true, kTargetInfo);

    template <Dim3 Block>
    using ProductOf = BlockProduct<kStaged, kStaged, Block, kWaves,
                                   nativeWaveTile(kStaged, kTarget).value_or(Dim3{}), kWave, kUnit>;
    using Product = ProductOf<kBlock>;
    using Half = typename ProductOf<kHalfBlock>::template Like<float>;
    /// An expert's last tile is seldom full. A wave group without a row leaves the matrix unit to
    /// others.
    static constexpr bool kSkipsRows = Product::kIsAsync && Product::kBands == 1 && kWaves.m > 4;
    /// Scaled sums need registers of their own, so the widest tile is multiplied in halves.
    using Piece = ProductOf<Product::kWaveCols == 256 && kBlock.k * sizeof(Stored<kStaged>) <= 128
                                ? kHalfBlock
                                : kBlock>;
    template <bool IsIdle>
    using Multiplier = std::conditional_t<
        kIsScaled, ScaledMultiplier<Spec, Product, Piece, IsIdle>,
        std::conditional_t<IsIdle, IdleMultiplier<Product>, tile::Multiplier<Product>>>;

    using Element = Stored<Spec.dtype>;
    using Tokens = TokenSource<Spec.dtype>;
    using Weights = PairedSource<Spec.dtype, Product::kWaveCols>;
    static constexpr tile::CopyOptions kCopy{.threads = Product::kThreads, .zeroes_rows = false};
    template <bool IsIdle>
    using LoopOf = tile::MainLoop<tile::Operand<Tokens, kBlock.m, kBlock.k, kCopy, true, kStaged>,
                                  tile::Operand<Weights, kBlock.n, kBlock.k, kCopy, true, kStaged>,
                                  Multiplier<IsIdle>, tile::LoopOptions{.stages = Spec.lds_stages}>;
    using Loop = LoopOf<false>;
    using Total = typename Loop::Total;
    using Writer = tile::MatrixWriter<Spec.out_dtype, tile::WriterOptions{kHalfBlock}>;
    using Epilogue = std::conditional_t<
        (kWaves.k > 1), tile::DirectEpilogue<Writer, Half>,
        tile::ShuffleEpilogue<Writer, Half,
                              tile::ShuffleOptions{Loop::kLdsBytes, Product::kIsAsync, true}>>;

public:
    static constexpr KernelShape kShape{
        Product::kThreads, kWave,
        larger(Loop::kLdsBytes + detail::moe::scaleBytes(Spec), Epilogue::kLdsBytes)};

    template <int Step>
    ROCM_CK_DEVICE static void run(const GemmParameters& args, char* lds) {
        const ExpertTile tile = locateTile<kBlock>(args, blockIndex());
        if (tile.row_end == 0)
            return;
        const bool gathers = args.sorted != nullptr;
        const int rows = tile.row_end - tile.row;
        const int first_row = gathers ? 0 : smaller(tile.row, args.a_rows - 1);
        const Tokens tokens{
            {{static_cast<const Element*>(args.a.ptr) + first_row * args.a.strides[0],
              args.a.strides[0], rows, args.k},
             gathers ? args.sorted + tile.row : nullptr,
             gathers ? args.a_rows : smaller(args.a_rows - first_row, kBlock.m)},
            args.topk};
        const Weights weights = weightsOf(args, tile);
        const int steps = (args.k + kBlock.k - 1) / kBlock.k;
        Total total;
        const auto multiply = [&](auto is_idle) __attribute__((always_inline)) {
            if constexpr (kIsScaled)
                LoopOf<is_idle>(tokens, weights,
                                {total, {args, tile, tokens, first_row, lds + Loop::kLdsBytes}},
                                lds)
                    .run(0, steps);
            else
                LoopOf<is_idle>(tokens, weights, {total}, lds).run(0, steps);
        };
        // The shuffle tells the compiler that all lanes agree. A branch within the loop would make
        // it wait for each product.
        if (!kSkipsRows || shuffle<kWave>(threadIndex() / kWave, 0) % kWaves.m / 4 * 64 < rows)
            multiply(std::false_type{});
        else
            multiply(std::bool_constant<kSkipsRows>{});
        store(args, tile, total, lds);
    }

private:
    ROCM_CK_DEVICE static Weights weightsOf(const GemmParameters& args, ExpertTile tile) {
        const auto& [of_expert, of_part, of_row] = args.w.strides;
        const int left = args.n - tile.col;
        return {
            {static_cast<const Element*>(args.w.ptr) + tile.expert * of_expert + tile.col * of_row,
             of_row, left, args.k},
            args.is_gated ? of_part : kHalfBlock.n * of_row,
            args.is_gated ? left : left - kHalfBlock.n};
    }

    ROCM_CK_DEVICE static void store(const GemmParameters& args, ExpertTile tile,
                                     const Total& total, char* lds) {
        Half half;
        const auto take = [&](auto combine) __attribute__((always_inline)) {
            half.forEach([&](int i, int j, float& sum) {
                sum = combine(total.get(i, j), total.get(i, Half::kCols + j));
            });
        };
        if (!args.is_gated)
            take([](float first, float) { return first; });
        else if (args.activation == MoeActivation::Silu)
            take([](float gate, float up) { return gate * sigmoid(gate) * up; });
        else
            take([](float gate, float up) { return gelu(gate) * up; });
        auto* c = static_cast<typename Writer::Out*>(const_cast<void*>(args.c.ptr));
#pragma nounroll
        for (int part = 0; part < (args.is_gated ? 1 : 2); ++part) {
            Epilogue({perLane(c), args.c.strides[0], tile.row, tile.col + part * kHalfBlock.n,
                      tile.row_end, args.n},
                     lds)
                .store(half);
            take([](float, float second) { return second; });
        }
    }
};

} // namespace moe

template <MoeGemmSpec Spec>
struct KernelFor<Spec> : moe::ExpertGemm<Spec> {};

} // namespace rocm_ck::device
