// What the families contraction, gemm_multi_abd and gemm_tf32 share: all but how they read their
// arguments.
#pragma once

#include <rocm_ck/ops/contraction/modes.hpp>
#include <rocm_ck/tensor_map.hpp>

#include <optional>

namespace rocm_ck {

struct ContractionAlgorithm {
    int tile_m = 64;
    int tile_n = 64;
    /// The way round that each operand is fast: contiguous along K, or else along M or N.
    bool a_along_k = true;
    bool b_along_k = true;
    bool bulk = false; ///< sm_90's bulk copies, for operands that lie exactly so

    constexpr bool operator==(const ContractionAlgorithm&) const = default;
};

struct ContractionProblem {
    long_index_t m = 0, n = 0, k = 0, batch = 0;
    long_index_t a_access = 0, b_access = 0;            ///< see contraction::Access
    long_index_t defies_bulk = 0;                       ///< 1 if an operand can have no tensor map
    long_index_t inner_m = 0, inner_n = 0, inner_k = 0; ///< the fastest modes; 0 for the whole
};

namespace detail::contraction {

enum Access : std::uint8_t { kAlongK, kAlongLines, kElements };

inline constexpr int kStepBytes = 128;

/// The third or fourth dimension of a tensor map: one of the slower modes of a group.
struct OuterMode {
    int group = kBatch;
    Divisor below, length;
};

struct Parameters {
    struct Group {
        int size;
        std::array<Divisor, kMaxModes - 1> inner; ///< as in Modes
    };
    struct Tensor {
        const void* ptr;
        std::array<std::array<long_index_t, kMaxModes>, kGroupCount> strides;
    };

    std::array<Group, kGroupCount> groups;
    std::array<Tensor, kTensorCount> tensors;
    std::array<bool, 3> has_vectors; ///< a, b, and c with the addend and the factor
    float alpha, beta;
    int tile_rows, tile_cols, steps, tiles, workgroups;
    /// Bulk copies cannot cross a group's fastest mode, so tiles divide that mode alone.
    std::array<Divisor, kGroupCount> inner_tiles;
    std::array<std::array<OuterMode, 2>, 3> outer_modes;
};

/// The groups along a box's rows, and down them.
constexpr std::pair<Groups, Groups> sidesOf(Tensors tensor, bool along_k) {
    if (tensor == kC)
        return {kN, kM};
    const Groups lines = tensor == kA ? kM : kN;
    return along_k ? std::pair(kK, lines) : std::pair(lines, kK);
}

/// Null if the tensor has more than four modes, or strides that bulk copies cannot follow.
inline TensorMap mapOf(const Contraction& product, Tensors tensor, bool along_k, int element_bytes,
                       int box_rows, std::array<OuterMode, 2>& outer) {
    const auto [across, down] = sidesOf(tensor, along_k);
    const auto dimension = [&](const Mode& mode) {
        return MapDimension{mode.length, mode.strides[tensor]};
    };
    std::array<MapDimension, 3> dimensions = {dimension(product.groups[down].modes[0])};
    std::size_t used = 0;
    for (const Groups group : {kBatch, across, down}) {
        long_index_t below = 1;
        for (int i = group == kBatch ? 0 : 1; i < product.groups[group].count; ++i) {
            const Mode& mode = at(product.groups[group].modes, i);
            if (mode.strides[tensor] != 0 && used == outer.size())
                return {};
            if (mode.strides[tensor] != 0) {
                outer[used++] = {group, Divisor::of(below), Divisor::of(mode.length)};
                dimensions[used] = dimension(mode);
            }
            below *= mode.length;
        }
    }
    const Mode& inner = product.groups[across].modes[0];
    return mapTensor(product.pointers[tensor], element_bytes,
                     inner.strides[tensor] == 1 ? inner.length : 0, dimensions, kStepBytes,
                     box_rows);
}

constexpr bool checkAlgorithm(const ContractionAlgorithm& how, GpuTarget target, Rules rules) {
    const int most = how.bulk ? 256 : 128;
    if (how.bulk && target != GpuTarget::sm_90 && target != GpuTarget::cpu)
        return rules.reject("only sm_90 has bulk copies", target);
    return (streaming::isPowerOfTwo(how.tile_m, 64, 128) &&
            streaming::isPowerOfTwo(how.tile_n, 64, most)) ||
           rules.reject("tile_m and tile_n must be 64 or 128, or tile_n 256 with bulk copies",
                        how.tile_m, "x", how.tile_n);
}

/// A family derives from this, and has `read(spec, args, product, rules)`. Its spec has a
/// `dtype`, a `b_dtype` if that may differ, and an `algorithm`.
template <class TheSpec>
struct ProductFamily : DeclaredFamily<TheSpec> {
    using Spec = TheSpec;
    using Problem = ContractionProblem;
    static constexpr int contract = 1;

    [[gnu::noinline]] static bool refine(const Spec& spec, const Args& args, Problem& problem,
                                         Rules rules) {
        Contraction product;
        if (!Family<Spec>::read(spec, args, product, rules))
            return false;
        const auto& [batch, m, n, k] = product.groups;
        for (const ModeGroup& group : product.groups)
            if (group.count > kMaxModes || group.size() > kMaxSize)
                return rules.reject("batch, M, N and K each take 4 dimensions that do not merge, "
                                    "and fewer than 2^31 indices",
                                    "they have ", batch.count, ", ", m.count, ", ", n.count,
                                    " and ", k.count, " dimensions, and ", batch.size(), ", ",
                                    m.size(), ", ", n.size(), " and ", k.size(),
                                    " indices or more");
        problem = {m.size(),
                   n.size(),
                   k.size(),
                   batch.size(),
                   accessOf(spec, product, kA),
                   accessOf(spec, product, kB),
                   0,
                   m.modes[0].length,
                   n.modes[0].length,
                   k.modes[0].length};
        // In a problem, a batch of 0 stands for one.
        problem.m = problem.batch == 0 ? 0 : problem.m;
        // A query has no pointers.
        alignas(16) static constexpr char kAnywhere = 0;
        product.pointers.fill(&kAnywhere);
        std::array<OuterMode, 2> outer;
        for (const auto& [tensor, access] :
             {std::pair(kA, problem.a_access), {kB, problem.b_access}})
            problem.defies_bulk |=
                access == kElements ||
                mapOf(product, tensor, access == kAlongK, bytesOf(spec), 1, outer).ptr == nullptr;
        return true;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        if (maxOf(problem.m, problem.n, problem.k, problem.batch) > kMaxSize)
            return rules.reject("m, n, k and the batch must be below 2^31");
        if (spec.algorithm.bulk && (problem.defies_bulk != 0 || misfits(spec, problem) > 0))
            return rules.reject("it needs aligned operands of its own layout, with up to 4 "
                                "dimensions each");
        return checkGrid(tilingOf(spec, problem).count, 1, 1, 512, rules);
    }

    static constexpr StepPlan<1> plan(const Spec& spec, const Problem& problem, int compute_units) {
        const long_index_t tiles = tilingOf(spec, problem).count;
        return {{GridDim{
            static_cast<unsigned>(spec.algorithm.bulk ? minOf(tiles, compute_units) : tiles)}}};
    }

    /// Estimated cycles. Only the order matters.
    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        const ContractionAlgorithm& how = spec.algorithm;
        const Tiling tiling = tilingOf(spec, problem);
        const double area = 1.0 * how.tile_m * how.tile_n;
        const double loaded = 1.0 * (how.tile_m + how.tile_n) * kStepBytes;
        const double step = how.bulk ? maxOf(area / 30, loaded / 48)
                                     : area / 16 + loaded / 30 * (1 + 3 * misfits(spec, problem));
        return static_cast<double>(ceilDiv(tiling.count, target.compute_units)) *
               (static_cast<double>(tiling.steps) * step + 800 + area / 4);
    }

    [[gnu::noinline]] static Parameters lower(const Spec& spec, const Args& args,
                                              const Problem& problem, const StepPlan<1>& planned) {
        const ContractionAlgorithm& how = spec.algorithm;
        const Contraction product = productOf(spec, args);
        const Tiling tiling = tilingOf(spec, problem);
        Parameters made{};
        for (std::size_t g = 0; g < kGroupCount; ++g) {
            made.groups[g].size = static_cast<int>(product.groups[g].size());
            for (std::size_t i = 0; i < kMaxModes; ++i) {
                const Mode& mode = product.groups[g].modes[i];
                if (i < kMaxModes - 1)
                    made.groups[g].inner[kMaxModes - 2 - i] = Divisor::of(mode.length);
                for (std::size_t t = 0; t < kTensorCount; ++t)
                    made.tensors[t].strides[g][kMaxModes - 1 - i] = mode.strides[t];
            }
        }
        for (std::size_t t = 0; t < kTensorCount; ++t)
            made.tensors[t].ptr = product.pointers[t];
        made.has_vectors = {problem.a_access == (how.a_along_k ? kAlongK : kAlongLines),
                            problem.b_access == (how.b_along_k ? kAlongK : kAlongLines),
                            outputHasVectors(spec, product)};
        made.alpha = args.scalars[kAlphaSlot].f32;
        made.beta = args.scalars[kBetaSlot].f32;
        made.tile_rows = static_cast<int>(tiling.rows);
        made.tile_cols = static_cast<int>(tiling.cols);
        made.steps = static_cast<int>(tiling.steps);
        made.tiles = static_cast<int>(tiling.count);
        made.workgroups = static_cast<int>(planned.grids[0].x);
        made.inner_tiles = {Divisor{}, Divisor::of(ceilDiv(problem.inner_m, how.tile_m)),
                            Divisor::of(ceilDiv(problem.inner_n, how.tile_n)),
                            Divisor::of(ceilDiv(problem.inner_k, depthOf(spec)))};
        if (how.bulk)
            mapsOf(spec, product, made.outer_modes);
        return made;
    }

    [[gnu::noinline]] static std::optional<std::array<TensorMap, 3>>
    tensorMaps(const Spec& spec, const Args& args, const Problem&) {
        std::array<std::array<OuterMode, 2>, 3> outer;
        if (spec.algorithm.bulk)
            return mapsOf(spec, productOf(spec, args), outer);
        return {};
    }

protected:
    template <class Visit>
    static constexpr void algorithmFields(ContractionAlgorithm& how, Visit visit) {
        visit(Role::How, 10, "tile_m", how.tile_m);
        visit(Role::How, 11, "tile_n", how.tile_n);
        visit(Role::How, 12, "a_along_k", how.a_along_k);
        visit(Role::How, 13, "b_along_k", how.b_along_k);
        visit(Role::How, 14, "bulk", how.bulk);
    }

    /// The output, and what is added to it and multiplies it.
    static constexpr void declareOutput(FamilyTable& table, DataType dtype,
                                        std::initializer_list<DimExtent> extents,
                                        TensorEntry::Batch batch) {
        table.output(kC, "c", dtype, extents).batched(batch).inPlace();
        table.input(kAddend, "addend", dtype, extents).batched(batch).optional().inPlace();
        table.input(kFactor, "factor", dtype, extents).batched(batch).optional().inPlace();
        table.scalar(kAlphaSlot, "alpha", DataType::FP32).byDefault(1);
        table.scalar(kBetaSlot, "beta", DataType::FP32).byDefault(1);
    }

    /// For a[m, k] b[k, n]. Returns m, n and k.
    static constexpr std::array<DimExtent, 3> declareMatrices(FamilyTable& table, DataType dtype,
                                                              DataType b_dtype) {
        const DimExtent m = table.size("m", {512, 4096}, {70});
        const DimExtent n = table.size("n", {4096}, {72});
        const DimExtent k = table.size("k", {4096}, {104});
        table.batch("batch");
        table.input(kA, "a", dtype, {m, k}).batched();
        table.input(kB, "b", b_dtype, {k, n}).batched().layout = Layout::Col;
        declareOutput(table, dtype, {m, n}, TensorEntry::Batch::Any);
        return {m, n, k};
    }

    static constexpr Contraction readMatrices(const Args& args) {
        return matrixProduct(args, args.tensors[kC].lengths[0], args.tensors[kC].lengths[1],
                             args.tensors[kA].lengths[1]);
    }

private:
    struct Tiling {
        long_index_t rows, cols, steps, count;
    };

    static constexpr int bytesOf(const Spec& spec) { return streaming::bytesOf(spec.dtype); }
    static constexpr int depthOf(const Spec& spec) { return kStepBytes / bytesOf(spec); }

    /// The operands that this kernel would copy an element at a time.
    static constexpr int misfits(const Spec& spec, const Problem& problem) {
        return (problem.a_access != (spec.algorithm.a_along_k ? kAlongK : kAlongLines) ? 1 : 0) +
               (problem.b_access != (spec.algorithm.b_along_k ? kAlongK : kAlongLines) ? 1 : 0);
    }

    static constexpr Tiling tilingOf(const Spec& spec, const Problem& problem) {
        const auto tiles = [&](long_index_t size, long_index_t inner, int tile) {
            return spec.algorithm.bulk && inner > 0 ? size / inner * ceilDiv(inner, tile)
                                                    : ceilDiv(size, tile);
        };
        const long_index_t rows = tiles(problem.m, problem.inner_m, spec.algorithm.tile_m);
        const long_index_t cols = tiles(problem.n, problem.inner_n, spec.algorithm.tile_n);
        return {rows, cols, tiles(problem.k, problem.inner_k, depthOf(spec)),
                minOf(rows * cols, kMaxSize) * maxOf(problem.batch, 1)};
    }

    /// Of arguments that have been checked.
    static Contraction productOf(const Spec& spec, const Args& args) {
        Contraction product;
        Verdict unused;
        Family<Spec>::read(spec, args, product, Rules(unused));
        return product;
    }

    static Access accessOf(const Spec& spec, const Contraction& product, Tensors operand) {
        int bytes = bytesOf(spec);
        if constexpr (requires { spec.b_dtype; })
            bytes = operand == kB ? streaming::bytesOf(spec.b_dtype) : bytes;
        const int width = streaming::vectorWidth(spec.dtype);
        if (product.hasVectors(operand, kK, width, bytes))
            return kAlongK;
        return product.hasVectors(operand, operand == kA ? kM : kN, width, bytes) ? kAlongLines
                                                                                  : kElements;
    }

    static bool outputHasVectors(const Spec& spec, const Contraction& product) {
        for (const Tensors tensor : {kC, kAddend, kFactor})
            if ((tensor == kC || product.pointers[tensor] != nullptr) &&
                !product.hasVectors(tensor, kN, streaming::vectorWidth(spec.dtype), bytesOf(spec)))
                return false;
        return true;
    }

    static std::array<TensorMap, 3> mapsOf(const Spec& spec, const Contraction& product,
                                           std::array<std::array<OuterMode, 2>, 3>& outer) {
        constexpr int kStoredRows = 16;
        const ContractionAlgorithm& how = spec.algorithm;
        const bool stores_boxes = product.pointers[kAddend] == nullptr &&
                                  product.pointers[kFactor] == nullptr &&
                                  outputHasVectors(spec, product);
        return {mapOf(product, kA, how.a_along_k, bytesOf(spec),
                      how.a_along_k ? how.tile_m : depthOf(spec), outer[kA]),
                mapOf(product, kB, how.b_along_k, bytesOf(spec),
                      how.b_along_k ? how.tile_n : depthOf(spec), outer[kB]),
                stores_boxes ? mapOf(product, kC, false, bytesOf(spec), kStoredRows, outer[kC])
                             : TensorMap{}};
    }
};

} // namespace detail::contraction
} // namespace rocm_ck
