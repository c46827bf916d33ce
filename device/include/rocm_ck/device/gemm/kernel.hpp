// The GEMM kernel, for every spec and target: it picks the tile engine's parts that a spec names.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/gemm/direct_int4.hpp>
#include <rocm_ck/device/gemm/operand.hpp>
#include <rocm_ck/device/gemm/output.hpp>
#include <rocm_ck/device/gemm/scales.hpp>
#include <rocm_ck/device/gemm/specialized.hpp>
#include <rocm_ck/device/gemm/specialized_int4.hpp>
#include <rocm_ck/device/tile/direct_loop.hpp>

namespace rocm_ck::device {
namespace gemm {

/// See tile/schedule.hpp.
template <GemmSpec Spec>
struct Work {
    static constexpr int kLanes = Spec.workgroup_size / detail::gemm::waveCount(Spec);
    static constexpr bool kIsScaled = detail::gemm::scalesSteps(Spec);
    static constexpr bool kIsDirect = detail::gemm::loadsDirectly(Spec);
    static constexpr bool kStreams = Spec.tile_partitioner == TilePartitioner::StreamK;
    using Lhs = OperandOf<Spec, 0>;
    using Rhs = OperandOf<Spec, 1>;
    static constexpr detail::MatrixUnit kUnit = detail::matrixUnitFor(
        Lhs::kType, Spec.block_tile, Spec.block_waves, !kIsDirect, kTargetInfo);
    using Product = BlockProduct<Lhs::kType, Rhs::kType, Spec.block_tile, Spec.block_waves,
                                 Spec.wave_tile, kLanes, kUnit>;
    using Multiplier =
        std::conditional_t<kIsScaled, ScaledMultiplier<Spec, Product>, tile::Multiplier<Product>>;
    using Loop = std::conditional_t<
        kIsDirect, tile::DirectLoop<typename Lhs::Operand, typename Rhs::Operand, Multiplier>,
        tile::MainLoop<typename Lhs::Operand, typename Rhs::Operand, Multiplier,
                       tile::LoopOptions{detail::gemm::stageCount(Spec),
                                         Spec.pipeline != Pipeline::V1, Spec.pad_n || Spec.pad_k}>>;
    using Total = typename Loop::Total;
    using Writer = OutputWriter<Spec, typename Total::Sum>;
    using Epilogue = std::conditional_t<
        Spec.store_strategy == StoreStrategy::Direct2D, tile::DirectEpilogue<Writer, Total>,
        tile::ShuffleEpilogue<Writer, Total,
                              tile::ShuffleOptions{Loop::kLdsBytes, Product::kIsAsync, kStreams}>>;

    const Parameters& args;
    char* lds;

    ROCM_CK_DEVICE int steps() const {
        return (args.k + Spec.block_tile.k - 1) / Spec.block_tile.k;
    }
    ROCM_CK_DEVICE int perBatch() const { return args.tile_rows * args.tile_cols; }
    ROCM_CK_DEVICE int count() const { return perBatch() * (Spec.grouped ? 1 : args.batch); }

    ROCM_CK_DEVICE OutputTile locate(int number) const {
        return locateTile<Spec>(args, number % perBatch(), number / perBatch());
    }

    ROCM_CK_DEVICE static bool isSpare(OutputTile tile) {
        return Spec.grouped && tile.row >= tile.row_end;
    }

    ROCM_CK_DEVICE void accumulate(OutputTile tile, Total& total, int begin, int end) const {
        Loop(Lhs::source(args, tile), Rhs::source(args, tile), multiplier(tile, total), lds)
            .run(begin, end);
    }

    ROCM_CK_DEVICE Epilogue epilogue(OutputTile tile) const { return {Writer(args, tile), lds}; }

private:
    ROCM_CK_DEVICE Multiplier multiplier(OutputTile tile, Total& total) const {
        if constexpr (kIsScaled)
            return {args, tile, total};
        else
            return {total};
    }
};

} // namespace gemm

template <GemmSpec Spec>
    requires(detail::gemm::isPersistent(Spec))
struct KernelFor<Spec> : gemm::SpecializedGemm<Spec> {};

template <GemmSpec Spec>
    requires(detail::gemm::isSpecializedInt4(Spec))
struct KernelFor<Spec> : gemm::SpecializedInt4<Spec> {};

template <GemmSpec Spec>
    requires(gemm::isDirectInt4(Spec))
struct KernelFor<Spec> : gemm::DirectInt4<Spec> {};

template <GemmSpec Spec>
struct KernelFor<Spec> {
    using Work = gemm::Work<Spec>;
    static constexpr KernelShape kShape{Spec.workgroup_size, Work::kLanes,
                                        larger(Work::Loop::kLdsBytes, Work::Epilogue::kLdsBytes),
                                        detail::gemm::passCount(Spec)};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const gemm::Parameters& args, char* lds) {
        const Work work{args, lds};
        if constexpr (Work::kStreams) {
            tile::runStreamK<Pass>(work, args.workgroups, args.workspace);
        } else {
            const int number = Spec.tile_partitioner == TilePartitioner::Direct
                                   ? blockIndex(0) * args.tile_cols + blockIndex(1)
                                   : blockIndex(0);
            const int batch = Pass == 0 ? blockIndex(2) / Spec.k_batch : blockIndex(2);
            const gemm::OutputTile own = gemm::locateTile<Spec>(args, number, batch);
            if (!Work::isSpare(own))
                tile::runSplitK<Spec.k_batch, Pass>(work, own,
                                                    long_index_t{batch} * work.perBatch() + number,
                                                    blockIndex(2) % Spec.k_batch, args.workspace);
        }
    }
};

} // namespace rocm_ck::device
