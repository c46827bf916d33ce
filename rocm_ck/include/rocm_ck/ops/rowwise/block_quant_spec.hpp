// Quantises x[rows, cols] with a scale for each block of a row, as block-scaled GEMMs take their
// lhs.
#pragma once

#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>

namespace rocm_ck {

struct BlockQuantSpec {
    DataType dtype = DataType::BF16;
    DataType out_dtype = DataType::FP8_OCP;
    int block_size = 128;
    RowwiseAlgorithm algorithm = {};

    constexpr bool operator==(const BlockQuantSpec&) const = default;
};

namespace detail::rowwise {

/// What is done to each block.
constexpr RowwiseSpec rowSpecOf(const BlockQuantSpec& spec) {
    return Family<RowwiseSpec>::build({.dtype = spec.dtype, .quantize = spec.out_dtype},
                                      spec.algorithm);
}

struct BlockQuantParameters {
    StridedView<2> x, y, scale;
    int cols, blocks_per_row, blocks;
};

} // namespace detail::rowwise

template <>
struct Family<BlockQuantSpec> : DeclaredFamily<BlockQuantSpec> {
    using Spec = BlockQuantSpec;
    using Problem = RowwiseProblem;
    static constexpr std::string_view name = "block_quant";
    static constexpr std::string_view spec_type = "BlockQuantSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "out_dtype", spec.out_dtype);
        visit(Role::What, 3, "block_size", spec.block_size);
        visit(Role::How, 4, "workgroup_size", spec.algorithm.workgroup_size);
        visit(Role::How, 5, "vectors", spec.algorithm.vectors);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        if (!detail::streaming::isPowerOfTwo(spec.block_size, 16, 1024))
            return rules.reject("block_size must be a power of two from 16 to 1024",
                                spec.block_size);
        return Rows::check(detail::rowwise::rowSpecOf(spec), target, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        FamilyTable table;
        const auto [rows, cols] = detail::rowwise::declareRows(table);
        table.input(0, "x", spec.dtype, {rows, cols});
        table.output(1, "y", spec.out_dtype, {rows, cols});
        table.output(2, "scale", DataType::FP32, {rows, cols.per(spec.block_size)});
        return table;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        return detail::rowwise::checkSizes(problem.rows, problem.cols, rules) &&
               Rows::canRun(detail::rowwise::rowSpecOf(spec), blocksOf(spec, problem), rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int units) {
        return Rows::plan(detail::rowwise::rowSpecOf(spec), blocksOf(spec, problem), units);
    }

    static detail::rowwise::BlockQuantParameters lower(const Spec& spec, const Args& args,
                                                       const Problem& problem, const LaunchPlan&) {
        return {viewOf<2>(args.tensors[0]),
                viewOf<2>(args.tensors[1]),
                viewOf<2>(args.tensors[2]),
                static_cast<int>(problem.cols),
                static_cast<int>(detail::ceilDiv(problem.cols, spec.block_size)),
                static_cast<int>(blocksOf(spec, problem).rows)};
    }

    static constexpr double cost(const Spec& spec, const Problem& problem,
                                 const TargetInfo& target) {
        return Rows::cost(detail::rowwise::rowSpecOf(spec), blocksOf(spec, problem), target);
    }

private:
    using Rows = Family<RowwiseSpec>;

    static constexpr RowwiseProblem blocksOf(const Spec& spec, const Problem& problem) {
        return {problem.rows * detail::ceilDiv(problem.cols, spec.block_size), spec.block_size};
    }
};

} // namespace rocm_ck
