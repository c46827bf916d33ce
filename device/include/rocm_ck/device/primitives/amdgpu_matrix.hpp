// The matrix instructions of AMD GPUs. See wave_tile.hpp.
#pragma once

#include <rocm_ck/device/primitives/wave_tile.hpp>

namespace rocm_ck::device {

/// Calls a builtin with its operands' bits as the types that it wants.
#define ROCM_CK_AS(type, count, value) __builtin_bit_cast(Vector<type, count>, value)
#define ROCM_CK_FOR_FLAVOURS(stem, suffix, ...)                                                    \
    if constexpr (kAIsE4m3 && kBIsE4m3)                                                            \
        return stem##_fp8_fp8##suffix(__VA_ARGS__);                                                \
    else if constexpr (kAIsE4m3)                                                                   \
        return stem##_fp8_bf8##suffix(__VA_ARGS__);                                                \
    else if constexpr (kBIsE4m3)                                                                   \
        return stem##_bf8_fp8##suffix(__VA_ARGS__);                                                \
    else                                                                                           \
        return stem##_bf8_bf8##suffix(__VA_ARGS__)

/// The instruction for a wave tile of Edge x Edge x TileDepth. It may be shallower than the tile.
///
/// The hardware gives a lane one column of its result. Passing rhs as its A and lhs as its B makes
/// that one row, as on other targets.
template <DataType Lhs, DataType Rhs, int Edge, int TileDepth, int Lanes>
class AmdMatrixInstruction {
    using enum DataType;
    using enum TargetInfo::Matrix;
    using Tile = WaveTile<kMatrixKindFor<Lhs>, Edge, Lanes>;
    static constexpr TargetInfo::Matrix kKind = kMatrixKindFor<Lhs>;
    static constexpr bool kAIsE4m3 = Rhs == FP8_FNUZ || Rhs == FP8_OCP;
    static constexpr bool kBIsE4m3 = Lhs == FP8_FNUZ || Lhs == FP8_OCP;
    static constexpr int kGroups = Tile::kGroups;
    static constexpr int kElementBytes = sizeof(Stored<Lhs>);

    static constexpr int mfmaRun() {
        if (kTarget == GpuTarget::gfx950 && isOcp(Lhs) && TileDepth == 128)
            return 32;
        if (Lhs == FP32 || (kTarget == GpuTarget::gfx908 && Lhs != FP16))
            return 4 / kElementBytes;
        const bool deep =
            kTarget == GpuTarget::gfx950 && kElementBytes == 2 && TileDepth >= 8 * kGroups;
        return (deep ? 16 : 8) / kElementBytes;
    }

    /// The scaled MFMA's numbers for its formats. Clang crashes if they come from a function.
    template <DataType Type>
    static constexpr int kFormatCode = Type == FP4 ? 4 : static_cast<int>(Type == BF8_OCP);

public:
    /// The elements of each operand that a lane supplies to one instruction.
    static constexpr int kRun = kKind == Mfma ? mfmaRun() : TileDepth / Tile::kSharesOfK;
    using Sums = typename Tile::template Sums<SumOf<Lhs>>;

    template <class Run>
    ROCM_CK_DEVICE static void multiply(const Run (&lhs)[1], const Run (&rhs)[1], Sums& sums) {
        if constexpr (kKind == Mfma && Edge == 16)
            sums = mfma16(rhs[0], lhs[0], sums);
        else if constexpr (kKind == Mfma)
            sums = mfma32(rhs[0], lhs[0], sums);
        else if constexpr (kKind == Wmma11)
            sums = wmma11(rhs[0], lhs[0], sums);
        else if constexpr (kKind == Wmma12)
            sums = wmma12(rhs[0], lhs[0], sums);
        else
            sums = wmma1250(rhs[0], lhs[0], sums);
    }

    using ScaledRun = Vector<int, 32 / kGroups>;

    /// What the lane of `group` supplies to multiplyScaled() for the 128 elements from `k` on. Here
    /// the order of k matters: the groups take turns, 16 bytes each. 4-bit elements fill half.
    template <class Operand>
    ROCM_CK_DEVICE static ScaledRun readScaled(Operand operand, int row, int k, int group) {
        constexpr int kPerTurn = Operand::kType == FP4 ? 32 : 16;
        Vector<int, 4> turns[8 / kGroups] = {};
        unrolled<128 / kPerTurn / kGroups>([&](int turn) {
            turns[turn] = ROCM_CK_AS(
                int, 4,
                (operand.template read<kPerTurn>(row, k + (turn * kGroups + group) * kPerTurn)));
        });
        return __builtin_bit_cast(ScaledRun, turns);
    }

    /// The E8M0 scales that go with it, given `code_at(k)`. On gfx950 a lane has those of k from 32
    /// * group on, which need not be the elements that it holds. On gfx1250 it has all four.
    template <class CodeAt>
    ROCM_CK_DEVICE static int readScales(CodeAt code_at, int k, int group) {
        if constexpr (kKind == Mfma)
            return code_at(k + 32 * group);
        unsigned codes = 0;
        unrolled<4>([&](int i) { codes |= static_cast<unsigned>(code_at(k + 32 * i)) << 8 * i; });
        return static_cast<int>(codes);
    }

    /// The scaled 16x16x128 instruction.
    template <class Run>
    ROCM_CK_DEVICE static void multiplyScaled(Run lhs, int lhs_scales, Run rhs, int rhs_scales,
                                              Sums& sums) {
        if constexpr (kKind == Mfma)
            sums = __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
                rhs, lhs, sums, kFormatCode<Rhs>, kFormatCode<Lhs>, 0, rhs_scales, 0, lhs_scales);
        else
            sums = __builtin_amdgcn_wmma_scale_f32_16x16x128_f8f6f4(
                kFormatCode<Rhs>, rhs, kFormatCode<Lhs>, lhs, 0, sums, 0, 0, rhs_scales, 0, 0,
                lhs_scales, false, false);
    }

private:
    template <class Run>
    ROCM_CK_DEVICE static Sums mfma16(Run a, Run b, Sums c) {
        if constexpr (Lhs == FP32)
            return __builtin_amdgcn_mfma_f32_16x16x4f32(a[0], b[0], c, 0, 0, 0);
        else if constexpr (Lhs == FP16 && kRun == 8)
            return __builtin_amdgcn_mfma_f32_16x16x32_f16(ROCM_CK_AS(_Float16, 8, a),
                                                          ROCM_CK_AS(_Float16, 8, b), c, 0, 0, 0);
        else if constexpr (Lhs == FP16)
            return __builtin_amdgcn_mfma_f32_16x16x16f16(ROCM_CK_AS(_Float16, 4, a),
                                                         ROCM_CK_AS(_Float16, 4, b), c, 0, 0, 0);
        else if constexpr (Lhs == BF16 && kRun == 8)
            return __builtin_amdgcn_mfma_f32_16x16x32_bf16(ROCM_CK_AS(__bf16, 8, a),
                                                           ROCM_CK_AS(__bf16, 8, b), c, 0, 0, 0);
        else if constexpr (Lhs == BF16 && kRun == 4)
            return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(ROCM_CK_AS(short, 4, a),
                                                             ROCM_CK_AS(short, 4, b), c, 0, 0, 0);
        else if constexpr (Lhs == BF16)
            return __builtin_amdgcn_mfma_f32_16x16x8bf16(ROCM_CK_AS(short, 2, a),
                                                         ROCM_CK_AS(short, 2, b), c, 0, 0, 0);
        else if constexpr (Lhs == I8 && kRun == 4)
            return __builtin_amdgcn_mfma_i32_16x16x16i8(__builtin_bit_cast(int, a),
                                                        __builtin_bit_cast(int, b), c, 0, 0, 0);
        else if constexpr (Lhs == I8)
            return __builtin_amdgcn_mfma_i32_16x16x32_i8(__builtin_bit_cast(long, a),
                                                         __builtin_bit_cast(long, b), c, 0, 0, 0);
        else if constexpr (kRun == 32) // with E8M0 scales of 1
            return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(
                ROCM_CK_AS(int, 8, a), ROCM_CK_AS(int, 8, b), c, kFormatCode<Rhs>, kFormatCode<Lhs>,
                0, 127, 0, 127);
        else
            ROCM_CK_FOR_FLAVOURS(__builtin_amdgcn_mfma_f32_16x16x32, , __builtin_bit_cast(long, a),
                                 __builtin_bit_cast(long, b), c, 0, 0, 0);
    }

    template <class Run>
    ROCM_CK_DEVICE static Sums mfma32(Run a, Run b, Sums c) {
        if constexpr (Lhs == FP32)
            return __builtin_amdgcn_mfma_f32_32x32x2f32(a[0], b[0], c, 0, 0, 0);
        else if constexpr (Lhs == FP16 && kRun == 8)
            return __builtin_amdgcn_mfma_f32_32x32x16_f16(ROCM_CK_AS(_Float16, 8, a),
                                                          ROCM_CK_AS(_Float16, 8, b), c, 0, 0, 0);
        else if constexpr (Lhs == FP16)
            return __builtin_amdgcn_mfma_f32_32x32x8f16(ROCM_CK_AS(_Float16, 4, a),
                                                        ROCM_CK_AS(_Float16, 4, b), c, 0, 0, 0);
        else if constexpr (Lhs == BF16 && kRun == 8)
            return __builtin_amdgcn_mfma_f32_32x32x16_bf16(ROCM_CK_AS(__bf16, 8, a),
                                                           ROCM_CK_AS(__bf16, 8, b), c, 0, 0, 0);
        else if constexpr (Lhs == BF16 && kRun == 4)
            return __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(ROCM_CK_AS(short, 4, a),
                                                            ROCM_CK_AS(short, 4, b), c, 0, 0, 0);
        else if constexpr (Lhs == BF16)
            return __builtin_amdgcn_mfma_f32_32x32x4bf16(ROCM_CK_AS(short, 2, a),
                                                         ROCM_CK_AS(short, 2, b), c, 0, 0, 0);
        else if constexpr (Lhs == I8 && kRun == 4)
            return __builtin_amdgcn_mfma_i32_32x32x8i8(__builtin_bit_cast(int, a),
                                                       __builtin_bit_cast(int, b), c, 0, 0, 0);
        else if constexpr (Lhs == I8)
            return __builtin_amdgcn_mfma_i32_32x32x16_i8(__builtin_bit_cast(long, a),
                                                         __builtin_bit_cast(long, b), c, 0, 0, 0);
        else
            ROCM_CK_FOR_FLAVOURS(__builtin_amdgcn_mfma_f32_32x32x16, , __builtin_bit_cast(long, a),
                                 __builtin_bit_cast(long, b), c, 0, 0, 0);
    }

    template <class Run>
    ROCM_CK_DEVICE static Sums wmma11(Run a, Run b, Sums c) {
        if constexpr (Lhs == FP16)
            return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(ROCM_CK_AS(_Float16, 16, a),
                                                              ROCM_CK_AS(_Float16, 16, b), c);
        else if constexpr (Lhs == BF16)
            return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(ROCM_CK_AS(short, 16, a),
                                                               ROCM_CK_AS(short, 16, b), c);
        else
            return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, ROCM_CK_AS(int, 4, a), true,
                                                              ROCM_CK_AS(int, 4, b), c, false);
    }

    template <class Run>
    ROCM_CK_DEVICE static Sums wmma12(Run a, Run b, Sums c) {
        if constexpr (Lhs == FP16)
            return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(ROCM_CK_AS(_Float16, 8, a),
                                                                    ROCM_CK_AS(_Float16, 8, b), c);
        else if constexpr (Lhs == BF16)
            return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(ROCM_CK_AS(short, 8, a),
                                                                     ROCM_CK_AS(short, 8, b), c);
        else if constexpr (Lhs == I8)
            return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(
                true, ROCM_CK_AS(int, 2, a), true, ROCM_CK_AS(int, 2, b), c, false);
        else
            ROCM_CK_FOR_FLAVOURS(__builtin_amdgcn_wmma_f32_16x16x16, _w32_gfx12,
                                 ROCM_CK_AS(int, 2, a), ROCM_CK_AS(int, 2, b), c);
    }

    template <class Run>
    ROCM_CK_DEVICE static Sums wmma1250(Run a, Run b, Sums c) {
        if constexpr (Lhs == FP16)
            return __builtin_amdgcn_wmma_f32_16x16x32_f16(false, ROCM_CK_AS(_Float16, 16, a), false,
                                                          ROCM_CK_AS(_Float16, 16, b), 0, c, false,
                                                          false);
        else if constexpr (Lhs == BF16)
            return __builtin_amdgcn_wmma_f32_16x16x32_bf16(false, ROCM_CK_AS(__bf16, 16, a), false,
                                                           ROCM_CK_AS(__bf16, 16, b), 0, c, false,
                                                           false);
        else if constexpr (Lhs == I8)
            return __builtin_amdgcn_wmma_i32_16x16x64_iu8(true, ROCM_CK_AS(int, 8, a), true,
                                                          ROCM_CK_AS(int, 8, b), c, false, false);
        else if constexpr (TileDepth == 64)
            ROCM_CK_FOR_FLAVOURS(__builtin_amdgcn_wmma_f32_16x16x64, , ROCM_CK_AS(int, 8, a),
                                 ROCM_CK_AS(int, 8, b), 0, c, false, false);
        else
            ROCM_CK_FOR_FLAVOURS(__builtin_amdgcn_wmma_f32_16x16x128, , ROCM_CK_AS(int, 16, a),
                                 ROCM_CK_AS(int, 16, b), 0, c, false, false);
    }
};

#undef ROCM_CK_AS
#undef ROCM_CK_FOR_FLAVOURS

} // namespace rocm_ck::device
