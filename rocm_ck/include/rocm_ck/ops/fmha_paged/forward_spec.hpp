// Attention over a paged cache, for decoding and prefill. The first step gives each workgroup some
// queries of one key head, and a split of their keys. The second combines the splits.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/fmha/scores.hpp>
#include <rocm_ck/ops/fmha_paged/cache.hpp>

namespace rocm_ck {

struct FmhaPagedSpec {
    DataType dtype = DataType::FP16;
    DataType cache_dtype = DataType::FP16;
    bool latent = false; ///< as in MLA: each value is the first elements of its key
    int hdim_q = 128;    ///< the largest that it takes
    int hdim_v = 128;
    int block_m0 = 16; ///< the queries of a workgroup, over all heads that share a key head

    constexpr bool operator==(const FmhaPagedSpec&) const = default;
};

namespace fmha_paged_slots {

using namespace detail::fmha::cache_slots;
inline constexpr int O = 8;
inline constexpr int LSE = 9;
inline constexpr int SINKS = 10;
inline constexpr int SLOPES = 11;
inline constexpr int PARTIALS = 12;

inline constexpr int SCALE = 0;
inline constexpr int SOFTCAP = 1;
inline constexpr int WINDOW_LEFT = 2;
inline constexpr int WINDOW_RIGHT = 3;
inline constexpr int SPLITS = 4;

} // namespace fmha_paged_slots

namespace detail::fmha {

/// A split's result for one query is its values, then its largest score and its sum, padded.
inline constexpr int kPartialExtras = 4;
inline constexpr int kMaxKeySplits = 128;
/// Splits begin on multiples of this many keys.
inline constexpr int kSplitKeys = 64;

/// A split costs a few steps' time. Short ones are worth it only to give every compute unit work.
constexpr int usefulSplits(int keys, int filling) {
    const int to_start = (filling + 1) / 2;
    const int brief = (keys + 127) / 128 < to_start ? (keys + 127) / 128 : to_start;
    return keys / 1024 > brief ? keys / 1024 : brief;
}

struct PagedPlan : StepPlan<2> {
    int splits = 1;         ///< the most that a sequence may take
    int filling_splits = 0; ///< of a sequence of the mean length; 0 if the caller has chosen
};

struct PagedParameters {
    PagedBatch batch;
    StridedView<2> q, out, lse; ///< [token, head]
    CacheView k, v;
    StridedView<1> sinks, slopes;
    float* partials;
    float scale;
    float softcap;
    int window_left, window_right; ///< never negative
    int heads_k;
    int heads_per_key_head;
    int hdim_q, hdim_v;
    int tiles;
    int splits;
    int filling_splits;
};

} // namespace detail::fmha

template <>
struct Family<FmhaPagedSpec> : DeclaredFamily<FmhaPagedSpec> {
    using Spec = FmhaPagedSpec;
    using Problem = FmhaPagedProblem;
    using Plan = detail::fmha::PagedPlan;
    static constexpr std::string_view name = "fmha_fwd_paged";
    static constexpr std::string_view spec_type = "FmhaPagedSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        visit(Role::What, 2, "cache_dtype", spec.cache_dtype);
        visit(Role::What, 3, "latent", spec.latent);
        visit(Role::How, 4, "hdim_q", spec.hdim_q);
        visit(Role::How, 5, "hdim_v", spec.hdim_v);
        visit(Role::How, 6, "block_m0", spec.block_m0);
    }

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        spec.dtype = fields.get("dtype", spec.dtype);
        spec.cache_dtype = fields.get("cache_dtype", spec.dtype);
        spec.latent = fields.get("latent", false);
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        const int dv = spec.hdim_v;
        if (dv != 64 && dv != 128 && dv != 256 && dv != 512)
            return rules.reject("hdim_v must be 64, 128, 256 or 512", dv);
        if (spec.hdim_q % 64 != 0 || spec.hdim_q < dv || spec.hdim_q > 576)
            return rules.reject("hdim_q must be a multiple of 64, from hdim_v to 576", spec.hdim_q);
        if (!spec.latent && spec.hdim_q > 256)
            return rules.reject("head sizes above 256 need a latent cache", spec.hdim_q);
        if (spec.block_m0 != 16 && spec.block_m0 != 32 && spec.block_m0 != 64)
            return rules.reject("block_m0 must be 16, 32 or 64", spec.block_m0);
        if (spec.block_m0 * spec.hdim_q > 16 * 576 && target != GpuTarget::sm_90 &&
            target != GpuTarget::cpu)
            return rules.reject("on AMD GPUs, block_m0 times hdim_q is at most 9216", spec.block_m0,
                                " and ", spec.hdim_q);
        return detail::fmha::checkCacheTypes(spec.dtype, spec.cache_dtype, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace fmha_paged_slots;
        using enum DataType;
        detail::fmha::CacheTable t(spec.latent);
        const DimExtent partials = t.size("partials", 1 << 22);
        t.input(Q, "Q", spec.dtype, {t.tokens, t.heads_q, t.hdim_q}).contiguous(2);
        t.keyCache(spec.cache_dtype);
        if (!spec.latent)
            t.valueCache(spec.cache_dtype);
        t.sequences();
        if (spec.cache_dtype != spec.dtype)
            t.scales(!spec.latent);
        t.output(O, "O", spec.dtype, {t.tokens, t.heads_q, t.hdim_v}).contiguous(2);
        t.output(LSE, "LSE", FP32, {t.tokens, t.heads_q}).optional();
        t.input(SINKS, "SINKS", FP32, {t.heads_q}).optional();
        t.input(SLOPES, "SLOPES", FP32, {t.heads_q}).optional();
        t.output(PARTIALS, "PARTIALS", FP32, {partials}).contiguous(0);
        t.scalar(SCALE, "scale", FP32).byDefault(0);
        t.scalar(SOFTCAP, "softcap", FP32).byDefault(0);
        t.scalar(WINDOW_LEFT, "window_left", I32).byDefault(-1);
        t.scalar(WINDOW_RIGHT, "window_right", I32).byDefault(0);
        t.scalar(SPLITS, "splits", I32).byDefault(0);
        return t;
    }

    static bool refine(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace fmha_paged_slots;
        using namespace detail::fmha;
        if (!refineCache(args, problem, rules) || !checkHeadSize(problem.hdim_v, "O", rules))
            return false;
        if (problem.heads_q > 0 && (problem.heads_k == 0 || problem.heads_q % problem.heads_k != 0))
            return rules.reject("the heads of 'Q' must be a multiple of those of 'K_CACHE'",
                                problem.heads_q, " and ", problem.heads_k);
        if (spec.latent && problem.hdim_v > problem.hdim_q)
            return rules.reject("a latent cache's values are a part of its keys",
                                "the head size of 'O' is ", problem.hdim_v,
                                ", and that of 'K_CACHE' is ", problem.hdim_q);
        problem.splits = args.scalars[SPLITS].i32;
        if (problem.splits < 0 || problem.splits > kMaxKeySplits)
            return rules.reject("splits must be from 0 to 128", problem.splits);
        const float scale = args.scalars[SCALE].f32;
        return checkRows(args.tensors[Q], "Q", spec.dtype, 3, rules) &&
               checkRows(args.tensors[O], "O", spec.dtype, 3, rules) &&
               checkRows(args.tensors[K_CACHE], "K_CACHE", spec.cache_dtype, 4, rules) &&
               (spec.latent ||
                checkRows(args.tensors[V_CACHE], "V_CACHE", spec.cache_dtype, 4, rules)) &&
               (reinterpret_cast<std::uintptr_t>(args.tensors[PARTIALS].ptr) % 16 == 0 ||
                rules.reject("the workspace, 'PARTIALS', must be aligned to 16 bytes")) &&
               ((scale >= 0 && scale <= std::numeric_limits<float>::max() / 2) ||
                rules.reject("the scale must be positive and finite, or 0 for the default")) &&
               checkSoftcap(args.scalars[SOFTCAP].f32, rules) &&
               checkWindows(args.scalars[WINDOW_LEFT].i32, args.scalars[WINDOW_RIGHT].i32, rules);
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        if (problem.hdim_q > spec.hdim_q || problem.hdim_v > spec.hdim_v)
            return rules.reject("the head sizes do not fit the kernel", "'Q' and 'O' have ",
                                problem.hdim_q, " and ", problem.hdim_v, "; the kernel has ",
                                spec.hdim_q, " and ", spec.hdim_v);
        return detail::fmha::checkPagedSizes(problem, rules) &&
               checkGrid(tilesOf(spec, problem) * problem.heads_k, 1, 1, 256, rules) &&
               checkGrid(problem.tokens, problem.heads_q, 1, 256, rules);
    }

    static constexpr Plan plan(const Spec& spec, const Problem& problem, int compute_units) {
        using namespace detail::fmha;
        if (problem.batch == 0 || problem.tokens == 0 || problem.heads_q == 0 ||
            problem.heads_k == 0)
            return {};
        const long_index_t busy = busyTilesOf(spec, problem) * problem.heads_k;
        const long_index_t capacity = capacityOf(problem);
        const long_index_t resident = most(compute_units, 1) * workgroupsPerUnit(spec);
        const long_index_t filling = fillingSplits(spec, busy, resident, capacity);
        // More let a long sequence keep up with short ones, but those that stay empty cost time
        // too.
        const long_index_t spare =
            least(least(filling * least(problem.batch, 4), capacity / 4096), 4 * resident / busy);
        const long_index_t useful =
            usefulSplits(static_cast<int>(capacity), static_cast<int>(filling));
        const long_index_t wanted =
            problem.splits > 0 ? problem.splits : least(most(filling, spare), useful);
        const long_index_t room = problem.partials / (problem.tokens * problem.heads_q) /
                                  (problem.hdim_v + kPartialExtras);
        const auto splits = static_cast<int>(most(least(least(wanted, room), kMaxKeySplits), 1));
        const GridDim splitting{static_cast<unsigned>(tilesOf(spec, problem) * problem.heads_k),
                                static_cast<unsigned>(splits)};
        const GridDim combining{splits > 1 ? static_cast<unsigned>(problem.tokens) : 0,
                                static_cast<unsigned>(problem.heads_q)};
        return {
            {{splitting, combining}}, splits, problem.splits > 0 ? 0 : static_cast<int>(filling)};
    }

    static detail::fmha::PagedParameters lower(const Spec& spec, const Args& args,
                                               const Problem& problem, const Plan& plan) {
        using namespace fmha_paged_slots;
        using namespace detail::fmha;
        const bool has_scales = spec.cache_dtype != spec.dtype;
        const CacheView keys = cacheView(args, K_CACHE, K_SCALE, has_scales);
        const float scale = args.scalars[SCALE].f32;
        return {pagedBatch(args, problem),
                viewOf<2>(args.tensors[Q]),
                viewOf<2>(args.tensors[O]),
                viewOf<2>(args.tensors[LSE]),
                keys,
                spec.latent ? keys : cacheView(args, V_CACHE, V_SCALE, has_scales),
                viewOf<1>(args.tensors[SINKS]),
                viewOf<1>(args.tensors[SLOPES]),
                static_cast<float*>(const_cast<void*>(args.tensors[PARTIALS].ptr)),
                scale > 0 ? scale : 1 / __builtin_sqrtf(static_cast<float>(problem.hdim_q)),
                args.scalars[SOFTCAP].f32,
                windowOf(args.scalars[WINDOW_LEFT]),
                windowOf(args.scalars[WINDOW_RIGHT]),
                static_cast<int>(problem.heads_k),
                static_cast<int>(problem.heads_q / problem.heads_k),
                static_cast<int>(problem.hdim_q),
                static_cast<int>(problem.hdim_v),
                static_cast<int>(tilesOf(spec, problem)),
                plan.splits,
                plan.filling_splits};
    }

    /// Each tile of queries reads its keys anew, which takes about as long as 48 queries' products.
    static constexpr double cost(const Spec& spec, const Problem& problem, const TargetInfo&) {
        return static_cast<double>(most(busyTilesOf(spec, problem), 1)) * (spec.block_m0 + 48) *
               (spec.hdim_q + spec.hdim_v);
    }

private:
    static constexpr long_index_t least(long_index_t a, long_index_t b) { return a < b ? a : b; }
    static constexpr long_index_t most(long_index_t a, long_index_t b) { return a > b ? a : b; }

    static constexpr long_index_t queriesOf(const Problem& problem) {
        return problem.tokens * (problem.heads_q / most(problem.heads_k, 1));
    }

    /// Of one key head, were all sequences alike.
    static constexpr long_index_t busyTilesOf(const Spec& spec, const Problem& problem) {
        return problem.batch *
               detail::ceilDiv(queriesOf(problem), most(problem.batch, 1) * spec.block_m0);
    }

    static constexpr long_index_t tilesOf(const Spec& spec, const Problem& problem) {
        return problem.is_ragged == 0
                   ? busyTilesOf(spec, problem)
                   : detail::fmha::tilesAcross(FmhaMode::GROUP, problem.batch, queriesOf(problem),
                                               spec.block_m0);
    }

    /// As many as an H100 holds. AMD GPUs hold fewer, and take them in turn.
    static constexpr int workgroupsPerUnit(const Spec& spec) {
        if (spec.block_m0 > 16)
            return spec.hdim_q > 256 ? 1 : 2;
        if (spec.hdim_q * dataTypeBits(spec.cache_dtype) <= 1024)
            return 4;
        return spec.cache_dtype == spec.dtype && spec.hdim_q <= 256 ? 3 : 2;
    }

    /// One round of workgroups is best. If there are too many for that, the last should be full.
    static constexpr long_index_t fillingSplits(const Spec& spec, long_index_t busy,
                                                long_index_t resident, long_index_t keys) {
        if (busy <= resident) {
            // Two of three already take all the bandwidth, and leave less to combine.
            const long_index_t enough = workgroupsPerUnit(spec) == 3 ? resident * 2 / 3 : resident;
            const long_index_t splits = most(enough / busy, 1);
            const bool adds = 5 * splits * busy < 4 * enough && (splits + 1) * busy <= resident;
            return least(splits + (adds ? 1 : 0), detail::fmha::kMaxKeySplits);
        }
        const auto time = [&](long_index_t splits) {
            const long_index_t last = busy * splits % resident;
            const long_index_t idle = last > 0 ? most(resident * 2 / 3 - last, 0) : 0;
            return (busy * splits + idle) * (keys / splits + 2 * detail::fmha::kSplitKeys);
        };
        long_index_t best = 1;
        for (int splits = 2; splits <= 4 && spec.block_m0 == 16 && busy < 3 * resident; ++splits)
            best = time(splits) < time(best) ? splits : best;
        return best;
    }

    static bool checkRows(const TensorArg& tensor, const char* tensor_name, DataType dtype,
                          int rank, Rules rules) {
        const int run = 128 / dataTypeBits(dtype);
        for (int i = 0; i < rank; ++i) {
            const long_index_t length = detail::at(tensor.lengths, i);
            const long_index_t value = i + 1 < rank ? detail::at(tensor.strides, i) : length;
            if (value % run != 0 && (length > 1 || i + 1 == rank))
                return rules.reject("head sizes and strides must be multiples of 16 bytes",
                                    i + 1 < rank ? "a stride" : "the head size", " of '",
                                    tensor_name, "' is ", value, ", not a multiple of ", run);
        }
        return reinterpret_cast<std::uintptr_t>(tensor.ptr) % 16 == 0 ||
               rules.reject("a pointer must be a multiple of 16 bytes", "'", tensor_name, "'");
    }
};

} // namespace rocm_ck
