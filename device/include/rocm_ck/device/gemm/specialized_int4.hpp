// Pipeline::Specialized for int4 weights. With 16 rows it takes under half of a compute unit, so
// the next such kernel starts beside it, and has its weights in L2 by the time that it may read.
#pragma once

#include <rocm_ck/device/gemm/int4_product.hpp>
#include <rocm_ck/device/gemm/output.hpp>
#include <rocm_ck/device/tile/direct_loop.hpp>
#include <rocm_ck/device/tile/ring.hpp>

namespace rocm_ck::device::gemm {

template <GemmSpec Spec>
class SpecializedInt4 {
    using Int4 = Int4Product<Spec>;
    using Total = typename Int4::Total;
    using Quantization = typename Int4::Quantization;
    static constexpr Dim3 kTile = Spec.block_tile;
    static constexpr int kStages = Spec.lds_stages;
    static constexpr int kConsumers = Total::kThreads;
    static constexpr int kGroup = 128;
    static constexpr int kQuantizations = kTile.n * kTile.k / kGroup;

    using TokenTile = LdsTile<Int4::kType, kTile.m, kTile.k>;
    using CodeTile = LdsTile<DataType::U8, kTile.n, kTile.k / 2>;
    using Ring = tile::Ring<kStages>;
    static constexpr int kStageBytes = TokenTile::kBytes + CodeTile::kBytes;
    static constexpr int kStepsAhead = (64 << 10) / CodeTile::kBytes;

    struct Shared {
        typename Ring::Barriers barriers;
        Quantization quantizations[kStages][kQuantizations];
    };

    /// The column that a row of the product is. Lanes that read together then meet in no bank.
    ROCM_CK_DEVICE static int columnOf(int row) {
        return (row & -8) | (row & 3) << 1 | (row & 4) >> 2;
    }

    struct Codes {
        CodeTile bytes;

        template <int Count>
        ROCM_CK_DEVICE auto read(int row, int k) const {
            return tile::readWidened<DataType::I4, Int4::kType, Count>(
                reinterpret_cast<const Stored<DataType::I4>*>(bytes.at(columnOf(row), k / 2)), k);
        }
    };
    struct Tokens : TokenTile {
        static constexpr int kWholeRun = 16; ///< so a lane reads 8 bytes of codes at a time
    };

public:
    using Mapped = detail::WithTensorMaps<Parameters, 3>;
    static constexpr int kResident = kTile.m == 16 ? 2 : 1;
    /// Each stage has its own producer wave, so that they wait for scales at the same time.
    static constexpr KernelShape kShape{kConsumers + 32 * kStages, 32,
                                        kStages * kStageBytes + int{sizeof(Shared)}};
    static_assert(kShape.lds_bytes <= detail::gemm::stagingBytes(Spec, kTarget));
    static_assert(Total::kWaves.k * kTile.m * (kTile.n + 1) * 4 <= kStages * kStageBytes,
                  "the waves' sums must fit the stages");

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Mapped& mapped, char* lds) {
        const SpecializedInt4 gemm(mapped, lds);
        if (threadIndex() == 0) {
            prefetchMap(mapped.maps[0]);
            Ring::start(gemm.shared().barriers, 32 + 1, kConsumers / 32);
            fenceForBulk();
        }
        const int wave = tile::waveIndex() - kConsumers / 32;
        if (wave >= 0 && threadIndex() % 32 == 0 && gemm.loadsInBulk())
#pragma nounroll
            for (int step = wave; step < kStepsAhead; step += kStages)
                gemm.prefetch(step);
        barrier();
        awaitEarlierKernels();
        if (wave >= 0) {
            gemm.produce(wave, threadIndex() % 32);
            syncWave();
            barrier();
        } else {
            gemm.consume();
        }
        barrier();
        gemm.store();
    }

private:
    ROCM_CK_DEVICE SpecializedInt4(const Mapped& mapped, char* lds)
        : mapped_(mapped), args_(mapped.plain), lds_(lds),
          tile_(locateTile<Spec>(args_, blockIndex(0), blockIndex(2))) {}

    ROCM_CK_DEVICE bool loadsInBulk() const { return mapped_.is_mapped[0] && mapped_.is_mapped[1]; }
    ROCM_CK_DEVICE Shared& shared() const {
        return *reinterpret_cast<Shared*>(lds_ + kStages * kStageBytes);
    }
    ROCM_CK_DEVICE TokenTile tokens(int stage) const {
        return {reinterpret_cast<Stored<Int4::kType>*>(lds_ + stage * kStageBytes)};
    }
    ROCM_CK_DEVICE CodeTile codes(int stage) const {
        return {reinterpret_cast<std::uint8_t*>(lds_ + stage * kStageBytes + TokenTile::kBytes)};
    }
    ROCM_CK_DEVICE BoxCorner corner(int slot, int col, int row) const {
        return {col, row, args_.tensors[slot].strides[2] != 0 ? tile_.batch : 0};
    }

    ROCM_CK_DEVICE void prefetch(int step) const {
        if (step * kTile.k < args_.k)
            unrolled<CodeTile::kCols / 128>([&](int panel) {
                prefetchBox(mapped_.maps[1],
                            corner(1, step * CodeTile::kCols + panel * 128, tile_.col));
            });
    }

    ROCM_CK_DEVICE void produce(int stage, int lane) const {
        PhaseBarrier& full = shared().barriers.full[stage];
        int parity = 1;
#pragma nounroll
        for (int k = stage * kTile.k; k < args_.k; k += kStages * kTile.k, parity ^= 1) {
            constexpr int kGroups = kTile.k / kGroup;
            Quantization loaded[kQuantizations / 32];
            unrolled<kQuantizations / 32>([&](int i) {
                const int at = i * 32 + lane;
                loaded[i] = Quantization::load(args_, tile_, columnOf(at / kGroups),
                                               smaller(k + at % kGroups * kGroup, args_.k - 1));
            });
            shared().barriers.vacant[stage].wait(parity);
            if (!loadsInBulk())
                loadByLanes(stage, k, lane, full);
            else if (lane == 0)
                loadInBulk(stage, k, full);
            unrolled<kQuantizations / 32>(
                [&](int i) { shared().quantizations[stage][i * 32 + lane] = loaded[i]; });
            full.arrive();
        }
    }

    ROCM_CK_DEVICE void loadInBulk(int stage, int k, PhaseBarrier& full) const {
        full.arriveExpecting(detail::gemm::loadedRows(Spec, args_.m) * TokenTile::kRowBytes +
                             CodeTile::kBytes);
        tile::loadTile(codes(stage), mapped_.maps[1], corner(1, k / 2, tile_.col), full);
        tile::loadTile(tokens(stage), mapped_.maps[0], corner(0, k, tile_.row), full);
    }

    ROCM_CK_DEVICE void loadByLanes(int stage, int k, int lane, PhaseBarrier& full) const {
        const long_index_t of_tokens = args_.tensors[0].strides[0];
        const long_index_t of_codes = args_.tensors[1].strides[1];
        tile::loadTileByLanes<32>(tokens(stage),
                                  matrixOf<Spec, 0>(args_, tile_.batch, tile_.row * of_tokens + k),
                                  of_tokens, args_.m - tile_.row, args_.k - k, lane);
        tile::loadTileByLanes<32>(codes(stage),
                                  reinterpret_cast<const std::uint8_t*>(matrixOf<Spec, 1>(
                                      args_, tile_.batch, tile_.col * of_codes + k)),
                                  of_codes / 2, args_.n - tile_.col, (args_.k - k + 1) / 2, lane);
        if (lane == 0)
            full.arrive();
    }

    /// Once the stages are free, for the sums of each wave that has divided k.
    ROCM_CK_DEVICE float& cell(int wave, int row, int col) const {
        return reinterpret_cast<float*>(lds_)[(wave * kTile.m + row) * (kTile.n + 1) + col];
    }

    ROCM_CK_DEVICE void consume() const {
        Total total;
        Ring ring(shared().barriers);
        const int own = total.wave().k * Int4::Product::kWaveDepth;
#pragma nounroll
        for (int k = 0; k < args_.k; k += kTile.k) {
            const int stage = ring.stage();
            ring.awaitFull();
            if (k + own < args_.k) {
                Quantization of_rows[Total::kRows];
                unrolled<Total::kRows>([&](int i) {
                    of_rows[i] =
                        shared()
                            .quantizations[stage][total.row(i) * (kTile.k / kGroup) + own / kGroup];
                });
                Int4::add(total, Codes{codes(stage)}, Tokens{tokens(stage)}, own, of_rows);
            }
            syncWave();
            ring.releaseAndAdvance();
        }
        barrier();
        total.forEach([&](int i, int j, float sum) {
            cell(total.wave().k, total.col(j), columnOf(total.row(i))) = sum;
        });
    }

    ROCM_CK_DEVICE void store() const {
        const OutputWriter<Spec, float> writer(args_, tile_);
#pragma nounroll
        for (int at = threadIndex(); at < smaller(kTile.m, args_.m - tile_.row) * kTile.n;
             at += kShape.workgroup_size) {
            float sum = 0;
            unrolled<Total::kWaves.k>(
                [&](int wave) { sum += cell(wave, at / kTile.n, at % kTile.n); });
            Int4::store(writer, at / kTile.n, at % kTile.n, sum);
        }
    }

    const Mapped& mapped_;
    const Parameters& args_;
    char* lds_;
    OutputTile tile_;
};

} // namespace rocm_ck::device::gemm
