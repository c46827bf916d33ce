// Groups the choices of a mixture of experts by expert. Choice t * topk + j is the j-th of token t.
#pragma once

#include <rocm_ck/ops/rowwise/rows.hpp>

namespace rocm_ck {

struct MoeSortSpec {
    DataType id_dtype = DataType::I32;

    constexpr bool operator==(const MoeSortSpec&) const = default;
};

struct MoeSortProblem {
    long_index_t tokens = 0, topk = 0, experts = 0;
};

namespace detail::moe {

/// Every workgroup of the sort reads all ids, so its work grows with the experts.
inline constexpr long_index_t kMaxExperts = 1 << 14;
inline constexpr int kSortThreads = 256;

constexpr bool checkChoices(long_index_t tokens, long_index_t topk, long_index_t experts,
                            Rules rules) {
    using rowwise::kMaxLength;
    if (tokens < 0 || topk < 0 || tokens > kMaxLength || topk > kMaxLength ||
        tokens * topk > kMaxLength)
        return rules.reject("there are too many choices", "'ids' is ", tokens, "x", topk,
                            "; the most is ", kMaxLength, " in all");
    return (experts >= 1 && experts <= kMaxExperts) ||
           rules.reject("the number of experts is out of range", experts, " is not from 1 to ",
                        kMaxExperts);
}

enum SortSlot { kSortIds, kSortChoices, kSortOffsets, kSortPlaces };

struct SortParameters {
    StridedView<2> ids;
    int *sorted, *offsets, *places;
    int choices, topk, experts, first_expert;
};

} // namespace detail::moe

template <>
struct Family<MoeSortSpec> : DeclaredFamily<MoeSortSpec> {
    using Spec = MoeSortSpec;
    using Problem = MoeSortProblem;
    static constexpr std::string_view name = "moe_sort";
    static constexpr std::string_view spec_type = "MoeSortSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "id_dtype", spec.id_dtype);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return spec.id_dtype == DataType::I32 || spec.id_dtype == DataType::I64 ||
               rules.reject("id_dtype must be I32 or I64", spec.id_dtype);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::moe;
        FamilyTable table;
        const DimExtent tokens = table.size("tokens", {1, 4096}, {37});
        const DimExtent topk = table.size("topk", 1);
        const DimExtent experts = table.size("experts", {8, 256}, {5});
        table.input(kSortIds, "ids", spec.id_dtype, {tokens, topk});
        // Their length is a product, which refine() checks.
        table.output(kSortChoices, "sorted", DataType::I32, {tokens.orAny()}).contiguous(0);
        table.output(kSortOffsets, "offsets", DataType::I32, {experts.plus(1)}).contiguous(0);
        table.output(kSortPlaces, "places", DataType::I32, {tokens.orAny()})
            .contiguous(0)
            .optional();
        table.scalar(0, "first_expert", DataType::I32).byDefault(0);
        return table;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules rules) {
        using namespace detail::moe;
        const auto hasAll = [&](SortSlot slot, const char* tensor) {
            const index_t length = args.tensors[slot].lengths[0];
            return length == problem.tokens * problem.topk ||
                   rules.reject("a tensor has the wrong shape", "'", tensor, "' is ", length,
                                ", not ", problem.tokens * problem.topk, ": 'ids' is ",
                                problem.tokens, "x", problem.topk);
        };
        return hasAll(kSortChoices, "sorted") &&
               (args.tensors[kSortPlaces].ptr == nullptr || hasAll(kSortPlaces, "places"));
    }

    static constexpr bool canRun(const Spec&, const Problem& problem, Rules rules) {
        return detail::moe::checkChoices(problem.tokens, problem.topk, problem.experts, rules);
    }

    /// A workgroup for each expert, and one for the choices that are not local.
    static constexpr StepPlan<1> plan(const Spec&, const Problem& problem, int) {
        return {{GridDim{static_cast<unsigned>(problem.experts + 1)}}};
    }

    static detail::moe::SortParameters lower(const Spec&, const Args& args, const Problem& problem,
                                             const StepPlan<1>&) {
        using namespace detail::moe;
        const auto list = [&](SortSlot slot) {
            return static_cast<int*>(const_cast<void*>(args.tensors[slot].ptr));
        };
        return {viewOf<2>(args.tensors[kSortIds]),
                list(kSortChoices),
                list(kSortOffsets),
                list(kSortPlaces),
                static_cast<int>(problem.tokens * problem.topk),
                static_cast<int>(problem.topk),
                static_cast<int>(problem.experts),
                args.scalars[0].i32};
    }

    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }
};

} // namespace rocm_ck
