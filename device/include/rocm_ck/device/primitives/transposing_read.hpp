// gfx950 transposes 16-bit elements on their way from LDS, where other GPUs read them one by one.
#pragma once

#include <rocm_ck/device/primitives/lds_tile.hpp>

namespace rocm_ck::device {

template <class Operand, int Count>
inline constexpr bool kReadsTransposed = false;
template <DataType Type, int Rows, int Cols, int Count>
inline constexpr bool kReadsTransposed<TransposedTile<LdsTile<Type, Rows, Cols>>, Count> =
    kTarget == GpuTarget::gfx950 && dataTypeBits(Type) == 16 && Count % 4 == 0 && Cols % 16 == 0;

/// Four neighbours from each of 16 lanes make a 4 x 16 matrix. Each of them gets one column.
ROCM_CK_DEVICE Vector<std::uint16_t, 4> loadColumn(const std::uint16_t* lds) {
#if defined(__gfx950__)
    using InLds = __attribute__((address_space(3))) Vector<short, 4>*;
    return __builtin_bit_cast(Vector<std::uint16_t, 4>,
                              __builtin_amdgcn_ds_read_tr16_b64_v4i16((InLds)lds));
#else
    const auto words = __builtin_bit_cast(Vector<int, 2>, loadVector<4>(lds));
    const int lane = threadIndex() % 64;
    Vector<std::uint16_t, 4> column;
    for (int row = 0; row < 4; ++row) {
        const int from = lane / 16 * 16 + row * 4 + lane % 16 / 4;
        const Vector<int, 2> theirs{shuffle<64>(words[0], from), shuffle<64>(words[1], from)};
        column[row] = __builtin_bit_cast(Vector<std::uint16_t, 4>, theirs)[lane % 4];
    }
    return column;
#endif
}

/// `tile.read<Count>(row, k)`, for a whole wave. Each 16 of its lanes have one `k`, and rows that
/// follow each other from a multiple of 16.
template <int Count, class Tile>
ROCM_CK_DEVICE Vector<std::uint16_t, Count> readTransposed(TransposedTile<Tile> tile, int row,
                                                           int k) {
    const int lane = threadIndex() & 15;
    Vector<std::uint16_t, 4> fours[Count / 4];
    unrolled<Count / 4>([&](int i) {
        fours[i] = loadColumn(tile.at((row & ~15) + lane % 4 * 4, k + 4 * i + lane / 4));
    });
    return __builtin_bit_cast(Vector<std::uint16_t, Count>, fours);
}

} // namespace rocm_ck::device
