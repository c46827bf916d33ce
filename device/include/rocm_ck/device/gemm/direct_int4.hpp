// Pipeline::NoLds for int4 weights on NVIDIA's GPUs. Waves hide each other's loads.
#pragma once

#include <rocm_ck/device/gemm/int4_product.hpp>
#include <rocm_ck/device/gemm/operand.hpp>
#include <rocm_ck/device/gemm/output.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>
#include <rocm_ck/device/tile/direct_loop.hpp>

namespace rocm_ck::device::gemm {

/// With 128 of k, four lanes then load 16 bytes each of a column.
constexpr bool isDirectInt4(const GemmSpec& spec) {
    return spec.pipeline == Pipeline::NoLds && spec.rhs().dtype == DataType::I4 &&
           dataTypeBits(spec.lhs().dtype) == 16 && detail::gemm::scalesSteps(spec) &&
           spec.lhs_group_size == 0 && spec.group_size % 128 == 0 &&
           detail::gemm::depthUnit(spec) == 128 && spec.wave_tile.m == 16 &&
           spec.block_waves.m * spec.block_waves.n == 1 &&
           spec.store_strategy == StoreStrategy::Direct2D && detail::gemm::passCount(spec) == 1 &&
           spec.tile_partitioner != TilePartitioner::Direct && !spec.grouped &&
           kTargetInfo.matrix == TargetInfo::Matrix::Mma;
}

template <GemmSpec Spec>
class DirectInt4 {
    static constexpr DataType kType = Spec.lhs().dtype;
    static constexpr Dim3 kTile = Spec.block_tile;
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr int kRun = 32;
    static constexpr int kRowStep = kLanes / 4;

    using Int4 = Int4Product<Spec>;
    using Total = typename Int4::Total;

    /// A lane's run of k from each of its lines of an operand.
    template <DataType Type, int Lines>
    struct Held {
        static constexpr int kWholeRun = kRun;
        static constexpr int kElements = Type == DataType::I4 ? kRun / 2 : kRun;

        Vector<Stored<Type>, kElements> runs[Lines / kRowStep];

        template <class Source>
        ROCM_CK_DEVICE void load(const Source& source, int position, int k) {
            unrolled<Lines / kRowStep>([&](int i) {
                runs[i] = loadVector<kElements>(
                    source.address(smaller(i * kRowStep + position, source.rows_left - 1), k));
            });
        }

        template <int Count>
        ROCM_CK_DEVICE auto read(int line, int) const {
            return widenOperand<Type, kType, Count>(runs[static_cast<unsigned>(line) / kRowStep]);
        }
    };

public:
    static constexpr int kResident = kTile.n <= 32 && Spec.workgroup_size <= 256 ? 2 : 1;
    static constexpr KernelShape kShape{Spec.workgroup_size, kLanes, tile::kGatherBytes<Total>};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Parameters& args, char* lds) {
        const OutputTile tile = locateTile<Spec>(args, blockIndex(0), blockIndex(2));
        const auto tokens = OperandOf<Spec, 0>::source(args, tile);
        const auto columns = OperandOf<Spec, 1>::source(args, tile);
        Total total;
#pragma nounroll
        for (int k = total.wave().k * Int4::Product::kWaveDepth; k < args.k; k += kTile.k) {
            Held<DataType::I4, kTile.n> codes;
            Held<kType, kTile.m> rows;
            typename Int4::Quantization of_rows[Total::kRows];
            codes.load(columns, total.position(), k + kRun * total.group());
            rows.load(tokens, total.position(), k + kRun * total.group());
            unrolled<Total::kRows>(
                [&](int i) { of_rows[i] = Int4::Quantization::load(args, tile, total.row(i), k); });
            syncWave(); // or ptxas delays some loads, to save registers
            Int4::add(total, codes, rows, 0, of_rows);
        }
        tile::gatherWaves(total, lds);
        const OutputWriter<Spec, float> writer(args, tile);
        if (total.wave().k == 0)
            total.forEach([&](int i, int j, float sum) {
                Int4::store(writer, total.col(j), total.row(i), sum);
            });
    }
};

} // namespace rocm_ck::device::gemm
