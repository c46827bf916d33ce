// Attention forward on AMD's matrix instructions. Q and the probabilities never leave registers, so
// LDS holds only one tile of K and one of V. See docs/amd.md.
#pragma once

#include <rocm_ck/device/fmha/online_softmax.hpp>
#include <rocm_ck/device/primitives/fragments.hpp>
#include <rocm_ck/device/primitives/lane_exchange.hpp>
#include <rocm_ck/ops/fmha_fwd/spec.hpp>

namespace rocm_ck::device::fmha {

/// Loading this in place of padding takes no branch around the load, and no wait after it.
constexpr Vector<std::uint32_t, 4> kZeros{};

/// Moves one lane's vectors of a head from global memory, a tile of `Rows` rows after another.
/// They lie `Apart` rows from each other. What is outside the head reads as zero.
template <class Source, int Rows, int Cols, int Length, int Apart>
class RowStream {
    using Element = typename Source::Element;

public:
    using Run = Vector<Element, Length>;

    ROCM_CK_DEVICE RowStream(const Source& source, int row, int col)
        : next_(reinterpret_cast<std::uintptr_t>(source.address(row, col))),
          pitch_(source.stride * sizeof(Element)), rows_left_(source.rows_left),
          has_all_cols_(!Source::kEdges.cols || source.cols_left == Cols),
          row_(!Source::kEdges.cols || col < source.cols_left ? row : INT32_MAX) {}

    template <int Count>
    ROCM_CK_DEVICE void load(Run (&runs)[Count]) {
        std::uint64_t from[Count];
        unrolled<Count>([&](int i) { from[i] = next_ + i * Apart * pitch_; });
        if (rows_left_ < Rows || !has_all_cols_) {
            keepBranch();
            unrolled<Count>([&](int i) {
                from[i] = row_ < rows_left_ - i * Apart ? from[i]
                                                        : reinterpret_cast<std::uintptr_t>(&kZeros);
            });
        }
        unrolled<Count>([&](int i) { runs[i] = loadGlobal<Run>(from[i]); });
        next_ = unhoisted(next_ + Rows * pitch_); // or each vector would get a pointer of its own
        rows_left_ -= Rows;
    }

private:
    std::uint64_t next_;
    std::uint64_t pitch_;
    int rows_left_;
    bool has_all_cols_;
    int row_; ///< past any end, if its columns are outside
};

/// Computes one tile of O. Each lane has one query.
template <auto Spec>
class RegisterForwardTile {
public:
    static constexpr int kQueries = 128;
    static constexpr int kThreads = 256;
    static constexpr int kLdsBytes = kQueries * Spec.hdim_q * 2;

    ROCM_CK_DEVICE RegisterForwardTile(const detail::fmha::ForwardParameters& args, char* lds,
                                       const Scoring<Spec>& scoring, int first_query)
        : args_(args), lds_(lds), scoring_(scoring), head_(blockIndex(1)), query_(first_query) {}

    ROCM_CK_DEVICE void run() {
        const Range seen = scoring_.keysOf(query_, kQueries);
        if (seen.begin < seen.end)
            walk({seen.begin & -kKeys, seen.end});
        store();
    }

private:
    using Element = Stored<Spec.dtype>;
    static constexpr int kDim = Spec.hdim_q;
    static constexpr int kKeys = 64;
    static constexpr int kWaves = kThreads / kLanes;
    static constexpr Dim3 kShape{kQueries / kWaves, kQueries / kWaves, 16};
    using Scores = BlockProduct<Spec.dtype, Spec.dtype, Dim3{kQueries, kKeys, kDim},
                                Dim3{kWaves, 1, 1}, kShape, kLanes>;
    using Out = BlockProduct<Spec.dtype, Spec.dtype, Dim3{kQueries, kDim, kKeys},
                             Dim3{kWaves, 1, 1}, kShape, kLanes>;
    using ScoreParts = Fragments<Scores>;
    using OutParts = Fragments<Out>;
    using Lane = typename OutParts::Tile;
    using Fragment = Vector<Element, OutParts::kShare>;
    using KTile = LdsTile<Spec.dtype, kKeys, kDim>;

    /// V lies transposed. A thread brings `kWidth` columns of four keys, and column `kWidth * c +
    /// i` becomes row `16 * i + c`, which keeps neighbouring threads in different banks. The keys
    /// lie in the order in which lanes hold their scores, eight of one group after eight of the
    /// other.
    using VTile = LdsTile<Spec.dtype, kDim, kKeys>;
    static constexpr int kWidth = kDim / 16;
    static constexpr int kKeysApart = Lane::kRun == 1 ? 2 : 1;
    static constexpr int kKeyRuns = kKeys * kDim / 8 / kThreads;
    using Values = Vector<Element, kWidth>;

    /// While one product runs, the operand of the other is on its way.
    ROCM_CK_DEVICE void walk(Range range) {
        Fragment q[ScoreParts::kSteps];
        loadQueries(q);

        const int key_head = head_ / args_.heads_per_key_head;
        const auto thread = static_cast<unsigned>(threadIndex());
        const auto k_tile = tileAt<KTile>(lds_);
        const auto k_row = static_cast<int>(thread / (kDim / 8));
        const auto k_col = static_cast<int>(thread % (kDim / 8) * 8);
        RowStream<HeadSource<Spec.dtype, Spec.pad_hdim_q>, kKeys, kDim, 8, kKeys / kKeyRuns> keys(
            scoring_.keyRows(key_head, range.begin), k_row, k_col);
        const KTile own_keys{pinned(k_tile.at(k_row, k_col))};
        const auto k_reader = ScoreParts::ofRhs(Scores{}, k_tile);

        const auto v_tile = tileAt<VTile>(lds_ + KTile::kBytes);
        const auto column = static_cast<int>(thread % 8 + thread / 16 % 2 * 8);
        const auto quad = static_cast<int>(thread / 8 % 2 + thread / 32 * 2);
        RowStream<HeadSource<Spec.dtype, Spec.pad_hdim_v>, kKeys, kDim, kWidth, kKeysApart> values(
            scoring_.valueRows(key_head, range.begin),
            quad / 4 * 16 + Lane::colOf(quad / 2 % 2, quad % 2 * 4), column * kWidth);
        const VTile own_values{pinned(v_tile.at(column, quad * 4))};
        const typename OutParts::template Reader<VTile> v_reader(k_reader, KTile::kBytes);

        Vector<Element, 8> k[kKeyRuns];
        keys.load(k);
#pragma nounroll
        for (int key = range.begin; key < range.end; key += kKeys) {
            unrolled<kKeyRuns>(
                [&](int i) { own_keys.template write<8>(i * (kKeys / kKeyRuns), 0, k[i]); });
            ldsBarrier();
            Values v[4];
            values.load(v);
            Scores scores;
            scores.unhoistCols();
            ScoreParts::accumulate(scores, [&](int step) { return q[step]; }, k_reader);
            softmax_.weigh(scores, {head_, query_, key});
            softmax_.shrink(out_);
            Vector<Element, 8> p[OutParts::kSteps];
            unrolled<OutParts::kSteps>([&](int step) { p[step] = narrowed(scores, step); });
            schedulingBarrier();
            unrolled<kWidth>([&](int i) {
                own_values.template write<4>(
                    16 * i, 0, Vector<Element, 4>{v[0][i], v[1][i], v[2][i], v[3][i]});
            });
            ldsBarrier();
            keys.load(k);
            OutParts::accumulate(out_, [&](int step) { return fragmentOf(p[step]); }, v_reader);
        }
    }

    ROCM_CK_DEVICE void loadQueries(Fragment (&q)[ScoreParts::kSteps]) const {
        const auto source = scoring_.queryRows(head_, query_);
        // Rows past the end are never stored, so any will do for them.
        const Element* row = source.address(smaller(out_.row(0), source.rows_left - 1), 0);
        unrolled<ScoreParts::kSteps>([&](int step) {
            Vector<Element, 8> runs[ScoreParts::kShare / 8];
            unrolled<ScoreParts::kShare / 8>([&](int i) {
                const int col = OutParts::firstK(out_) + step * ScoreParts::kStepDepth + i * 8;
                runs[i] = Spec.pad_hdim_q == 0 || col < source.cols_left ? loadVector<8>(row + col)
                                                                         : Vector<Element, 8>{};
            });
            q[step] = __builtin_bit_cast(Fragment, runs);
        });
    }

    ROCM_CK_DEVICE static Vector<Element, 8> narrowed(const Scores& weights, int step) {
        Vector<float, 8> wide;
#pragma unroll
        for (int i = 0; i < 8; ++i)
            wide[i] = weights.get(0, 8 * step + i);
        return narrowVector<Spec.dtype>(wide);
    }

    /// On gfx11 each lane supplies the weights of both groups.
    ROCM_CK_DEVICE Fragment fragmentOf(Vector<Element, 8> weights) const {
        if constexpr (Lane::kSharesOfK == 2) {
            return weights;
        } else {
            const auto own = __builtin_bit_cast(Vector<int, 4>, weights);
            Vector<int, 8> both;
            unrolled<4>([&](int i) {
                const int other = shuffleXor<kLanes, 16>(int{own[i]});
                both[i] = out_.group() == 0 ? own[i] : other;
                both[i + 4] = out_.group() == 0 ? other : own[i];
            });
            return __builtin_bit_cast(Fragment, both);
        }
    }

    ROCM_CK_DEVICE void store() {
        softmax_.finish(out_, args_.lse, head_, query_);
        const auto out_tile = tileAt<LdsTile<Spec.dtype, kQueries, kDim>>(lds_);
        ldsBarrier();
        unrolled<8>([&](int j) {
            Vector<float, kWidth> run;
#pragma unroll
            for (int i = 0; i < kWidth; ++i)
                run[i] = out_.get(0, 8 * i + j);
            out_tile.template write<kWidth>(out_.row(0), out_.col(j) * kWidth,
                                            narrowVector<Spec.dtype>(run));
        });
        ldsBarrier();
        storeRows<Spec.pad_hdim_v, kThreads>(out_tile, args_.out, args_.hdim_v, scoring_.queries,
                                             head_, query_);
    }

    const detail::fmha::ForwardParameters& args_;
    char* lds_;
    const Scoring<Spec>& scoring_;
    int head_;
    int query_;
    Out out_;
    OnlineSoftmax<Spec, 1> softmax_{scoring_};
};

/// A tensor of biases, dropout, and rows that are not aligned would need more registers.
constexpr bool keepsInRegisters(const FmhaFwdSpec& spec) {
    return kIsTunedAmd && spec.hdim_q == spec.hdim_v && (spec.hdim_q == 64 || spec.hdim_q == 128) &&
           spec.block_m0 % 128 == 0 && spec.pad_hdim_q != 1 && spec.pad_hdim_v != 1 &&
           spec.bias_type != FmhaBiasType::ELEMENTWISE && !spec.has_dropout;
}

} // namespace rocm_ck::device::fmha
