// The matrix instructions of AMD GPUs, behind one interface.
//
// Lane L of a wave has x = L % Edge and g = L / Edge. It supplies a run of row x of lhs and of
// column x of rhs, and holds Edge * Edge / Lanes sums of column x. The hardware orders k in its own
// way, but the same way for both operands, so any run of k that both share gives the right sum.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/device/primitives/vector.hpp>

namespace rocm_ck::device {

#if defined(__AMDGCN__)
/// Calls a builtin with its operands' bits as the types that it wants.
#define ROCM_CK_AS(type, count, value) __builtin_bit_cast(Vector<type, count>, value)
#define ROCM_CK_FOR_FLAVOURS(stem, suffix, ...)                                                    \
    if constexpr (kLhsIsE4m3 && kRhsIsE4m3)                                                        \
        return stem##_fp8_fp8##suffix(__VA_ARGS__);                                                \
    else if constexpr (kLhsIsE4m3)                                                                 \
        return stem##_fp8_bf8##suffix(__VA_ARGS__);                                                \
    else if constexpr (kRhsIsE4m3)                                                                 \
        return stem##_bf8_fp8##suffix(__VA_ARGS__);                                                \
    else                                                                                           \
        return stem##_bf8_bf8##suffix(__VA_ARGS__)
#endif

/// The instruction for a wave tile of Edge x Edge x TileDepth. It may be shallower than the tile.
template <DataType Lhs, DataType Rhs, int Edge, int TileDepth, int Lanes>
class MatrixInstruction {
    using enum DataType;
    using enum TargetInfo::Matrix;
    static constexpr TargetInfo::Matrix kKind = kTargetInfo.matrix;
    static constexpr bool kLhsIsE4m3 = Lhs == FP8_FNUZ || Lhs == FP8_OCP;
    static constexpr bool kRhsIsE4m3 = Rhs == FP8_FNUZ || Rhs == FP8_OCP;
    static constexpr int kGroups = Lanes / Edge;
    static constexpr int kElementBytes = sizeof(Stored<Lhs>);

    static constexpr int mfmaRun() {
        if (Lhs == FP32 || (kTarget == GpuTarget::gfx908 && Lhs != FP16))
            return 4 / kElementBytes;
        const bool deep =
            kTarget == GpuTarget::gfx950 && kElementBytes == 2 && TileDepth >= 8 * kGroups;
        return (deep ? 16 : 8) / kElementBytes;
    }

public:
    /// Without one, BlockProduct uses plain arithmetic.
    static constexpr bool kExists = kKind == Mfma || (kKind != None && Lhs != FP32);
    /// On gfx11 both halves of a wave supply all of k.
    static constexpr bool kGroupsShareK = kKind == Wmma11;
    /// The elements of each operand that a lane supplies to one instruction.
    static constexpr int kRun =
        kKind == Mfma ? mfmaRun() : TileDepth / (kGroupsShareK ? 1 : kGroups);
    static constexpr int kSums = Edge * Edge / Lanes;

    using Sum = std::conditional_t<Lhs == I8, int, float>;
    using Sums = Vector<Sum, kSums>;

    /// The row of the tile that sum `r` of a lane in group `g` belongs to.
    ROCM_CK_DEVICE static int rowOf(int g, int r) {
        if constexpr (kExists && kKind == Mfma)
            return r / 4 * 4 * kGroups + 4 * g + r % 4;
        else if constexpr (kExists && kKind == Wmma11)
            return 2 * r + g;
        else
            return kSums * g + r;
    }

#if defined(__AMDGCN__)
    template <class Run>
    ROCM_CK_DEVICE static Sums multiply(Run a, Run b, Sums c) {
        if constexpr (kKind == Mfma && Edge == 16)
            return mfma16(a, b, c);
        else if constexpr (kKind == Mfma)
            return mfma32(a, b, c);
        else if constexpr (kKind == Wmma11)
            return wmma11(a, b, c);
        else if constexpr (kKind == Wmma12)
            return wmma12(a, b, c);
        else
            return wmma1250(a, b, c);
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
#endif
};

#undef ROCM_CK_AS
#undef ROCM_CK_FOR_FLAVOURS

} // namespace rocm_ck::device
