// The matrix instruction of NVIDIA's GPUs for one wave. See wave_tile.hpp.
#pragma once

#include <rocm_ck/device/primitives/wave_tile.hpp>

namespace rocm_ck::device {

#if defined(__NVPTX__)
#define ROCM_CK_MMA(types, constraint)                                                             \
    asm("mma.sync.aligned." types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "                \
        "{%0, %1, %2, %3};"                                                                        \
        : constraint(c[0]), constraint(c[1]), constraint(c[2]), constraint(c[3])                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
#else
#define ROCM_CK_MMA(types, constraint) modelled::mma(types, a, b, c)
#endif

/// A 16x16 tile is two instructions of 16x8.
template <DataType Lhs, DataType Rhs>
class MmaInstruction {
    using enum DataType;
    using Words = Vector<std::uint32_t, 2>;

    ROCM_CK_DEVICE static void multiplyHalf(Words top, Words bottom, Words b, SumOf<Lhs>* c) {
        const Vector<std::uint32_t, 4> a{top[0], bottom[0], top[1], bottom[1]};
        if constexpr (Lhs == FP16)
            ROCM_CK_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
        else if constexpr (Lhs == BF16)
            ROCM_CK_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
        else if constexpr (Lhs == I8)
            ROCM_CK_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
        else if constexpr (Lhs == FP8_OCP && Rhs == FP8_OCP)
            ROCM_CK_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", "+f");
        else if constexpr (Lhs == FP8_OCP)
            ROCM_CK_MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", "+f");
        else if constexpr (Rhs == FP8_OCP)
            ROCM_CK_MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", "+f");
        else
            ROCM_CK_MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", "+f");
    }

public:
    /// The elements of each operand row that a lane supplies to one instruction.
    static constexpr int kRun = 8 / sizeof(Stored<Lhs>);

    template <class Run>
    ROCM_CK_DEVICE static void multiply(const Run (&lhs)[2], const Run (&rhs)[2],
                                        SumOf<Lhs> (&sums)[8]) {
        unrolled<2>([&](int half) {
            multiplyHalf(__builtin_bit_cast(Words, lhs[0]), __builtin_bit_cast(Words, lhs[1]),
                         __builtin_bit_cast(Words, rhs[half]), sums + 4 * half);
        });
    }
};

#undef ROCM_CK_MMA

} // namespace rocm_ck::device
