// Attention backward, main kernel. A workgroup keeps some rows of K and V, and walks along the
// queries of every head that shares them. It recomputes P from the log-sum-exp, sums dK and dV in
// registers, and adds its share of dQ to DQ_ACC.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/backward_products.hpp>
#include <rocm_ck/device/fmha/backward_rows.hpp>
#include <rocm_ck/device/fmha/floating_scale.hpp>
#include <rocm_ck/device/fmha/specialized_backward.hpp>
#include <rocm_ck/ops/fmha_bwd/general_spec.hpp>

namespace rocm_ck::device {
namespace fmha {

/// Computes one tile of dK and of dV.
template <auto Spec>
class GradientTile {
public:
    using Products =
        std::conditional_t<kHasTunedProducts<Spec>, TunedProducts<Spec>, PortableProducts<Spec>>;
    using Scores = typename Products::Scores;
    static constexpr BackwardTiles kTiles = Products::kTiles;
    static constexpr int kKeys = kTiles.keys;
    static constexpr int kQueries = kTiles.queries;

    ROCM_CK_DEVICE GradientTile(const BackwardParameters& args, char* lds,
                                const Scoring<Spec>& scoring, int first_key, int split)
        : args_(args), lds_{lds}, scoring_(scoring), key_head_(blockIndex(1)), key_(first_key),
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
    static constexpr bool kIsTuned = kHasTunedProducts<Spec>;
    using Lds = typename Products::Lds;
    using KeyTile = typename Lds::KeyTile;
    using QueryTile = typename Lds::QueryTile;

    /// The log-sum-exp and D of a lane's rows.
    struct RowTerms {
        float lse[Scores::kRows];
        float sums[Scores::kRows];
    };

    ROCM_CK_DEVICE bool hasBiasGrad() const {
        return Spec.has_bias_grad && (!kIsGeneral<Spec> || args_.d_bias.rows.ptr != nullptr);
    }

    ROCM_CK_DEVICE void loadKeys() const {
        HeadCopy<KeyTile, Spec.pad_hdim_q, kThreads, true, true> k_copy;
        HeadCopy<KeyTile, Spec.pad_hdim_v, kThreads, true, true> v_copy;
        k_copy.load(lds_.k(), scoring_.keyRows(key_head_, key_));
        v_copy.load(lds_.v(), scoring_.valueRows(key_head_, key_));
        k_copy.commit(lds_.k());
        v_copy.commit(lds_.v());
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
            q.load(owner.lds_.q(stage.index), owner.scoring_.queryRows(head, query));
            d_out.load(owner.lds_.dOut(stage.index), headSource<Spec.dtype, Spec.pad_hdim_v>(
                                                         owner.args_.d_out, owner.args_.hdim_v,
                                                         owner.scoring_.queries, head, query));
        }
        ROCM_CK_DEVICE void commit(tile::Stage stage) const {
            q.commit(owner.lds_.q(stage.index));
            d_out.commit(owner.lds_.dOut(stage.index));
        }
    };

    ROCM_CK_DEVICE void walk(Range range) {
        const int head = key_head_ * args_.heads_per_key_head;
        loadKeys();
        const Products products(lds_);
        QueryProducer queries{*this};
        tile::runPrefetching<kStages>(
            Step{{head, range.begin, key_}, range, head + args_.heads_per_key_head}, queries,
            [&](Step step, tile::Stage stage, auto prefetch) {
                // Loads return in order, so those that are needed first go first. Where registers
                // are few, a copy starts only once the scores have left them.
                const RowTerms terms = kIsTuned ? loadTerms(step.corner) : RowTerms{};
                if constexpr (kHasLargeTiles || kIsTuned)
                    prefetch();
                storeScores(products, step.corner, stage.index, terms);
                kIsTuned ? ldsBarrier() : operandBarrier();
                if constexpr (!kHasLargeTiles && !kIsTuned)
                    prefetch();
                products.addGradients(dk_, dv_, stage.index, [&](const auto& dq) {
                    addToAccumulator<Spec>(args_, scoring_, dq, step.corner, split_,
                                           args_.scale * dsUnit());
                });
                if (hasBiasGrad())
                    scoring_.template fillTile<Stored<Spec.dtype>, kQueries, kKeys, kThreads>(
                        args_.d_bias, step.corner,
                        [&](int row, int col) { return dsAt(row, col); });
                scoring_.template recordDraws<kQueries, kKeys, kThreads>(step.corner);
                if constexpr (kStages == 1)
                    kIsTuned ? ldsBarrier() : barrier();
            });
    }

    /// Leaves in LDS P after dropout, and dS.
    ROCM_CK_DEVICE void storeScores(const Products& products, Corner corner, int stage,
                                    const RowTerms& terms) {
        if constexpr (kRescales) {
            float held[Scores::kRows][Scores::kCols] = {};
            float largest = 0;
            if (takesPart<Scores, kThreads>()) {
                Scores ds = makeScores(products, corner, stage, terms);
                forEachSum(ds, [&](int i, int j, float value) {
                    held[i][j] = value;
                    largest = __builtin_fmaxf(largest, __builtin_fabsf(value));
                });
            }
            const float fall = ds_scale_.admit(largest, reinterpret_cast<char*>(lds_.ds().base));
            if (fall < 1)
                forEachSum(dk_, [&](int, int, float& sum) { sum *= fall; });
            if (takesPart<Scores, kThreads>()) {
                Scores ds;
                forEachSum(ds, [&](int i, int j, float& value) {
                    value = held[i][j] * ds_scale_.factor();
                });
                storeSums(ds, lds_.ds());
            }
        } else if (takesPart<Scores, kThreads>()) {
            storeSums(makeScores(products, corner, stage, terms), lds_.ds());
        }
    }

    /// What undoes the factors in the stored dS.
    ROCM_CK_DEVICE float dsUnit() const {
        return kRescales ? ds_scale_.inverse() / (1 << kLift) : 1;
    }

    ROCM_CK_DEVICE Stored<Spec.dtype> dsAt(int row, int col) const {
        const auto stored = *lds_.ds().at(row, col);
        return kRescales ? narrow<Spec.dtype>(widen<Spec.dtype>(stored) * dsUnit()) : stored;
    }

    /// Rows past the end read the last one's.
    ROCM_CK_DEVICE const float* ofRow(const Heads& tensor, int head, int query) const {
        return rowsOf<const float>(tensor, scoring_.queries,
                                   head)[smaller(query, scoring_.queries.length - 1)];
    }

    ROCM_CK_DEVICE RowTerms loadTerms(Corner corner) const {
        const Scores places;
        RowTerms terms;
        unrolled<Scores::kRows>([&](int i) {
            terms.lse[i] = *ofRow(args_.lse, corner.head, corner.query + places.row(i));
            terms.sums[i] = *ofRow(args_.row_sums, corner.head, corner.query + places.row(i));
        });
        return terms;
    }

    /// Stores P, and returns dS = P (dP - D).
    ROCM_CK_DEVICE Scores makeScores(const Products& products, Corner corner, int stage,
                                     RowTerms terms) const {
        Scores p;
        Scores ds;
        if constexpr (kIsGeneral<Spec>) {
            p.unhoistCols();
            ds.unhoistCols();
        }
        products.multiplyByKeys(p, stage);
        products.multiplyByValues(ds, stage);
        if constexpr (!kIsTuned)
            terms = loadTerms(corner);
        unrolled<Scores::kRows>([&](int i) {
            if (corner.query + p.row(i) >= scoring_.queries.length)
                terms.lse[i] = -kInfinity;
            terms.sums[i] *= scoring_.keepProbability();
        });

        p.template wait<1>();
        exponentiate(p, corner, terms.lse);
        if constexpr (!Spec.has_dropout)
            storeSums(p, lds_.p());
        ds.wait();
        scoring_.dropOut(p, corner, [&](int i, int j, float probability, bool kept) {
            ds.set(i, j, probability * ((kept ? ds.get(i, j) * undrop() : 0) - terms.sums[i]));
        });
        if constexpr (Spec.has_dropout)
            storeSums(p, lds_.p());
        // Multiplying anew takes no registers from kernels that have no cap.
        if (scoring_.softcap() > 0) {
            Scores again;
            products.multiplyByKeys(again, stage);
            again.wait();
            forEachSum(ds, [&](int i, int j, float& gradient) {
                const float capped = scoring_.capped(again.get(i, j));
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

    ROCM_CK_DEVICE float undrop() const { return Spec.has_dropout ? args_.undrop : 1; }

    ROCM_CK_DEVICE void store() {
        if constexpr (kIsGeneral<Spec>) {
            dk_.unhoistCols();
            dv_.unhoistCols();
        } else if constexpr (kIsTuned) {
            dk_.unhoistPlaces();
            dv_.unhoistPlaces();
        }
        forEachSum(dk_, [&](int, int, float& sum) { sum *= args_.scale * dsUnit(); });
        if constexpr (Spec.has_dropout || kRescales)
            forEachSum(dv_, [&](int, int, float& sum) { sum *= undrop() / (1 << kLift); });
        barrier();
        Products::store(dk_, lds_.k());
        Products::store(dv_, lds_.v());
        barrier();
        storeRows<Spec.pad_hdim_q, kThreads>(lds_.k(), args_.d_k, args_.hdim_q, scoring_.keys,
                                             key_head_, key_);
        storeRows<Spec.pad_hdim_v, kThreads>(lds_.v(), args_.d_v, args_.hdim_v, scoring_.keys,
                                             key_head_, key_);
        barrier();
    }

    const BackwardParameters& args_;
    Lds lds_;
    const Scoring<Spec>& scoring_;
    int key_head_;
    int key_;
    int split_;
    FloatingScale<kThreads> ds_scale_;
    typename Products::KeySums dk_;
    typename Products::KeySums dv_;
};

template <auto Spec>
struct BackwardKernel {
    using Tile = GradientTile<Spec>;
    static constexpr int kResident =
        kHasTunedProducts<Spec> && kTarget != GpuTarget::gfx908 ? 2 : 0;
    static constexpr KernelShape kShape{Spec.block_size, kLanes, Tile::kTiles.bytes(Spec.hdim_q),
                                        2};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const BackwardParameters& args, char* lds) {
        if constexpr (Pass == 0)
            prepareRows<Spec, Spec.block_size, typename Tile::Scores>(args, lds);
        else
            addGradients(args, lds);
    }

private:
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

template <auto Spec>
using AnyBackwardKernel =
    std::conditional_t<Spec.specialized, SpecializedBackward<Spec>, BackwardKernel<Spec>>;

} // namespace fmha

template <FmhaBwdDQDKDVSpec Spec>
struct KernelFor<Spec> : fmha::AnyBackwardKernel<Spec> {};

template <FmhaBwdGeneralSpec Spec>
struct KernelFor<Spec> : fmha::AnyBackwardKernel<Spec> {};

} // namespace rocm_ck::device
