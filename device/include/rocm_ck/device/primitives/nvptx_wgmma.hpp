// The matrix instruction of sm_90 for four waves. detail::matrixUnitFor() says when it is used.
#pragma once

#include <rocm_ck/device/primitives/lds_tile.hpp>

namespace rocm_ck::device {

// An instruction's sums are its first operands, eight for each tile.
#define ROCM_CK_NAMES_1 "%0, %1, %2, %3, %4, %5, %6, %7"
#define ROCM_CK_NAMES_2 ROCM_CK_NAMES_1 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define ROCM_CK_NAMES_4                                                                            \
    ROCM_CK_NAMES_2                                                                                \
    ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define ROCM_CK_NAMES_6                                                                            \
    ROCM_CK_NAMES_4                                                                                \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define ROCM_CK_NAMES_8                                                                            \
    ROCM_CK_NAMES_6                                                                                \
    ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define ROCM_CK_NAMES_10                                                                           \
    ROCM_CK_NAMES_8                                                                                \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define ROCM_CK_NAMES_12                                                                           \
    ROCM_CK_NAMES_10                                                                               \
    ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define ROCM_CK_NAMES_14                                                                           \
    ROCM_CK_NAMES_12 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, "      \
                     "%108, %109, %110, %111"
#define ROCM_CK_NAMES_16                                                                           \
    ROCM_CK_NAMES_14 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, "  \
                     "%124, %125, %126, %127"
#define ROCM_CK_SUMS_1(c, t)                                                                       \
    c(sums[t][0]), c(sums[t][1]), c(sums[t][2]), c(sums[t][3]), c(sums[t][4]), c(sums[t][5]),      \
        c(sums[t][6]), c(sums[t][7])
#define ROCM_CK_SUMS_2(c, t) ROCM_CK_SUMS_1(c, t), ROCM_CK_SUMS_1(c, (t) + 1)
#define ROCM_CK_SUMS_4(c, t) ROCM_CK_SUMS_2(c, t), ROCM_CK_SUMS_2(c, (t) + 2)
#define ROCM_CK_SUMS_6(c, t) ROCM_CK_SUMS_4(c, t), ROCM_CK_SUMS_2(c, (t) + 4)
#define ROCM_CK_SUMS_8(c, t) ROCM_CK_SUMS_6(c, t), ROCM_CK_SUMS_2(c, (t) + 6)
#define ROCM_CK_SUMS_10(c, t) ROCM_CK_SUMS_8(c, t), ROCM_CK_SUMS_2(c, (t) + 8)
#define ROCM_CK_SUMS_12(c, t) ROCM_CK_SUMS_10(c, t), ROCM_CK_SUMS_2(c, (t) + 10)
#define ROCM_CK_SUMS_14(c, t) ROCM_CK_SUMS_12(c, t), ROCM_CK_SUMS_2(c, (t) + 12)
#define ROCM_CK_SUMS_16(c, t) ROCM_CK_SUMS_14(c, t), ROCM_CK_SUMS_2(c, (t) + 14)
#define ROCM_CK_HEAD(tiles, cols, types)                                                           \
    "wgmma.mma_async.sync.aligned.m64n" #cols types " {" ROCM_CK_NAMES_##tiles "}, "
#define ROCM_CK_FROM_LDS(tiles, cols, types, constraint, options)                                  \
    asm volatile(ROCM_CK_HEAD(tiles, cols, types) "%[lhs], %[rhs], %[add]" options ";"             \
                 : ROCM_CK_SUMS_##tiles(constraint, 0)                                             \
                 : [lhs] "l"(lhs), [rhs] "l"(rhs), [add] "n"(int{Adds}),                           \
                   [tl] "n"(int{Lhs::kIsTransposed}), [tr] "n"(int{Rhs::kIsTransposed}),           \
                   [a] "n"(Lhs::kType == FP8_OCP ? 4 : 5), [b] "n"(Lhs::kType == FP8_OCP ? 3 : 2), \
                   [c] "n"(Rhs::kType == FP8_OCP ? 4 : 5), [d] "n"(Rhs::kType == FP8_OCP ? 3 : 2))
#define ROCM_CK_FROM_REGISTERS(tiles, cols, types, options)                                        \
    asm volatile(ROCM_CK_HEAD(tiles, cols,                                                         \
                              types) "{%[a], %[b], %[c], %[d]}, %[rhs], %[add], 1, 1" options ";"  \
                 : ROCM_CK_SUMS_##tiles("+f", 0)                                                   \
                 : [a] "r"(lhs[0]), [b] "r"(lhs[1]), [c] "r"(lhs[2]), [d] "r"(lhs[3]),             \
                   [rhs] "l"(rhs), [add] "n"(int{Adds}), [tr] "n"(int{Rhs::kIsTransposed}))
#define ROCM_CK_WGMMA(tiles, cols)                                                                 \
    if constexpr (Tiles == (tiles)) {                                                              \
        if constexpr (std::is_pointer_v<Operand> && Lhs::kType == FP16)                            \
            ROCM_CK_FROM_REGISTERS(tiles, cols, "k16.f32.f16.f16", ", %[tr]");                     \
        else if constexpr (std::is_pointer_v<Operand> && Lhs::kType == FP32)                       \
            ROCM_CK_FROM_REGISTERS(tiles, cols, "k8.f32.tf32.tf32", "");                           \
        else if constexpr (std::is_pointer_v<Operand>)                                             \
            ROCM_CK_FROM_REGISTERS(tiles, cols, "k16.f32.bf16.bf16", ", %[tr]");                   \
        else if constexpr (Lhs::kType == FP16)                                                     \
            ROCM_CK_FROM_LDS(tiles, cols, "k16.f32.f16.f16", "+f", ", 1, 1, %[tl], %[tr]");        \
        else if constexpr (Lhs::kType == BF16)                                                     \
            ROCM_CK_FROM_LDS(tiles, cols, "k16.f32.bf16.bf16", "+f", ", 1, 1, %[tl], %[tr]");      \
        else if constexpr (Lhs::kType == FP32)                                                     \
            ROCM_CK_FROM_LDS(tiles, cols, "k8.f32.tf32.tf32", "+f", ", 1, 1");                     \
        else if constexpr (Lhs::kType == I8)                                                       \
            ROCM_CK_FROM_LDS(tiles, cols, "k32.s32.s8.s8", "+r", "");                              \
        else                                                                                       \
            ROCM_CK_FROM_LDS(tiles, cols, "k32.f32.e%[a]m%[b].e%[c]m%[d]", "+f", ", 1, 1");        \
    }

/// A wave's 16 rows of an lhs. One of 16 bits is held as sums are, but two elements to a word.
template <DataType Type, int Rows, int Cols>
struct RegisterTile {
    static constexpr DataType kType = Type;
    static constexpr int kRows = Rows;
    static constexpr int kCols = Cols;

    std::uint32_t words[Cols * dataTypeBits(Type) / 256][4];
};

/// 16 columns of a RegisterTile. Lane l says where row l % 16 has its columns from l / 16 * 8 on.
ROCM_CK_DEVICE void storeMatrices(void* lds, const std::uint32_t (&words)[4]) {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(ldsAddress(lds)),
        "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
        : "memory");
}

/// Four waves multiply 64 rows straight from LDS while they go on with other work. Each ends up
/// with the sums that mma would give it for its 16 rows.
struct WaveGroupInstruction {
    /// `lhs_row` and `rhs_row` are where the four waves' part of the block begins.
    template <bool Adds, int BandRows, class Lhs, class Rhs, class Sum, int Bands, int Tiles>
    ROCM_CK_DEVICE static void start(const Lhs& lhs, int lhs_row, Rhs rhs, int rhs_row,
                                     Sum (&sums)[Bands][Tiles][8]) {
        // An instruction that begins within a panel of a transposed rhs must also end in it.
        constexpr bool kIsWhole = !Rhs::kIsTransposed && Tiles % 2 == 0 && Tiles <= 16;
        constexpr int kAtOnce = kIsWhole ? Tiles : smaller(Tiles & -Tiles, 16);
        constexpr int kDepth = 256 / dataTypeBits(Lhs::kType);
        pin(sums);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        unrolled<Lhs::kCols / kDepth>([&](auto step) {
            unrolled<Bands * Tiles / kAtOnce>([&](int piece) {
                const int band = piece * kAtOnce / Tiles;
                const int tile = piece * kAtOnce % Tiles;
                issue<Adds || step != 0, kAtOnce, Lhs, Rhs>(
                    describe(lhs, lhs_row + band * BandRows, step * kDepth),
                    describe(rhs, rhs_row + tile * 16, step * kDepth), sums[band] + tile);
            });
        });
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }

    template <int Pending, class Sum, int Bands, int Tiles>
    ROCM_CK_DEVICE static void wait(Sum (&sums)[Bands][Tiles][8]) {
        asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
        pin(sums);
    }

private:
    /// Keeps the compiler from moving a use of the sums across this point.
    template <class Sum, int Bands, int Tiles>
    ROCM_CK_DEVICE static void pin(Sum (&all)[Bands][Tiles][8]) {
        unrolled<Bands * Tiles>([&](int tile) {
            Sum(*sums)[8] = all[tile / Tiles];
            if constexpr (std::is_integral_v<Sum>)
                asm volatile("" : ROCM_CK_SUMS_1("+r", tile % Tiles));
            else
                asm volatile("" : ROCM_CK_SUMS_1("+f", tile % Tiles));
        });
    }

    template <bool Adds, int Tiles, class Lhs, class Rhs, class Operand, class Sum>
    ROCM_CK_DEVICE static void issue(Operand lhs, std::uint64_t rhs, Sum (*sums)[8]) {
        using enum DataType;
        ROCM_CK_WGMMA(1, 16)
        ROCM_CK_WGMMA(2, 32)
        ROCM_CK_WGMMA(4, 64)
        ROCM_CK_WGMMA(6, 96)
        ROCM_CK_WGMMA(8, 128)
        ROCM_CK_WGMMA(10, 160)
        ROCM_CK_WGMMA(12, 192)
        ROCM_CK_WGMMA(14, 224)
        ROCM_CK_WGMMA(16, 256)
    }

    template <DataType Type, int Rows, int Cols>
    ROCM_CK_DEVICE static const std::uint32_t* describe(const RegisterTile<Type, Rows, Cols>& tile,
                                                        int, int col) {
        return tile.words[col / (32 / int{sizeof(Stored<Type>)})];
    }

    /// PTX's matrix descriptor: in units of 16 bytes the start, the step from panel to panel and
    /// the step to the eighth next row, and then the width of the swizzle.
    template <DataType Type, int Rows, int Cols>
    ROCM_CK_DEVICE static std::uint64_t describe(LdsTile<Type, Rows, Cols> tile, int row, int col) {
        constexpr unsigned kPanel = LdsTile<Type, Rows, Cols>::kPanelBytes;
        constexpr std::uint64_t kSwizzle = kPanel == 128 ? 1 : (kPanel == 64 ? 2 : 3);
        constexpr std::uint64_t kSteps = std::uint64_t{kPanel / 2} << 32 | kSwizzle << 62;
        const auto chunk = static_cast<unsigned>(col) / (16 / unsigned{sizeof(Stored<Type>)});
        const unsigned offset =
            (chunk / (kPanel / 16) * Rows + row) * (kPanel / 16) + chunk % (kPanel / 16);
        return kSteps | (ldsAddress(tile.base) / 16 % 0x4000 + (Rows * kPanel / 16 << 16) + offset);
    }

    template <class Tile>
    ROCM_CK_DEVICE static std::uint64_t describe(TransposedTile<Tile> view, int row, int col) {
        return describe(view.stored, col, row);
    }
};

#undef ROCM_CK_NAMES_1
#undef ROCM_CK_NAMES_2
#undef ROCM_CK_NAMES_4
#undef ROCM_CK_NAMES_6
#undef ROCM_CK_NAMES_8
#undef ROCM_CK_NAMES_10
#undef ROCM_CK_NAMES_12
#undef ROCM_CK_NAMES_14
#undef ROCM_CK_NAMES_16
#undef ROCM_CK_SUMS_1
#undef ROCM_CK_SUMS_2
#undef ROCM_CK_SUMS_4
#undef ROCM_CK_SUMS_6
#undef ROCM_CK_SUMS_8
#undef ROCM_CK_SUMS_10
#undef ROCM_CK_SUMS_12
#undef ROCM_CK_SUMS_14
#undef ROCM_CK_SUMS_16
#undef ROCM_CK_HEAD
#undef ROCM_CK_FROM_LDS
#undef ROCM_CK_FROM_REGISTERS
#undef ROCM_CK_WGMMA

} // namespace rocm_ck::device
