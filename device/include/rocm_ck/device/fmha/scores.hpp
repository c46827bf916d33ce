// Bias, mask and dropout on a tile of Q K^T, the same way forward and backward.
#pragma once

#include <rocm_ck/device/fmha/tiles.hpp>
#include <rocm_ck/ops/fmha/dropout.hpp>
#include <rocm_ck/ops/fmha/scores.hpp>

namespace rocm_ck::device::fmha {

namespace slot = detail::fmha::score_slots;
using detail::fmha::kLog2E;

inline constexpr float kInfinity = __builtin_inff();

/// From `begin` up to, but without, `end`.
struct Range {
    int begin;
    int end;
};

/// The first query and key of a tile of scores.
struct Corner {
    int head;
    int query;
    int key;
};

template <FmhaMode Mode>
ROCM_CK_DEVICE Sequences<Mode> querySequences(const Args& args) {
    return {args.tensors[slot::Q], args.tensors[slot::SEQSTART_Q], args.tensors[slot::SEQLEN_Q]};
}

template <FmhaMode Mode>
ROCM_CK_DEVICE Sequences<Mode> keySequences(const Args& args) {
    return {args.tensors[slot::K], args.tensors[slot::SEQSTART_K], args.tensors[slot::SEQLEN_K]};
}

/// The scores of one sequence.
template <auto Spec>
class Scoring {
    using Element = Stored<Spec.dtype>;
    using DropoutStream = detail::fmha::DropoutStream;
    static constexpr bool kHasMask = Spec.mask_type != FmhaMaskType::NO_MASK;

public:
    static constexpr bool kHasBias = Spec.bias_type != FmhaBiasType::NONE;

    const int sequence;
    const Span queries;
    const Span keys;

    ROCM_CK_DEVICE Scoring(const Args& args, int number)
        : sequence(number), queries(querySequences<Spec.mode>(args)[number]),
          keys(keySequences<Spec.mode>(args)[number]), args_(args) {
        const bool top_left = kHasMask && args.scalars[slot::MASK_TYPE].i32 ==
                                              static_cast<int>(FmhaMaskType::TOP_LEFT_CAUSAL);
        diagonal_ = top_left ? 0 : keys.length - queries.length;
        if constexpr (kHasMask) {
            left_ = windowOf(args.scalars[slot::WINDOW_SIZE_LEFT]);
            right_ = windowOf(args.scalars[slot::WINDOW_SIZE_RIGHT]);
        }
    }

    /// The keys that any of `count` queries from `first` on sees. It may end before it begins.
    ROCM_CK_DEVICE Range keysOf(int first, int count) const {
        if constexpr (!kHasMask)
            return {0, keys.length};
        return {larger(first + diagonal_ - left_, 0),
                smaller(first + count + diagonal_ + right_, keys.length)};
    }

    /// The queries that see any of `count` keys from `first` on.
    ROCM_CK_DEVICE Range queriesOf(int first, int count) const {
        if constexpr (!kHasMask)
            return {0, queries.length};
        return {larger(first - diagonal_ - right_, 0),
                smaller(first + count - diagonal_ + left_, queries.length)};
    }

    /// What is left to multiply a finished score by, to make it an exponent of 2. Without a bias
    /// that joins the subtraction of the row's maximum, and costs nothing.
    ROCM_CK_DEVICE float exponentScale() const { return kHasBias ? 1 : scale(); }

    /// Adds the bias to a tile of `TileRows` x `TileCols` products, and masks it.
    template <int TileRows, int TileCols, class Sums>
    ROCM_CK_DEVICE void finish(Sums& scores, Corner corner) const {
        if constexpr (Spec.bias_type == FmhaBiasType::ELEMENTWISE)
            addBias(scores, corner);
        if constexpr (Spec.bias_type == FmhaBiasType::ALIBI)
            addAlibi(scores, corner);
        if (keysOf(corner.query + TileRows - 1, 1).begin <= corner.key &&
            keysOf(corner.query, 1).end >= corner.key + TileCols)
            return;
        forEachSum(scores, [&](int i, int j, float& score) {
            const Range seen = keysOf(corner.query + scores.row(i), 1);
            const auto width = static_cast<unsigned>(larger(seen.end - seen.begin, 0));
            const auto place = static_cast<unsigned>(corner.key - seen.begin + scores.col(j));
            score = place < width ? score : -kInfinity;
        });
    }

    ROCM_CK_DEVICE float keepProbability() const {
        return Spec.has_dropout ? args_.scalars[slot::RP_UNDROP].f32 : 1;
    }

    /// Zeroes the dropped probabilities, after calling `visit(i, j, probability, kept)` for each.
    template <class Sums, class Visit>
    ROCM_CK_DEVICE void dropOut(Sums& probabilities, Corner corner, Visit&& visit) const {
        const DropoutStream stream(args_.scalars[slot::DROP_SEED].u64,
                                   args_.scalars[slot::DROP_OFFSET].u64, sequence, corner.head);
        forEachSum(probabilities, [&](int i, int j, float& probability) {
            const bool kept = !Spec.has_dropout ||
                              DropoutStream::keeps(stream.draw(corner.query + probabilities.row(i),
                                                               corner.key + probabilities.col(j)),
                                                   keepProbability());
            [[clang::always_inline]] visit(i, j, probability, kept);
            probability = kept ? probability : 0;
        });
    }

    /// Fills a tile of RANDVAL, if there is one. Drawing again keeps this out of the fast path.
    template <int TileRows, int TileCols, int Threads>
    ROCM_CK_DEVICE void recordDraws(Corner corner) const {
        if (!Spec.has_dropout || args_.tensors[slot::RANDVAL].ptr == nullptr)
            return;
        const DropoutStream stream(args_.scalars[slot::DROP_SEED].u64,
                                   args_.scalars[slot::DROP_OFFSET].u64, sequence, corner.head);
        fillTile<std::uint8_t, TileRows, TileCols, Threads>(
            args_.tensors[slot::RANDVAL], corner, [&](int row, int col) {
                return DropoutStream::topByte(stream.draw(corner.query + row, corner.key + col));
            });
    }

    /// Writes `element(row, col)` to a tile of a tensor that has an element for each score.
    template <class T, int TileRows, int TileCols, int Threads, class Make>
    ROCM_CK_DEVICE void fillTile(const TensorArg& tensor, Corner corner, Make&& element) const {
        const auto rows = rowsOf<T>(tensor, queries, corner.head).from(corner.query);
        forEachOwnRun<Threads, TileCols, 1>(
            smaller(TileRows, queries.length - corner.query),
            smaller(keys.length, tensor.lengths[3]) - corner.key, [&](int row, int col) {
                rows[row][(corner.key + col) * tensor.strides[3]] = element(row, col);
            });
    }

private:
    static constexpr int kUnbounded = 2 * detail::fmha::kMaxSequence;

    ROCM_CK_DEVICE static int windowOf(const ScalarValue& size) {
        return size.u32 < unsigned{kUnbounded} ? size.i32 : kUnbounded;
    }

    ROCM_CK_DEVICE float scale() const { return args_.scalars[slot::RAW_SCALE].f32 * kLog2E; }

    /// Scores outside the sequence count for nothing, so they read the nearest bias inside it.
    template <class Sums>
    ROCM_CK_DEVICE void addBias(Sums& scores, Corner corner) const {
        const TensorArg& tensor = args_.tensors[slot::BIAS];
        const auto rows = rowsOf<const Element>(tensor, queries, corner.head);
        const int last_key = smaller(keys.length, tensor.lengths[3]) - 1;
        if (Spec.mode == FmhaMode::GROUP && last_key < 0)
            return;
        forEachSum(scores, [&](int i, int j, float& score) {
            const Element* row = rows[smaller(corner.query + scores.row(i), queries.length - 1)];
            const Element bias =
                row[smaller(corner.key + scores.col(j), last_key) * tensor.strides[3]];
            score = score * scale() + widen<Spec.dtype>(bias) * kLog2E;
        });
    }

    template <class Sums>
    ROCM_CK_DEVICE void addAlibi(Sums& scores, Corner corner) const {
        const TensorArg& tensor = args_.tensors[slot::BIAS];
        const float slope =
            kLog2E * pointerOf<const float>(
                         tensor)[sequence * tensor.strides[0] + corner.head * tensor.strides[1]];
        forEachSum(scores, [&](int i, int j, float& score) {
            const int past = corner.key - corner.query - diagonal_ - scores.row(i) + scores.col(j);
            score = score * scale() - slope * __builtin_fabsf(static_cast<float>(past));
        });
    }

    const Args& args_;
    int diagonal_; ///< the key on the diagonal in the first row
    int left_ = 0;
    int right_ = 0;
};

} // namespace rocm_ck::device::fmha
