// Attention backward, main kernel. A workgroup keeps some rows of K and V, and walks along the
// queries of every head that shares them. It recomputes P from the log-sum-exp, sums dK and dV in
// registers, and adds its share of dQ to DQ_ACC.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/floating_scale.hpp>
#include <rocm_ck/device/fmha/row_statistics.hpp>
#include <rocm_ck/ops/fmha_bwd/general_spec.hpp>

namespace rocm_ck::device {
namespace fmha {

using detail::fmha::BackwardParameters;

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

template <auto Spec>
using AccumulatorOf = Accumulator<Spec.mode, Spec.is_deterministic>;

/// Computes one tile of dK and of dV.
template <auto Spec>
class GradientTile {
public:
    static constexpr BackwardTiles kTiles = backwardTiles(Spec);
    static constexpr int kKeys = kTiles.keys;
    static constexpr int kQueries = kTiles.queries;
    using Scores =
        Product<Spec.dtype, Dim3{kQueries, kKeys, Spec.hdim_q}, Spec.block_size / kLanes>;

    ROCM_CK_DEVICE GradientTile(const BackwardParameters& args, char* lds,
                                const Scoring<Spec>& scoring, int first_key, int split)
        : args_(args), lds_(lds), scoring_(scoring), key_head_(blockIndex(1)), key_(first_key),
          split_(split) {}

    ROCM_CK_DEVICE void run() {
        // DBIAS needs its zeros where the mask hides whole tiles.
        const Range seeing =
            hasBiasGrad() ? Range{0, scoring_.queries.length} : scoring_.queriesOf(key_, kKeys);
        if (seeing.begin < seeing.end && args_.heads_per_key_head > 0)
            walk({seeing.begin & -kQueries, seeing.end});
        store();
    }

private:
    static constexpr int kStages = kTiles.stages;
    static constexpr int kThreads = Spec.block_size;
    static constexpr int kHead = Spec.hdim_q;
    static constexpr bool kRescales = kFlushesInputs<Spec.dtype>;
    /// P is held times 2 to this power.
    static constexpr int kLift = kRescales ? kHalfHeadroom : 0;
    using KeyTile = LdsTile<Spec.dtype, kKeys, kHead>;
    using QueryTile = LdsTile<Spec.dtype, kQueries, kHead>;
    using ScoreTile = LdsTile<Spec.dtype, kQueries, kKeys>;
    using KeySums = Product<Spec.dtype, Dim3{kKeys, kHead, kQueries}, kThreads / kLanes>;
    using QuerySums = Product<Spec.dtype, Dim3{kQueries, kHead, kKeys}, kThreads / kLanes>;
    static_assert(KeySums::kAccumulatorThreads == kThreads, "every wave holds a part of dK and dV");

    ROCM_CK_DEVICE bool hasBiasGrad() const {
        return Spec.has_bias_grad && (!kIsGeneral<Spec> || args_.d_bias.rows.ptr != nullptr);
    }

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
        HeadCopy<KeyTile, Spec.pad_hdim_q, kThreads> k_copy;
        HeadCopy<KeyTile, Spec.pad_hdim_v, kThreads> v_copy;
        k_copy.load(kTile(), scoring_.keyRows(key_head_, key_));
        v_copy.load(vTile(), scoring_.valueRows(key_head_, key_));
        k_copy.commit(kTile());
        v_copy.commit(vTile());
    }

    /// Along the queries of one head after another.
    struct Step {
        Corner corner;
        Range queries;
        int end_head;

        ROCM_CK_DEVICE bool exists() const { return corner.head < end_head; }
        ROCM_CK_DEVICE Step next() const {
            const bool wraps = corner.query + kQueries >= queries.end;
            return {{corner.head + (wraps ? 1 : 0), wraps ? queries.begin : corner.query + kQueries,
                     corner.key},
                    queries,
                    end_head};
        }
    };

    struct QueryProducer {
        static constexpr int kStageBytes = QueryTile::kBytes;

        const GradientTile& owner;
        HeadCopy<QueryTile, Spec.pad_hdim_q, kThreads, kStages == 2> q{};
        HeadCopy<QueryTile, Spec.pad_hdim_v, kThreads, kStages == 2> d_out{};

        ROCM_CK_DEVICE void load(Step step, tile::Stage stage) {
            const auto [head, query, key] = step.corner;
            q.load(owner.qTile(stage.index), owner.scoring_.queryRows(head, query));
            d_out.load(owner.doTile(stage.index), headSource<Spec.dtype, Spec.pad_hdim_v>(
                                                      owner.args_.d_out, owner.args_.hdim_v,
                                                      owner.scoring_.queries, head, query));
        }
        ROCM_CK_DEVICE void commit(tile::Stage stage) const {
            q.commit(owner.qTile(stage.index));
            d_out.commit(owner.doTile(stage.index));
        }
    };

    ROCM_CK_DEVICE void walk(Range range) {
        const int head = key_head_ * args_.heads_per_key_head;
        loadKeys();
        QueryProducer queries{*this};
        tile::runPrefetching<kStages>(
            Step{{head, range.begin, key_}, range, head + args_.heads_per_key_head}, queries,
            [&](Step step, tile::Stage stage, auto prefetch) {
                // A copy that waits in registers starts only once the scores have left them.
                if constexpr (kHasLargeTiles)
                    prefetch();
                storeScores(step.corner, stage.index);
                operandBarrier();
                if constexpr (!kHasLargeTiles)
                    prefetch();
                addProducts(step.corner, stage.index);
                if (hasBiasGrad())
                    scoring_.template fillTile<Stored<Spec.dtype>, kQueries, kKeys, kThreads>(
                        args_.d_bias, step.corner,
                        [&](int row, int col) { return dsAt(row, col); });
                scoring_.template recordDraws<kQueries, kKeys, kThreads>(step.corner);
                if constexpr (kStages == 1)
                    barrier();
            });
    }

    /// Leaves in LDS P after dropout, and dS.
    ROCM_CK_DEVICE void storeScores(Corner corner, int stage) {
        if constexpr (kRescales) {
            float held[Scores::kRows][Scores::kCols] = {};
            float largest = 0;
            if (takesPart<Scores, kThreads>()) {
                Scores ds = makeScores(corner, stage);
                forEachSum(ds, [&](int i, int j, float value) {
                    held[i][j] = value;
                    largest = __builtin_fmaxf(largest, __builtin_fabsf(value));
                });
            }
            const float fall = ds_scale_.admit(largest, reinterpret_cast<char*>(dsTile().base));
            if (fall < 1)
                forEachSum(dk_, [&](int, int, float& sum) { sum *= fall; });
            if (takesPart<Scores, kThreads>()) {
                Scores ds;
                forEachSum(ds, [&](int i, int j, float& value) {
                    value = held[i][j] * ds_scale_.factor();
                });
                storeSums(ds, dsTile());
            }
        } else if (takesPart<Scores, kThreads>()) {
            storeSums(makeScores(corner, stage), dsTile());
        }
    }

    /// What undoes the factors in the stored dS.
    ROCM_CK_DEVICE float dsUnit() const {
        return kRescales ? ds_scale_.inverse() / (1 << kLift) : 1;
    }

    ROCM_CK_DEVICE Stored<Spec.dtype> dsAt(int row, int col) const {
        const auto stored = *dsTile().at(row, col);
        return kRescales ? narrow<Spec.dtype>(widen<Spec.dtype>(stored) * dsUnit()) : stored;
    }

    /// Rows past the end read the last one's.
    ROCM_CK_DEVICE const float* ofRow(const Heads& tensor, int head, int query) const {
        return rowsOf<const float>(tensor, scoring_.queries,
                                   head)[smaller(query, scoring_.queries.length - 1)];
    }

    /// Stores P, and returns dS = P (dP - D).
    ROCM_CK_DEVICE Scores makeScores(Corner corner, int stage) const {
        Scores p;
        Scores ds;
        if constexpr (kIsGeneral<Spec>) {
            p.unhoistCols();
            ds.unhoistCols();
        }
        multiply(p, qTile(stage), kTile());
        multiply(ds, doTile(stage), vTile());
        float lse[Scores::kRows];
        float row_sum[Scores::kRows];
        unrolled<Scores::kRows>([&](int i) {
            const int query = corner.query + p.row(i);
            lse[i] = *ofRow(args_.lse, corner.head, query);
            if (query >= scoring_.queries.length)
                lse[i] = -kInfinity;
            row_sum[i] = *ofRow(args_.row_sums, corner.head, query) * scoring_.keepProbability();
        });

        p.template wait<1>();
        exponentiate(p, corner, lse);
        if constexpr (!Spec.has_dropout)
            storeSums(p, pTile());
        ds.wait();
        scoring_.dropOut(p, corner, [&](int i, int j, float probability, bool kept) {
            ds.set(i, j, probability * ((kept ? ds.get(i, j) * undrop() : 0) - row_sum[i]));
        });
        if constexpr (Spec.has_dropout)
            storeSums(p, pTile());
        // Multiplying anew takes no registers from kernels that have no cap.
        if (scoring_.softcap() > 0) {
            Scores products;
            multiply(products, qTile(stage), kTile());
            products.wait();
            forEachSum(ds, [&](int i, int j, float& gradient) {
                const float capped = scoring_.capped(products.get(i, j));
                gradient *= 1 - capped * capped;
            });
        }
        return ds;
    }

    ROCM_CK_DEVICE void exponentiate(Scores& p, Corner corner,
                                     const float (&lse)[Scores::kRows]) const {
        scoring_.template finish<kQueries, kKeys>(p, corner);
        float peak[Scores::kRows];
        float base[Scores::kRows];
        bool is_huge = false;
        unrolled<Scores::kRows>([&](int i) {
            // Subtracting infinity makes P zero in rows that see no key, or lie past the end.
            peak[i] = lse[i] == -kInfinity ? kInfinity : lse[i];
            base[i] = peak[i] * kLog2E - kLift;
            is_huge |= isCoarse(lse[i]);
        });
        if (is_huge) [[unlikely]] {
            keepBranch();
            unrolled<Scores::kRows>([&](int i) {
                base[i] = -kLift;
                if (Spec.bias_type == FmhaBiasType::ELEMENTWISE &&
                    args_.statistics.ptr != nullptr && isCoarse(lse[i])) {
                    const float* measured =
                        ofRow(args_.statistics, corner.head, corner.query + p.row(i));
                    peak[i] = measured[0];
                    base[i] += measured[1];
                }
            });
            // This rounds as forward did, so that a row's peak comes to exactly 0.
            const float scale = scoring_.naturalScale();
            forEachSum(p, [&](int i, int, float& score) {
                const float below = roundedProduct(score, scale) - peak[i];
                score = below > 0 ? 0 : below * reciprocal(scale);
            });
        }
        forEachSum(p, [&](int i, int, float& score) {
            score = exponential2(score * scoring_.exponentScale() - base[i]);
        });
    }

    /// The additions to DQ_ACC run while the other two products do.
    ROCM_CK_DEVICE void addProducts(Corner corner, int stage) {
        constexpr bool kIsAsync = QuerySums::kIsAsync && QuerySums::kAccumulatorThreads == kThreads;
        const auto addToKeySums = [&]() __attribute__((always_inline)) {
            accumulate(dv_, pTile().transposed(), doTile(stage).transposed());
            accumulate(dk_, dsTile().transposed(), qTile(stage).transposed());
        };
        if (takesPart<QuerySums, kThreads>()) {
            QuerySums dq;
            if constexpr (kIsGeneral<Spec>)
                dq.unhoistCols();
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
        const Rows<float> rows = AccumulatorOf<Spec>{args_.d_q}
                                     .rows(scoring_.sequence, scoring_.queries, corner.head, split_)
                                     .from(corner.query);
        const float scale = args_.scale * dsUnit();
        const int cols = args_.hdim_q;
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

    ROCM_CK_DEVICE float undrop() const { return Spec.has_dropout ? args_.undrop : 1; }

    ROCM_CK_DEVICE void store() {
        if constexpr (kIsGeneral<Spec>) {
            dk_.unhoistCols();
            dv_.unhoistCols();
        }
        forEachSum(dk_, [&](int, int, float& sum) { sum *= args_.scale * dsUnit(); });
        if constexpr (Spec.has_dropout || kRescales)
            forEachSum(dv_, [&](int, int, float& sum) { sum *= undrop() / (1 << kLift); });
        barrier();
        storeSums(dk_, kTile());
        storeSums(dv_, vTile());
        barrier();
        storeRows<Spec.pad_hdim_q, kThreads>(kTile(), args_.d_k, args_.hdim_q, scoring_.keys,
                                             key_head_, key_);
        storeRows<Spec.pad_hdim_v, kThreads>(vTile(), args_.d_v, args_.hdim_v, scoring_.keys,
                                             key_head_, key_);
        barrier();
    }

    const BackwardParameters& args_;
    char* lds_;
    const Scoring<Spec>& scoring_;
    int key_head_;
    int key_;
    int split_;
    FloatingScale<kThreads> ds_scale_;
    KeySums dk_;
    KeySums dv_;
};

template <auto Spec>
struct BackwardKernel {
    using Tile = GradientTile<Spec>;
    static constexpr KernelShape kShape{Spec.block_size, kLanes, Tile::kTiles.bytes(Spec.hdim_q),
                                        2};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const BackwardParameters& args, char* lds) {
        if constexpr (Pass == 0 && kIsGeneral<Spec>)
            sumSinkGradient(args, lds);
        if constexpr (Pass == 0)
            prepareRows(args, lds);
        else
            addGradients(args, lds);
    }

private:
    static constexpr int kRows = detail::fmha::kAccumulatorRows;

    /// One workgroup takes all rows of a head, so that their order is fixed.
    ROCM_CK_DEVICE static void sumSinkGradient(const BackwardParameters& args, char* lds) {
        const int head = blockIndex(1);
        if (args.d_sinks.ptr == nullptr || blockIndex(0) + blockIndex(2) > 0 ||
            head >= args.heads_q)
            return;
        float sum = 0;
#pragma nounroll
        for (int sequence = 0; sequence < args.queries.count; ++sequence) {
            const Scoring<Spec> scoring(args, sequence);
            const float sink = scoring.sinkOf(head);
            const auto lse = rowsOf<const float>(args.lse, scoring.queries, head);
            const auto row_sums = rowsOf<const float>(args.row_sums, scoring.queries, head);
#pragma nounroll
            for (int row = threadIndex(); row < scoring.queries.length; row += Spec.block_size)
                sum -= sink == -kInfinity ? 0 : exponential(sink - *lse[row]) * *row_sums[row];
        }
        rowwise::Team<Spec.block_size> all(__builtin_ctz(Spec.block_size), lds);
        sum = all.reduce(sum, rowwise::Plus{}) * args.keep_probability;
        if (threadIndex() == 0)
            static_cast<float*>(
                const_cast<void*>(args.d_sinks.ptr))[head * args.d_sinks.strides[0]] = sum;
        barrier();
    }

    /// Clears DQ_ACC, and measures the rows whose log-sum-exp is too coarse.
    ROCM_CK_DEVICE static void prepareRows(const BackwardParameters& args, char* lds) {
        constexpr int kRun = Spec.pad_hdim_q == 1 ? 1 : 4;
        const auto [sequence, tile] =
            Sequences<Spec.mode>{args.queries}.template find<kRows>(blockIndex());
        const Scoring<Spec> scoring(args, sequence);
        const AccumulatorOf<Spec> accumulator{args.d_q};
        const int first = tile * kRows;
        const int count = smaller(kRows, scoring.queries.length - first);
        if (count <= 0 || blockIndex(1) >= args.heads_q)
            return;
        for (int split = accumulator.splits() - 1; split >= 0; --split) {
            const auto rows =
                accumulator.rows(sequence, scoring.queries, blockIndex(1), split).from(first);
            forEachOwnRun<Spec.block_size, Spec.hdim_q, kRun>(
                count, args.hdim_q, [&](int row, int col) {
                    storeVector<kRun>(rows[row] + col, Vector<float, kRun>{});
                });
        }
        if constexpr (Spec.bias_type == FmhaBiasType::ELEMENTWISE) {
#pragma nounroll
            for (int row = 0; row < count && args.statistics.ptr != nullptr; row += Tile::kQueries)
                RowStatistics<Spec, typename Tile::Scores>::measure(args, scoring, blockIndex(1),
                                                                    first + row, lds);
        }
    }

    ROCM_CK_DEVICE static void addGradients(const BackwardParameters& args, char* lds) {
        constexpr int kParts = Spec.block_n0 / Tile::kKeys;
        const bool is_deterministic =
            kIsGeneral<Spec> ? args.is_deterministic : Spec.is_deterministic;
        const int splits = AccumulatorOf<Spec>{args.d_q}.splits();
        const int split = is_deterministic ? blockIndex() : 0;
        if (split >= splits)
            return;
        const auto [sequence, tile] =
            is_deterministic
                ? TileOfSequence{blockIndex(2), split}
                : Sequences<Spec.mode>{args.keys}.template find<Spec.block_n0>(blockIndex());
        const Scoring<Spec> scoring(args, sequence);
#pragma nounroll
        for (int part = 0; is_deterministic || part < kParts; ++part) {
            const int key =
                (tile + part / kParts * splits) * Spec.block_n0 + part % kParts * Tile::kKeys;
            if (key >= scoring.keys.length)
                return;
            Tile(args, lds, scoring, key, split).run();
        }
    }
};

} // namespace fmha

template <FmhaBwdDQDKDVSpec Spec>
struct KernelFor<Spec> : fmha::BackwardKernel<Spec> {};

template <FmhaBwdGeneralSpec Spec>
struct KernelFor<Spec> : fmha::BackwardKernel<Spec> {};

} // namespace rocm_ck::device
