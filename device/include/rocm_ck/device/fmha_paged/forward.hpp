// Attention over a paged cache. A workgroup's rows are queries that share a key head, token after
// token, so each key is read once for all of them. Decoding has too few rows to divide, so the
// waves divide the keys for Q K^T and the columns for P V, and agree on each row's peak through
// LDS.
#pragma once

#include <rocm_ck/device/export.hpp>
#include <rocm_ck/device/fmha/softmax_row.hpp>
#include <rocm_ck/device/fmha_paged/operands.hpp>
#include <rocm_ck/device/fmha_paged/partial.hpp>
#include <rocm_ck/device/tile/held_operand.hpp>

namespace rocm_ck::device {
namespace fmha {

/// fp8 becomes fp16 several times faster than bf16, and there are far more keys than queries.
constexpr DataType productTypeOf(const FmhaPagedSpec& spec) {
    return spec.cache_dtype == spec.dtype ? spec.dtype : DataType::FP16;
}

struct PagedTiles {
    Dim3 waves;
    DataType held; ///< the type of keys and values in LDS
    int keys;
    int stages;

    constexpr int threads() const { return waves.m * waves.n * kLanes; }
    constexpr int stageBytes(const FmhaPagedSpec& spec) const {
        return keys * (spec.hdim_q + (spec.latent ? 0 : spec.hdim_v)) * dataTypeBits(held) / 8;
    }
    /// Q, the stages and P. At the end, the result in their place.
    constexpr int tileBytes(const FmhaPagedSpec& spec) const {
        return larger(2 * spec.block_m0 * (spec.hdim_q + keys) + stages * stageBytes(spec),
                      4 * spec.block_m0 * spec.hdim_v);
    }
    /// Then two steps' offsets, and for each row a number from each wave, and a scale.
    constexpr int bytes(const FmhaPagedSpec& spec) const {
        return tileBytes(spec) + 32 * keys + 4 * (waves.n + 1) * spec.block_m0;
    }
};

/// wgmma takes 64 rows, and like plain arithmetic reads its operands as they lie.
constexpr bool readsWholeTiles(const FmhaPagedSpec& spec) {
    return kIsPlain || (kHasLargeTiles && spec.block_m0 == 64);
}

constexpr Dim3 pagedWaves(const FmhaPagedSpec& spec) {
    if (kHasLargeTiles && spec.block_m0 == 64)
        return {4, spec.hdim_v > 256 ? 2 : 1, 1};
    // Four narrow waves have no registers for large sums and for the next tile as well.
    if (kHasLargeTiles || kLanes == 64 || spec.block_m0 * spec.hdim_v <= 2048)
        return {1, 4, 1};
    return spec.block_m0 > kEdge ? Dim3{2, 4, 1} : Dim3{1, 8, 1};
}

constexpr PagedTiles pagedTiles(const FmhaPagedSpec& spec) {
    const DataType held = readsWholeTiles(spec) ? productTypeOf(spec) : spec.cache_dtype;
    const bool is_async = kHasAsyncCopy && held == spec.cache_dtype;
    PagedTiles tiles{pagedWaves(spec), held, 64, is_async ? kLeastStages : 1};
    // Two small workgroups share one of an H100's compute units, and hide each other's waits.
    const int budget = kHasLargeTiles && tiles.threads() == 128 ? kLdsBudget / 2 : kLdsBudget;
    if (tiles.bytes(spec) > budget)
        tiles.keys = 32;
    if (is_async && PagedTiles{tiles.waves, held, tiles.keys, 2}.bytes(spec) <= budget)
        tiles.stages = 2;
    return tiles;
}

/// Computes one split of one tile of queries.
template <FmhaPagedSpec Spec>
class PagedTile {
public:
    static constexpr PagedTiles kTiles = pagedTiles(Spec);
    static constexpr int kThreads = kTiles.threads();
    static constexpr int kQueries = Spec.block_m0;

    /// `first_query` counts the sequence's tokens times the heads that share `key_head`.
    ROCM_CK_DEVICE PagedTile(const PagedParameters& args, char* lds, PagedSequence sequence,
                             int key_head, int first_query)
        : args_(args), lds_(lds), sequence_(sequence), key_head_(key_head), query_(first_query),
          rows_(smaller(kQueries, sequence.tokens * args.heads_per_key_head - first_query)),
          keys_(smaller(sequence.keys, args.batch.capacity)) {}

    ROCM_CK_DEVICE void run(int split) {
        const Range seen{seenFrom(positionOf(0)).begin,
                         smaller(seenFrom(positionOf(rows_ - 1)).end, keys_)};
        const Range range = splitOf(seen, split);
        if (range.begin >= range.end && args_.splits > 1) {
            if (const int row = threadIndex(); row < rows_)
                resultOf(row).storeSplit(split, 0, {});
            return;
        }
        if (range.begin < range.end)
            walk(range);
        store(split);
    }

private:
    static constexpr int kKeys = kTiles.keys;
    static constexpr int kStages = kTiles.stages;
    static constexpr Dim3 kWaves = kTiles.waves;
    static constexpr int kStageBytes = kTiles.stageBytes(Spec);
    static constexpr int kTileBytes = kTiles.tileBytes(Spec);
    static constexpr DataType kType = productTypeOf(Spec);
    using Element = Stored<Spec.dtype>;
    using QTile = LdsTile<kType, kQueries, Spec.hdim_q>;
    using KTile = LdsTile<kTiles.held, kKeys, Spec.hdim_q>;
    using VTile = LdsTile<kTiles.held, kKeys, Spec.hdim_v>;
    using PTile = LdsTile<kType, kQueries, kKeys>;
    template <Dim3 Block, Dim3 Waves>
    using ProductOf = BlockProduct<kType, kType, Block, Waves, kWaveTile<kType>, kLanes>;
    using Scores = ProductOf<Dim3{kQueries, kKeys, Spec.hdim_q},
                             Dim3{kWaves.m, smaller(kWaves.n, kKeys / kEdge), 1}>;
    using Out = ProductOf<Dim3{kQueries, Spec.hdim_v, kKeys}, kWaves>;
    using Values = ValueOperand<std::conditional_t<Spec.latent, KTile, VTile>, kType, Out>;
    static constexpr bool kReadsWholeTiles = readsWholeTiles(Spec);
    static constexpr int kRows = Out::kRows;
    using Held = float[kRows][Scores::kCols];

    ROCM_CK_DEVICE char* stageAt(int stage) const {
        return lds_ + QTile::kBytes + stage * kStageBytes;
    }
    ROCM_CK_DEVICE KTile kTile(int stage) const { return tileAt<KTile>(stageAt(stage)); }
    ROCM_CK_DEVICE char* valuesAt(int stage) const {
        return stageAt(stage) + (Spec.latent ? 0 : KTile::kBytes);
    }
    ROCM_CK_DEVICE PTile pTile() const { return tileAt<PTile>(stageAt(kStages)); }
    /// Those of a step's keys, and then those of its values.
    ROCM_CK_DEVICE long_index_t* offsetsOf(int parity) const {
        return reinterpret_cast<long_index_t*>(lds_ + kTileBytes) + parity * 2 * kKeys;
    }
    ROCM_CK_DEVICE float& ofWave(int wave, int row) const {
        return reinterpret_cast<float*>(offsetsOf(2))[row * kWaves.n + wave];
    }
    ROCM_CK_DEVICE float& queryScale(int row) const { return (&ofWave(0, kQueries))[row]; }

    /// Within its sequence.
    ROCM_CK_DEVICE int tokenOf(int row) const {
        return static_cast<int>(static_cast<unsigned>(query_ + row) /
                                static_cast<unsigned>(args_.heads_per_key_head));
    }
    ROCM_CK_DEVICE int headOf(int row) const {
        return (key_head_ - tokenOf(row)) * args_.heads_per_key_head + query_ + row;
    }
    ROCM_CK_DEVICE int positionOf(int row) const {
        return keys_ - sequence_.tokens + tokenOf(smaller(row, rows_ - 1));
    }
    ROCM_CK_DEVICE Range seenFrom(int position) const {
        return {larger(position - args_.window_left, 0), position + args_.window_right + 1};
    }

    ROCM_CK_DEVICE QueryResult<Spec.dtype> resultOf(int row) const {
        return {args_, sequence_.first_token + tokenOf(row), headOf(row)};
    }

    /// The host does not know the lengths. Here a sequence takes splits by its share of all keys,
    /// and leaves the rest empty.
    ROCM_CK_DEVICE int splitsFor(int keys) const {
        int splits = args_.filling_splits;
        if (splits == 0)
            return args_.splits;
        if (args_.splits > splits) {
            const int most = smaller(args_.batch.capacity, args_.window_left + 1);
            float all = 0;
#pragma nounroll
            for (int other = threadIndex() % kLanes; other < args_.batch.count; other += kLanes)
                all += static_cast<float>(clamped(args_.batch.lengths[other], 1, most));
            all = reduceByXor<kLanes>(all, kLanes, [](float a, float b) { return a + b; });
            const float share = static_cast<float>(smaller(keys_, most)) * reciprocal(all) *
                                static_cast<float>(args_.batch.count);
            splits = uniform(static_cast<int>(
                __builtin_rintf(__builtin_fminf(share, 128) * static_cast<float>(splits))));
        }
        return clamped(smaller(splits, detail::fmha::usefulSplits(keys, args_.filling_splits)), 1,
                       args_.splits);
    }

    ROCM_CK_DEVICE Range splitOf(Range seen, int split) const {
        using detail::fmha::kSplitKeys;
        const int keys = larger(seen.end - seen.begin, 0);
        const int splits = splitsFor(keys);
        const int steps = (keys + kSplitKeys - 1) / kSplitKeys;
        const int before = steps * smaller(split, splits) / splits;
        const int after = steps * smaller(split + 1, splits) / splits;
        return {seen.begin + before * kSplitKeys,
                smaller(seen.begin + after * kSplitKeys, seen.end)};
    }

    /// Looks up each step's pages while the step before it loads.
    class Producer {
    public:
        static constexpr int kStageBytes = PagedTile::kStageBytes;

        ROCM_CK_DEVICE Producer(const PagedTile& owner, Range range) : owner_(owner) {
            lookUp(range.begin, range.end);
            list();
        }

        ROCM_CK_DEVICE void load(tile::Counter key, tile::Stage stage) {
            const PagedParameters& args = owner_.args_;
            const long_index_t* offsets = owner_.offsetsOf(parity_);
            start(k_, owner_.kTile(stage.index), args.k, offsets, args.hdim_q);
            if constexpr (!Spec.latent)
                start(v_, vTile(stage), args.v, offsets + kKeys, args.hdim_v);
            lookUp(key.at + kKeys, key.end);
        }

        ROCM_CK_DEVICE void commit(tile::Stage stage) {
            k_.commit(owner_.kTile(stage.index));
            if constexpr (!Spec.latent)
                v_.commit(vTile(stage));
            list();
        }

    private:
        using Cached = Stored<Spec.cache_dtype>;
        static constexpr tile::Staging kStaging =
            kStages == 2 ? tile::Staging::Lds : tile::Staging::Registers;
        template <class Tile>
        using Copy = ListedCopy<Spec.cache_dtype, Tile, tile::CopyOptions{kThreads, kStaging}>;

        ROCM_CK_DEVICE VTile vTile(tile::Stage stage) const {
            return tileAt<VTile>(owner_.valuesAt(stage.index));
        }

        template <class Tile>
        ROCM_CK_DEVICE void start(Copy<Tile>& copy, Tile to, const CacheView& cache,
                                  const long_index_t* offsets, int cols) const {
            copy.load(to,
                      {elementsOf<Cached>(cache.rows) + owner_.key_head_ * cache.rows.strides[2],
                       offsets, cols});
        }

        /// Keys outside the range are never read, so their pages may hold anything.
        ROCM_CK_DEVICE void lookUp(int first, int end) {
            place_ = {-1, 0};
            if (threadIndex() < smaller(kKeys, end - first))
                place_ = Batch{owner_.args_.batch}.placeOf(owner_.sequence_.number,
                                                           first + threadIndex());
        }

        ROCM_CK_DEVICE void list() {
            constexpr int kBytes = sizeof(Cached);
            const PagedParameters& args = owner_.args_;
            parity_ ^= 1;
            if (threadIndex() >= kKeys)
                return;
            const bool exists = Batch{args.batch}.holds(place_);
            const CachePlace place = exists ? place_ : CachePlace{};
            long_index_t* own = owner_.offsetsOf(parity_) + threadIndex();
            own[0] = exists ? offsetIn(args.k, place) * kBytes : kNoRow;
            if constexpr (!Spec.latent)
                own[kKeys] = exists ? offsetIn(args.v, place) * kBytes : kNoRow;
        }

        const PagedTile& owner_;
        CachePlace place_{};
        int parity_ = 0;
        Copy<KTile> k_;
        Copy<VTile> v_;
    };

    /// The list of Q's rows borrows P's place. Its barrier also publishes the first keys' list.
    ROCM_CK_DEVICE void loadQueries() const {
        auto* offsets = reinterpret_cast<long_index_t*>(pTile().base);
        if (const int row = threadIndex(); row < kQueries)
            offsets[row] = row >= rows_ ? kNoRow
                                        : 2 * (tokenOf(row) * perLane(args_.q.strides[0]) +
                                               headOf(row) * perLane(args_.q.strides[1]));
        barrier();
        using Given = LdsTile<Spec.dtype, kQueries, Spec.hdim_q>;
        ListedCopy<Spec.dtype, Given, tile::CopyOptions{kThreads}> copy;
        copy.load(tileAt<Given>(lds_),
                  {elementsOf<Element>(args_.q) + sequence_.first_token * args_.q.strides[0],
                   offsets, args_.hdim_q});
        copy.commit(tileAt<Given>(lds_));
    }

    /// From bf16 to fp16, in place. A power of two brings each row's largest element to 2^14, so
    /// that only those below 2^-28 of it lose bits.
    ROCM_CK_DEVICE void narrowQueries() const {
        constexpr int kTeam = 8;
        const auto queries = tileAt<QTile>(lds_);
        const auto maximum = [](float a, float b) { return __builtin_fmaxf(a, b); };
        const int thread = opaque(threadIndex());
#pragma nounroll
        for (int row = thread / kTeam; row < kQueries; row += kThreads / kTeam) {
            const auto forEachRun = [&](auto visit) __attribute__((always_inline)) {
#pragma nounroll
                for (int col = thread % kTeam * 8; col < Spec.hdim_q; col += kTeam * 8)
                    [[clang::always_inline]]
                    visit(col, widenVector<Spec.dtype, 8>(queries.template read<8>(row, col)));
            };
            float largest = 0x1p-100F;
            forEachRun([&](int, Vector<float, 8> run) {
                unrolled<8>([&](int i) { largest = maximum(largest, __builtin_fabsf(run[i])); });
            });
            const int exponent =
                (__builtin_bit_cast(int, reduceByXor<kLanes>(largest, kTeam, maximum)) >> 23) - 14;
            const auto factor = __builtin_bit_cast(float, (254 - exponent) << 23);
            forEachRun([&](int col, Vector<float, 8> run) {
                queries.template write<8>(row, col, narrowVector<kType, 8>(run * factor));
            });
            queryScale(row) = __builtin_bit_cast(float, exponent << 23);
        }
        operandBarrier();
    }

    ROCM_CK_DEVICE void walk(Range range) {
        Producer producer(*this, range);
        loadQueries();
        const float scale = args_.scale * elementOr(args_.k.scales, key_head_, 1.F);
        const Range seen_by_all{seenFrom(positionOf(rows_ - 1)).begin,
                                smaller(seenFrom(positionOf(0)).end, range.end)};
        tile::runPrefetching<kStages>(tile::Counter{range.begin, range.end, kKeys}, producer,
                                      [&](tile::Counter key, tile::Stage stage, auto prefetch) {
                                          if constexpr (kType != Spec.dtype)
                                              if (key.at == range.begin)
                                                  narrowQueries();
                                          prefetch();
                                          Held held = {};
                                          float peaks[kRows] = {};
                                          if (takesPart<Scores, kThreads>()) {
                                              Scores scores;
                                              multiplyKeys(scores, stage.index);
                                              adjust(scores, scale, key.at);
                                              if (key.at < seen_by_all.begin ||
                                                  key.at + kKeys > seen_by_all.end)
                                                  mask(scores, key);
                                              findPeaks(scores, held, peaks);
                                          }
                                          addValues(weigh(held, peaks), stage.index);
                                          if constexpr (kStages == 1)
                                              ldsBarrier();
                                      });
    }

    ROCM_CK_DEVICE void multiplyKeys(Scores& scores, int stage) const {
        const auto queries = tileAt<QTile>(lds_);
        if constexpr (kReadsWholeTiles) {
            multiply(scores, queries, kTile(stage));
            scores.wait();
        } else {
            constexpr int kSlice = kHasLargeTiles ? 64 : 32;
#pragma unroll kHasLargeTiles ? Spec.hdim_q / kSlice : 1
            for (int col = 0; col < Spec.hdim_q; col += kSlice)
                scores.template accumulateSlice<kSlice>(
                    queries, KeyOperand<KTile, kType>{kTile(stage)}, col);
        }
    }

    template <class Weights>
    ROCM_CK_DEVICE void addValues(const Weights& weights, int stage) {
        if constexpr (kReadsWholeTiles) {
            accumulate(out_, weights, tileAt<VTile>(valuesAt(stage)).transposed());
            out_.wait();
        } else {
            constexpr int kSlice = kWaveTile<kType>.k;
            const Values values(tileAt<decltype(Values::tile)>(valuesAt(stage)), out_);
#pragma unroll kHasLargeTiles ? kKeys / kSlice : 1
            for (int key = 0; key < kKeys; key += kSlice)
                out_.template accumulateSlice<kSlice>(weights, values, key);
        }
    }

    /// Makes products scores.
    ROCM_CK_DEVICE void adjust(Scores& scores, float scale, int key) const {
        forEachSum(scores, [&](int i, int, float& score) {
            score *= kType != Spec.dtype ? scale * queryScale(scores.row(i)) : scale;
        });
        if (args_.softcap > 0) {
            keepBranch();
            const float inverse = reciprocal(args_.softcap);
            forEachSum(scores, [&](int, int, float& score) {
                score = args_.softcap * hyperbolicTangent(score * inverse);
            });
        }
        if (args_.slopes.ptr != nullptr) {
            float slopes[kRows];
            unrolled<kRows>([&](int i) {
                const int row = smaller(opaque(scores.row(i)), rows_ - 1);
                slopes[i] = elementOr(args_.slopes, headOf(row), 0.F);
            });
            forEachSum(scores, [&](int i, int j, float& score) {
                const int past = key + scores.col(j) - positionOf(scores.row(i));
                score -= slopes[i] * __builtin_fabsf(static_cast<float>(past));
            });
        }
    }

    ROCM_CK_DEVICE void mask(Scores& scores, tile::Counter key) const {
        keepBranch();
        Range seen[kRows];
        unrolled<kRows>([&](int i) { seen[i] = seenFrom(positionOf(opaque(scores.row(i)))); });
        forEachSum(scores, [&](int i, int j, float& score) {
            const int own = key.at + scores.col(j);
            score =
                own >= seen[i].begin && own < smaller(seen[i].end, key.end) ? score : -kInfinity;
        });
    }

    /// Of this wave's keys.
    ROCM_CK_DEVICE void findPeaks(Scores& scores, Held& held, float (&peaks)[kRows]) const {
        const auto maximum = [](float a, float b) { return __builtin_fmaxf(a, b); };
        forEachSum(scores, [&](int i, int j, float score) {
            held[i][j] = score;
            peaks[i] = j == 0 ? score : maximum(peaks[i], score);
        });
        unrolled<kRows>([&](int i) {
            peaks[i] = scores.reduceRow(peaks[i], maximum);
            if (Scores::kWaves.n > 1 && scores.group() == 0)
                ofWave(scores.wave().n, scores.row(i)) = peaks[i];
        });
    }

    /// Returns P, and brings the sums to its scale.
    ROCM_CK_DEVICE auto weigh(const Held& held, float (&peaks)[kRows]) {
        if constexpr (kWaves.n > 1) {
            constexpr int kScoring = Scores::kWaves.n;
            ldsBarrier();
            unrolled<kRows>([&](int i) {
                const auto all = loadVector<kScoring>(&ofWave(0, out_.row(i)));
                peaks[i] = all[0];
                unrolled<kScoring - 1>(
                    [&](int n) { peaks[i] = __builtin_fmaxf(peaks[i], all[n + 1]); });
            });
        }
        Exponent exponents[kRows];
        unrolled<kRows>([&](int i) {
            exponents[i] = softmax_[i].raise(peaks[i], kLog2E, liftFor<kType>(keys_));
        });
        const auto weights = [&]() __attribute__((always_inline)) {
            Scores made;
            forEachSum(made, [&](int i, int j, float& weight) {
                weight = exponential2(exponents[i].of(held[i][j]));
                softmax_[i].total += weight;
            });
            return made;
        };
        forEachSum(out_, [&](int i, int, float& sum) { sum *= softmax_[i].shrinkage; });
        if constexpr (kWaves.n == 1) {
            tile::HeldOperand<kType, Scores> own(reinterpret_cast<char*>(pTile().base));
            own.take(weights());
            return own.tile;
        } else {
            if (takesPart<Scores, kThreads>())
                storeSums(weights(), pTile());
            if constexpr (Out::kIsAsync)
                operandBarrier();
            else
                ldsBarrier();
            return pTile();
        }
    }

    /// Gathers the sums in LDS, so that neighbouring threads write neighbouring columns.
    ROCM_CK_DEVICE void store(int split) {
        const auto sums = tileAt<LdsTile<DataType::FP32, kQueries, Spec.hdim_v>>(lds_);
        auto* softmax = reinterpret_cast<SoftmaxRow*>(offsetsOf(0));
        static_assert(kQueries * sizeof(SoftmaxRow) <= 32 * kKeys);
        barrier();
        unrolled<kRows>([&](int i) {
            const float total =
                out_.reduceRow(softmax_[i].total, [](float a, float b) { return a + b; });
            if (out_.group() == 0)
                ofWave(out_.wave().n, out_.row(i)) = total;
            if (out_.col(0) == 0)
                softmax[out_.row(i)] = softmax_[i];
        });
        forEachSum(out_, [&](int i, int j, float sum) {
            *sums.at(out_.row(i), kReadsWholeTiles ? out_.col(j) : Values::columnOf(out_.col(j))) =
                sum;
        });
        barrier();
        const float scale = elementOr(args_.v.scales, key_head_, 1.F);
        forEachOwnRun<kThreads, Spec.hdim_v, Partial::kCols>(
            rows_, args_.hdim_v, [&](int row, int col) {
                float total = 0;
                unrolled<kWaves.n>([&](int wave) { total += ofWave(wave, row); });
                const Partial part{sums.template read<Partial::kCols>(row, col) *
                                       (total == 0 ? 0 : reciprocal(total)) * scale,
                                   softmax[row].largest, softmax[row].unlifted(total)};
                if (args_.splits > 1)
                    resultOf(row).storeSplit(split, col, part);
                else
                    resultOf(row).store(col, part);
            });
    }

    const PagedParameters& args_;
    char* lds_;
    PagedSequence sequence_;
    int key_head_;
    int query_;
    int rows_; ///< that hold a query
    int keys_;
    Out out_;
    SoftmaxRow softmax_[kRows];
};

} // namespace fmha

template <FmhaPagedSpec Spec>
struct KernelFor<Spec> {
    using Tile = fmha::PagedTile<Spec>;
    static constexpr KernelShape kShape{Tile::kThreads, fmha::kLanes, Tile::kTiles.bytes(Spec), 2};
    static_assert(Tile::kThreads * sizeof(fmha::Partial) <= kShape.lds_bytes);

    template <int Step>
    ROCM_CK_DEVICE static void run(const fmha::PagedParameters& args, char* lds) {
        if constexpr (Step == 0)
            attend(args, lds);
        else
            fmha::combineSplits<Spec.dtype, Spec.hdim_v, Tile::kThreads>(args, lds);
    }

private:
    /// Neighbouring workgroups take the heads of the same keys, which are neighbours in memory too.
    /// The last queries see the most keys, so they start first.
    ROCM_CK_DEVICE static void attend(const fmha::PagedParameters& args, char* lds) {
        const fmha::Batch batch{args.batch};
        const int tile = args.tiles - 1 - blockIndex() / args.heads_k;
        const bool is_ragged = args.batch.starts != nullptr;
        const int tiles_each = args.tiles / args.batch.count;
        const auto firstTileOf = [&](int sequence) __attribute__((always_inline)) {
            return batch.startOf(sequence) * args.heads_per_key_head / Tile::kQueries + sequence;
        };
        const int number =
            is_ragged
                ? fmha::lastWhere(args.batch.count, [&](int s) { return firstTileOf(s) <= tile; })
                : smaller(tile / tiles_each, args.batch.count - 1);
        const fmha::PagedSequence sequence = batch[number];
        const int own = tile - (is_ragged ? firstTileOf(number) : number * tiles_each);
        const int queries = sequence.tokens * args.heads_per_key_head;
        if (own >= 0 && own < (queries + Tile::kQueries - 1) / Tile::kQueries)
            Tile(args, lds, sequence, blockIndex() % args.heads_k, own * Tile::kQueries)
                .run(blockIndex(1));
    }
};

} // namespace rocm_ck::device
