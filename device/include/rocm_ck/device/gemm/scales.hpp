// Multiplies one step's tiles, applying the operands' scales.
#pragma once

#include <rocm_ck/device/gemm/tiles.hpp>

#include <numeric>

namespace rocm_ck::device::gemm {

/// The scales of lhs (side 0) or rhs (side 1), by line within the tile and by k. Another slot gives
/// the zero points.
template <GemmSpec Spec, int Side,
          int Slot = Side == 0 ? 3 + Spec.numDTensors() : Spec.num_physical_tensors - 1>
class Scales {
    static constexpr unsigned kBlock = Side == 0 ? Spec.lhs_block_size : Spec.block_size;
    static constexpr int kLines = Side == 0 ? Spec.block_tile.m : Spec.block_tile.n;

public:
    static constexpr int kGroup = Side == 0 ? Spec.lhs_group_size : Spec.group_size;

    ROCM_CK_DEVICE Scales(const Parameters& args, OutputTile tile)
        : args_(args), batch_(tile.batch), first_(Side == 0 ? tile.row : tile.col),
          last_((Side == 0 ? args.m : args.n) - 1) {}

    /// Lines outside the matrix get the last one's scale. `k` is inside.
    ROCM_CK_DEVICE auto stored(int line, int k) const {
        const StridedView<3>& scales = args_.tensors[Slot];
        constexpr bool kOneForAll = kBlock % kLines == 0 && !(Side == 0 && Spec.grouped);
        const long_index_t block =
            static_cast<unsigned>(kOneForAll ? first_ : smaller(first_ + line, last_)) / kBlock;
        const long_index_t group = static_cast<unsigned>(k) / kGroup;
        const long_index_t offset =
            Spec.preshuffle_scales
                ? (block & ~15) * ((static_cast<unsigned>(args_.k) + kGroup - 1) / kGroup) +
                      (block & 15) + group * 16
                : block * scales.strides[Side] + group * scales.strides[1 - Side];
        return matrixOf<Spec, Slot>(args_, batch_)[offset];
    }

    /// The two halves of value().
    ROCM_CK_DEVICE auto load(int line, int k) const {
        if constexpr (kGroup > 0)
            return stored(line, k);
        else
            return 0;
    }
    ROCM_CK_DEVICE static float valueOf(auto loaded) {
        if constexpr (kGroup > 0)
            return widen<Spec.physical_tensors[Slot].dtype>(loaded);
        else
            return 1;
    }

    ROCM_CK_DEVICE float value(int line, int k) const { return valueOf(load(line, k)); }

    ROCM_CK_DEVICE int exponentCode(int line, int k) const {
        constexpr int kOne = 127;
        if constexpr (kGroup > 0)
            return stored(line, k);
        else
            return kOne;
    }

    /// The k, at most `limit`, at which the scales next change.
    ROCM_CK_DEVICE static int groupEnd(int k, int limit) {
        if constexpr (kGroup > 0)
            return k + smaller(kGroup - k % kGroup, limit - k);
        else
            return limit;
    }

private:
    const Parameters& args_;
    int batch_;
    int first_;
    int last_;
};

/// An rhs whose product is the sums of the rows of lhs.
template <DataType Type, int WholeRun>
struct Ones {
    static constexpr int kWholeRun = WholeRun; ///< the real rhs's, so that lhs is read only once
    static constexpr Stored<Type> kOne = encodeNarrow(Type, 1);

    template <int Count>
    ROCM_CK_DEVICE static Vector<Stored<Type>, Count> read(int, int) {
        return kOne;
    }
};

/// Elements are multiplied as they are. Each run of k over which no scale changes is summed by
/// itself, and then scaled and added to the total, so nothing is rounded to the operands' type.
template <GemmSpec Spec, class Product>
class ScaledMultiplier {
    using LhsScales = Scales<Spec, 0>;
    using RhsScales = Scales<Spec, 1>;
    using ZeroPoints = Scales<Spec, 1, Spec.num_physical_tensors - 2>;
    static constexpr bool kScalesInHardware = detail::gemm::usesScaledMfma(Spec, kTarget);
    static constexpr int kUnbroken =
        std::gcd(Product::kWaveDepth, std::gcd(LhsScales::kGroup, RhsScales::kGroup));
    /// If scales can change within one instruction, it runs once for each part.
    static constexpr bool kSplitsInstructions = kUnbroken % Spec.wave_tile.k != 0;
    static constexpr int kSlice =
        kSplitsInstructions || kScalesInHardware ? Spec.wave_tile.k : kUnbroken;

public:
    using Total =
        std::conditional_t<kScalesInHardware, Product, typename Product::template Like<float>>;
    static constexpr bool kIsAsync = false;

    Total& total;

    ROCM_CK_DEVICE ScaledMultiplier(const Parameters& args, OutputTile tile, Total& sums)
        : total(sums), lhs_scales_(args, tile), rhs_scales_(args, tile), zero_points_(args, tile),
          depth_(args.k) {}

    template <class Lhs, class Rhs>
    ROCM_CK_DEVICE void add(Lhs lhs, Rhs rhs, int step) {
        const int first_k = step * Spec.block_tile.k;
        const int own = total.wave().k * Product::kWaveDepth;
#pragma nounroll
        for (int k = own; k < own + Product::kWaveDepth; k += kSlice)
            if (!Spec.pad_k || first_k + k < depth_)
                addSlice(lhs, rhs, first_k, k);
    }

    /// add(), for a step with one set of scales. It calls `prefetch()` once they are on their way:
    /// loads return in order, so a wait for later ones would also wait for what that loads.
    template <class Lhs, class Rhs, class Prefetch>
        requires(kSlice == Spec.block_tile.k && !kSplitsInstructions && !kScalesInHardware &&
                 !Spec.hasZeroPoints())
    ROCM_CK_DEVICE void addAround(Lhs lhs, Rhs rhs, int step, Prefetch prefetch) {
        Product run;
        const int k = step * kSlice;
        decltype(lhs_scales_.load(0, 0)) of_rows[Product::kRows];
        decltype(rhs_scales_.load(0, 0)) of_cols[Product::kCols];
        unrolled<Product::kRows>([&](int i) { of_rows[i] = lhs_scales_.load(run.row(i), k); });
        unrolled<Product::kCols>([&](int j) { of_cols[j] = rhs_scales_.load(run.col(j), k); });
        prefetch();
        run.template accumulateSlice<kSlice>(lhs, rhs, 0);
        total.forEach([&](int i, int j, float& sum) {
            sum += static_cast<float>(run.get(i, j)) *
                   (LhsScales::valueOf(of_rows[i]) * RhsScales::valueOf(of_cols[j]));
        });
    }

    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {}

private:
    template <class Lhs, class Rhs>
    ROCM_CK_DEVICE void addSlice(Lhs lhs, Rhs rhs, int first_k, int k) {
        if constexpr (kScalesInHardware) {
            const auto codesOf = [&](const auto& scales) __attribute__((always_inline)) {
                return [&](int line, int at) __attribute__((always_inline)) {
                    return scales.exponentCode(line, smaller(first_k + at, depth_ - 1));
                };
            };
            total.accumulateScaled(lhs, rhs, k, codesOf(lhs_scales_), codesOf(rhs_scales_));
        } else if constexpr (kSplitsInstructions) {
            const int limit = smaller(first_k + k + kSlice, depth_);
#pragma nounroll
            for (int begin = first_k + k; begin < limit;) {
                const int end = LhsScales::groupEnd(begin, RhsScales::groupEnd(begin, limit));
                addRun(lhs, rhs, k, begin, DepthRange{begin - first_k, end - first_k});
                begin = end;
            }
        } else {
            addRun(lhs, rhs, k, first_k + k);
        }
    }

    template <class Lhs, class Rhs, class... Range>
    ROCM_CK_DEVICE void addRun(Lhs lhs, Rhs rhs, int k, int scales_k, Range... only) {
        Product run;
        float of_rows[Product::kRows];
        float of_cols[Product::kCols];
        unrolled<Product::kRows>(
            [&](int i) { of_rows[i] = lhs_scales_.value(run.row(i), scales_k); });
        unrolled<Product::kCols>(
            [&](int j) { of_cols[j] = rhs_scales_.value(run.col(j), scales_k); });
        run.template accumulateSlice<kSlice>(lhs, rhs, k, only...);
        if constexpr (Spec.hasZeroPoints())
            subtractZeroPoints<Rhs>(run, lhs, k, scales_k, only...);
        total.forEach([&](int i, int j, float& sum) {
            sum += static_cast<float>(run.get(i, j)) * (of_rows[i] * of_cols[j]);
        });
    }

    /// The sum of a (q - z) is that of a q, less z times that of a.
    template <class Rhs, class Lhs, class... Range>
    ROCM_CK_DEVICE void subtractZeroPoints(Product& run, Lhs lhs, int k, int scales_k,
                                           Range... only) const {
        constexpr Dim3 kOneAcross{Spec.block_tile.m, Spec.block_waves.n * Product::kEdge,
                                  Spec.block_tile.k};
        BlockProduct<Lhs::kType, Lhs::kType, kOneAcross, Spec.block_waves, Spec.wave_tile,
                     Product::kThreads / detail::gemm::waveCount(Spec)>
            of_rows;
        of_rows.template accumulateSlice<kSlice>(lhs, Ones<Lhs::kType, kWholeRunOf<Rhs>>{}, k,
                                                 only...);
        float zeros[Product::kCols];
        unrolled<Product::kCols>(
            [&](int j) { zeros[j] = zero_points_.value(run.col(j), scales_k); });
        run.forEach([&](int i, int j, float& sum) { sum -= zeros[j] * of_rows.get(i, 0); });
    }

    LhsScales lhs_scales_;
    RhsScales rhs_scales_;
    ZeroPoints zero_points_;
    int depth_;
};

} // namespace rocm_ck::device::gemm
