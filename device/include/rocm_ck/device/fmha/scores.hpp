// Bias, mask and dropout on a tile of Q K^T, the same way forward and backward.
#pragma once

#include <rocm_ck/device/fmha/tiles.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>
#include <rocm_ck/ops/fmha/dropout.hpp>
#include <rocm_ck/ops/fmha/scores.hpp>

namespace rocm_ck::device::fmha {

using detail::fmha::kLog2E;
using detail::fmha::ScoreParameters;
using detail::fmha::ScoreView;

inline constexpr float kInfinity = __builtin_inff();
/// One fused multiply-add scales a score and takes its row's peak off. That leaves the rounding of
/// the scaled peak in the exponent, so beyond this size the peak is taken off first.
inline constexpr float kHugeExponent = 256;
/// Where subnormal inputs are flushed, weights of at most 1 are lifted by 2 to this power.
inline constexpr int kHalfHeadroom = 14;

/// Off by less than 2^-21. Soft-capping needs no relative accuracy, since scores are exponents.
ROCM_CK_DEVICE float hyperbolicTangent(float x) {
    return 1 - 2 * reciprocal(exponential2(x * (2 * kLog2E)) + 1);
}

/// From `begin` up to, but without, `end`.
struct Range {
    int begin;
    int end;
};

/// From the start of the step that it begins in, or else empty.
template <int Step>
ROCM_CK_DEVICE Range inSteps(Range range) {
    return range.begin < range.end ? Range{range.begin / Step * Step, range.end} : Range{};
}

/// The first query and key of a tile of scores.
struct Corner {
    int head;
    int query;
    int key;
};

/// Whether the options in a spec are only those that its kernel can be given.
template <auto Spec>
inline constexpr bool kIsGeneral = requires { decltype(Spec)::kIsGeneral; };

/// The scores of one sequence.
template <auto Spec>
class Scoring {
    using Element = Stored<Spec.dtype>;
    using DropoutStream = detail::fmha::DropoutStream;
    static constexpr bool kHasMask = Spec.mask_type != FmhaMaskType::NO_MASK;

public:
    const int sequence;
    const Span queries;
    const Span keys;

    ROCM_CK_DEVICE Scoring(const ScoreParameters& args, int number)
        : sequence(number), queries(Sequences<Spec.mode>{args.queries}[number]),
          keys(Sequences<Spec.mode>{args.keys}[number]), args_(args),
          diagonal_(kHasMask && args.is_top_left ? 0 : keys.length - queries.length) {}

    ROCM_CK_DEVICE auto queryRows(int head, int row) const {
        return headSource<Spec.dtype, Spec.pad_hdim_q>(args_.q, args_.hdim_q, queries, head, row);
    }
    ROCM_CK_DEVICE auto keyRows(int key_head, int row) const {
        return headSource<Spec.dtype, Spec.pad_hdim_q>(args_.k, args_.hdim_q, keys, key_head, row);
    }
    ROCM_CK_DEVICE auto valueRows(int key_head, int row) const {
        return headSource<Spec.dtype, Spec.pad_hdim_v>(args_.v, args_.hdim_v, keys, key_head, row);
    }

    /// The keys that any of `count` queries from `first` on sees. It may end before it begins.
    ROCM_CK_DEVICE Range keysOf(int first, int count) const {
        if constexpr (!kHasMask)
            return {0, keys.length};
        return {larger(first + diagonal_ - args_.window_left, 0),
                smaller(first + count + diagonal_ + args_.window_right, keys.length)};
    }

    /// The queries that see any of `count` keys from `first` on.
    ROCM_CK_DEVICE Range queriesOf(int first, int count) const {
        if constexpr (!kHasMask)
            return {0, queries.length};
        return {larger(first - diagonal_ - args_.window_right, 0),
                smaller(first + count - diagonal_ + args_.window_left, queries.length)};
    }

    ROCM_CK_DEVICE FmhaBiasType biasType() const {
        return kIsGeneral<Spec> ? args_.bias_type : Spec.bias_type;
    }
    ROCM_CK_DEVICE float softcap() const { return kIsGeneral<Spec> ? args_.softcap : 0; }
    ROCM_CK_DEVICE bool dropsOut() const {
        return Spec.has_dropout && (!kIsGeneral<Spec> || args_.keep_probability < 1);
    }

    /// One more score in each row of a head, whose value is zero.
    ROCM_CK_DEVICE float sinkOf(int head) const {
        if (!kIsGeneral<Spec> || args_.sinks.ptr == nullptr)
            return -kInfinity;
        return static_cast<const float*>(args_.sinks.ptr)[head * args_.sinks.strides[0]];
    }

    /// A product's score, as a fraction of the cap.
    ROCM_CK_DEVICE float capped(float product) const {
        return hyperbolicTangent(product * (args_.scale * reciprocal(args_.softcap)));
    }

    /// What is left to multiply a finished score by. Without a bias that joins the subtraction of
    /// the row's maximum, and costs nothing.
    ROCM_CK_DEVICE float naturalScale() const {
        return biasType() != FmhaBiasType::NONE || softcap() > 0 ? 1 : args_.scale;
    }
    /// The same, to make it an exponent of 2.
    ROCM_CK_DEVICE float exponentScale() const { return naturalScale() * kLog2E; }

    /// Caps a tile of `TileRows` x `TileCols` products, adds the bias, and masks it.
    template <int TileRows, int TileCols, class Sums>
    ROCM_CK_DEVICE void finish(Sums& scores, Corner corner) const {
        if (softcap() > 0) {
            keepBranch();
            forEachSum(scores, [&](int, int, float& score) { score = softcap() * capped(score); });
        }
        const float scale = softcap() > 0 ? 1 : args_.scale;
        if constexpr (Spec.bias_type == FmhaBiasType::ELEMENTWISE)
            if (biasType() == FmhaBiasType::ELEMENTWISE)
                addBias(scores, anew(corner), scale);
        if constexpr (kIsGeneral<Spec> || Spec.bias_type == FmhaBiasType::ALIBI)
            if (biasType() == FmhaBiasType::ALIBI)
                addAlibi(scores, anew(corner), scale);
        if (keysOf(corner.query + TileRows - 1, 1).begin <= corner.key &&
            keysOf(corner.query, 1).end >= corner.key + TileCols)
            return;
        corner = anew(corner);
        forEachSum(scores, [&](int i, int j, float& score) {
            const Range seen = keysOf(corner.query + scores.row(i), 1);
            const auto width = static_cast<unsigned>(larger(seen.end - seen.begin, 0));
            const auto place = static_cast<unsigned>(corner.key - seen.begin + scores.col(j));
            score = place < width ? score : -kInfinity;
        });
    }

    ROCM_CK_DEVICE float keepProbability() const {
        return Spec.has_dropout ? args_.keep_probability : 1;
    }

    /// Zeroes the dropped probabilities, after calling `visit(i, j, probability, kept)` for each.
    template <class Sums, class Visit>
    ROCM_CK_DEVICE void dropOut(Sums& probabilities, Corner corner, Visit&& visit) const {
        if (!dropsOut())
            return forEachSum(probabilities, [&](int i, int j, float probability) {
                [[clang::always_inline]] visit(i, j, probability, true);
            });
        corner = anew(corner);
        const DropoutStream stream(args_.seed, args_.offset, sequence, corner.head);
        forEachSum(probabilities, [&](int i, int j, float& probability) {
            const bool kept = DropoutStream::keeps(
                stream.draw(corner.query + probabilities.row(i), corner.key + probabilities.col(j)),
                keepProbability());
            [[clang::always_inline]] visit(i, j, probability, kept);
            probability = kept ? probability : 0;
        });
    }

    /// Fills a tile of RANDVAL, if there is one. Drawing again keeps this out of the fast path.
    template <int TileRows, int TileCols, int Threads>
    ROCM_CK_DEVICE void recordDraws(Corner corner) const {
        if (!Spec.has_dropout || kIsGeneral<Spec> || args_.draws.rows.ptr == nullptr)
            return;
        const DropoutStream stream(args_.seed, args_.offset, sequence, corner.head);
        fillTile<std::uint8_t, TileRows, TileCols, Threads>(
            args_.draws, corner, [&](int row, int col) {
                return DropoutStream::topByte(stream.draw(corner.query + row, corner.key + col));
            });
    }

    /// Writes `element(row, col)` to a tile of a tensor that has an element for each score.
    template <class T, int TileRows, int TileCols, int Threads, class Make>
    ROCM_CK_DEVICE void fillTile(const ScoreView& tensor, Corner corner, Make&& element) const {
        corner = anew(corner);
        const auto rows = rowsOf<T>(tensor.rows, queries, corner.head).from(corner.query);
        forEachOwnRun<Threads, TileCols, 1>(
            smaller(TileRows, queries.length - corner.query),
            smaller(keys.length, tensor.keys) - corner.key, [&](int row, int col) {
                rows[row][(corner.key + col) * tensor.key_stride] = element(row, col);
            });
    }

private:
    /// A general kernel has no registers for what each of its options could work out before the
    /// main loop. This hides from the compiler that half of a corner never changes.
    ROCM_CK_DEVICE static Corner anew(Corner corner) {
        if constexpr (kIsGeneral<Spec>)
            return {corner.head, opaque(corner.query), opaque(corner.key)};
        return corner;
    }

    /// Scores outside the sequence count for nothing, so they read the nearest bias inside it.
    template <class Sums>
    ROCM_CK_DEVICE void addBias(Sums& scores, Corner corner, float scale) const {
        const ScoreView& tensor = args_.bias;
        const auto rows = rowsOf<const Element>(tensor.rows, queries, corner.head);
        const int last_key = smaller(keys.length, tensor.keys) - 1;
        if (Spec.mode == FmhaMode::GROUP && last_key < 0)
            return;
        forEachSum(scores, [&](int i, int j, float& score) {
            const Element* row = rows[smaller(corner.query + scores.row(i), queries.length - 1)];
            const Element bias =
                row[smaller(corner.key + scores.col(j), last_key) * tensor.key_stride];
            score = __builtin_fmaf(score, scale, widen<Spec.dtype>(bias));
        });
    }

    template <class Sums>
    ROCM_CK_DEVICE void addAlibi(Sums& scores, Corner corner, float scale) const {
        const Heads& tensor = args_.bias.rows;
        const float slope = pointerOf<const float>(
            tensor)[sequence * tensor.strides[0] + corner.head * tensor.strides[1]];
        forEachSum(scores, [&](int i, int j, float& score) {
            const int past = corner.key - corner.query - diagonal_ - scores.row(i) + scores.col(j);
            score = score * scale - slope * __builtin_fabsf(static_cast<float>(past));
        });
    }

    const ScoreParameters& args_;
    int diagonal_; ///< the key on the diagonal in the first row
};

} // namespace rocm_ck::device::fmha
