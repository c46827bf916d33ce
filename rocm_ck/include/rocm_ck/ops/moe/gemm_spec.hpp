// The products of `fused_moe`. Rows offsets[e] up to offsets[e + 1] of c are those of expert e:
//
//   c[i] = a[r] w[e, 0]^T                          if w has one part
//   c[i] = act(a[r] w[e, 0]^T) * (a[r] w[e, 1]^T)  if it has two, the gate and the up projection
//
// r is sorted[i] / topk, or i without that list. Rows of no expert are not written.
#pragma once

#include <rocm_ck/ops/moe/sort_spec.hpp>
#include <rocm_ck/wave_tiles.hpp>

namespace rocm_ck {

/// Append only.
enum class MoeActivation : std::uint8_t { Silu, Gelu };

constexpr const char* enumName(MoeActivation activation) {
    return detail::spelling(activation, {"Silu", "Gelu"});
}

struct MoeGemmSpec {
    DataType dtype = DataType::BF16; ///< of a and w. fp8 comes with scales
    DataType out_dtype = DataType::BF16;
    Dim3 block_tile = {64, 64, 64}; ///< n counts the rows of both parts of w
    Dim3 block_waves = {2, 2, 1};
    int lds_stages = 2;

    constexpr bool operator==(const MoeGemmSpec&) const = default;
};

struct MoeGemmProblem {
    long_index_t rows = 0, n = 0, k = 0, experts = 0, parts = 0;
};

namespace detail::moe {

/// A row of a has a scale for so many elements, and w for a square with this edge.
inline constexpr int kScaleBlock = 128;

constexpr bool isScaled(DataType dtype) {
    return dtype == DataType::FP8_OCP || dtype == DataType::FP8_FNUZ;
}

/// What lies in LDS. A flavour of fp8 that the target does not multiply is widened, exactly.
constexpr DataType stagedType(DataType dtype, GpuTarget target) {
    const Fp8 flavour = isFnuz(dtype) ? Fp8::Fnuz : Fp8::Ocp;
    return isScaled(dtype) && targetInfo(target).fp8 != flavour ? DataType::FP16 : dtype;
}

/// Of LDS, after the stages.
constexpr int scaleBytes(const MoeGemmSpec& spec) {
    return isScaled(spec.dtype)
               ? (spec.lds_stages + 1) * (spec.block_tile.m + 2) * spec.block_waves.k * 4
               : 0;
}

constexpr bool checkDtypes(DataType operands, DataType out, Rules rules) {
    if (out != DataType::FP16 && out != DataType::BF16)
        return rules.reject("activations must be FP16 or BF16", out);
    return operands == out || isScaled(operands) ||
           rules.reject("weights must be FP8_OCP, FP8_FNUZ or of the activations' dtype", operands,
                        " and ", out);
}

/// Tiles are copied 16 bytes at a time, and have no slower way.
inline bool checkAlignment(const TensorArg& tensor, const char* name, DataType dtype, int rank,
                           Rules rules) {
    const int width = streaming::vectorWidth(dtype);
    if (const auto past = reinterpret_cast<std::uintptr_t>(tensor.ptr) % 16; past != 0)
        return rules.reject("a tensor is not aligned to 16 bytes", "'", name, "' begins ", past,
                            " bytes further");
    if (at(tensor.lengths, rank - 1) % width != 0)
        return rules.reject("a tensor's rows are not multiples of 16 bytes", "those of '", name,
                            "' have ", at(tensor.lengths, rank - 1),
                            " elements, not a multiple of ", width);
    for (int i = 0; i + 1 < rank; ++i)
        if (at(tensor.lengths, i) > 1 && at(tensor.strides, i) % width != 0)
            return rules.reject("a tensor is not aligned to 16 bytes", "dimension ", i, " of '",
                                name, "' has a stride of ", at(tensor.strides, i),
                                ", not a multiple of ", width);
    return true;
}

enum GemmSlot { kA, kW, kOffsets, kC, kSorted, kAScale, kWScale };
enum GemmScalar { kTopk, kActivation };

struct GemmParameters {
    StridedView<1> a, c;
    StridedView<3> w;
    StridedView<2> a_scale;
    StridedView<4> w_scale;
    const int *sorted, *offsets;
    int rows, n, k, experts, a_rows, topk, tile_cols;
    bool is_gated;
    MoeActivation activation;
};

} // namespace detail::moe

template <>
struct Family<MoeGemmSpec> : DeclaredFamily<MoeGemmSpec> {
    using Spec = MoeGemmSpec;
    using Problem = MoeGemmProblem;
    static constexpr std::string_view name = "fused_moe_gemm";
    static constexpr std::string_view spec_type = "MoeGemmSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "out_dtype", spec.out_dtype);
        visit(Role::How, 3, "block_m", spec.block_tile.m);
        visit(Role::How, 4, "block_n", spec.block_tile.n);
        visit(Role::How, 5, "block_k", spec.block_tile.k);
        visit(Role::How, 6, "waves_m", spec.block_waves.m);
        visit(Role::How, 7, "waves_n", spec.block_waves.n);
        visit(Role::How, 8, "waves_k", spec.block_waves.k);
        visit(Role::How, 9, "lds_stages", spec.lds_stages);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        using namespace detail::moe;
        using detail::streaming::isPowerOfTwo;
        if (!checkDtypes(spec.dtype, spec.out_dtype, rules))
            return false;
        const TargetInfo& info = targetInfo(target);
        const DataType staged = stagedType(spec.dtype, target);
        const int least_depth = nativeWaveTile(staged, target).value_or(Dim3{}).k;
        const Dim3 tile = spec.block_tile;
        const Dim3 waves = spec.block_waves;
        if (!isPowerOfTwo(waves.m, 1, 16) || !isPowerOfTwo(waves.n, 1, 16) ||
            !isPowerOfTwo(waves.k, 1, 16) ||
            waves.m * waves.n * waves.k * info.wavefront_size > kMaxWorkgroupSize)
            return rules.reject("block_waves must be powers of two that fit a workgroup", waves);
        if (!isPowerOfTwo(tile.m, 16 * waves.m, 256) || !isPowerOfTwo(tile.n, 32 * waves.n, 256) ||
            !isPowerOfTwo(tile.k, least_depth * waves.k, kScaleBlock * waves.k))
            return rules.reject("block_tile must be powers of two up to 256x256, that give each "
                                "wave at least 16x32, and from one instruction to 128 of k",
                                tile, " for ", waves);
        if (isScaled(spec.dtype) && tile.m >= 32 * waves.m * waves.n)
            return rules.reject("fp8 needs more threads than rows", tile, " for ", waves);
        const int stage = (tile.m + tile.n) * tile.k * detail::streaming::bytesOf(staged);
        return (spec.lds_stages >= 2 && spec.lds_stages <= 16 &&
                spec.lds_stages * stage + scaleBytes(spec) <= info.ldsBytes()) ||
               rules.reject("lds_stages must be from 2 to 16, and fit in LDS", spec.lds_stages,
                            " of ", stage, " bytes");
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::moe;
        FamilyTable table;
        const DimExtent rows = table.size("rows", {8, 128, 1024, 8192}, {20});
        const DimExtent n = table.size("n", {2048}, {32});
        const DimExtent k = table.size("k", {4096}, {128});
        const DimExtent experts = table.size("experts", {8, 64}, {2});
        const DimExtent parts = table.size("parts", 2);
        table.input(kW, "w", spec.dtype, {experts, parts, n, k}).contiguous(3);
        table.output(kC, "c", spec.out_dtype, {rows, n}).contiguous(1);
        table.input(kA, "a", spec.dtype, {rows.orAny(), k}).contiguous(1);
        table.input(kOffsets, "offsets", DataType::I32, {experts.plus(1)})
            .contiguous(0)
            .offsetsUpTo(rows);
        table.input(kSorted, "sorted", DataType::I32, {rows})
            .contiguous(0)
            .indicesBelow(rows)
            .optional();
        if (isScaled(spec.dtype)) {
            table.input(kAScale, "a_scale", DataType::FP32, {rows.orAny(), k.per(kScaleBlock)});
            table.input(kWScale, "w_scale", DataType::FP32,
                        {experts, parts, n.per(kScaleBlock), k.per(kScaleBlock)});
        }
        table.scalar(kTopk, "topk", DataType::I32).byDefault(1);
        table.scalar(kActivation, "activation", DataType::I32).byDefault(0);
        return table;
    }

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace detail::moe;
        const index_t a_rows = args.tensors[kA].lengths[0];
        const int topk = args.scalars[kTopk].i32;
        const int activation = args.scalars[kActivation].i32;
        if (topk < 1)
            return rules.reject("topk must be at least 1", topk);
        if (activation < 0 || activation > static_cast<int>(MoeActivation::Gelu))
            return rules.reject("activation must be 0 for Silu or 1 for Gelu", activation);
        if (long_index_t{a_rows} * topk < problem.rows)
            return rules.reject("a tensor has too few rows", "'a' has ", a_rows, " for the ",
                                problem.rows, " of 'c', and topk is ", topk);
        if (const index_t scaled = args.tensors[kAScale].lengths[0];
            isScaled(spec.dtype) && scaled != a_rows)
            return rules.reject("a tensor has the wrong shape", "'a_scale' has ", scaled,
                                " rows, and 'a' has ", a_rows);
        return checkAlignment(args.tensors[kA], "a", spec.dtype, 2, rules) &&
               checkAlignment(args.tensors[kW], "w", spec.dtype, 4, rules);
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::rowwise;
        if (problem.parts != 1 && problem.parts != 2)
            return rules.reject("'w' must have one part or two", problem.parts);
        return detail::moe::checkChoices(problem.rows, 1, problem.experts, rules) &&
               checkSizes(problem.n, problem.k, rules) &&
               checkGrid(tileRows(spec, problem) * tileCols(spec, problem), 1, 1,
                         spec.block_waves.m * spec.block_waves.n * spec.block_waves.k * 64, rules);
    }

    static constexpr StepPlan<1> plan(const Spec& spec, const Problem& problem, int) {
        return {
            {GridDim{static_cast<unsigned>(tileRows(spec, problem) * tileCols(spec, problem))}}};
    }

    static detail::moe::GemmParameters lower(const Spec& spec, const Args& args,
                                             const Problem& problem, const StepPlan<1>&) {
        using namespace detail::moe;
        return {viewOf<1>(args.tensors[kA]),
                viewOf<1>(args.tensors[kC]),
                viewOf<3>(args.tensors[kW]),
                viewOf<2>(args.tensors[kAScale]),
                viewOf<4>(args.tensors[kWScale]),
                static_cast<const int*>(args.tensors[kSorted].ptr),
                static_cast<const int*>(args.tensors[kOffsets].ptr),
                static_cast<int>(problem.rows),
                static_cast<int>(problem.n),
                static_cast<int>(problem.k),
                static_cast<int>(problem.experts),
                args.tensors[kA].lengths[0],
                args.scalars[kTopk].i32,
                static_cast<int>(tileCols(spec, problem)),
                problem.parts == 2,
                static_cast<MoeActivation>(args.scalars[kActivation].i32)};
    }

    /// The lines of tiles that the busiest compute unit loads, if experts are chosen evenly.
    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        const Dim3 tile = spec.block_tile;
        const long_index_t chosen = chosenExperts(problem);
        // An expert's last tile is half full on average.
        const long_index_t tile_rows = (2 * problem.rows + chosen * tile.m) / (2 * tile.m);
        const long_index_t tiles =
            (tile_rows > chosen ? tile_rows : chosen) * tileCols(spec, problem);
        // Of two tiles that load alike, the one with fewer rows multiplies less.
        return static_cast<double>(detail::ceilDiv(tiles, target.compute_units)) *
               (tile.m + tile.n) * (1 + tile.m / 4096.0);
    }

private:
    /// At most.
    static constexpr long_index_t chosenExperts(const Problem& problem) {
        return problem.rows < problem.experts ? problem.rows : problem.experts;
    }

    /// Enough for any offsets, which only the device knows.
    static constexpr long_index_t tileRows(const Spec& spec, const Problem& problem) {
        return (problem.rows + chosenExperts(problem) * (spec.block_tile.m - 1)) /
               spec.block_tile.m;
    }

    static constexpr long_index_t tileCols(const Spec& spec, const Problem& problem) {
        return detail::ceilDiv(problem.n * problem.parts, spec.block_tile.n);
    }
};

} // namespace rocm_ck
