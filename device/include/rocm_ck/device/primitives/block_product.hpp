// A whole workgroup's matrix product on operands in LDS. A kernel is the same whichever
// instruction does the work.
#pragma once

#include <rocm_ck/device/primitives/block_sums.hpp>
#include <rocm_ck/device/primitives/dot_product.hpp>
#include <rocm_ck/device/primitives/lds_tile.hpp>
#include <rocm_ck/device/primitives/transposing_read.hpp>

#if defined(__AMDGCN__)
#include <rocm_ck/device/primitives/amdgpu_matrix.hpp>
#elif defined(__NVPTX__)
#include <rocm_ck/device/primitives/nvptx_matrix.hpp>
#include <rocm_ck/device/primitives/nvptx_wgmma.hpp>
#elif defined(ROCM_CK_CPU_AS)
#include <rocm_ck/device/primitives/cpu_matrix.hpp>
#endif

namespace rocm_ck::device {

template <DataType Lhs, DataType Rhs, int Edge, int TileDepth, int Lanes>
class AmdMatrixInstruction;
template <DataType Lhs, DataType Rhs>
class MmaInstruction;

/// An operand outside LDS may say how many elements one of its loads holds.
template <class Operand>
inline constexpr int kWholeRunOf = 0;
template <class Operand>
    requires requires { Operand::kWholeRun; }
inline constexpr int kWholeRunOf<Operand> = Operand::kWholeRun;

/// The part of a slice that counts.
struct DepthRange {
    int begin;
    int end;
};

/// lhs is Block.m x Block.k, and rhs is Block.n x Block.k. Each is an LdsTile, one transposed, or
/// anything else with their `read<Count>(row, k)`, such as an operand in registers.
template <DataType Lhs, DataType Rhs, Dim3 Block, Dim3 Waves, Dim3 Shape, int Lanes,
          detail::MatrixUnit Unit = detail::matrixUnitFor(Lhs, Block, Waves, true, kTargetInfo)>
class BlockProduct
    : public BlockSums<SumOf<Lhs>, WaveTile<kMatrixKindFor<Lhs>, Shape.m, Lanes>, Block, Waves> {
    using Tile = WaveTile<kMatrixKindFor<Lhs>, Shape.m, Lanes>;
    using Sums = BlockSums<SumOf<Lhs>, Tile, Block, Waves>;
    using Instruction =
        std::conditional_t<kTargetInfo.matrix == TargetInfo::Matrix::Mma, MmaInstruction<Lhs, Rhs>,
                           AmdMatrixInstruction<Lhs, Rhs, Shape.m, Shape.k, Lanes>>;
    using Sums::group_, Sums::position_, Sums::sums_, Sums::wave_;
    static constexpr bool kIsPlain = kMatrixKindFor<Lhs> == TargetInfo::Matrix::None;

public:
    using Sums::kBands, Sums::kCols, Sums::kRows, Sums::kTiles;
    using typename Sums::Sum;

    /// The part of Block.k that each wave takes.
    static constexpr int kWaveDepth = Block.k / Waves.k;
    /// Whether accumulate() and multiply() return before they have read their operands.
    static constexpr bool kIsAsync = !kIsCpu && Unit == detail::MatrixUnit::WaveGroup;

    /// Adds lhs x rhs to the sums.
    template <class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void accumulate(LhsTile lhs, RhsTile rhs) {
        start<true>(lhs, rhs);
    }

    /// Replaces the sums with lhs x rhs.
    template <class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void multiply(LhsTile lhs, RhsTile rhs) {
        start<false>(lhs, rhs);
    }

    /// Call this before the operands are overwritten, or the sums are used. It leaves this wave's
    /// latest `Pending` products running, whichever BlockProduct they belong to.
    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {
#if defined(__NVPTX__)
        if constexpr (kIsAsync)
            WaveGroupInstruction::wait<Pending>(sums_);
#endif
    }

    /// Adds `Depth` elements from `k` on, or those of them in a DepthRange. It needs no wait().
    template <int Depth, class LhsTile, class RhsTile, class... Range>
    ROCM_CK_DEVICE void accumulateSlice(LhsTile lhs, RhsTile rhs, int k, Range... only) {
        static_assert(Depth % Shape.k == 0, "a slice is whole wave tiles");
        if constexpr (kIsPlain && sizeof...(only) > 0) {
            multiplyPlainly<1>(lhs, rhs, only...);
        } else if constexpr (kIsPlain && kHasDotProduct<Lhs> && Depth % 8 == 0) {
            multiplyWithDots(lhs, rhs, {k, k + Depth});
        } else if constexpr (kIsPlain) {
            multiplyPlainly<2 - Depth % 2>(lhs, rhs, {k, k + Depth});
        } else {
            // A lane reads 16 bytes at a time if it can. On sm_90 it takes two such runs in turn,
            // as neighbouring rows would otherwise meet in the same banks.
            constexpr int kWide =
                larger(16 / sizeof(Stored<Lhs>), kWholeRunOf<RhsTile>) * Tile::kSharesOfK;
            constexpr int kStep = larger(Shape.k, smaller(kWide, Depth & -Depth));
            constexpr int kShare = kStep / Tile::kSharesOfK;
            constexpr int kTurns =
                Tile::kRows == 2 && kWholeRunOf<RhsTile> == 0 && Depth % (2 * kStep) == 0 ? 2 : 1;
            const int own = k + group_ % Tile::kSharesOfK * kTurns * kShare;
            unrolled<Depth / kStep>([&](int step) {
                multiplyTiles<kShare>(lhs, rhs,
                                      own + step / kTurns * kTurns * kStep + step % kTurns * kShare,
                                      only...);
            });
        }
    }

    /// Adds 128 elements from `k` on with the scaled MFMA or WMMA. `lhs_scale(row, k)` and
    /// `rhs_scale(col, k)` give the E8M0 scale of the 32 elements from that k on.
    template <class LhsTile, class RhsTile, class LhsScale, class RhsScale>
    ROCM_CK_DEVICE void accumulateScaled(LhsTile lhs, RhsTile rhs, int k, LhsScale lhs_scale,
                                         RhsScale rhs_scale) {
        const auto scalesOf = [&](auto scale, int line) __attribute__((always_inline)) {
            return Instruction::readScales(
                [&](int at) __attribute__((always_inline)) { return scale(line, at); }, k, group_);
        };
        typename Instruction::ScaledRun cols[kTiles];
        int col_scales[kTiles];
        unrolled<kTiles>([&](int n) {
            col_scales[n] = scalesOf(rhs_scale, rhsRow(n, 0));
            cols[n] = Instruction::readScaled(rhs, rhsRow(n, 0), k, group_);
        });
        unrolled<kBands>([&](int m) {
            const int scale = scalesOf(lhs_scale, this->row(m));
            const auto row = Instruction::readScaled(lhs, this->row(m), k, group_);
            unrolled<kTiles>([&](int n) {
                Instruction::multiplyScaled(row, scale, cols[n], col_scales[n], sums_[m][n]);
            });
        });
    }

private:
    /// The shuffle tells the compiler that all lanes agree. It would never move one out of a loop.
    unsigned wave_index_ = kIsAsync ? shuffle<Lanes>(threadIndex() / Lanes, 0) : 0;

    template <bool Adds, class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void start(LhsTile lhs, RhsTile rhs) {
        static_assert(LhsTile::kRows == Block.m && LhsTile::kCols == Block.k &&
                          RhsTile::kRows == Block.n && RhsTile::kCols == Block.k,
                      "the operands do not have the block's shape");
        if constexpr (kIsAsync) {
#if defined(__NVPTX__)
            WaveGroupInstruction::start<Adds, Sums::kBandRows>(
                lhs, wave_index_ % Waves.m / 4 * 64, rhs,
                wave_index_ / Waves.m % Waves.n * Sums::kWaveCols, sums_);
#endif
        } else {
            if constexpr (!Adds)
                this->clear();
            accumulateSlice<kWaveDepth>(lhs, rhs, wave_.k * kWaveDepth);
        }
    }

    ROCM_CK_DEVICE int rhsRow(int tile, int i) const {
        return tile * Tile::kEdge + i * Tile::kRowStep + (wave_.n * Sums::kWaveCols + position_);
    }

    template <int Count, class Operand>
    ROCM_CK_DEVICE static auto readRun(Operand operand, int row, int k) {
        if constexpr (kReadsTransposed<Operand, Count>)
            return readTransposed<Count>(operand, row, k);
        else
            return operand.template read<Count>(row, k);
    }

    /// With zeros outside the range. All rows share the masks, so the compiler makes them once.
    template <int Count, class Operand>
    ROCM_CK_DEVICE static auto readRun(Operand operand, int row, int k, DepthRange only) {
        constexpr int kBits = dataTypeBits(Lhs);
        constexpr int kWords = Count * kBits / 32;
        auto words =
            __builtin_bit_cast(Vector<std::uint32_t, kWords>, readRun<Count>(operand, row, k));
        unrolled<kWords>([&](int word) {
            const auto bitsBefore = [&](int limit) __attribute__((always_inline)) {
                const int half = smaller(larger((limit - k) * kBits - word * 32, 0), 32) / 2;
                return ~(~0U << half << half);
            };
            words[word] &= bitsBefore(only.end) & ~bitsBefore(only.begin);
        });
        return __builtin_bit_cast(Vector<Stored<Lhs>, Count>, words);
    }

    template <int Share, class LhsTile, class RhsTile, class... Range>
    ROCM_CK_DEVICE void multiplyTiles(LhsTile lhs, RhsTile rhs, int k, Range... only) {
        constexpr int kSpan = Tile::kRows;
        constexpr int kRun = Instruction::kRun;
        Vector<Stored<Lhs>, Share> cols[kTiles][kSpan];
        unrolled<kTiles * kSpan>([&](int n) {
            cols[n / kSpan][n % kSpan] =
                readRun<Share>(rhs, rhsRow(n / kSpan, n % kSpan), k, only...);
        });
        unrolled<kBands>([&](int m) {
            Vector<Stored<Lhs>, Share> rows[kSpan];
            unrolled<kSpan>([&](int i) {
                rows[i] = readRun<Share>(lhs, this->row(m * kSpan + i), k, only...);
            });
            unrolled<Share / kRun>([&](auto part) {
                unrolled<kTiles>([&](int n) {
                    Vector<Stored<Lhs>, kRun> a[kSpan];
                    Vector<Stored<Lhs>, kRun> b[kSpan];
                    unrolled<kSpan>([&](int i) {
                        a[i] = slice<part * kRun, kRun>(rows[i]);
                        b[i] = slice<part * kRun, kRun>(cols[n][i]);
                    });
                    Instruction::multiply(a, b, sums_[m][n]);
                });
            });
        });
    }

    template <int Run, class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void multiplyPlainly(LhsTile lhs, RhsTile rhs, DepthRange range) {
        // A CPU has nothing to gain from copies of the loop's body, and they are slow to compile.
        if constexpr (kIsCpu)
            multiplyInLoops(lhs, rhs, range);
        else
            multiplyInRegisters<Run>(lhs, rhs, range);
    }

    template <int Run, class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void multiplyInRegisters(LhsTile lhs, RhsTile rhs, DepthRange range) {
#pragma nounroll
        for (int k = range.begin; k < range.end; k += Run) {
            Sum rows[kRows][Run];
            unrolled<kRows>([&](int i) {
                const auto run = lhs.template read<Run>(this->row(i), k);
                unrolled<Run>([&](int r) { rows[i][r] = widen<Lhs, Sum>(run[r]); });
            });
            unrolled<kCols>([&](int j) {
                // So many sums leave no registers to read a whole row of rhs ahead.
                if (kCols > 64 && j % 32 == 0)
                    schedulingBarrier();
                const auto run = rhs.template read<Run>(this->col(j), k);
                unrolled<Run>([&](int r) {
                    const Sum b = widen<Rhs, Sum>(run[r]);
                    unrolled<kRows>(
                        [&](int i) { this->set(i, j, this->get(i, j) + rows[i][r] * b); });
                });
            });
        }
    }

    template <class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void multiplyWithDots(LhsTile lhs, RhsTile rhs, DepthRange range) {
        using Words = Vector<std::uint32_t, 2>;
        constexpr int kRun = sizeof(Words) / sizeof(Stored<Lhs>);
#pragma nounroll
        for (int k = range.begin; k < range.end; k += kRun) {
            Words rows[kRows];
            unrolled<kRows>([&](int i) {
                rows[i] = __builtin_bit_cast(Words, readRun<kRun>(lhs, this->row(i), k));
            });
            unrolled<kCols>([&](int j) {
                const auto col = __builtin_bit_cast(Words, readRun<kRun>(rhs, this->col(j), k));
                unrolled<2 * kRows>([&](int at) {
                    const int i = at % kRows;
                    this->set(i, j,
                              addDotProduct(this->get(i, j), rows[i][at / kRows], col[at / kRows]));
                });
            });
        }
    }

    template <class LhsTile, class RhsTile>
    ROCM_CK_DEVICE void multiplyInLoops(LhsTile lhs, RhsTile rhs, DepthRange range) {
        for (int k = range.begin; k < range.end; ++k) {
            Sum cols[kCols];
#pragma nounroll
            for (int j = 0; j < kCols; ++j)
                cols[j] = widen<Rhs, Sum>(readRun<1>(rhs, this->col(j), k)[0]);
#pragma nounroll
            for (int i = 0; i < kRows; ++i) {
                const Sum a = widen<Lhs, Sum>(readRun<1>(lhs, this->row(i), k)[0]);
                for (int j = 0; j < kCols; ++j)
                    this->set(i, j, this->get(i, j) + a * cols[j]);
            }
        }
    }
};

} // namespace rocm_ck::device
