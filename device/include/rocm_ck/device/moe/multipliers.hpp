// What a step of the experts' main loop does with its tiles.
#pragma once

#include <rocm_ck/device/moe/tiles.hpp>
#include <rocm_ck/device/primitives/async_word.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>

namespace rocm_ck::device::moe {

/// For waves that only copy, in step with those that multiply.
template <class Product>
struct IdleMultiplier : tile::Multiplier<Product> {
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
/// scales. An asynchronous first piece runs while the next tiles are asked for. Idle waves only
/// copy.
template <MoeGemmSpec Spec, class Product, class Piece, bool IsIdle>
class ScaledMultiplier {
    static constexpr int kPieces = Product::kCols / Piece::kCols;
    static constexpr DataType kType = detail::moe::stagedType(Spec.dtype, kTarget);
    using Lhs = LdsTile<kType, Piece::kBlock.m, Piece::kBlock.k>;
    using Part = LdsTile<kType, Piece::kBlock.n, Piece::kBlock.k>;
    static_assert(kPieces == 1 || Part::kPanelBytes == Part::kRowBytes);

public:
    using Total = typename Product::template Like<float>;
    /// Only with more stages does the wait of a step differ from the one after the loop.
    static constexpr bool kIsAsync = Piece::kIsAsync && Spec.lds_stages > 2;

    Total& total;

    ROCM_CK_DEVICE ScaledMultiplier(Total& sums, const ScaleRing<Spec>& ring)
        : total(sums), ring_(ring) {}

    template <class Rhs>
    ROCM_CK_DEVICE void add(Lhs lhs, Rhs rhs, int step) {
        lhs_ = lhs;
        first_ = {rhs.base};
        step_ = step;
        if constexpr (!IsIdle)
            piece_.multiply(lhs_, first_);
        if constexpr (!kIsAsync)
            finish();
    }

    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {
        if constexpr (kIsAsync && Pending > 0)
            finish();
    }

private:
    ROCM_CK_DEVICE void finish() {
        const float* of_lines = ring_.advanceTo(step_, total.wave().k);
        if constexpr (IsIdle)
            return;
        float scales[Total::kRows][2];
        unrolled<2 * Total::kRows>([&](int i) {
            scales[i / 2][i % 2] = of_lines[total.row(i / 2)] * of_lines[Lhs::kRows + i % 2];
        });
        unrolled<kPieces>([&](int part) {
            if (part > 0)
                piece_.multiply(lhs_, Part{first_.base + part * Part::kRows * Part::kCols});
            piece_.wait();
            piece_.forEach([&](int i, int j, float& sum) {
                const int col = part * Piece::kCols + j;
                const float added = total.get(i, col) + sum * scales[i][col / (Total::kCols / 2)];
                total.set(i, col, kPieces > 1 ? settled(added) : added);
            });
        });
    }

    ScaleRing<Spec> ring_;
    Piece piece_;
    Lhs lhs_{};
    Part first_{};
    int step_ = 0;
};

} // namespace rocm_ck::device::moe
