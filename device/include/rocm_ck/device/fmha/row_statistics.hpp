// Under a huge bias, such as a mask of -1e9, a row's log-sum-exp is too coarse to give its
// probabilities back. Before backward's main pass, this finds the peak and the sum of such rows
// anew.
#pragma once

#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/rowwise/exponentials.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>

namespace rocm_ck::device::fmha {

ROCM_CK_DEVICE bool isCoarse(float lse) {
    return __builtin_fabsf(lse) > kHugeExponent / kLog2E && lse != -kInfinity;
}

/// `Scores` is the main pass's product, so that both passes round the scores alike.
template <auto Spec, class Scores>
class RowStatistics {
    static constexpr int kQueries = Scores::kBlock.m;
    static constexpr int kKeys = Scores::kBlock.n;
    static constexpr int kThreads = Spec.block_size;
    using QueryTile = LdsTile<Spec.dtype, kQueries, Spec.hdim_q>;
    using KeyTile = LdsTile<Spec.dtype, kKeys, Spec.hdim_q>;
    using Terms = rowwise::Exponentials;

public:
    /// For the queries of one tile: writes each one's peak, and the base-2 logarithm of its sum.
    ROCM_CK_DEVICE static void measure(const detail::fmha::BackwardParameters& args,
                                       const Scoring<Spec>& scoring, int head, int query,
                                       char* lds) {
        const int rows = smaller(kQueries, scoring.queries.length - query);
        const auto lse = rowsOf<const float>(args.lse, scoring.queries, head).from(query);
        bool is_needed = false;
#pragma nounroll
        for (int row = 0; row < rows; ++row)
            is_needed |= isCoarse(*lse[row]);
        if (!is_needed)
            return;

        Terms terms[Scores::kRows];
        gather(scoring, {head, query, 0}, head / args.heads_per_key_head, terms, lds);
        auto* of_waves = reinterpret_cast<Terms*>(lds);
        if (takesPart<Scores, kThreads>()) {
            const Scores places;
            unrolled<Scores::kRows>([&](int i) {
                terms[i].raisePeak(places.reduceRow(terms[i].peak, rowwise::Greater{}));
                terms[i].sum = places.reduceRow(terms[i].sum, rowwise::Plus{});
                of_waves[places.wave().n * kQueries + places.row(i)] = terms[i];
            });
        }
        barrier();
        if (threadIndex() < rows) {
            Terms all;
            if constexpr (kIsGeneral<Spec>)
                all.join({scoring.sinkOf(head), 1});
            for (int wave = 0; wave < Scores::kWaves.n; ++wave)
                all.join(of_waves[wave * kQueries + threadIndex()]);
            float* to =
                rowsOf<float>(args.statistics, scoring.queries, head)[query + threadIndex()];
            to[0] = all.peak;
            to[1] = logarithm2(all.sum);
        }
        barrier();
    }

private:
    template <class Tile>
    ROCM_CK_DEVICE static void copy(Tile to, HeadSource<Spec.dtype, Spec.pad_hdim_q> from) {
        tile::TileCopy<decltype(from), Tile, tile::CopyOptions{kThreads, tile::Staging::None}> rows;
        rows.load(to, from);
        rows.commit(to);
    }

    ROCM_CK_DEVICE static void gather(const Scoring<Spec>& scoring, Corner corner, int key_head,
                                      Terms (&terms)[Scores::kRows], char* lds) {
        const auto k_tile = tileAt<KeyTile>(lds);
        const auto q_tile = tileAt<QueryTile>(lds + KeyTile::kBytes);
        const Range seen = scoring.keysOf(corner.query, kQueries);
        copy(q_tile, scoring.queryRows(corner.head, corner.query));
#pragma nounroll
        for (corner.key = seen.begin & -kKeys; corner.key < seen.end; corner.key += kKeys) {
            copy(k_tile, scoring.keyRows(key_head, corner.key));
            tile::publishTiles();
            if (takesPart<Scores, kThreads>()) {
                Scores scores;
                multiply(scores, q_tile, k_tile);
                scores.wait();
                scoring.template finish<kQueries, kKeys>(scores, corner);
                forEachSum(scores, [&](int i, int, float score) { terms[i].join({score, 1}); });
            }
            barrier();
        }
        barrier();
    }
};

} // namespace rocm_ck::device::fmha
