// Pipeline::NoLds for int4 weights on NVIDIA's GPUs.
//
// The weights are the product's lhs: mma wants the registers of that operand interleaved, which
// costs nothing for values that have just been widened, and a move for each that was loaded. Waves
// hide each other's loads. Loading ahead, to registers, LDS or L2, is slower on an H100.
#pragma once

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

    template <int Cols>
    using ProductOf = BlockProduct<kType, kType, Dim3{Cols, kTile.m, kTile.k}, Spec.block_waves,
                                   Spec.wave_tile, kLanes, detail::MatrixUnit::Wave>;
    using Product = ProductOf<kTile.n>;
    using Total = typename Product::template Like<float>;
    using ZeroPoints = Scales<Spec, 1, Spec.num_physical_tensors - 2>;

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

    struct Weights {
        Held<DataType::I4, kTile.n> codes;
        Stored<Spec.scale().dtype> scales[Total::kRows];
        Stored<Spec.scale().dtype> zero_points[Total::kRows];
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
        for (int k = total.wave().k * Product::kWaveDepth; k < args.k; k += kTile.k) {
            Weights weights{};
            Held<kType, kTile.m> rows;
            weights.codes.load(columns, total.position(), k + kRun * total.group());
            rows.load(tokens, total.position(), k + kRun * total.group());
            unrolled<Total::kRows>([&](int i) {
                weights.scales[i] = Scales<Spec, 1>(args, tile).load(total.row(i), k);
                if constexpr (Spec.hasZeroPoints())
                    weights.zero_points[i] = ZeroPoints(args, tile).load(total.row(i), k);
            });
            syncWave(); // or ptxas delays some loads, to save registers
            add(total, weights, rows);
        }
        tile::gatherWaves(total, lds);
        if (total.wave().k == 0)
            store(total, OutputWriter<Spec, float>(args, tile));
    }

private:
    ROCM_CK_DEVICE static void add(Total& total, const Weights& weights,
                                   const Held<kType, kTile.m>& rows) {
        Product run;
        ProductOf<16> of_rows;
        run.template accumulateSlice<Product::kWaveDepth>(weights.codes, rows, 0);
        if constexpr (Spec.hasZeroPoints())
            of_rows.template accumulateSlice<Product::kWaveDepth>(Ones<kType, kRun>{}, rows, 0);
        total.forEach([&](int i, int j, float& sum) {
            float part = run.get(i, j);
            if constexpr (Spec.hasZeroPoints())
                part -= ZeroPoints::valueOf(weights.zero_points[i]) * of_rows.get(0, j);
            sum += part * Scales<Spec, 1>::valueOf(weights.scales[i]);
        });
    }

    template <class Writer>
    ROCM_CK_DEVICE static void store(Total& total, const Writer& writer) {
        total.forEach([&](int i, int j, float sum) {
            const int row = total.col(j);
            const int col = total.row(i);
            if (writer.isInside(row, col))
                writer.template store<1>(
                    row, col,
                    Writer::template finish<1>(sum, writer.template loadExtras<1>(row, col)));
        });
    }
};

} // namespace rocm_ck::device::gemm
