// A BlockProduct of FP32 operands that may drop all but 10 bits of their fractions. Targets that
// have no faster way to do that multiply in full.
#pragma once

#include <rocm_ck/device/primitives/block_product.hpp>

namespace rocm_ck::device {

constexpr bool hasTf32(GpuTarget target) {
    return targetInfo(target).matrix == TargetInfo::Matrix::Mma || target == GpuTarget::gfx942 ||
           target == GpuTarget::gfx950;
}

/// With `InWaveGroups`, rhs lies along k and sm_90 uses wgmma.
template <Dim3 Block, Dim3 Waves, int Lanes, bool InWaveGroups>
class NativeTf32Product
    : public BlockSums<float, WaveTile<kTargetInfo.matrix, 16, Lanes>, Block, Waves> {
    using Tile = WaveTile<kTargetInfo.matrix, 16, Lanes>;
    using Sums = BlockSums<float, Tile, Block, Waves>;
    using Sums::group_, Sums::position_, Sums::sums_, Sums::wave_;

public:
    static constexpr bool kIsAsync = InWaveGroups;

    template <class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void accumulate(LhsTile lhs, RhsTile rhs) {
        if constexpr (kIsAsync) {
#if defined(__NVPTX__)
            static_assert(Waves.n == 1 && !RhsTile::kIsTransposed, "wgmma cannot transpose tf32");
            if constexpr (LhsTile::kIsTransposed) {
                static_assert(Sums::kBands == 1, "registers hold one band of rows");
                RegisterTile<DataType::FP32, Block.m, Block.k> held;
                unrolled<Block.k / 2>([&](int i) {
                    held.words[i / 4][i % 4] = __builtin_bit_cast(
                        std::uint32_t, *lhs.at(this->row(i % 2), i / 2 * 4 + group_));
                });
                WaveGroupInstruction::start<true, Sums::kBandRows>(held, 0, rhs, 0, sums_);
                wait(); // the next step needs the registers; meanwhile another group multiplies
            } else {
                const int wave = shuffle<Lanes>(threadIndex() / Lanes, 0);
                WaveGroupInstruction::start<true, Sums::kBandRows>(lhs, wave / 4 * 64, rhs, 0,
                                                                   sums_);
            }
#endif
        } else {
            unrolled<Block.k / (kShare * Tile::kGroups)>([&](int step) {
                multiplyTiles(lhs, rhs, (step * Tile::kGroups + group_) * kShare);
            });
        }
    }

    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {
#if defined(__NVPTX__)
        if constexpr (kIsAsync)
            WaveGroupInstruction::wait<Pending>(sums_);
#endif
    }

private:
    /// The elements of a row that a lane reads at once.
    static constexpr int kShare = kTarget == GpuTarget::gfx950 ? 8 : 4;
    using Run = Vector<float, kShare>;

    template <class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void multiplyTiles(LhsTile lhs, RhsTile rhs, int k) {
        constexpr int kSpan = Tile::kRows;
        Run cols[Sums::kTiles][kSpan];
        unrolled<Sums::kTiles * kSpan>([&](int n) {
            cols[n / kSpan][n % kSpan] = rhs.template read<kShare>(
                wave_.n * Sums::kWaveCols + n * Tile::kRowStep + position_, k);
        });
        unrolled<Sums::kBands>([&](int m) {
            Run rows[kSpan];
            unrolled<kSpan>(
                [&](int i) { rows[i] = lhs.template read<kShare>(this->row(m * kSpan + i), k); });
            unrolled<Sums::kTiles>([&](int n) { multiply(rows, cols[n], sums_[m][n]); });
        });
    }

#if defined(__NVPTX__)
    ROCM_CK_DEVICE static void multiply(const Run (&lhs)[2], const Run (&rhs)[2],
                                        float (&sums)[8]) {
        const auto bits = [](float value) __attribute__((always_inline)) {
            return __builtin_bit_cast(std::uint32_t, value);
        };
        unrolled<4>([&](int index) {
            const int k = index / 2 * 2;
            const Run& col = rhs[index % 2];
            float* c = sums + index % 2 * 4;
            asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, "
                "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                : "r"(bits(lhs[0][k])), "r"(bits(lhs[1][k])), "r"(bits(lhs[0][k + 1])),
                  "r"(bits(lhs[1][k + 1])), "r"(bits(col[k])), "r"(bits(col[k + 1])));
        });
    }
#elif defined(__gfx942__)
    ROCM_CK_DEVICE static void multiply(const Run (&lhs)[1], const Run (&rhs)[1],
                                        Vector<float, 4>& sums) {
        unrolled<2>([&](auto half) {
            sums = __builtin_amdgcn_mfma_f32_16x16x8_xf32(
                slice<2 * half, 2>(rhs[0]), slice<2 * half, 2>(lhs[0]), sums, 0, 0, 0);
        });
    }
#elif defined(__gfx950__)
    /// Each number is the sum of two bf16. The product of the small parts is left out.
    ROCM_CK_DEVICE static void multiply(const Run (&lhs)[1], const Run (&rhs)[1],
                                        Vector<float, 4>& sums) {
        using enum DataType;
        struct Parts {
            Vector<std::uint16_t, kShare> high[1], low[1];
        };
        const auto split = [](Run values) __attribute__((always_inline)) {
            // Rounding could make the largest numbers infinite.
            const auto high = __builtin_convertvector(
                __builtin_bit_cast(Vector<std::uint32_t, kShare>, values) >> 16,
                Vector<std::uint16_t, kShare>);
            return Parts{{high}, { narrowVector<BF16>(values - widenVector<BF16>(high)) }};
        };
        using Instruction = AmdMatrixInstruction<BF16, BF16, 16, 32, Lanes>;
        const Parts a = split(lhs[0]);
        const Parts b = split(rhs[0]);
        Instruction::multiply(a.low, b.high, sums);
        Instruction::multiply(a.high, b.low, sums);
        Instruction::multiply(a.high, b.high, sums);
    }
#else
    template <class... Operands>
    ROCM_CK_DEVICE static void multiply(const Operands&...);
#endif
};

template <Dim3 Block, Dim3 Waves, int Lanes, bool InWaveGroups>
using Tf32Product = std::conditional_t<
    !kIsCpu && hasTf32(kTarget), NativeTf32Product<Block, Waves, Lanes, InWaveGroups>,
    BlockProduct<DataType::FP32, DataType::FP32, Block, Waves,
                 nativeWaveTile(DataType::FP32, kTarget).value_or(Dim3{}), Lanes>>;

} // namespace rocm_ck::device
