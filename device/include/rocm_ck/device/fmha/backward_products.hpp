// The five products of a step of attention backward, and where their operands lie.
#pragma once

#include <rocm_ck/device/fmha/scores.hpp>
#include <rocm_ck/device/primitives/fragments.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_spec.hpp>

namespace rocm_ck::device::fmha {

struct BackwardTiles {
    int queries;
    int keys;
    int stages;              ///< of Q and dO
    bool holds_keys = false; ///< K and V only pass through LDS, before the others need it

    constexpr int keyBytes(int hdim) const { return 4 * keys * hdim; }
    constexpr int bytes(int hdim) const {
        const int of_step = 4 * (stages * queries * hdim + queries * keys);
        return holds_keys ? larger(keyBytes(hdim), of_step) : keyBytes(hdim) + of_step;
    }
};

template <auto Spec, BackwardTiles Tiles>
struct BackwardLds {
    using KeyTile = LdsTile<Spec.dtype, Tiles.keys, Spec.hdim_q>;
    using QueryTile = LdsTile<Spec.dtype, Tiles.queries, Spec.hdim_q>;
    using ScoreTile = LdsTile<Spec.dtype, Tiles.queries, Tiles.keys>;
    static constexpr int kStepAt = Tiles.holds_keys ? 0 : 2 * KeyTile::kBytes;

    char* base;

    ROCM_CK_DEVICE KeyTile k() const { return tileAt<KeyTile>(base, 0); }
    ROCM_CK_DEVICE KeyTile v() const { return tileAt<KeyTile>(base, 1); }
    ROCM_CK_DEVICE ScoreTile p() const { return tileAt<ScoreTile>(base + kStepAt, 0); }
    ROCM_CK_DEVICE ScoreTile ds() const { return tileAt<ScoreTile>(base + kStepAt, 1); }
    ROCM_CK_DEVICE QueryTile q(int stage) const {
        return tileAt<QueryTile>(base + kStepAt + 2 * ScoreTile::kBytes, stage);
    }
    ROCM_CK_DEVICE QueryTile dOut(int stage) const { return q(Tiles.stages + stage); }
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

/// For every target and spec. All operands stay in LDS.
template <auto Spec>
class PortableProducts {
    static constexpr int kThreads = Spec.block_size;

public:
    static constexpr BackwardTiles kTiles = backwardTiles(Spec);
    using Lds = BackwardLds<Spec, kTiles>;
    using Scores =
        Product<Spec.dtype, Dim3{kTiles.queries, kTiles.keys, Spec.hdim_q}, kThreads / kLanes>;
    using KeySums =
        Product<Spec.dtype, Dim3{kTiles.keys, Spec.hdim_q, kTiles.queries}, kThreads / kLanes>;
    static_assert(KeySums::kAccumulatorThreads == kThreads, "every wave holds a part of dK and dV");

    /// K and V have been committed.
    ROCM_CK_DEVICE explicit PortableProducts(Lds lds) : lds_(lds) {}

    ROCM_CK_DEVICE void multiplyByKeys(Scores& s, int stage) const {
        multiply(s, lds_.q(stage), lds_.k());
    }
    ROCM_CK_DEVICE void multiplyByValues(Scores& dp, int stage) const {
        multiply(dp, lds_.dOut(stage), lds_.v());
    }

    /// `use(dq)` runs while the other two products do.
    template <class Use>
    ROCM_CK_DEVICE void addGradients(KeySums& dk, KeySums& dv, int stage, Use use) const {
        using QuerySums =
            Product<Spec.dtype, Dim3{kTiles.queries, Spec.hdim_q, kTiles.keys}, kThreads / kLanes>;
        constexpr bool kIsAsync = QuerySums::kIsAsync && QuerySums::kAccumulatorThreads == kThreads;
        const auto addToKeySums = [&]() __attribute__((always_inline)) {
            accumulate(dv, lds_.p().transposed(), lds_.dOut(stage).transposed());
            accumulate(dk, lds_.ds().transposed(), lds_.q(stage).transposed());
        };
        if (takesPart<QuerySums, kThreads>()) {
            QuerySums dq;
            if constexpr (kIsGeneral<Spec>)
                dq.unhoistCols();
            multiply(dq, lds_.ds(), lds_.k().transposed());
            if constexpr (kIsAsync)
                addToKeySums();
            dq.template wait<kIsAsync ? 2 : 0>();
            [[clang::always_inline]] use(dq);
        }
        if constexpr (!kIsAsync)
            addToKeySums();
        dv.wait();
        dk.wait();
    }

    ROCM_CK_DEVICE static void store(const KeySums& sums, typename Lds::KeyTile to) {
        storeSums(sums, to);
    }

private:
    Lds lds_;
};

/// General kernels, a tensor of biases, dropout, unaligned rows, and gfx11's operands of twice the
/// size would need more registers.
template <auto Spec>
inline constexpr bool kHasTunedProducts =
    kIsTunedAmd && kTargetInfo.matrix != TargetInfo::Matrix::Wmma11 && !kIsGeneral<Spec> &&
    (Spec.hdim_q == 64 || Spec.hdim_q == 128) && Spec.pad_hdim_q != 1 && Spec.pad_hdim_v != 1 &&
    Spec.bias_type != FmhaBiasType::ELEMENTWISE && !Spec.has_dropout;

/// For AMD's matrix instructions. See docs/amd.md.
template <auto Spec>
class TunedProducts {
    static constexpr int kHead = Spec.hdim_q;
    static constexpr int kQueries = 32;
    static constexpr int kKeys = 8192 / kHead;
    static constexpr int kWaves = Spec.block_size / kLanes;
    template <Dim3 Block, int Down>
    using ProductOf = BlockProduct<Spec.dtype, Spec.dtype, Block, Dim3{Down, kWaves / Down, 1},
                                   kWaveTile<Spec.dtype>, kLanes>;

public:
    /// Where K and V would spill from registers, there is twice the LDS.
    static constexpr bool kHoldsKeys =
        kLanes == 64 && (kTarget != GpuTarget::gfx950 || kHead == 64);
    static constexpr BackwardTiles kTiles{kQueries, kKeys, 1, kHoldsKeys};
    using Lds = BackwardLds<Spec, kTiles>;
    using Scores = ProductOf<Dim3{kQueries, kKeys, kHead}, kWaves / 4>;
    using KeySums = ProductOf<Dim3{kKeys, kHead, kQueries}, kLanes == 64 ? 2 : kKeys / 32>;

    ROCM_CK_DEVICE explicit TunedProducts(Lds lds) : lds_(lds) {
        barrier();
        QuerySums places;
        places.unhoistPlaces();
        transposed_keys_.take(lds.k().transposed(), places.row(0), QueryParts::firstK(places));
        if constexpr (kTiles.holds_keys) {
            Scores scores;
            scores.unhoistPlaces();
            const int key = scores.wave().n * Scores::kWaveCols + scores.position();
            keys_.take(lds.k(), key, ScoreParts::firstK(scores));
            values_.take(lds.v(), key, ScoreParts::firstK(scores));
            barrier();
        }
    }

    ROCM_CK_DEVICE void multiplyByKeys(Scores& s, int) const { multiplyBy(s, keys_, 0); }
    ROCM_CK_DEVICE void multiplyByValues(Scores& dp, int) const { multiplyBy(dp, values_, 1); }

    /// dQ is computed transposed, so that neighbouring lanes add to neighbours in memory.
    template <class Use>
    ROCM_CK_DEVICE void addGradients(KeySums& dk, KeySums& dv, int, Use use) const {
        QuerySums dq;
        dq.unhoistPlaces();
        QueryParts::accumulate(dq, transposed_keys_, gradients_, 0, [] {});
        [[clang::always_inline]] use(TransposedSums<QuerySums>{dq});
        if constexpr (kInterleaves) {
            KeyParts::accumulate(dv, by_key_, Next<decltype(by_col_)>{by_col_}, 0, [] {});
            KeyParts::accumulate(dk, Next<decltype(by_key_)>{by_key_}, by_col_, 0, [] {});
        } else {
            dv.accumulate(lds_.p().transposed(), lds_.dOut(0).transposed());
            dk.accumulate(lds_.ds().transposed(), lds_.q(0).transposed());
        }
    }

    ROCM_CK_DEVICE static void store(const KeySums& sums, typename Lds::KeyTile to) {
        if constexpr (!kInterleaves)
            return storeSums(sums, to);
        constexpr int kAcross = KeySums::kTiles;
        constexpr int kOfTile = KeySums::kCols / kAcross;
        const int first = sums.wave().n * KeySums::kWaveCols;
        unrolled<KeySums::kBands * kOfTile>([&](int at) {
            const int band = at / kOfTile;
            Vector<float, kAcross> run;
#pragma unroll
            for (int n = 0; n < kAcross; ++n)
                run[n] = sums.get(band, n * kOfTile + at % kOfTile);
            to.template write<kAcross>(sums.row(0) * KeySums::kBands + band,
                                       first + (sums.col(at % kOfTile) - first) * kAcross,
                                       narrowVector<Spec.dtype>(run));
        });
    }

private:
    using QuerySums = ProductOf<Dim3{kHead, kQueries, kKeys}, smaller(kWaves, kHead / kEdge)>;
    using ScoreParts = Fragments<Scores>;
    using KeyParts = Fragments<KeySums>;
    using QueryParts = Fragments<QuerySums>;
    template <class Tile, int Lines, int Apart>
    using Interleaved =
        InterleavedReader<Tile, KeyParts::kShare, KeyParts::kStepDepth, Lines, Apart>;
    static constexpr bool kInterleaves =
        !kReadsTransposed<TransposedTile<typename Lds::QueryTile>, KeyParts::kShare>;

    /// The same reader, for the tile that follows: dS after P, or dO after Q.
    template <class Reader>
    struct Next {
        using Fragment = typename Reader::Fragment;
        const Reader& reader;

        ROCM_CK_DEVICE Fragment read(int step, int rows_down, int stage) const {
            return reader.read(step, rows_down, stage + 1);
        }
    };

    template <class Held>
    ROCM_CK_DEVICE void multiplyBy(Scores& scores, const Held& held, int which) const {
        if constexpr (kTiles.holds_keys)
            ScoreParts::accumulate(scores, queries_, held, which, [] {});
        else
            ScoreParts::accumulate(scores, queries_, keys_in_lds_, which, [] {});
    }

    Lds lds_;
    typename ScoreParts::HeldRhs keys_, values_;
    typename QueryParts::HeldLhs transposed_keys_;
    typename ScoreParts::template Reader<typename Lds::QueryTile> queries_ =
        ScoreParts::ofLhs(Scores{}, lds_.q(0));
    typename ScoreParts::template Reader<typename Lds::KeyTile> keys_in_lds_ =
        ScoreParts::ofRhs(Scores{}, lds_.k());
    typename QueryParts::template Reader<typename Lds::ScoreTile> gradients_ =
        QueryParts::ofRhs(QuerySums{}, lds_.ds());
    Interleaved<typename Lds::ScoreTile, KeySums::kBands, KeySums::kBandRows> by_key_{
        lds_.p(), KeySums{}.row(0) * KeySums::kBands, KeySums{}.group()};
    Interleaved<typename Lds::QueryTile, KeySums::kTiles, kEdge> by_col_{
        lds_.q(0), KeySums{}.wave().n * KeySums::kWaveCols + KeySums{}.position() * KeySums::kTiles,
        KeySums{}.group()};
};

} // namespace rocm_ck::device::fmha
