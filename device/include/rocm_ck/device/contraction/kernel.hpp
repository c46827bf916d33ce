// The kernels of contraction, gemm_multi_abd and gemm_tf32. They differ in their sources and their
// product.
#pragma once

#include <rocm_ck/device/contraction/tensors.hpp>
#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/primitives/tf32_product.hpp>
#include <rocm_ck/device/tile/epilogue.hpp>
#include <rocm_ck/device/tile/indexed_operand.hpp>
#include <rocm_ck/device/tile/specialized_loop.hpp>
#include <rocm_ck/ops/contraction/contraction_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_tf32_spec.hpp>

namespace rocm_ck::device {
namespace contraction {

template <auto Spec, class Kind>
inline constexpr bool kIs = std::is_same_v<std::remove_const_t<decltype(Spec)>, Kind>;

template <auto Spec>
inline constexpr std::size_t kRankOf = kIs<Spec, ContractionSpec> ? kMaxModes : 1;

template <auto Spec>
inline constexpr Dim3 kBlockOf{Spec.algorithm.tile_m, Spec.algorithm.tile_n,
                               8 * kStepBytes / dataTypeBits(Spec.dtype)};

/// For each group, a tile's number or the batch's.
using TileNumbers = std::array<int, kGroupCount>;

ROCM_CK_DEVICE TileNumbers locateTile(const Parameters& args, int number) {
    const int per_batch = args.tile_rows * args.tile_cols;
    const tile::Position at = tile::inStripes(number % per_batch, args.tile_rows, args.tile_cols);
    return {number / per_batch, at.row, at.col, 0};
}

template <auto Spec>
class GeneralKernel {
    static constexpr DataType kType = Spec.dtype;
    static constexpr ContractionAlgorithm kHow = Spec.algorithm;
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    using Arguments = detail::ParametersOf<std::remove_const_t<decltype(Spec)>, 0>;

    template <Tensors Tensor, bool AlongK>
    ROCM_CK_DEVICE static auto sourceOf(const Arguments& args, int batch) {
        if constexpr (kIs<Spec, GemmMultiAbdSpec>)
            return combinedOperandOf<kType, Tensor == kB ? Spec.b_dtype : kType, Tensor, AlongK>(
                args, batch);
        else
            return operandOf<kType, kRankOf<Spec>, Tensor, AlongK>(args, batch);
    }

    template <Tensors Tensor, bool AlongK>
    using Source = decltype(sourceOf<Tensor, AlongK>(std::declval<Arguments>(), 0));
    using Total = std::conditional_t<
        kIs<Spec, GemmTf32Spec>,
        Tf32Product<kBlockOf<Spec>, tile::indexedWaves(kHow.tile_m, kHow.tile_n, false), kLanes,
                    false>,
        tile::IndexedProduct<kType, kHow.tile_m, kHow.tile_n>>;
    using Loop = tile::IndexedLoop<Total, Source<kA, kHow.a_along_k>, kHow.a_along_k,
                                   Source<kB, kHow.b_along_k>, kHow.b_along_k>;
    using Epilogue = tile::ShuffleEpilogue<OutputWriter<kType, kRankOf<Spec>>, Total,
                                           tile::ShuffleOptions{Loop::kLdsBytes}>;

public:
    static constexpr KernelShape kShape{Total::kThreads, kLanes,
                                        larger(Loop::kLdsBytes, Epilogue::kLdsBytes)};

    template <int Step>
    ROCM_CK_DEVICE static void run(const Arguments& args, char* lds) {
        const TileNumbers own = locateTile(args, tile::byDie(blockIndex(), args.tiles));
        const int row = own[kM] * kHow.tile_m;
        const int col = own[kN] * kHow.tile_n;
        Total total;
        Loop({sourceOf<kA, kHow.a_along_k>(args, own[kBatch]), row},
             {sourceOf<kB, kHow.b_along_k>(args, own[kBatch]), col}, {total}, lds)
            .run(0, args.steps);
        Epilogue({args, own[kBatch], row, args.groups[kM].size, col, args.groups[kN].size}, lds)
            .store(total);
    }
};

template <auto Spec>
class BulkKernel {
    static constexpr DataType kType = Spec.dtype;
    static constexpr ContractionAlgorithm kHow = Spec.algorithm;
    static constexpr Dim3 kBlock = kBlockOf<Spec>;
    /// wgmma takes tf32 across k only as its lhs, so for such a b this computes c transposed.
    static constexpr bool kTransposes = kIs<Spec, GemmTf32Spec> && !kHow.b_along_k;
    static constexpr Dim3 kSums = kTransposes ? Dim3{kBlock.n, kBlock.m, kBlock.k} : kBlock;
    static constexpr Dim3 kWaves{kSums.m / 16, 1, 1};
    using Total = std::conditional_t<kIs<Spec, GemmTf32Spec>, Tf32Product<kSums, kWaves, 32, true>,
                                     BlockProduct<kType, kType, kBlock, kWaves, Dim3{16, 16, 16},
                                                  32, detail::MatrixUnit::WaveGroup>>;
    using Loop = tile::SpecializedLoop<Total, kType, kHow.a_along_k && !kTransposes,
                                       kHow.b_along_k || kTransposes>;

public:
    using Mapped = detail::WithTensorMaps<Parameters, 3>;
    static constexpr KernelShape kShape{Loop::kThreads, 32, Loop::kLdsBytes};

    template <int Step>
    ROCM_CK_DEVICE static void run(const Mapped& mapped, char* lds) {
        const Parameters& args = mapped.plain;
        const auto forEachTile = [&](auto visit) __attribute__((always_inline)) {
#pragma nounroll
            for (int number = blockIndex(); number < args.tiles; number += args.workgroups)
                visit(locateTile(args, number));
        };
        const auto produce = [&](Loop& loop) __attribute__((always_inline)) {
            forEachTile([&](TileNumbers own) __attribute__((always_inline)) {
                loop.fill(0, args.steps, [&](int step, auto lhs, auto rhs, PhaseBarrier& landed) {
                    own[kK] = step;
                    loadOperand<kTransposes ? kB : kA>(lhs, mapped, own, landed);
                    loadOperand<kTransposes ? kA : kB>(rhs, mapped, own, landed);
                });
            });
        };
        const auto consume =
            [&](Loop& loop, tile::WaveEpilogue<Total>& epilogue) __attribute__((always_inline)) {
                forEachTile([&](TileNumbers own) __attribute__((always_inline)) {
                    Total total;
                    loop.accumulate(0, args.steps, total);
                    if constexpr (kTransposes)
                        storeTransposed(total, writerOf(args, own));
                    else if (mapped.is_mapped[kC])
                        epilogue.template storeBoxes<kType>(
                            total, mapped.maps[kC], cornerOf<kC, false>(args, own),
                            [&](auto sums) { return narrowVector<kType>(sums * args.alpha); });
                    else
                        epilogue.store(total, writerOf(args, own));
                });
            };
        Loop::run(mapped.maps, lds, produce, consume);
    }

private:
    template <Tensors Tensor, class Tile>
    ROCM_CK_DEVICE static void loadOperand(Tile tile, const Mapped& mapped, TileNumbers own,
                                           PhaseBarrier& landed) {
        constexpr bool kAlongK = Tensor == kA ? kHow.a_along_k : kHow.b_along_k;
        tile::loadTile(tile, mapped.maps[Tensor], cornerOf<Tensor, kAlongK>(mapped.plain, own),
                       landed);
    }

    /// Eight lanes have neighbours in a row of c, so each store still fills whole sectors.
    template <class Writer>
    ROCM_CK_DEVICE static void storeTransposed(Total& total, const Writer& writer) {
        // With its tests and addresses for each element, the general way takes as long as the loop.
        if (!writer.hasAddend() && !writer.hasFactor() &&
            writer.isInside(kBlock.m - 1, kBlock.n - 1)) [[likely]] {
            const float alpha = writer.args.alpha;
            const long_index_t down = modesOf<1, kC, kM>(writer.args).strides[0];
            const long_index_t across = modesOf<1, kC, kN>(writer.args).strides[0];
            float* const first = writer.template addressOf<kC>(total.col(0), total.row(0));
            total.forEach([&](int i, int j, float sum) {
                first[(total.col(j) - total.col(0)) * down +
                      (total.row(i) - total.row(0)) * across] = alpha * sum;
            });
            return;
        }
        total.forEach([&](int i, int j, float sum) {
            const int row = total.col(j);
            const int col = total.row(i);
            if (writer.isInside(row, col))
                writer.template store<1>(
                    row, col,
                    Writer::template finish<1>(sum, writer.template loadExtras<1>(row, col)));
        });
    }

    /// Gives where tiles begin in each group's fastest mode, and leaves the index of the others.
    ROCM_CK_DEVICE static TileNumbers takeInner(const Parameters& args, TileNumbers& own) {
        return {0, args.inner_tiles[kM].take(own[kM]) * kBlock.m,
                args.inner_tiles[kN].take(own[kN]) * kBlock.n,
                args.inner_tiles[kK].take(own[kK]) * kBlock.k};
    }

    template <Tensors Tensor, bool AlongK>
    ROCM_CK_DEVICE static BoxCorner cornerOf(const Parameters& args, TileNumbers own) {
        constexpr auto kSides = sidesOf(Tensor, AlongK);
        const TileNumbers inner = takeInner(args, own);
        const auto coordinate = [&](const OuterMode& mode) __attribute__((always_inline)) {
            const int across = own[kSides.first];
            const int down = own[kSides.second];
            const int batch = own[kBatch];
            int index = mode.below.divide(
                mode.group == kBatch ? batch : (mode.group == kSides.first ? across : down));
            return mode.length.take(index);
        };
        return {inner[kSides.first], inner[kSides.second], coordinate(args.outer_modes[Tensor][0]),
                coordinate(args.outer_modes[Tensor][1])};
    }

    ROCM_CK_DEVICE static OutputWriter<kType, kRankOf<Spec>> writerOf(const Parameters& args,
                                                                      TileNumbers own) {
        const TileNumbers inner = takeInner(args, own);
        const int rows = args.groups[kM].inner.back().value;
        const int cols = args.groups[kN].inner.back().value;
        return {args,
                own[kBatch],
                own[kM] * rows + inner[kM],
                (own[kM] + 1) * rows,
                own[kN] * cols + inner[kN],
                (own[kN] + 1) * cols};
    }
};

} // namespace contraction

template <auto Spec>
    requires std::is_same_v<decltype(Spec.algorithm), ContractionAlgorithm>
struct KernelFor<Spec> : std::conditional_t<Spec.algorithm.bulk, contraction::BulkKernel<Spec>,
                                            contraction::GeneralKernel<Spec>> {};

} // namespace rocm_ck::device
