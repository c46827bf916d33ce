// Attention forward. A workgroup keeps some rows of Q, walks along K and V, and rescales what it
// has summed whenever a row's largest score grows. So no more than a tile of scores ever exists.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/fmha/tiles.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

namespace rocm_ck::device {
namespace fmha {

struct ForwardTiles {
    int queries;
    int keys;
    int stages; ///< of K, V and P

    constexpr int bytes(const FmhaFwdSpec& spec) const {
        const int staged = keys * (spec.hdim_q + spec.hdim_v + queries);
        return 2 * larger(queries * spec.hdim_q + stages * staged, queries * spec.hdim_v);
    }
};

/// A wave has 16 whole rows of scores, so that it needs no other to find their maximum. Small
/// tiles have 16 scores in each lane.
constexpr ForwardTiles forwardTiles(const FmhaFwdSpec& spec) {
    ForwardTiles tiles{smaller(spec.block_m0, detail::fmha::kScoreThreads / kLanes * kEdge),
                       kHasLargeTiles ? spec.block_n0 : smaller(spec.block_n0, kLanes),
                       kLeastStages};
    while (tiles.bytes(spec) > kLdsBudget)
        (tiles.keys <= 32 && tiles.queries > 64 ? tiles.queries : tiles.keys) /= 2;
    if (ForwardTiles{tiles.queries, tiles.keys, 2}.bytes(spec) <= kLdsBudget)
        tiles.stages = 2;
    return tiles;
}

/// Computes one tile of O.
template <FmhaFwdSpec Spec>
class ForwardTile {
public:
    static constexpr ForwardTiles kTiles = forwardTiles(Spec);
    static constexpr int kQueries = kTiles.queries;
    static constexpr int kThreads = kQueries / kEdge * kLanes;

    ROCM_CK_DEVICE ForwardTile(const Args& args, char* lds, const Scoring<Spec>& scoring,
                               int first_query)
        : args_(args), lds_(lds), scoring_(scoring), head_(blockIndex(1)), query_(first_query) {
        unrolled<kRows>([&](int i) { largest_[i] = -kInfinity; });
    }

    ROCM_CK_DEVICE void run() {
        const Range seen = scoring_.keysOf(query_, kQueries);
        if (seen.begin < seen.end)
            walk({seen.begin & -kKeys, seen.end});
        store();
    }

private:
    static constexpr int kKeys = kTiles.keys;
    static constexpr int kStages = kTiles.stages;
    using QTile = LdsTile<Spec.dtype, kQueries, Spec.hdim_q>;
    using KTile = LdsTile<Spec.dtype, kKeys, Spec.hdim_q>;
    /// Every wave reads all of V down its columns. If lanes do that, V is stored that way round.
    using VTile = std::conditional_t<kHasLargeTiles, LdsTile<Spec.dtype, kKeys, Spec.hdim_v>,
                                     LdsTile<Spec.dtype, Spec.hdim_v, kKeys>>;
    using PTile = LdsTile<Spec.dtype, kQueries, kKeys>;
    using OutTile = LdsTile<Spec.dtype, kQueries, Spec.hdim_v>;
    using Scores = Product<Spec.dtype, Dim3{kQueries, kKeys, Spec.hdim_q}, kThreads / kLanes>;
    using Out = Product<Spec.dtype, Dim3{kQueries, Spec.hdim_v, kKeys}, kThreads / kLanes>;
    static constexpr int kRows = Out::kRows;

    ROCM_CK_DEVICE KTile kTile(int stage) const {
        return tileAt<KTile>(lds_ + QTile::kBytes, stage);
    }
    template <bool Transposed>
    ROCM_CK_DEVICE auto vTile(int stage) const {
        const auto stored = tileAt<VTile>(lds_ + QTile::kBytes + kStages * KTile::kBytes, stage);
        if constexpr (Transposed == kHasLargeTiles)
            return stored.transposed();
        else
            return stored;
    }
    ROCM_CK_DEVICE PTile pTile(int stage) const {
        return tileAt<PTile>(lds_ + QTile::kBytes + kStages * (KTile::kBytes + VTile::kBytes),
                             stage);
    }

    /// Each step's P V is left for the next one, where it runs while that one's softmax does.
    ROCM_CK_DEVICE void walk(Range range) {
        const TensorArg& k = args_.tensors[slot::K];
        const int key_head = head_ / (args_.tensors[slot::Q].lengths[1] / k.lengths[1]);
        const auto q_tile = tileAt<QTile>(lds_);
        HeadLoader<QTile, Spec.pad_hdim_q, kThreads> q_loader;
        HeadLoader<KTile, Spec.pad_hdim_q, kThreads, kStages == 2> k_loader;
        HeadLoader<decltype(vTile<false>(0)), Spec.pad_hdim_v, kThreads, kHasLargeTiles> v_loader;
        q_loader.fetch(q_tile, args_.tensors[slot::Q], scoring_.queries, head_, query_);
        k_loader.fetch(kTile(0), k, scoring_.keys, key_head, range.begin);
        q_loader.land(q_tile);
        k_loader.land(kTile(0));

        int stage = 0;
#pragma nounroll
        for (int key = range.begin; key < range.end; key += kKeys) {
            const int other = kStages - 1 - stage;
            const bool is_last = key + kKeys >= range.end;
            publishOperands();
            Scores scores;
            multiply(scores, q_tile, kTile(stage));
            if (!is_last)
                k_loader.fetch(kTile(other), k, scoring_.keys, key_head, key + kKeys);
            v_loader.fetch(vTile<false>(stage), args_.tensors[slot::V], scoring_.keys, key_head,
                           key);
            scores.wait();
            if (key != range.begin)
                accumulate(out_, pTile(other), vTile<true>(other));

            float shrinkage[kRows];
            exponentiate(scores, {head_, query_, key}, shrinkage);
            if constexpr (kStages == 1)
                barrier();
            storeSums(scores, pTile(stage));
            if (!is_last)
                k_loader.land(kTile(other));
            v_loader.land(vTile<false>(stage));
            out_.wait();
            forEachSum(out_, [&](int i, int, float& sum) { sum *= shrinkage[i]; });
            stage = other;
        }
        publishOperands();
        accumulate(out_, pTile(kStages - 1 - stage), vTile<true>(kStages - 1 - stage));
        out_.wait();
    }

    /// Turns products into weights of at most 1, and says by how much earlier weights shrink.
    ROCM_CK_DEVICE void exponentiate(Scores& scores, Corner corner, float (&shrinkage)[kRows]) {
        scoring_.template finish<kQueries, kKeys>(scores, corner);
        const float scale = scoring_.exponentScale();
        const auto maximum = [](float a, float b) { return __builtin_fmaxf(a, b); };
        float largest[kRows];
        float base[kRows];
        forEachSum(scores, [&](int i, int j, float score) {
            largest[i] = j == 0 ? score : maximum(largest[i], score);
        });
        unrolled<kRows>([&](int i) {
            const float now = maximum(largest_[i], scale * scores.reduceRow(largest[i], maximum));
            // A row that has seen no key must not subtract infinity from itself.
            base[i] = now == -kInfinity ? 0 : now;
            shrinkage[i] = exponential2(largest_[i] - base[i]);
            largest_[i] = now;
            total_[i] *= shrinkage[i];
        });
        forEachSum(scores, [&](int i, int, float& score) {
            score = exponential2(score * scale - base[i]);
            total_[i] += score;
        });
        if constexpr (Spec.has_dropout) {
            scoring_.dropOut(scores, corner, [](int, int, float, bool) {});
            scoring_.template recordDraws<kQueries, kKeys, kThreads>(corner);
        }
    }

    ROCM_CK_DEVICE void store() {
        const TensorArg& lse = args_.tensors[slot::LSE];
        float factor[kRows];
        unrolled<kRows>([&](int i) {
            const float total = out_.reduceRow(total_[i], [](float a, float b) { return a + b; });
            factor[i] = total == 0 ? 0 : reciprocal(total * scoring_.keepProbability());
            const int query = query_ + out_.row(i);
            if (lse.ptr != nullptr && out_.col(0) == 0 && query < scoring_.queries.length)
                *rowsOf<float>(lse, scoring_.queries, head_)[query] =
                    (largest_[i] + logarithm2(total)) * (1 / kLog2E);
        });
        forEachSum(out_, [&](int i, int, float& sum) { sum *= factor[i]; });
        barrier();
        storeSums(out_, tileAt<OutTile>(lds_));
        barrier();
        storeRows<Spec.pad_hdim_v, kThreads>(tileAt<OutTile>(lds_),
                                             args_.tensors[fmha_fwd_slots::O], scoring_.queries,
                                             head_, query_);
    }

    const Args& args_;
    char* lds_;
    const Scoring<Spec>& scoring_;
    int head_;
    int query_;
    Out out_;
    float largest_[kRows] = {}; ///< exponent of each row so far
    float total_[kRows] = {};   ///< of this lane's weights
};

} // namespace fmha

template <FmhaFwdSpec Spec>
struct KernelFor<Spec> {
    using Tile = fmha::ForwardTile<Spec>;
    static constexpr KernelShape kShape{Tile::kThreads, fmha::kLanes, Tile::kTiles.bytes(Spec)};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Args& args, char* lds) {
        // Under a causal mask the last rows have the most work, so they start first.
        const auto [sequence, tile] =
            fmha::querySequences<Spec.mode>(args).template find<Spec.block_m0>(gridSize() - 1 -
                                                                               blockIndex());
        const fmha::Scoring<Spec> scoring(args, sequence);
#pragma nounroll
        for (int part = 0; part < Spec.block_m0; part += Tile::kQueries) {
            const int query = tile * Spec.block_m0 + part;
            if (query >= scoring.queries.length)
                return;
            if (part > 0)
                barrier();
            Tile(args, lds, scoring, query).run();
        }
    }
};

} // namespace rocm_ck::device
