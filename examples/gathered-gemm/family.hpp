// The op family `gathered_gemm`: c[i, :] = a[rows[i], :] b^T, as an expert of a mixture computes it
// for its own tokens. The host and the kernel both read this file.
#pragma once

#include <rocm_ck/declared_family.hpp>

#include <string_view>

struct GatheredGemmSpec {
    rocm_ck::DataType dtype = rocm_ck::DataType::FP16;
    int tile = 64; ///< the edge of a workgroup's part of c
};

struct GatheredGemmProblem {
    rocm_ck::long_index_t m = 0, n = 0, k = 0, tokens = 0;
};

/// What the kernel receives.
struct GatheredGemmParameters {
    rocm_ck::StridedView<1> a, b, c;
    const int* rows;
    int m, n, k, tokens;
};

template <>
struct rocm_ck::Family<GatheredGemmSpec> : DeclaredFamily<GatheredGemmSpec> {
    using Spec = GatheredGemmSpec;
    using Problem = GatheredGemmProblem;
    static constexpr std::string_view name = "gathered_gemm";
    static constexpr std::string_view spec_type = "GatheredGemmSpec";
    /// Raise it when the parameters or the grid change.
    static constexpr int contract = 1;
    enum Tensors : std::uint8_t { kA, kRows, kB, kC };

    /// Tags are permanent.
    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::How, 2, "tile", spec.tile);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        if (spec.dtype != DataType::FP16 && spec.dtype != DataType::BF16)
            return rules.reject("dtype must be FP16 or BF16", spec.dtype);
        return spec.tile == 32 || spec.tile == 64 ||
               rules.reject("tile must be 32 or 64", spec.tile);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        FamilyTable table;
        const DimExtent m = table.size("m", {16, 512}, {5, 70});
        const DimExtent n = table.size("n", {4096}, {72});
        const DimExtent k = table.size("k", {4096}, {104});
        const DimExtent tokens = table.size("tokens", {2048}, {40});
        table.input(kA, "a", spec.dtype, {tokens, k}).contiguous(1);
        table.input(kRows, "rows", DataType::I32, {m}).contiguous(0).indicesBelow(tokens);
        table.input(kB, "b", spec.dtype, {n, k}).contiguous(1);
        table.output(kC, "c", spec.dtype, {m, n}).contiguous(1);
        return table;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        if (problem.k > 1 << 30)
            return rules.reject("k is at most 2^30", problem.k);
        return checkGrid(tilesIn(problem.m, spec), tilesIn(problem.n, spec), 1, 256, rules);
    }

    static constexpr StepPlan<1> plan(const Spec& spec, const Problem& problem, int) {
        return {{GridDim{tilesIn(problem.m, spec), tilesIn(problem.n, spec)}}};
    }

    static GatheredGemmParameters lower(const Spec&, const Args& args, const Problem& problem,
                                        const StepPlan<1>&) {
        return {viewOf<1>(args.tensors[kA]), viewOf<1>(args.tensors[kB]),
                viewOf<1>(args.tensors[kC]), static_cast<const int*>(args.tensors[kRows].ptr),
                static_cast<int>(problem.m), static_cast<int>(problem.n),
                static_cast<int>(problem.k), static_cast<int>(problem.tokens)};
    }

    /// Lower is better: the elements that all workgroups load in a step, and those that they
    /// compute.
    static constexpr double cost(const Spec& spec, const Problem& problem, const TargetInfo&) {
        return 1.0 * tilesIn(problem.m, spec) * tilesIn(problem.n, spec) * spec.tile *
               (32 + spec.tile);
    }

    /// For `rocm-ck check`. Every tensor holds doubles. Returns how far off a kernel may be.
    static double reference(const Spec&, const Args& args) {
        const auto at = [&](Tensors slot, long_index_t row, long_index_t col = 0) -> double& {
            const TensorArg& tensor = args.tensors[slot];
            return static_cast<double*>(
                const_cast<void*>(tensor.ptr))[row * tensor.strides[0] + col];
        };
        const index_t depth = args.tensors[kB].lengths[1];
        for (index_t i = 0; i < args.tensors[kC].lengths[0]; ++i)
            for (index_t j = 0; j < args.tensors[kC].lengths[1]; ++j) {
                const auto row = static_cast<index_t>(at(kRows, i));
                at(kC, i, j) = 0;
                for (index_t k = 0; k < depth && row < args.tensors[kA].lengths[0]; ++k)
                    at(kC, i, j) += at(kA, row, k) * at(kB, j, k);
            }
        // Inputs are at most 1, and each of the fp32 additions rounds once.
        return 0x1p-24 * depth * depth;
    }

private:
    static constexpr unsigned tilesIn(long_index_t length, const Spec& spec) {
        return static_cast<unsigned>((length + spec.tile - 1) / spec.tile);
    }
};
