// A query's result over some of its keys, and how the splits' results become the whole.
#pragma once

#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/fmha_paged/batch.hpp>
#include <rocm_ck/ops/fmha_paged/forward_spec.hpp>

namespace rocm_ck::device::fmha {

using detail::fmha::PagedParameters;

/// Four columns of it.
struct Partial {
    static constexpr int kCols = 4;

    Vector<float, kCols> mean{}; ///< of the values, by their weights
    float peak = -kInfinity;     ///< the largest score
    float total = 0;             ///< of the weights, where the peak's is 1

    /// One without keys adds nothing, whatever its mean holds.
    ROCM_CK_DEVICE void join(const Partial& other) {
        if (other.total == 0)
            return;
        const float higher = __builtin_fmaxf(peak, other.peak);
        const float own = total * exponential(peak - higher);
        const float added = other.total * exponential(other.peak - higher);
        const float inverse = reciprocal(own + added);
        mean = mean * (own * inverse) + other.mean * (added * inverse);
        peak = higher;
        total = own + added;
    }
};

/// One query's places in the workspace and the outputs.
template <DataType Type>
class QueryResult {
public:
    ROCM_CK_DEVICE QueryResult(const PagedParameters& args, int token, int head)
        : args_(args), token_(token), head_(head) {}

    ROCM_CK_DEVICE void storeSplit(int split, int col, const Partial& part) const {
        if (part.total != 0)
            storeVector<Partial::kCols>(rowOf(split) + col, part.mean);
        if (col == 0)
            storeVector<2>(rowOf(split) + args_.hdim_v, Vector<float, 2>{part.peak, part.total});
    }

    ROCM_CK_DEVICE Partial loadSplit(int split, int col) const {
        const Vector<float, 2> extras = loadVector<2>(rowOf(split) + args_.hdim_v);
        return {loadVector<Partial::kCols>(rowOf(split) + col), extras[0], extras[1]};
    }

    /// A sink is one more score, whose value is zero.
    ROCM_CK_DEVICE void store(int col, Partial whole) const {
        if (const float sink = elementOr(args_.sinks, head_, -kInfinity); sink != -kInfinity)
            whole.join({{}, sink, 1});
        storeVector<Partial::kCols>(headAt<Stored<Type>>(args_.out, token_, head_) + col,
                                    narrowVector<Type>(whole.mean));
        if (col == 0 && args_.lse.ptr != nullptr)
            *headAt<float>(args_.lse, token_, head_) =
                whole.peak + logarithm2(whole.total) * (1 / kLog2E);
    }

private:
    ROCM_CK_DEVICE float* rowOf(int split) const {
        const int query = token_ * args_.heads_k * args_.heads_per_key_head + head_;
        return perLane(args_.partials) +
               (query * args_.splits + split) * (args_.hdim_v + detail::fmha::kPartialExtras);
    }

    const PagedParameters& args_;
    int token_;
    int head_;
};

/// A workgroup combines one query's splits. Teams of threads take them in turn, and then the first
/// team joins the others' results, so the order is always the same.
template <DataType Type, int Cols, int Threads>
ROCM_CK_DEVICE void combineSplits(const PagedParameters& args, char* lds) {
    constexpr int kTeamThreads = Cols / Partial::kCols;
    constexpr int kTeams = Threads / kTeamThreads;
    constexpr int kAtOnce = 8;
    const Batch batch{args.batch};
    const int token = blockIndex(0);
    const QueryResult<Type> query(args, token, blockIndex(1));
    const int team = threadIndex() / kTeamThreads;
    const int col = threadIndex() % kTeamThreads * Partial::kCols;
    const bool is_used = token >= batch.startOf(0) && token < batch.startOf(args.batch.count);
    Partial whole;
#pragma nounroll
    for (int first = team; first < args.splits && col < args.hdim_v; first += kAtOnce * kTeams) {
        Partial parts[kAtOnce];
        unrolled<kAtOnce>([&](int i) {
            parts[i] = query.loadSplit(smaller(first + i * kTeams, args.splits - 1), col);
            parts[i].total = first + i * kTeams < args.splits ? parts[i].total : 0;
        });
        unrolled<kAtOnce>([&](int i) { whole.join(parts[i]); });
    }
    auto* of_threads = reinterpret_cast<Partial*>(lds);
    of_threads[threadIndex()] = whole;
    barrier();
    if (team > 0 || col >= args.hdim_v || !is_used)
        return;
#pragma nounroll
    for (int other = 1; other < kTeams; ++other)
        whole.join(of_threads[other * kTeamThreads + threadIndex()]);
    query.store(col, whole);
}

} // namespace rocm_ck::device::fmha
