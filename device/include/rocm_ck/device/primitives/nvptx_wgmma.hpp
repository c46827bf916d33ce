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
#define ROCM_CK_NAMES_8                                                                            \
    ROCM_CK_NAMES_4                                                                                \
    ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"             \
    ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define ROCM_CK_NAMES_16                                                                           \
    ROCM_CK_NAMES_8                                                                                \
    ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76"                            \
    ", %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89"                            \
    ", %90, %91, %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102"                         \
    ", %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113, %114, %115"               \
    ", %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define ROCM_CK_SUMS_1(t)                                                                          \
    "+f"(sums[t][0]), "+f"(sums[t][1]), "+f"(sums[t][2]), "+f"(sums[t][3]), "+f"(sums[t][4]),      \
        "+f"(sums[t][5]), "+f"(sums[t][6]), "+f"(sums[t][7])
#define ROCM_CK_SUMS_2(t) ROCM_CK_SUMS_1(t), ROCM_CK_SUMS_1((t) + 1)
#define ROCM_CK_SUMS_4(t) ROCM_CK_SUMS_2(t), ROCM_CK_SUMS_2((t) + 2)
#define ROCM_CK_SUMS_8(t) ROCM_CK_SUMS_4(t), ROCM_CK_SUMS_4((t) + 4)
#define ROCM_CK_SUMS_16(t) ROCM_CK_SUMS_8(t), ROCM_CK_SUMS_8((t) + 8)
#define ROCM_CK_WGMMA_OF(type, tiles, cols)                                                        \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #cols "k16.f32." type "." type                \
                 " {" ROCM_CK_NAMES_##tiles "}, %[lhs], %[rhs], %[add], 1, 1, %[tl], %[tr];"       \
                 : ROCM_CK_SUMS_##tiles(0)                                                         \
                 : [lhs] "l"(lhs), [rhs] "l"(rhs), [add] "n"(int{Adds}),                           \
                   [tl] "n"(int{Lhs::kIsTransposed}), [tr] "n"(int{Rhs::kIsTransposed}))
#define ROCM_CK_WGMMA(tiles, cols)                                                                 \
    if constexpr (Tiles == (tiles) && Lhs::kType == DataType::FP16)                                \
        ROCM_CK_WGMMA_OF("f16", tiles, cols);                                                      \
    else if constexpr (Tiles == (tiles))                                                           \
    ROCM_CK_WGMMA_OF("bf16", tiles, cols)

/// Four waves multiply 64 rows straight from LDS while they go on with other work. Each ends up
/// with the sums that mma would give it for its 16 rows.
struct WaveGroupInstruction {
    /// `lhs_row` and `rhs_row` are where the four waves' part of the block begins.
    template <bool Adds, int BandRows, class Lhs, class Rhs, int Bands, int Tiles>
    ROCM_CK_DEVICE static void start(Lhs lhs, int lhs_row, Rhs rhs, int rhs_row,
                                     float (&sums)[Bands][Tiles][8]) {
        constexpr int kAtOnce = smaller(Tiles & -Tiles, 16);
        pin(sums);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        unrolled<Lhs::kCols / 16>([&](auto step) {
            unrolled<Bands * Tiles / kAtOnce>([&](int piece) {
                const int band = piece * kAtOnce / Tiles;
                const int tile = piece * kAtOnce % Tiles;
                issue<Adds || step != 0, kAtOnce, Lhs, Rhs>(
                    describe(lhs, lhs_row + band * BandRows, step * 16),
                    describe(rhs, rhs_row + tile * 16, step * 16), sums[band] + tile);
            });
        });
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }

    template <int Pending, int Bands, int Tiles>
    ROCM_CK_DEVICE static void wait(float (&sums)[Bands][Tiles][8]) {
        asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
        pin(sums);
    }

private:
    /// Keeps the compiler from moving a use of the sums across this point.
    template <int Bands, int Tiles>
    ROCM_CK_DEVICE static void pin(float (&all)[Bands][Tiles][8]) {
        unrolled<Bands * Tiles>([&](int tile) {
            float (*sums)[8] = all[tile / Tiles];
            asm volatile("" : ROCM_CK_SUMS_1(tile % Tiles));
        });
    }

    template <bool Adds, int Tiles, class Lhs, class Rhs>
    ROCM_CK_DEVICE static void issue(std::uint64_t lhs, std::uint64_t rhs, float (*sums)[8]) {
        ROCM_CK_WGMMA(1, 16);
        ROCM_CK_WGMMA(2, 32);
        ROCM_CK_WGMMA(4, 64);
        ROCM_CK_WGMMA(8, 128);
        ROCM_CK_WGMMA(16, 256);
    }

    /// PTX's matrix descriptor: in units of 16 bytes the start, the step from panel to panel and
    /// the step to the eighth next row, and then the width of the swizzle.
    template <DataType Type, int Rows, int Cols>
    ROCM_CK_DEVICE static std::uint64_t describe(LdsTile<Type, Rows, Cols> tile, int row, int col) {
        constexpr unsigned kPanel = LdsTile<Type, Rows, Cols>::kPanelBytes;
        constexpr std::uint64_t kSwizzle = kPanel == 128 ? 1 : (kPanel == 64 ? 2 : 3);
        constexpr std::uint64_t kSteps = std::uint64_t{kPanel / 2} << 32 | kSwizzle << 62;
        const auto chunk = static_cast<unsigned>(col) / 8;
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
#undef ROCM_CK_NAMES_8
#undef ROCM_CK_NAMES_16
#undef ROCM_CK_SUMS_1
#undef ROCM_CK_SUMS_2
#undef ROCM_CK_SUMS_4
#undef ROCM_CK_SUMS_8
#undef ROCM_CK_SUMS_16
#undef ROCM_CK_WGMMA_OF
#undef ROCM_CK_WGMMA

} // namespace rocm_ck::device
