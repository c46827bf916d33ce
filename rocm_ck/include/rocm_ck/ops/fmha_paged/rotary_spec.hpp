// Rotary embedding of queries, and optionally of keys. A workgroup has one token of one of them.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha_paged/rotation.hpp>

namespace rocm_ck {

struct RotarySpec {
    DataType dtype = DataType::FP16;

    constexpr bool operator==(const RotarySpec&) const = default;
};

struct RotaryProblem {
    long_index_t tokens = 0;
    long_index_t heads_q = 0;
    long_index_t heads_k = 0; ///< 0 without keys
    long_index_t hdim = 0;
};

namespace rotary_slots {

using namespace detail::fmha::rotary_slots;
inline constexpr int K_OUT = 13;

} // namespace rotary_slots

namespace detail::fmha {

struct RotaryParameters {
    Rotation rotation;
    StridedView<2> q, q_out, k, k_out; ///< [token, head]
    int heads_q, heads_k;
    int hdim;
};

} // namespace detail::fmha

template <>
struct Family<RotarySpec> : DeclaredFamily<RotarySpec> {
    using Spec = RotarySpec;
    using Problem = RotaryProblem;
    static constexpr std::string_view name = "rotary";
    static constexpr std::string_view spec_type = "RotarySpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return detail::fmha::checkCacheTypes(spec.dtype, spec.dtype, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace rotary_slots;
        FamilyTable t;
        const DimExtent tokens = t.size("tokens", {16, 4096}, {5});
        const DimExtent heads_q = t.size("heads_q", {32}, {3});
        const DimExtent heads_k = t.size("heads_k", 0);
        const DimExtent hdim = t.size("hdim", {128}, {64});
        t.input(Q, "Q", spec.dtype, {tokens, heads_q, hdim}).contiguous(2).inPlace(1);
        t.output(Q_OUT, "Q_OUT", spec.dtype, {tokens, heads_q, hdim}).contiguous(2).inPlace(1);
        t.input(K, "K", spec.dtype, {tokens, heads_k, hdim}).contiguous(2).inPlace(2).optional();
        t.output(K_OUT, "K_OUT", spec.dtype, {tokens, heads_k, hdim})
            .contiguous(2)
            .inPlace(2)
            .optional();
        t.input(POSITIONS, "POSITIONS", DataType::I32, {tokens}).indicesBelow(tokens);
        detail::fmha::declareRotation(t, -1);
        return t;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules rules) {
        using namespace rotary_slots;
        return detail::fmha::checkPaired(args, K, "K", K_OUT, "K_OUT", rules) &&
               detail::fmha::checkRotation(args, problem.hdim, rules);
    }

    static constexpr bool canRun(const Spec&, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        for (const long_index_t size : {problem.heads_q, problem.heads_k, problem.hdim})
            if (size < 0 || size > 1 << 14)
                return rules.reject("heads and head sizes are at most 16384", size);
        return checkGrid(problem.tokens, 1, 1, kRotaryThreads, rules);
    }

    static constexpr StepPlan<1> plan(const Spec&, const Problem& problem, int) {
        return {{GridDim{static_cast<unsigned>(problem.tokens), problem.heads_k > 0 ? 2U : 1U}}};
    }

    static detail::fmha::RotaryParameters lower(const Spec&, const Args& args,
                                                const Problem& problem, const StepPlan<1>&) {
        using namespace rotary_slots;
        return {detail::fmha::rotationOf(args, problem.hdim),
                viewOf<2>(args.tensors[Q]),
                viewOf<2>(args.tensors[Q_OUT]),
                viewOf<2>(args.tensors[K]),
                viewOf<2>(args.tensors[K_OUT]),
                static_cast<int>(problem.heads_q),
                static_cast<int>(problem.heads_k),
                static_cast<int>(problem.hdim)};
    }

    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }
};

} // namespace rocm_ck
