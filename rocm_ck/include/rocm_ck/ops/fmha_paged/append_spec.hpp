// Writes new keys and values to a paged cache, rotated and quantised if wanted, and rotates their
// queries. A workgroup has one token's keys, values or queries.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha_paged/rotation.hpp>

namespace rocm_ck {

struct FmhaAppendSpec {
    DataType dtype = DataType::FP16;
    DataType cache_dtype = DataType::FP16;

    constexpr bool operator==(const FmhaAppendSpec&) const = default;
};

namespace fmha_append_slots {

using namespace detail::fmha::cache_slots;
using namespace detail::fmha::rotary_slots;
inline constexpr int V = 13;

} // namespace fmha_append_slots

namespace detail::fmha {

struct AppendParameters {
    PagedBatch batch;
    Rotation rotation;
    StridedView<2> q, q_out, k, v; ///< [token, head]
    CacheView k_cache, v_cache;
    int heads_q, heads_k;
    int hdim_q, hdim_v;
};

} // namespace detail::fmha

template <>
struct Family<FmhaAppendSpec> : DeclaredFamily<FmhaAppendSpec> {
    using Spec = FmhaAppendSpec;
    using Problem = FmhaPagedProblem;
    static constexpr std::string_view name = "fmha_append";
    static constexpr std::string_view spec_type = "FmhaAppendSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "cache_dtype", spec.cache_dtype);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        spec.dtype = fields.get("dtype", spec.dtype);
        spec.cache_dtype = fields.get("cache_dtype", spec.dtype);
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        return detail::fmha::checkCacheTypes(spec.dtype, spec.cache_dtype, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_append_slots;
        detail::fmha::CacheTable t(false);
        t.input(K, "K", spec.dtype, {t.tokens, t.heads_k, t.hdim_q}).contiguous(2);
        t.input(V, "V", spec.dtype, {t.tokens, t.heads_k, t.hdim_v}).contiguous(2).optional();
        t.keyCache(spec.cache_dtype).is_output = true;
        t.valueCache(spec.cache_dtype).optional().is_output = true;
        t.sequences();
        if (spec.cache_dtype != spec.dtype)
            t.scales(true);
        t.input(Q, "Q", spec.dtype, {t.tokens, t.heads_q, t.hdim_q})
            .contiguous(2)
            .inPlace()
            .optional();
        t.output(Q_OUT, "Q_OUT", spec.dtype, {t.tokens, t.heads_q, t.hdim_q})
            .contiguous(2)
            .inPlace()
            .optional();
        t.input(POSITIONS, "POSITIONS", DataType::I32, {t.tokens})
            .indicesBelow(t.page_size)
            .optional();
        detail::fmha::declareRotation(t, 0);
        return t;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules rules) {
        using namespace fmha_append_slots;
        using namespace detail::fmha;
        return refineCache(args, problem, rules) && checkRotation(args, problem.hdim_q, rules) &&
               checkPaired(args, Q, "Q", Q_OUT, "Q_OUT", rules) &&
               (problem.tokens == 0 || problem.pages * problem.page_size == 0 ||
                checkPaired(args, V, "V", V_CACHE, "V_CACHE", rules));
    }

    static constexpr bool canRun(const Spec&, const Problem& problem, Rules rules) {
        using namespace detail::fmha;
        for (const long_index_t size :
             {problem.heads_q, problem.heads_k, problem.hdim_q, problem.hdim_v})
            if (size > 1 << 14)
                return rules.reject("heads and head sizes are at most 16384", size);
        return checkPagedSizes(problem, rules) &&
               checkGrid(problem.tokens, 1, 1, kRotaryThreads, rules);
    }

    static constexpr StepPlan<1> plan(const Spec&, const Problem& problem, int) {
        return {{GridDim{problem.batch > 0 ? static_cast<unsigned>(problem.tokens) : 0,
                         problem.heads_q > 0 ? 3U : 2U}}};
    }

    static detail::fmha::AppendParameters lower(const Spec& spec, const Args& args,
                                                const Problem& problem, const StepPlan<1>&) {
        using namespace fmha_append_slots;
        using namespace detail::fmha;
        const bool has_scales = spec.cache_dtype != spec.dtype;
        return {pagedBatch(args, problem),
                rotationOf(args, problem.hdim_q),
                viewOf<2>(args.tensors[Q]),
                viewOf<2>(args.tensors[Q_OUT]),
                viewOf<2>(args.tensors[K]),
                viewOf<2>(args.tensors[V]),
                cacheView(args, K_CACHE, K_SCALE, has_scales),
                cacheView(args, V_CACHE, V_SCALE, has_scales),
                static_cast<int>(problem.heads_q),
                static_cast<int>(problem.heads_k),
                static_cast<int>(problem.hdim_q),
                static_cast<int>(problem.hdim_v)};
    }

    static constexpr double cost(const Spec&, const Problem&, const TargetInfo&) { return 1; }
};

} // namespace rocm_ck
