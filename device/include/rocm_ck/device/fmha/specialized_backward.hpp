// Attention backward with producer and consumer waves. The scores are transposed: each wave has 16
// keys as its rows, so P and dS go from its registers straight into dV and dK. Only dQ needs all
// waves' dS, through LDS.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/backward_rows.hpp>
#include <rocm_ck/device/fmha/mapped_heads.hpp>
#include <rocm_ck/device/tile/added_sums.hpp>
#include <rocm_ck/device/tile/held_operand.hpp>

namespace rocm_ck::device::fmha {

template <auto Spec>
class SpecializedBackward {
    static constexpr int kHead = Spec.hdim_q;
    static constexpr int kKeys = Spec.block_n0;
    static constexpr int kQueries = detail::fmha::specializedQueries(kHead);
    static constexpr int kWaves = kKeys / kEdge;
    static constexpr int kConsumers = kWaves * 32;
    static constexpr int kStages = 2;

    using KeyTile = LdsTile<Spec.dtype, kKeys, kHead>;
    using QueryTile = LdsTile<Spec.dtype, kQueries, kHead>;
    using ScoreTile = LdsTile<Spec.dtype, kKeys, kQueries>;
    template <Dim3 Block>
    using ProductOf = BlockProduct<Spec.dtype, Spec.dtype, Block,
                                   wavesFor(Block.m, Block.n, kWaves), kWaveTile<Spec.dtype>, 32>;
    using Scores = ProductOf<Dim3{kKeys, kQueries, kHead}>;
    using KeySums = ProductOf<Dim3{kKeys, kHead, kQueries}>;
    using QuerySums = ProductOf<Dim3{kQueries, kHead, kKeys}>;
    using Held = tile::HeldOperand<Spec.dtype, Scores>;
    using Epilogue = tile::WaveEpilogue<KeySums>;
    using Tensor = MappedHeads<Spec.dtype>;
    using enum detail::fmha::BackwardMap;

    /// Of one step's queries.
    struct alignas(16) RowTerms {
        float lse[kQueries]; ///< infinite where P is to be 0; times log2(e) unless `is_coarse`
        float sums[kQueries];
        int is_coarse;
    };
    struct Shared {
        RowTerms terms[kStages];
        tile::Ring<1>::Barriers keys;
        typename tile::Ring<kStages>::Barriers queries;
        tile::Ring<2>::Barriers scores;
        tile::Ring<1>::Barriers gradients;
    };
    struct Rings {
        tile::Ring<1> keys;          ///< K and V
        tile::Ring<kStages> queries; ///< Q, dO and RowTerms
        tile::Ring<2> scores;        ///< dS, which the consumers fill themselves
        tile::Ring<1> gradients;     ///< dQ, which they fill for a producer
    };

    static constexpr int kQueriesAt = 2 * KeyTile::kBytes;
    static constexpr int kScoresAt = kQueriesAt + 2 * kStages * QueryTile::kBytes;
    static constexpr int kEpilogueAt = kScoresAt + 2 * ScoreTile::kBytes;
    static constexpr int kHeldAt = kEpilogueAt + kWaves * tile::kWaveEpilogueBytes;
    static constexpr int kSharedAt = kHeldAt + Held::kLdsBytes;

public:
    using Mapped = detail::WithTensorMaps<BackwardParameters, kMapCount>;
    static constexpr KernelShape kShape{kConsumers + tile::kProducerThreads, 32,
                                        kSharedAt + int{sizeof(Shared)}, 2};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const BackwardParameters& args, char* lds) {
        prepareRows<Spec, kShape.workgroup_size, Scores>(args, lds);
    }

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Mapped& mapped, char* lds) {
        const SpecializedBackward backward(mapped, lds);
        if (threadIndex() == kConsumers) {
            for (const TensorMap& map : mapped.maps)
                prefetchMap(map);
            const int lanes = backward.loadsInBulk() ? 1 : tile::kProducerThreads;
            tile::Ring<1>::start(backward.shared().keys, 2 * lanes, kWaves);
            tile::Ring<kStages>::start(backward.shared().queries, 2 * lanes + 32, kWaves);
            tile::Ring<2>::start(backward.shared().scores, kConsumers, kWaves);
            tile::Ring<1>::start(backward.shared().gradients, kConsumers, 1);
            fenceForBulk();
        }
        barrier();
        awaitEarlierKernels();
        tile::specializeWaves<kConsumers>([&](int lane) { backward.produce(lane); },
                                          [&] { backward.consume(); });
    }

private:
    struct Job {
        const Scoring<Spec>& scoring;
        int key_head;
        int key;
        Range queries; ///< from the start of a step; empty if none sees the keys

        ROCM_CK_DEVICE bool hasSteps() const { return queries.begin < queries.end; }
        ROCM_CK_DEVICE BoxCorner corner() const { return {0, key, key_head, scoring.sequence}; }
    };

    ROCM_CK_DEVICE SpecializedBackward(const Mapped& mapped, char* lds)
        : mapped_(mapped), args_(mapped.plain), lds_(lds) {}

    ROCM_CK_DEVICE bool loadsInBulk() const {
        const auto& is_mapped = mapped_.is_mapped;
        return is_mapped[kQMap] && is_mapped[kKMap] && is_mapped[kVMap] && is_mapped[kDoMap];
    }
    /// It takes a producer wave that has nothing to load.
    ROCM_CK_DEVICE bool addsInBulk() const { return loadsInBulk() && mapped_.is_mapped[kDqMap]; }
    ROCM_CK_DEVICE Shared& shared() const { return *reinterpret_cast<Shared*>(lds_ + kSharedAt); }
    ROCM_CK_DEVICE Rings rings() const {
        return {tile::Ring<1>(shared().keys), tile::Ring<kStages>(shared().queries),
                tile::Ring<2>(shared().scores), tile::Ring<1>(shared().gradients)};
    }
    ROCM_CK_DEVICE KeyTile kTile(int zero = 0) const { return tileAt<KeyTile>(lds_, zero); }
    ROCM_CK_DEVICE KeyTile vTile(int zero = 0) const { return kTile(zero + 1); }
    ROCM_CK_DEVICE QueryTile qTile(int stage) const {
        return tileAt<QueryTile>(lds_ + kQueriesAt, stage);
    }
    ROCM_CK_DEVICE QueryTile doTile(int stage) const { return qTile(kStages + stage); }

    template <class Visit>
    ROCM_CK_DEVICE void forEachJob(Visit visit) const {
        const int sharing = args_.heads_per_key_head;
        forEachOwnTile<Spec.mask_type != FmhaMaskType::NO_MASK>(
            args_.keys.count, args_.heads_k, (args_.keys.rows + kKeys - 1) / kKeys,
            [&](int sequence, int head, int tile) {
                const Scoring<Spec> scoring(args_, sequence);
                const Range seeing = sharing > 0 ? scoring.queriesOf(tile * kKeys, kKeys) : Range{};
                [[clang::always_inline]] visit(
                    Job{scoring, head, tile * kKeys, inSteps<kQueries>(seeing)});
            });
    }

    /// Along the queries of one head after another.
    template <class Visit>
    ROCM_CK_DEVICE void forEachStep(const Job& job, Visit visit) const {
        Corner corner{job.key_head * args_.heads_per_key_head, job.queries.begin, job.key};
        const int end_head = corner.head + args_.heads_per_key_head;
#pragma nounroll
        do {
            [[clang::always_inline]] visit(corner);
            const bool wraps = corner.query + kQueries >= job.queries.end;
            corner.query = wraps ? job.queries.begin : corner.query + kQueries;
            corner.head += wraps ? 1 : 0;
        } while (corner.head < end_head);
    }

    ROCM_CK_DEVICE void produce(int lane) const {
        if (!loadsInBulk())
            fillRings(lane, [&](Tensor from, auto tile, BoxCorner at, PhaseBarrier& full) {
                from.loadByLanes(tile, at, full, lane);
            });
        else if (lane < 32)
            fillRings(lane, [&](Tensor from, auto tile, BoxCorner at, PhaseBarrier& full) {
                if (lane == 0)
                    from.loadInBulk(tile, at, full);
            });
        else if (lane == 32 && addsInBulk())
            sendQueryGradients();
    }

    ROCM_CK_DEVICE void sendQueryGradients() const {
        tile::Ring<1> ring = rings().gradients;
        forEachJob([&](const Job& job) {
            if (job.hasSteps())
                forEachStep(job, [&](Corner corner) {
                    ring.awaitFull();
                    tile::AddedSums<QuerySums>::send(
                        lds_ + kEpilogueAt, mapped_.maps[kDqMap],
                        {0, corner.query, corner.head, job.scoring.sequence});
                    ring.releaseAndAdvance();
                });
        });
    }

    /// A job's first queries come before its keys, for which the last job must end.
    template <class Load>
    ROCM_CK_DEVICE void fillRings(int lane, Load load) const {
        const auto& maps = mapped_.maps;
        const Tensor q{args_.q, maps[kQMap], args_.queries.rows, args_.hdim_q};
        const Tensor k{args_.k, maps[kKMap], args_.keys.rows, args_.hdim_q};
        const Tensor v{args_.v, maps[kVMap], args_.keys.rows, args_.hdim_v};
        const Tensor d_out{args_.d_out, maps[kDoMap], args_.queries.rows, args_.hdim_v};
        Rings rings = this->rings();
        forEachJob([&](const Job& job) {
            if (!job.hasSteps())
                return;
            bool is_first = true;
            forEachStep(job, [&](Corner corner) {
                const BoxCorner at{0, corner.query, corner.head, job.scoring.sequence};
                const int stage = rings.queries.stage();
                PhaseBarrier& full = rings.queries.awaitVacant();
                [[clang::always_inline]] load(q, qTile(stage), at, full);
                [[clang::always_inline]] load(d_out, doTile(stage), at, full);
                if (lane < 32) {
                    loadTerms(job.scoring, corner, lane, shared().terms[stage]);
                    full.arrive();
                }
                rings.queries.advance();
                if (is_first) {
                    PhaseBarrier& landed = rings.keys.awaitVacant();
                    [[clang::always_inline]] load(k, kTile(), job.corner(), landed);
                    [[clang::always_inline]] load(v, vTile(), job.corner(), landed);
                    rings.keys.advance();
                }
                is_first = false;
            });
        });
    }

    ROCM_CK_DEVICE void loadTerms(const Scoring<Spec>& scoring, Corner corner, int lane,
                                  RowTerms& to) const {
        const auto all_lse = rowsOf<const float>(args_.lse, scoring.queries, corner.head);
        const auto row_sums = rowsOf<const float>(args_.row_sums, scoring.queries, corner.head);
        float lse[kQueries / 32];
        float sums[kQueries / 32];
        unrolled<kQueries / 32>([&](int i) {
            const int query = corner.query + i * 32 + lane;
            const bool exists = query < scoring.queries.length;
            lse[i] = exists ? *all_lse[query] : -kInfinity;
            sums[i] = exists ? *row_sums[query] : 0;
        });
        int is_coarse = 0;
        unrolled<kQueries / 32>([&](int i) { is_coarse |= int{isCoarse(lse[i])}; });
        is_coarse = reduceByXor<32>(is_coarse, 32, [](int a, int b) { return a | b; });
        unrolled<kQueries / 32>([&](int i) {
            to.lse[i * 32 + lane] =
                lse[i] == -kInfinity ? kInfinity : lse[i] * (is_coarse != 0 ? 1 : kLog2E);
            to.sums[i * 32 + lane] = sums[i];
        });
        if (lane == 0)
            to.is_coarse = is_coarse;
    }

    ROCM_CK_DEVICE void consume() const {
        Rings rings = this->rings();
        Epilogue epilogue(lds_ + kEpilogueAt);
        // Copies of these begin without a shuffle for their wave's number.
        const Scores no_scores;
        const QuerySums no_sums;
        forEachJob([&](const Job& job) {
            KeySums dk;
            KeySums dv;
            if (job.hasSteps()) {
                rings.keys.awaitFull();
                // dQ takes turns with dK and dV in the epilogue's LDS.
                epilogue.finish();
                syncWave();
                forEachStep(job, [&](Corner corner) {
                    step(job.scoring, corner, rings, no_scores, no_sums, dk, dv);
                });
                rings.keys.releaseAndAdvance();
                rings.gradients.awaitVacant();
            }
            dk.unhoistPlaces();
            dv.unhoistPlaces();
            forEachSum(dk, [&](int, int, float& sum) { sum *= args_.scale; });
            Tensor{args_.d_k, mapped_.maps[kDkMap], args_.keys.rows, args_.hdim_q}.store(
                epilogue, dk, job.corner(), mapped_.is_mapped[kDkMap]);
            Tensor{args_.d_v, mapped_.maps[kDvMap], args_.keys.rows, args_.hdim_v}.store(
                epilogue, dv, job.corner(), mapped_.is_mapped[kDvMap]);
        });
        epilogue.finish();
    }

    ROCM_CK_DEVICE void step(const Scoring<Spec>& scoring, Corner corner, Rings& rings,
                             const Scores& no_scores, QuerySums dq, KeySums& dk,
                             KeySums& dv) const {
        const int stage = rings.queries.stage();
        const RowTerms& terms = shared().terms[stage];
        Scores p = no_scores;
        Scores ds = no_scores;
        rings.queries.awaitFull();
        // Once the products have begun, they leave little of LDS's bandwidth.
        const bool is_coarse = opaque(terms.is_coarse) != 0;
        const Terms lse = termsOf(p, terms.lse);
        // K and V never move. If ptxas knew, it would keep a register for each slice of them.
        const int zero = opaque(stage) >> 2;
        p.multiply(kTile(zero), qTile(stage));
        ds.multiply(vTile(zero), doTile(stage));
        p.template wait<1>();
        const auto subtract_sums = [&] {
            withTerms(ds, termsOf(p, terms.sums),
                      [](float gradient, float sum) { return gradient - sum; });
        };
        const bool is_capped = scoring.softcap() > 0;
        if (is_capped) {
            ds.wait();
            subtract_sums();
            forEachSum(ds, [&](int i, int j, float& gradient) {
                const float capped = scoring.capped(p.get(i, j));
                gradient *= 1 - capped * capped;
            });
        }
        exponentiate(scoring, corner, lse, is_coarse, p);
        ds.wait();
        if (!is_capped)
            subtract_sums();
        forEachSum(ds, [&](int i, int j, float& gradient) { gradient *= p.get(i, j); });

        Held weights(lds_ + kHeldAt);
        weights.take(p);
        dv.accumulate(weights.tile, doTile(stage).transposed());
        Held gradients(lds_ + kHeldAt);
        gradients.take(ds);
        dk.accumulate(gradients.tile, qTile(stage).transposed());

        const auto ds_tile = tileAt<ScoreTile>(lds_ + kScoresAt, rings.scores.stage());
        PhaseBarrier& stored = rings.scores.awaitVacant();
        gradients.storeTo(ds_tile);
        fenceForBulk();
        stored.arrive();
        if constexpr (kIsCpu)
            syncWave(); // or the last lane to arrive would run ahead of its wave
        rings.scores.awaitFull();
        dq.multiply(ds_tile.transposed(), kTile(zero).transposed());
        dv.template wait<1>();
        dk.template wait<1>();
        rings.queries.releaseAndAdvance();
        dq.wait();
        rings.scores.releaseAndAdvance();
        dq.unhoistPlaces();
        addQueryGradient(scoring, corner, dq, rings.gradients);
    }

    /// Those of a lane's queries.
    using Terms = std::array<Vector<float, Scores::kRun>, Scores::kCols / Scores::kRun>;

    ROCM_CK_DEVICE static Terms termsOf(const Scores& scores, const float* all) {
        Terms terms;
        unrolled<Scores::kCols / Scores::kRun>([&](int run) {
            terms[run] = loadVector<Scores::kRun>(all + scores.col(run * Scores::kRun));
        });
        return terms;
    }

    /// Replaces each sum with `combine(sum, term)`.
    template <class Combine>
    ROCM_CK_DEVICE static void withTerms(Scores& scores, const Terms& terms, Combine combine) {
        forEachSum(scores, [&](int, int j, float& sum) {
            sum = combine(sum, terms[j / Scores::kRun][j % Scores::kRun]);
        });
    }

    ROCM_CK_DEVICE static void exponentiate(const Scoring<Spec>& scoring, Corner corner,
                                            const Terms& lse, bool is_coarse, Scores& p) {
        TransposedSums<Scores> by_query{p};
        scoring.template finish<kQueries, kKeys>(by_query, corner);
        if (is_coarse) [[unlikely]] {
            keepBranch();
            // This rounds as forward did, so that a row's peak comes to exactly 0.
            withTerms(p, lse, [&](float score, float term) {
                const float below = roundedProduct(score, scoring.naturalScale()) - term;
                return exponential2(below > 0 ? 0 : below * kLog2E);
            });
        } else {
            withTerms(p, lse, [&](float score, float term) {
                return exponential2(score * scoring.exponentScale() - term);
            });
        }
    }

    ROCM_CK_DEVICE void addQueryGradient(const Scoring<Spec>& scoring, Corner corner,
                                         const QuerySums& dq, tile::Ring<1>& ring) const {
        if (addsInBulk()) [[likely]] {
            PhaseBarrier& laid = ring.awaitVacant();
            tile::AddedSums<QuerySums>::lay(dq, args_.scale, lds_ + kEpilogueAt);
            laid.arrive();
            ring.advance();
        } else {
            addToAccumulator<Spec>(args_, scoring, dq, corner, 0, args_.scale);
        }
    }

    const Mapped& mapped_;
    const BackwardParameters& args_;
    char* lds_;
};

} // namespace rocm_ck::device::fmha
