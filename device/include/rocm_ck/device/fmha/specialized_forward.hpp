// Attention forward with producer and consumer waves. The consumers' groups take turns at the
// matrix unit, so that one's softmax runs during another's products.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/mapped_heads.hpp>
#include <rocm_ck/device/fmha/online_softmax.hpp>
#include <rocm_ck/device/tile/held_operand.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

namespace rocm_ck::device::fmha {

template <auto Spec>
class SpecializedForward {
    static constexpr int kQueries = Spec.block_m0;
    static constexpr int kKeys = Spec.block_n0;
    static constexpr int kWaves = kQueries / kEdge;
    static constexpr int kConsumers = kWaves * 32;
    static constexpr int kGroups = kWaves / 4;
    static constexpr int kStages = 2;

    using QTile = LdsTile<Spec.dtype, kQueries, Spec.hdim_q>;
    using KTile = LdsTile<Spec.dtype, kKeys, Spec.hdim_q>;
    using VTile = LdsTile<Spec.dtype, kKeys, Spec.hdim_v>;
    template <Dim3 Block>
    using ProductOf =
        BlockProduct<Spec.dtype, Spec.dtype, Block, Dim3{kWaves, 1, 1}, kWaveTile<Spec.dtype>, 32>;
    using Scores = ProductOf<Dim3{kQueries, kKeys, Spec.hdim_q}>;
    using Out = ProductOf<Dim3{kQueries, Spec.hdim_v, kKeys}>;
    using Weights = tile::HeldOperand<Spec.dtype, Scores>;
    using Tensor = MappedHeads<Spec.dtype>;
    using Turn = device::Turn<256>;
    static constexpr int kRows = Out::kRows;

    struct Barriers {
        tile::Ring<1>::Barriers q;
        typename tile::Ring<kStages>::Barriers k, v;
    };
    struct Rings {
        tile::Ring<1> q;
        tile::Ring<kStages> k, v;
    };

    static constexpr int kKeysAt = QTile::kBytes;
    static constexpr int kValuesAt = kKeysAt + kStages * KTile::kBytes;
    static constexpr int kEpilogueAt = kValuesAt + kStages * VTile::kBytes;
    static constexpr int kWeightsAt = kEpilogueAt + kWaves * tile::kWaveEpilogueBytes;
    static constexpr int kBarriersAt = kWeightsAt + Weights::kLdsBytes;

public:
    using Mapped = detail::WithTensorMaps<detail::fmha::ForwardParameters, 4>;
    static constexpr KernelShape kShape{kConsumers + tile::kProducerThreads, 32,
                                        kBarriersAt + int{sizeof(Barriers)}};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Mapped& mapped, char* lds) {
        const SpecializedForward forward(mapped, lds);
        if (threadIndex() == kConsumers) {
            for (const TensorMap& map : mapped.maps)
                prefetchMap(map);
            const int lanes = forward.loadsInBulk() ? 1 : tile::kProducerThreads;
            tile::Ring<1>::start(forward.barriers().q, lanes, kWaves);
            tile::Ring<kStages>::start(forward.barriers().k, lanes, kWaves);
            tile::Ring<kStages>::start(forward.barriers().v, lanes, kWaves);
            fenceForBulk();
        }
        barrier();
        awaitEarlierKernels();
        tile::specializeWaves<kConsumers>([&](int lane) { forward.produce(lane); },
                                          [&] { forward.consume(); });
    }

private:
    struct Job {
        const Scoring<Spec>& scoring;
        int head;
        int query;
        Range keys; ///< from the start of a step; empty if the queries see none
    };

    ROCM_CK_DEVICE SpecializedForward(const Mapped& mapped, char* lds)
        : mapped_(mapped), args_(mapped.plain), lds_(lds) {}

    ROCM_CK_DEVICE bool loadsInBulk() const {
        return mapped_.is_mapped[0] && mapped_.is_mapped[1] && mapped_.is_mapped[2];
    }
    ROCM_CK_DEVICE Barriers& barriers() const {
        return *reinterpret_cast<Barriers*>(lds_ + kBarriersAt);
    }
    ROCM_CK_DEVICE Rings rings() const {
        return {tile::Ring<1>(barriers().q), tile::Ring<kStages>(barriers().k),
                tile::Ring<kStages>(barriers().v)};
    }

    template <class Visit>
    ROCM_CK_DEVICE void forEachJob(Visit visit) const {
        forEachOwnTile<Spec.mask_type != FmhaMaskType::NO_MASK>(
            args_.queries.count, args_.heads, (args_.queries.rows + kQueries - 1) / kQueries,
            [&](int sequence, int head, int tile) {
                const Scoring<Spec> scoring(args_, sequence);
                const Range seen = scoring.keysOf(tile * kQueries, kQueries);
                [[clang::always_inline]] visit(
                    Job{scoring, head, tile * kQueries, inSteps<kKeys>(seen)});
            });
    }

    /// `load(tensor, tile, corner, full)` fills a stage. Each V comes after the next K, which is
    /// the order that they are used in.
    template <class Load>
    ROCM_CK_DEVICE void fillRings(Load load) const {
        const Tensor q{args_.q, mapped_.maps[0], args_.queries.rows, args_.hdim_q};
        const Tensor k{args_.k, mapped_.maps[1], args_.keys.rows, args_.hdim_q};
        const Tensor v{args_.v, mapped_.maps[2], args_.keys.rows, args_.hdim_v};
        Rings rings = this->rings();
        forEachJob([&](const Job& job) {
            const auto fill = [&](auto& ring, auto first, Tensor from, int head,
                                  int row) __attribute__((always_inline)) {
                using Tile = decltype(first);
                [[clang::always_inline]] load(
                    from, tileAt<Tile>(reinterpret_cast<char*>(first.base), ring.stage()),
                    BoxCorner{0, row, head, job.scoring.sequence}, ring.awaitVacant());
                ring.advance();
            };
            if (job.keys.begin == job.keys.end)
                return;
            const int key_head = job.head / args_.heads_per_key_head;
            fill(rings.k, tileAt<KTile>(lds_ + kKeysAt), k, key_head, job.keys.begin);
            fill(rings.q, tileAt<QTile>(lds_), q, job.head, job.query);
#pragma nounroll
            for (int key = job.keys.begin; key < job.keys.end; key += kKeys) {
                if (key + kKeys < job.keys.end)
                    fill(rings.k, tileAt<KTile>(lds_ + kKeysAt), k, key_head, key + kKeys);
                fill(rings.v, tileAt<VTile>(lds_ + kValuesAt), v, key_head, key);
            }
        });
    }

    ROCM_CK_DEVICE void produce(int lane) const {
        if (!loadsInBulk())
            fillRings([&](Tensor from, auto tile, BoxCorner at, PhaseBarrier& full) {
                from.loadByLanes(tile, at, full, lane);
            });
        else if (lane == 0)
            fillRings([](Tensor from, auto tile, BoxCorner at, PhaseBarrier& full) {
                from.loadInBulk(tile, at, full);
            });
    }

    ROCM_CK_DEVICE void consume() const {
        Rings rings = this->rings();
        tile::WaveEpilogue<Out> epilogue(lds_ + kEpilogueAt);
        const int group = tile::waveIndex() / 4;
        if (kGroups > 1 && group == kGroups - 1)
            Turn::passTo(0);
        forEachJob([&](const Job& job) {
            Out out;
            OnlineSoftmax<Spec, kRows> softmax(job.scoring);
            if (job.keys.begin < job.keys.end)
                walk(job, rings, group, softmax, out);
            softmax.finish(out, args_.lse, job.head, job.query);
            Tensor{args_.out, mapped_.maps[3], args_.queries.rows, args_.hdim_v}.store(
                epilogue, out, {0, job.query, job.head, job.scoring.sequence},
                mapped_.is_mapped[3]);
        });
        epilogue.finish();
    }

    /// Each step's P V starts just after the next step's Q K, and runs during that one's softmax.
    ROCM_CK_DEVICE void walk(const Job& job, Rings& rings, int group,
                             OnlineSoftmax<Spec, kRows>& softmax, Out& out) const {
        Scores scores;
        Weights weights(lds_ + kWeightsAt);
        const auto startScores = [&]() __attribute__((always_inline)) {
            scores.multiply(tileAt<QTile>(lds_), tileAt<KTile>(lds_ + kKeysAt, rings.k.stage()));
        };
        const auto startOut = [&]() __attribute__((always_inline)) {
            rings.v.awaitFull();
            out.accumulate(weights.tile,
                           tileAt<VTile>(lds_ + kValuesAt, rings.v.stage()).transposed());
        };
        rings.k.awaitFull();
        rings.q.awaitFull();
        startScores();
        scores.wait();
        rings.k.releaseAndAdvance();
        softmax.weigh(scores, {job.head, job.query, job.keys.begin});
        weights.take(scores);
        if (job.keys.begin + kKeys < job.keys.end)
            rings.k.awaitFull();
#pragma nounroll
        for (int key = job.keys.begin + kKeys; key < job.keys.end; key += kKeys) {
            if constexpr (kGroups > 1)
                Turn::await(group);
            startScores();
            startOut();
            if constexpr (kGroups > 1)
                Turn::passTo(group == kGroups - 1 ? 0 : group + 1);
            scores.template wait<1>();
            rings.k.releaseAndAdvance();
            softmax.weigh(scores, {job.head, job.query, key});
            // Waiting here also keeps the assembler from moving the next wait before the softmax.
            softmax.settle();
            if (key + kKeys < job.keys.end)
                rings.k.awaitFull();
            out.wait();
            rings.v.releaseAndAdvance();
            weights.take(scores);
            softmax.shrink(out);
        }
        rings.q.releaseAndAdvance();
        startOut();
        out.wait();
        rings.v.releaseAndAdvance();
    }

    const Mapped& mapped_;
    const detail::fmha::ForwardParameters& args_;
    char* lds_;
};

} // namespace rocm_ck::device::fmha
