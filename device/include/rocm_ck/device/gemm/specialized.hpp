// Pipeline::Specialized: a workgroup stays for many tiles. Its producer runs ahead into the next
// tile while the consumers store the last.
#pragma once

#include <rocm_ck/device/gemm/output.hpp>
#include <rocm_ck/device/gemm/panel_scales.hpp>
#include <rocm_ck/device/tile/cluster_split.hpp>
#include <rocm_ck/device/tile/wave_epilogue.hpp>

namespace rocm_ck::device::gemm {

template <GemmSpec Spec>
class SpecializedGemm {
    static constexpr Dim3 kTile = Spec.block_tile;
    static constexpr int kStages = detail::gemm::stageCount(Spec);
    static constexpr int kConsumers = Spec.block_waves.m * 32;
    /// The slot of the operand that both workgroups of a pair need, or -1.
    static constexpr int kShared = detail::gemm::sharedOperand(Spec);
    static constexpr bool kInPairs = kShared >= 0;
    static constexpr int kSplits = Spec.k_batch;
    static constexpr int kCluster = kInPairs ? 2 : kSplits;

    template <int Slot>
    struct Side {
        static constexpr DataType kType = Spec.physical_tensors[Slot].dtype;
        static constexpr bool kAlongK = detail::gemm::runsAlongK(Spec, Slot);
        static constexpr int kLines = Slot == 0 ? kTile.m : kTile.n;
        using Tile = LdsTile<kType, kAlongK ? kLines : kTile.k, kAlongK ? kTile.k : kLines>;
    };
    using Lhs = Side<0>;
    using Rhs = Side<1>;
    static constexpr int kStageBytes = Lhs::Tile::kBytes + Rhs::Tile::kBytes;

    template <Dim3 Block>
    using ProductOf = BlockProduct<Lhs::kType, Rhs::kType, Block, Spec.block_waves, Spec.wave_tile,
                                   32, detail::MatrixUnit::WaveGroup>;
    /// wgmma adds fp8 with too few bits for an FP32 accumulator, so it adds only 128 at a time.
    static constexpr bool kIsFp8 = isOcp(Lhs::kType);
    static constexpr bool kPromotes = kIsFp8 || detail::gemm::scalesSteps(Spec);
    using Total = std::conditional_t<kPromotes, typename ProductOf<kTile>::template Like<float>,
                                     ProductOf<kTile>>;
    using Writer = OutputWriter<Spec, typename Total::Sum>;
    using Ring = tile::Ring<kStages, kInPairs && kHasClusters>;
    static constexpr int kBarriersAt =
        kStages * kStageBytes + kConsumers / 32 * tile::kWaveEpilogueBytes;

public:
    using Mapped = detail::WithTensorMaps<Parameters, 3>;
    static constexpr KernelShape kShape{kConsumers + tile::kProducerThreads, 32,
                                        kBarriersAt + int{sizeof(typename Ring::Barriers)}};
    static_assert(kShape.lds_bytes <= detail::gemm::stagingBytes(Spec, kTarget));

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Mapped& mapped, char* lds) {
        const SpecializedGemm gemm(mapped, lds);
        if (threadIndex() == kConsumers) {
            for (const TensorMap& map : mapped.maps)
                prefetchMap(map);
            Ring::start(gemm.barriers(), gemm.loadsInBulk() ? 1 : tile::kProducerThreads,
                        kConsumers / 32);
            fenceForBulk();
        }
        if constexpr (kInPairs)
            clusterBarrier();
        else
            barrier();
        awaitEarlierKernels();
        tile::specializeWaves<kConsumers>([&](int lane) { gemm.produce(lane); },
                                          [&] { gemm.consume(); });
    }

private:
    ROCM_CK_DEVICE SpecializedGemm(const Mapped& mapped, char* lds)
        : mapped_(mapped), args_(mapped.plain), lds_(lds),
          begin_(firstStep(blockIndex() % kSplits)), end_(firstStep(blockIndex() % kSplits + 1)) {}

    /// Without clusters, the first of a tile's workgroups takes all its steps.
    ROCM_CK_DEVICE int firstStep(int split) const {
        const int steps = (args_.k + kTile.k - 1) / kTile.k;
        return kHasClusters ? tile::shareStart(steps, kSplits, split) : smaller(split, 1) * steps;
    }

    ROCM_CK_DEVICE bool loadsInBulk() const { return mapped_.is_mapped[0] && mapped_.is_mapped[1]; }
    ROCM_CK_DEVICE typename Ring::Barriers& barriers() const {
        return *reinterpret_cast<typename Ring::Barriers*>(lds_ + kBarriersAt);
    }
    template <int Slot>
    ROCM_CK_DEVICE typename Side<Slot>::Tile tileOf(int stage) const {
        return {reinterpret_cast<Stored<Side<Slot>::kType>*>(lds_ + stage * kStageBytes +
                                                             Slot * Lhs::Tile::kBytes)};
    }

    /// The second tile of a pair may lie outside the matrix.
    template <class Visit>
    ROCM_CK_DEVICE void forEachTile(Visit visit) const {
        const int rows = kShared == 1 ? (args_.tile_rows + 1) / 2 : args_.tile_rows;
        const int cols = kShared == 0 ? (args_.tile_cols + 1) / 2 : args_.tile_cols;
        const int rank = blockIndex() % kCluster;
#pragma nounroll
        for (int number = blockIndex() / kCluster; number < rows * cols * args_.batch;
             number += args_.workgroups / kCluster) {
            const tile::Position at = tile::inStripes<2048 / kTile.m / (kShared == 1 ? 2 : 1)>(
                number % (rows * cols), rows, cols);
            [[clang::always_inline]] visit(
                OutputTile{(kShared == 1 ? 2 * at.row + rank : at.row) * kTile.m,
                           (kShared == 0 ? 2 * at.col + rank : at.col) * kTile.n,
                           number / (rows * cols), args_.m});
        }
    }

    ROCM_CK_DEVICE void produce(int lane) const {
        Ring ring(barriers());
        const auto fillStages = [&](auto load) __attribute__((always_inline)) {
            forEachTile([&](OutputTile tile) {
#pragma nounroll
                for (int step = begin_; step < end_; ++step, ring.advance())
                    [[clang::always_inline]]
                    load(tile, step * kTile.k, ring.awaitVacant());
            });
            ring.finishProducing();
        };
        if (!loadsInBulk()) {
            fillStages([&](OutputTile tile, int k, PhaseBarrier& full) {
                loadByLanes<0>(ring.stage(), tile, k, lane);
                loadByLanes<1>(ring.stage(), tile, k, lane);
                fenceForBulk();
                full.arrive();
            });
        } else if (lane == 0) {
            const int bytes =
                detail::gemm::loadedRows(Spec, args_.m) * (Lhs::Tile::kBytes / kTile.m) +
                Rhs::Tile::kBytes;
            fillStages([&](OutputTile tile, int k, PhaseBarrier& full) {
                full.arriveExpecting(bytes);
                loadInBulk<1>(ring.stage(), tile, k, full);
                loadInBulk<0>(ring.stage(), tile, k, full);
            });
        }
        if constexpr (kSplits > 1 && kHasClusters)
            tile::attendAddingUp();
    }

    template <int Slot>
    ROCM_CK_DEVICE void loadInBulk(int stage, OutputTile tile, int k, PhaseBarrier& full) const {
        constexpr bool kAlongK = Side<Slot>::kAlongK;
        const int line = Slot == 0 ? tile.row : tile.col;
        const int batch = args_.tensors[Slot].strides[2] != 0 ? tile.batch : 0;
        tile::loadTile<Slot == kShared>(tileOf<Slot>(stage), mapped_.maps[Slot],
                                        {kAlongK ? k : line, kAlongK ? line : k, batch}, full,
                                        blockIndex() % kCluster);
    }

    template <int Slot>
    ROCM_CK_DEVICE void loadByLanes(int stage, OutputTile tile, int k, int lane) const {
        constexpr bool kAlongK = Side<Slot>::kAlongK;
        const long_index_t stride =
            args_.tensors[Slot].strides[Spec.physical_tensors[Slot].layout == Layout::Row ? 0 : 1];
        const int line = Slot == 0 ? tile.row : tile.col;
        const int lines = (Slot == 0 ? args_.m : args_.n) - line;
        tile::loadTileByLanes(tileOf<Slot>(stage),
                              matrixOf<Spec, Slot>(args_, tile.batch,
                                                   kAlongK ? line * stride + k : k * stride + line),
                              stride, kAlongK ? lines : args_.k - k, kAlongK ? args_.k - k : lines,
                              lane);
    }

    ROCM_CK_DEVICE void consume() const {
        Ring ring(barriers());
        tile::WaveEpilogue<Total> epilogue(lds_ + kStages * kStageBytes);
        forEachTile([&](OutputTile tile) {
            Total total;
            if constexpr (!kPromotes)
                accumulate(ring, total);
            else if (kIsFp8 && args_.k < detail::gemm::kLeastWgmmaDepthOfFp8)
                promote<kIsFp8>(ring, total, tile);
            else
                promote<false>(ring, total, tile);
            if constexpr (kSplits > 1 && kHasClusters)
                tile::addUpInCluster<kSplits>(total, lds_, args_.m - tile.row);
            if (blockIndex() % kSplits != 0)
                return;
            const Writer writer(args_, tile);
            if (mapped_.is_mapped[2] &&
                (!Writer::kHasExtras || (writer.areBiases() && args_.k > 0)))
                storeBoxes(epilogue, total, writer, tile);
            else
                epilogue.store(total, writer);
        });
        epilogue.finish();
    }

    /// All extras are loaded first, so that they wait for memory together.
    ROCM_CK_DEVICE void storeBoxes(tile::WaveEpilogue<Total>& epilogue, const Total& total,
                                   const Writer& writer, OutputTile tile) const {
        constexpr int kRun = Total::kRun;
        typename Writer::template Extras<kRun> extras[Total::kRows][Total::kCols / kRun];
        total.forEachRun([&](int i, int j, auto) {
            extras[i][j / kRun] =
                writer.template loadExtras<kRun, true>(total.row(i), total.col(j));
        });
        epilogue.template storeBoxes<Spec.output().dtype, Writer::kSumsPerOut>(
            total, mapped_.maps[2], {tile.col / Writer::kSumsPerOut, tile.row, tile.batch},
            [&](auto sums, int i, int j) {
                return Writer::template finish<kRun>(sums, extras[i][j / kRun]);
            });
    }

    template <int Slot>
    ROCM_CK_DEVICE auto linesOf(int stage) const {
        if constexpr (Side<Slot>::kAlongK)
            return tileOf<Slot>(stage);
        else
            return tileOf<Slot>(stage).transposed();
    }

    /// Each step's product runs on into the next step.
    ROCM_CK_DEVICE void accumulate(Ring& ring, Total& total) const {
        int earlier = -1;
#pragma nounroll
        for (int step = begin_; step < end_; ++step, ring.advance()) {
            ring.awaitFull();
            total.accumulate(linesOf<0>(ring.stage()), linesOf<1>(ring.stage()));
            total.template wait<1>();
            if (earlier >= 0)
                ring.release(earlier);
            earlier = ring.stage();
        }
        total.wait();
        if (earlier >= 0)
            ring.release(earlier);
    }

    static constexpr int kPieces = kTile.k / kPanelDepth * Total::kBands;

    /// One band of rows and one panel at a time. While a group of waves adds, the other multiplies.
    template <bool UsesMma>
    ROCM_CK_DEVICE void promote(Ring& ring, Total& total, OutputTile tile) const {
        constexpr int kBandRows = Total::kBandRows;
        using Piece = ProductOf<Dim3{kBandRows, kTile.n, kPanelDepth}>;
        PanelScales<Spec, Total> scales(args_, tile, total, begin_ * kTile.k);
        Piece piece;
#pragma nounroll
        for (int step = begin_; step < end_; ++step, ring.advance()) {
            ring.awaitFull();
            unrolled<kPieces>([&](int index) {
                const int panel = index / Total::kBands;
                const int band = index % Total::kBands;
                const LdsTile<Lhs::kType, kBandRows, kPanelDepth> lhs{
                    tileOf<0>(ring.stage()).base +
                    (panel * kTile.m + band * kBandRows) * kPanelDepth};
                const LdsTile<Rhs::kType, kTile.n, kPanelDepth> rhs{tileOf<1>(ring.stage()).base +
                                                                    panel * kTile.n * kPanelDepth};
                // Before the product, or ptxas would put the shuffles after the wait for it.
                float of_rows[Piece::kRows];
                unrolled<Piece::kRows>(
                    [&](int i) { of_rows[i] = scales[band * Piece::kRows + i]; });
                if constexpr (UsesMma) {
                    piece.clear();
#pragma nounroll
                    for (int k = 0; k < kPanelDepth; k += Spec.wave_tile.k)
                        piece.template accumulateSlice<Spec.wave_tile.k>(lhs, rhs, k);
                    syncWave();
                } else {
                    piece.multiply(lhs, rhs);
                }
                if (band == Total::kBands - 1)
                    scales.advance();
                if constexpr (!UsesMma)
                    piece.wait();
                if (index == kPieces - 1)
                    ring.release(ring.stage());
                piece.forEach([&](int i, int j, auto& sum) {
                    const int row = band * Piece::kRows + i;
                    total.set(row, j,
                              settled(total.get(row, j) + static_cast<float>(sum) * of_rows[i]));
                });
            });
        }
    }

    const Mapped& mapped_;
    const Parameters& args_;
    char* lds_;
    int begin_; ///< this workgroup's steps of each tile
    int end_;
};

} // namespace rocm_ck::device::gemm
