// y[i] is the sum over j of weights[i, j] * table[indices[i, j]]. With one index a row and no
// weights, that is a lookup. An index outside the table adds nothing.
#pragma once

#include <rocm_ck/ops/rowwise/rows.hpp>

namespace rocm_ck {

struct EmbeddingSpec {
    DataType dtype = DataType::FP16;

    constexpr bool operator==(const EmbeddingSpec&) const = default;
};

struct EmbeddingProblem {
    long_index_t rows = 0, cols = 0, k = 0, entries = 0;
};

namespace detail::rowwise {

inline constexpr int kEmbeddingThreads = 256;

enum EmbeddingSlot { kTable, kIndices, kSums, kFactors };

struct EmbeddingParameters {
    StridedView<2> table, indices, y, weights;
    int rows, cols, k, entries;
    int shift;  ///< see rowShift()
    int slices; ///< the workgroups that share a row
};

} // namespace detail::rowwise

template <>
struct Family<EmbeddingSpec> : DeclaredFamily<EmbeddingSpec> {
    using Spec = EmbeddingSpec;
    using Problem = EmbeddingProblem;
    static constexpr std::string_view name = "embedding";
    static constexpr std::string_view spec_type = "EmbeddingSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return detail::streaming::checkWideFloat(spec.dtype, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::rowwise;
        FamilyTable table;
        const auto [rows, cols] = declareRows(table);
        const DimExtent k = table.size("k", {1, 8}, {2});
        const DimExtent entries = table.size("entries", {8192}, {11});
        table.input(kTable, "table", spec.dtype, {entries, cols});
        table.input(kIndices, "indices", DataType::I32, {rows, k}).indicesBelow(entries);
        table.output(kSums, "y", spec.dtype, {rows, cols});
        table.input(kFactors, "weights", DataType::FP32, {rows, k}).optional();
        return table;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        using namespace detail::rowwise;
        return checkSizes(problem.rows, problem.cols, rules) &&
               checkSizes(problem.rows, problem.k, rules) &&
               checkGrid(workgroups(spec, problem), 1, 1, kEmbeddingThreads, rules);
    }

    /// A thread has one vector, unless a row is very long.
    static constexpr StepPlan<1> plan(const Spec& spec, const Problem& problem, int) {
        using namespace detail::rowwise;
        const long_index_t slices =
            detail::ceilDiv(problem.cols, kEmbeddingThreads * widthOf(spec.dtype));
        return {{GridDim{static_cast<unsigned>(workgroups(spec, problem)),
                         static_cast<unsigned>(slices < 64 ? slices : 64)}}};
    }

    static detail::rowwise::EmbeddingParameters
    lower(const Spec& spec, const Args& args, const Problem& problem, const StepPlan<1>& plan) {
        using namespace detail::rowwise;
        return {viewOf<2>(args.tensors[kTable]), viewOf<2>(args.tensors[kIndices]),
                viewOf<2>(args.tensors[kSums]),  viewOf<2>(args.tensors[kFactors]),
                static_cast<int>(problem.rows),  static_cast<int>(problem.cols),
                static_cast<int>(problem.k),     static_cast<int>(problem.entries),
                shiftOf(spec, problem),          static_cast<int>(plan.grids[0].y)};
    }

    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }

private:
    static constexpr int shiftOf(const Spec& spec, const Problem& problem) {
        using namespace detail::rowwise;
        return rowShift(spec.dtype, 1, kEmbeddingThreads, problem.cols);
    }

    static constexpr long_index_t workgroups(const Spec& spec, const Problem& problem) {
        using namespace detail::rowwise;
        return workgroupsFor(problem.rows, shiftOf(spec, problem), kEmbeddingThreads);
    }
};

} // namespace rocm_ck
