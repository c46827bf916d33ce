// Attention backward, main kernel. A workgroup keeps some rows of K and V, and walks along the
// queries of every head that shares them. It recomputes P from the log-sum-exp, sums dK and dV in
// registers, and adds its share of dQ to DQ_ACC.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/fmha/tiles.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>

namespace rocm_ck::device {
namespace fmha {

namespace gradient_slot = fmha_bwd_dqdkdv_slots;

struct BackwardTiles {
    int queries;
    int keys;
    int stages; ///< of Q and dO

    constexpr int bytes(int hdim) const {
        return 4 * (keys * hdim + stages * queries * hdim + queries * keys);
    }
};

constexpr BackwardTiles backwardTiles(const FmhaBwdDQDKDVSpec& spec) {
    BackwardTiles tiles = kHasLargeTiles ? BackwardTiles{64, spec.block_n0, kLeastStages}
                                         : BackwardTiles{32, spec.block_n0 / 2, kLeastStages};
    if (tiles.bytes(spec.hdim_q) > kLdsBudget)
        tiles.queries /= 2;
    if (BackwardTiles{tiles.queries, tiles.keys, 2}.bytes(spec.hdim_q) <= kLdsBudget)
        tiles.stages = 2;
    return tiles;
}

template <FmhaBwdDQDKDVSpec Spec>
ROCM_CK_DEVICE Accumulator<Spec.mode, Spec.is_deterministic> accumulatorOf(const Args& args) {
    return {args.tensors[gradient_slot::DQ_ACC], args.tensors[gradient_slot::NSPLITS],
            args.tensors[gradient_slot::DQ_ACC_BATCH_OFFSET]};
}

/// Computes one tile of dK and of dV.
template <FmhaBwdDQDKDVSpec Spec>
class GradientTile {
public:
    static constexpr BackwardTiles kTiles = backwardTiles(Spec);
    static constexpr int kKeys = kTiles.keys;

    ROCM_CK_DEVICE GradientTile(const Args& args, char* lds, const Scoring<Spec>& scoring,
                                int first_key, int split)
        : args_(args), lds_(lds), scoring_(scoring), key_head_(blockIndex(1)), key_(first_key),
          split_(split) {}

    ROCM_CK_DEVICE void run() {
        // DBIAS needs its zeros where the mask hides whole tiles.
        const Range seeing = Spec.has_bias_grad ? Range{0, scoring_.queries.length}
                                                : scoring_.queriesOf(key_, kKeys);
        if (seeing.begin < seeing.end && args_.scalars[gradient_slot::NHEAD_RATIO_QK].i32 > 0)
            walk({seeing.begin & -kQueries, seeing.end});
        store();
    }

private:
    static constexpr int kQueries = kTiles.queries;
    static constexpr int kStages = kTiles.stages;
    static constexpr int kThreads = Spec.block_size;
    static constexpr int kHead = Spec.hdim_q;
    using KeyTile = LdsTile<Spec.dtype, kKeys, kHead>;
    using QueryTile = LdsTile<Spec.dtype, kQueries, kHead>;
    using ScoreTile = LdsTile<Spec.dtype, kQueries, kKeys>;
    using Scores = Product<Spec.dtype, Dim3{kQueries, kKeys, kHead}, kThreads / kLanes>;
    using KeySums = Product<Spec.dtype, Dim3{kKeys, kHead, kQueries}, kThreads / kLanes>;
    using QuerySums = Product<Spec.dtype, Dim3{kQueries, kHead, kKeys}, kThreads / kLanes>;
    static_assert(KeySums::kHolders == kThreads, "every wave holds a part of dK and dV");

    ROCM_CK_DEVICE KeyTile kTile() const { return tileAt<KeyTile>(lds_, 0); }
    ROCM_CK_DEVICE KeyTile vTile() const { return tileAt<KeyTile>(lds_, 1); }
    ROCM_CK_DEVICE ScoreTile pTile() const {
        return tileAt<ScoreTile>(lds_ + 2 * KeyTile::kBytes, 0);
    }
    ROCM_CK_DEVICE ScoreTile dsTile() const {
        return tileAt<ScoreTile>(lds_ + 2 * KeyTile::kBytes, 1);
    }
    ROCM_CK_DEVICE QueryTile qTile(int stage) const {
        return tileAt<QueryTile>(lds_ + 2 * (KeyTile::kBytes + ScoreTile::kBytes), stage);
    }
    ROCM_CK_DEVICE QueryTile doTile(int stage) const { return qTile(kStages + stage); }

    ROCM_CK_DEVICE void loadKeys() const {
        HeadLoader<KeyTile, Spec.pad_hdim_q, kThreads> k_loader;
        HeadLoader<KeyTile, Spec.pad_hdim_v, kThreads> v_loader;
        k_loader.fetch(kTile(), args_.tensors[slot::K], scoring_.keys, key_head_, key_);
        v_loader.fetch(vTile(), args_.tensors[slot::V], scoring_.keys, key_head_, key_);
        k_loader.land(kTile());
        v_loader.land(vTile());
    }

    ROCM_CK_DEVICE void fetchQueries(Corner corner, int stage) {
        q_loader_.fetch(qTile(stage), args_.tensors[slot::Q], scoring_.queries, corner.head,
                        corner.query);
        do_loader_.fetch(doTile(stage), args_.tensors[gradient_slot::DO], scoring_.queries,
                         corner.head, corner.query);
    }

    ROCM_CK_DEVICE void walk(Range range) {
        const int heads = args_.scalars[gradient_slot::NHEAD_RATIO_QK].i32;
        Corner corner{key_head_ * heads, range.begin, key_};
        const int end_head = corner.head + heads;
        loadKeys();
        fetchQueries(corner, 0);
#pragma nounroll
        for (int stage = 0; corner.head < end_head; stage = kStages - 1 - stage) {
            const bool wraps = corner.query + kQueries >= range.end;
            const Corner next{corner.head + (wraps ? 1 : 0),
                              wraps ? range.begin : corner.query + kQueries, key_};
            q_loader_.land(qTile(stage));
            do_loader_.land(doTile(stage));
            publishOperands();
            // A copy that waits in registers starts only once the scores have left them.
            if (kHasLargeTiles && next.head < end_head)
                fetchQueries(next, kStages - 1 - stage);
            if (takesPart<Scores, kThreads>())
                makeScores(corner, stage);
            operandBarrier();
            if (!kHasLargeTiles && next.head < end_head)
                fetchQueries(next, kStages - 1 - stage);
            addProducts(corner, stage);
            if constexpr (Spec.has_bias_grad)
                scoring_.template fillTile<Stored<Spec.dtype>, kQueries, kKeys, kThreads>(
                    args_.tensors[gradient_slot::DBIAS], corner,
                    [&](int row, int col) { return *dsTile().at(row, col); });
            scoring_.template recordDraws<kQueries, kKeys, kThreads>(corner);
            if constexpr (kStages == 1)
                barrier();
            corner = next;
        }
    }

    /// Leaves in LDS P after dropout, and dS = P (dP - D).
    ROCM_CK_DEVICE void makeScores(Corner corner, int stage) const {
        Scores p;
        Scores ds;
        multiply(p, qTile(stage), kTile());
        multiply(ds, doTile(stage), vTile());
        float base[Scores::kRows];
        float row_sum[Scores::kRows];
        unrolled<Scores::kRows>([&](int i) {
            const int query = corner.query + p.row(i);
            const auto read = [&](const TensorArg& tensor) {
                return *rowsOf<const float>(
                    tensor, scoring_.queries,
                    corner.head)[smaller(query, scoring_.queries.length - 1)];
            };
            // Subtracting infinity makes P zero in rows that see no key, or lie past the end.
            const float lse = read(args_.tensors[slot::LSE]);
            base[i] =
                lse == -kInfinity || query >= scoring_.queries.length ? kInfinity : lse * kLog2E;
            row_sum[i] = read(args_.tensors[gradient_slot::D]) * scoring_.keepProbability();
        });

        p.template wait<1>();
        scoring_.template finish<kQueries, kKeys>(p, corner);
        forEachSum(p, [&](int i, int, float& score) {
            const float exponent = score * scoring_.exponentScale() - base[i];
            // Under a huge bias, the log-sum-exp is too coarse to keep this from overflowing.
            score = exponential2(Scoring<Spec>::kHasBias && exponent > 0 ? 0 : exponent);
        });
        if constexpr (!Spec.has_dropout)
            storeSums(p, pTile());
        ds.wait();
        scoring_.dropOut(p, corner, [&](int i, int j, float probability, bool kept) {
            ds.set(i, j, probability * ((kept ? ds.get(i, j) * undrop() : 0) - row_sum[i]));
        });
        if constexpr (Spec.has_dropout)
            storeSums(p, pTile());
        storeSums(ds, dsTile());
    }

    /// The additions to DQ_ACC run while the other two products do.
    ROCM_CK_DEVICE void addProducts(Corner corner, int stage) {
        constexpr bool kIsAsync = QuerySums::kIsAsync && QuerySums::kHolders == kThreads;
        const auto addToKeySums = [&]() __attribute__((always_inline)) {
            accumulate(dv_, pTile().transposed(), doTile(stage).transposed());
            accumulate(dk_, dsTile().transposed(), qTile(stage).transposed());
        };
        if (takesPart<QuerySums, kThreads>()) {
            QuerySums dq;
            multiply(dq, dsTile(), kTile().transposed());
            if constexpr (kIsAsync)
                addToKeySums();
            dq.template wait<kIsAsync ? 2 : 0>();
            addToAccumulator(dq, corner);
        }
        if constexpr (!kIsAsync)
            addToKeySums();
        dv_.wait();
        dk_.wait();
    }

    /// Within a split, one thread makes all additions to an element, so their order is fixed.
    ROCM_CK_DEVICE void addToAccumulator(const QuerySums& dq, Corner corner) const {
        constexpr int kRun = Spec.pad_hdim_q == 1 ? 1 : QuerySums::kRun;
        const Rows<float> rows = accumulatorOf<Spec>(args_)
                                     .rows(scoring_.sequence, scoring_.queries, corner.head, split_)
                                     .from(corner.query);
        const float scale = args_.scalars[slot::RAW_SCALE].f32;
        const int cols = args_.tensors[slot::Q].lengths[3];
        unrolled<QuerySums::kRows>([&](int i) {
            if (corner.query + dq.row(i) >= scoring_.queries.length)
                return;
            float* first = rows[dq.row(i)] + dq.col(0);
#pragma unroll copiesOf(QuerySums::kCols / kRun)
            for (int j = 0; j < QuerySums::kCols; j += kRun) {
                Vector<float, kRun> sums;
                unrolled<kRun>([&](int r) { sums[r] = dq.get(i, j + r) * scale; });
                if (Spec.pad_hdim_q == 0 || dq.col(j) < cols)
                    atomicAdd<kRun>(first + (dq.col(j) - dq.col(0)), sums);
            }
        });
    }

    ROCM_CK_DEVICE float undrop() const {
        return Spec.has_dropout ? args_.scalars[gradient_slot::P_UNDROP].f32 : 1;
    }

    ROCM_CK_DEVICE void store() {
        forEachSum(dk_, [&](int, int, float& sum) { sum *= args_.scalars[slot::RAW_SCALE].f32; });
        if constexpr (Spec.has_dropout)
            forEachSum(dv_, [&](int, int, float& sum) { sum *= undrop(); });
        barrier();
        storeSums(dk_, kTile());
        storeSums(dv_, vTile());
        barrier();
        storeRows<Spec.pad_hdim_q, kThreads>(kTile(), args_.tensors[gradient_slot::DK],
                                             scoring_.keys, key_head_, key_);
        storeRows<Spec.pad_hdim_v, kThreads>(vTile(), args_.tensors[gradient_slot::DV],
                                             scoring_.keys, key_head_, key_);
        barrier();
    }

    const Args& args_;
    char* lds_;
    const Scoring<Spec>& scoring_;
    int key_head_;
    int key_;
    int split_;
    HeadLoader<QueryTile, Spec.pad_hdim_q, kThreads, kStages == 2> q_loader_;
    HeadLoader<QueryTile, Spec.pad_hdim_v, kThreads, kStages == 2> do_loader_;
    KeySums dk_;
    KeySums dv_;
};

} // namespace fmha

template <FmhaBwdDQDKDVSpec Spec>
struct KernelFor<Spec> {
    using Tile = fmha::GradientTile<Spec>;
    static constexpr KernelShape kShape{Spec.block_size, fmha::kLanes,
                                        Tile::kTiles.bytes(Spec.hdim_q), 2};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Args& args, char* lds) {
        if constexpr (Pass == 0)
            clearAccumulator(args);
        else
            addGradients(args, lds);
    }

private:
    ROCM_CK_DEVICE static void clearAccumulator(const Args& args) {
        constexpr int kRows = detail::fmha::kAccumulatorRows;
        constexpr int kRun = Spec.pad_hdim_q == 1 ? 1 : 4;
        const auto sequences = fmha::querySequences<Spec.mode>(args);
        const auto [sequence, tile] = sequences.template find<kRows>(blockIndex());
        const fmha::Span queries = sequences[sequence];
        const auto accumulator = fmha::accumulatorOf<Spec>(args);
        if (tile * kRows >= queries.length || blockIndex(1) >= accumulator.tensor.lengths[1])
            return;
        for (int split = accumulator.splits() - 1; split >= 0; --split) {
            const auto rows =
                accumulator.rows(sequence, queries, blockIndex(1), split).from(tile * kRows);
            fmha::forEachOwnRun<Spec.block_size, Spec.hdim_q, kRun>(
                smaller(kRows, queries.length - tile * kRows), accumulator.tensor.lengths[3],
                [&](int row, int col) {
                    storeVector<kRun>(rows[row] + col, Vector<float, kRun>{});
                });
        }
    }

    ROCM_CK_DEVICE static void addGradients(const Args& args, char* lds) {
        constexpr int kParts = Spec.block_n0 / Tile::kKeys;
        const int splits = fmha::accumulatorOf<Spec>(args).splits();
        const int split = Spec.is_deterministic ? blockIndex() : 0;
        if (split >= splits)
            return;
        const auto [sequence, tile] =
            Spec.is_deterministic
                ? fmha::TileOfSequence{blockIndex(2), split}
                : fmha::keySequences<Spec.mode>(args).template find<Spec.block_n0>(blockIndex());
        const fmha::Scoring<Spec> scoring(args, sequence);
#pragma nounroll
        for (int part = 0; Spec.is_deterministic || part < kParts; ++part) {
            const int key =
                (tile + part / kParts * splits) * Spec.block_n0 + part % kParts * Tile::kKeys;
            if (key >= scoring.keys.length)
                return;
            Tile(args, lds, scoring, key, split).run();
        }
    }
};

} // namespace rocm_ck::device
