// Attention forward. A workgroup keeps some rows of Q, walks along K and V, and rescales what it
// has summed whenever a row's largest score grows. So no more than a tile of scores ever exists.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/online_softmax.hpp>
#include <rocm_ck/device/fmha/register_forward.hpp>
#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/fmha/specialized_forward.hpp>
#include <rocm_ck/device/fmha/tiles.hpp>
#include <rocm_ck/ops/fmha_fwd/general_spec.hpp>

namespace rocm_ck::device {
namespace fmha {

using detail::fmha::ForwardParameters;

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
template <auto Spec>
class ForwardTile {
public:
    static constexpr ForwardTiles kTiles = forwardTiles(Spec);
    static constexpr int kQueries = kTiles.queries;
    static constexpr int kThreads = kQueries / kEdge * kLanes;
    static constexpr int kLdsBytes = kTiles.bytes(Spec);

    ROCM_CK_DEVICE ForwardTile(const ForwardParameters& args, char* lds,
                               const Scoring<Spec>& scoring, int first_query)
        : args_(args), lds_(lds), scoring_(scoring), head_(blockIndex(1)), query_(first_query) {}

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

    struct KeyProducer {
        static constexpr int kStageBytes = KTile::kBytes;

        const ForwardTile& owner;
        int key_head;
        HeadCopy<KTile, Spec.pad_hdim_q, kThreads, kStages == 2> copy{};

        ROCM_CK_DEVICE void load(tile::Counter key, tile::Stage stage) {
            copy.load(owner.kTile(stage.index), owner.scoring_.keyRows(key_head, key.at));
        }
        ROCM_CK_DEVICE void commit(tile::Stage stage) const {
            copy.commit(owner.kTile(stage.index));
        }
    };

    /// Each step's P V is left for the next one, where it runs while that one's softmax does.
    ROCM_CK_DEVICE void walk(Range range) {
        const auto q_tile = tileAt<QTile>(lds_);
        HeadCopy<QTile, Spec.pad_hdim_q, kThreads> q_copy;
        q_copy.load(q_tile, scoring_.queryRows(head_, query_));
        q_copy.commit(q_tile);
        KeyProducer keys{*this, head_ / args_.heads_per_key_head};
        HeadCopy<decltype(vTile<false>(0)), Spec.pad_hdim_v, kThreads, kHasLargeTiles> v_copy;
        int pending = 0;
        tile::runPrefetching<kStages>(
            tile::Counter{range.begin, range.end, kKeys}, keys,
            [&](tile::Counter key, tile::Stage stage, auto prefetch) {
                Scores scores;
                if constexpr (kIsGeneral<Spec> || (!kHasLargeTiles && Spec.hdim_v == 256)) {
                    scores.unhoistCols();
                    out_.unhoistCols();
                }
                multiply(scores, q_tile, kTile(stage.index));
                prefetch();
                v_copy.load(vTile<false>(stage.index), scoring_.valueRows(keys.key_head, key.at));
                scores.wait();
                if (const int other = kStages - 1 - stage.index; key.at != range.begin)
                    accumulate(out_, pTile(other), vTile<true>(other));

                const Corner corner{head_, query_, key.at};
                softmax_.weigh(scores, corner);
                if constexpr (Spec.has_dropout) {
                    scoring_.dropOut(scores, corner, [](int, int, float, bool) {});
                    scoring_.template recordDraws<kQueries, kKeys, kThreads>(corner);
                }
                if constexpr (kStages == 1)
                    barrier();
                storeSums(scores, pTile(stage.index));
                v_copy.commit(vTile<false>(stage.index));
                out_.wait();
                softmax_.shrink(out_);
                pending = stage.index;
            });
        tile::publishTiles();
        accumulate(out_, pTile(pending), vTile<true>(pending));
        out_.wait();
    }

    ROCM_CK_DEVICE void store() {
        softmax_.finish(out_, args_.lse, head_, query_);
        barrier();
        storeSums(out_, tileAt<OutTile>(lds_));
        barrier();
        storeRows<Spec.pad_hdim_v, kThreads>(tileAt<OutTile>(lds_), args_.out, args_.hdim_v,
                                             scoring_.queries, head_, query_);
    }

    const ForwardParameters& args_;
    char* lds_;
    const Scoring<Spec>& scoring_;
    int head_;
    int query_;
    Out out_;
    OnlineSoftmax<Spec, Out::kRows> softmax_{scoring_};
};

template <auto Spec>
struct ForwardKernel {
    using Tile =
        std::conditional_t<keepsInRegisters(Spec), RegisterForwardTile<Spec>, ForwardTile<Spec>>;
    static constexpr KernelShape kShape{Tile::kThreads, kLanes, Tile::kLdsBytes};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const ForwardParameters& args, char* lds) {
        // Under a causal mask the last rows have the most work, so they start first.
        const auto [sequence, tile] =
            Sequences<Spec.mode>{args.queries}.template find<Spec.block_m0>(args.workgroups - 1 -
                                                                            blockIndex());
        const Scoring<Spec> scoring(args, sequence);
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

template <auto Spec>
using AnyForwardKernel =
    std::conditional_t<Spec.specialized, SpecializedForward<Spec>, ForwardKernel<Spec>>;

} // namespace fmha

template <FmhaFwdSpec Spec>
struct KernelFor<Spec> : fmha::AnyForwardKernel<Spec> {};

template <FmhaFwdGeneralSpec Spec>
struct KernelFor<Spec> : fmha::AnyForwardKernel<Spec> {};

} // namespace rocm_ck::device
