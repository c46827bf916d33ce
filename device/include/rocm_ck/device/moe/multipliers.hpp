// What a step of the experts' main loop does with its tiles.
#pragma once

#include <rocm_ck/device/moe/tiles.hpp>
#include <rocm_ck/device/primitives/async_word.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>

namespace rocm_ck::device::moe {

/// For waves that only copy, in step with those that have `Multiplier`.
template <class Multiplier>
struct IdleMultiplier {
    using Total = typename Multiplier::Total;
    static constexpr bool kIsAsync = Multiplier::kIsAsync;

    template <class Lhs, class Rhs>
    ROCM_CK_DEVICE void add(Lhs, Rhs, int) {}
    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {}
};

/// Brings the scales to LDS, as far ahead as the tiles. Loads return in order, so a wait for a
/// later one would empty the pipeline. Each part of k has a scale for each row and for each half of
/// the weights, and a thread copies one of them.
template <MoeGemmSpec Spec>
class ScaleRing {
    static constexpr Dim3 kTile = Spec.block_tile;
    static constexpr int kBlock = detail::moe::kScaleBlock;
    static constexpr int kLines = kTile.m + 2;
    static constexpr int kPerStep = kLines * Spec.block_waves.k;
    static constexpr int kAhead = Spec.lds_stages;

public:
    /// `first_row` is the row of a at which `tokens` begins.
    ROCM_CK_DEVICE ScaleRing(const GemmParameters& args, ExpertTile tile,
                             const TokenSource<Spec.dtype>& tokens, int first_row, char* lds)
        : depth_(args.k), slots_(reinterpret_cast<float*>(lds)) {
        if (const int line = threadIndex() % kLines; line < kTile.m) {
            const int token = tokens.locate(line);
            from_ = perLane(static_cast<const float*>(args.a_scale.ptr)) +
                    (first_row + (tokens.hasRow(token) ? token : 0)) * args.a_scale.strides[0];
            stride_ = perLane(args.a_scale.strides[1]);
        } else {
            const auto& [of_expert, of_part, of_block, along] = args.w_scale.strides;
            const int half = line - kTile.m;
            const int col =
                smaller(tile.col + (args.is_gated ? 0 : half * kTile.n / 2), args.n - 1);
            from_ = perLane(static_cast<const float*>(args.w_scale.ptr)) + tile.expert * of_expert +
                    (args.is_gated ? half * of_part : 0) + col / kBlock * of_block;
            stride_ = perLane(along);
        }
        unrolled<kAhead>([&](int step) { fetch(step); });
    }

    /// Steps must come in order, from 0, with a barrier between them.
    ROCM_CK_DEVICE const float* advanceTo(int step, int part_of_k) {
        fetch(step + kAhead);
        return slotOf(step) + part_of_k * kLines;
    }

private:
    ROCM_CK_DEVICE float* slotOf(unsigned step) const {
        return slots_ + step % (kAhead + 1) * kPerStep;
    }

    ROCM_CK_DEVICE void fetch(int step) {
        if (threadIndex() >= kPerStep)
            return;
        if (!kHasAsyncCopy && step > 0)
            slotOf(step - 1)[threadIndex()] = staged_;
        if (step * kTile.k >= depth_)
            return;
        const int k = step * kTile.k + threadIndex() / kLines * (kTile.k / Spec.block_waves.k);
        const float* scale =
            from_ + static_cast<unsigned>(smaller(k, depth_ - 1)) / kBlock * stride_;
        if constexpr (kHasAsyncCopy)
            copyWordAsync(slotOf(step) + threadIndex(), scale);
        else
            staged_ = *scale;
    }

    int depth_;
    float* slots_;
    const float* from_ = nullptr;
    long_index_t stride_ = 0;
    float staged_ = 0;
};

/// Sums each wave's part of a step by itself, a Piece at a time, and adds it to the total with its
/// scales.
template <MoeGemmSpec Spec, class Product, class Piece>
struct ScaledMultiplier {
    using Total = typename Product::template Like<float>;
    static constexpr bool kIsAsync = false;
    static constexpr int kPieces = Product::kCols / Piece::kCols;

    Total& total;
    ScaleRing<Spec> ring;
    bool is_idle;

    template <class Lhs, class Rhs>
    ROCM_CK_DEVICE void add(Lhs lhs, Rhs rhs, int step) {
        using Part = LdsTile<Rhs::kType, Rhs::kRows / kPieces, Rhs::kCols>;
        static_assert(kPieces == 1 || Part::kPanelBytes == Part::kRowBytes);
        const float* of_lines = ring.advanceTo(step, total.wave().k);
        if (is_idle)
            return;
        float scales[Total::kRows][2];
        unrolled<2 * Total::kRows>([&](int i) {
            scales[i / 2][i % 2] = of_lines[total.row(i / 2)] * of_lines[Lhs::kRows + i % 2];
        });
        unrolled<kPieces>([&](int part) {
            Piece piece;
            piece.multiply(lhs, Part{rhs.base + part * Part::kRows * Part::kCols});
            piece.wait();
            piece.forEach([&](int i, int j, float& sum) {
                const int col = part * Piece::kCols + j;
                const float added = total.get(i, col) + sum * scales[i][col / (Total::kCols / 2)];
                total.set(i, col, kPieces > 1 ? settled(added) : added);
            });
        });
    }

    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {}
};

} // namespace rocm_ck::device::moe
