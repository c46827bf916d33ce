// Matrices in LDS, laid out as the matrix instructions want them.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/device/primitives/vector.hpp>

namespace rocm_ck::device {

/// The same memory, with rows and columns exchanged.
template <class Tile>
struct TransposedTile {
    using Element = typename Tile::Element;
    static constexpr DataType kType = Tile::kType;
    static constexpr int kRows = Tile::kCols;
    static constexpr int kCols = Tile::kRows;
    static constexpr bool kIsTransposed = true;

    Tile stored;

    ROCM_CK_DEVICE Element* at(int row, int col) const { return stored.at(col, row); }

    template <int Count>
    ROCM_CK_DEVICE Vector<Element, Count> read(int row, int col) const {
        Vector<Element, Count> run;
        unrolled<Count>([&](auto i) { run[int{i}] = *at(row, col + i); });
        return run;
    }

    template <int Count>
    ROCM_CK_DEVICE void write(int row, int col, Vector<Element, Count> run) const {
        unrolled<Count>([&](auto i) { *at(row, col + i) = run[int{i}]; });
    }
};

/// Row-major, in panels of up to 128 bytes a row. Each row permutes its 16-byte chunks differently,
/// so that lanes reading one column of neighbouring rows hit different banks. Unlike padding, that
/// takes no more LDS than the schema allowed for. It is also what wgmma reads, if `base` is a
/// multiple of 1024 bytes.
template <DataType Type, int Rows, int Cols>
struct LdsTile {
    using Element = Stored<Type>;
    static constexpr DataType kType = Type;
    static constexpr int kRows = Rows;
    static constexpr int kCols = Cols;
    static constexpr bool kIsTransposed = false;
    static constexpr int kBits = dataTypeBits(Type);
    static constexpr int kRowBytes = Cols * kBits / 8;
    static constexpr int kBytes = Rows * kRowBytes;
    static constexpr int kPanelBytes = smaller(kRowBytes & -kRowBytes, 128);
    /// This many columns, from a multiple of it, are adjacent.
    static constexpr int kChunk = smaller(kPanelBytes, 16) * 8 / kBits;
    /// An Element holds two 4-bit values.
    static constexpr int kPacking = kBits == 4 ? 2 : 1;

    Element* base;

    ROCM_CK_DEVICE TransposedTile<LdsTile> transposed() const { return {*this}; }

    ROCM_CK_DEVICE Element* at(int row, int col) const {
        constexpr unsigned kPanel = kPanelBytes;
        const unsigned byte = static_cast<unsigned>(col) / kPacking * unsigned{sizeof(Element)};
        const unsigned flip = flipOf(row);
        const unsigned panel = byte / kPanel * Rows;
        return reinterpret_cast<Element*>(reinterpret_cast<char*>(base) +
                                          static_cast<int>((panel + row) * kPanel) +
                                          static_cast<int>(byte % kPanel ^ flip));
    }

    /// The inverse of at(), for a byte that begins a chunk.
    ROCM_CK_DEVICE static void locateByte(unsigned byte, int& row, int& col) {
        constexpr unsigned kPanel = kPanelBytes;
        row = static_cast<int>(byte / kPanel % Rows);
        col = static_cast<int>((byte / kPanel / Rows * kPanel + (byte % kPanel ^ flipOf(row))) * 8 /
                               kBits);
    }

    ROCM_CK_DEVICE static unsigned flipOf(int row) {
        return static_cast<unsigned>(row) / (128U / kPanelBytes) %
               unsigned{larger(kPanelBytes / 16, 1)} * 16;
    }

    /// `Count` is a power of two that divides `col`.
    template <int Count>
    ROCM_CK_DEVICE Vector<Element, Count / kPacking> read(int row, int col) const {
        if constexpr (Count <= kChunk) {
            return loadVector<Count / kPacking>(at(row, col));
        } else {
            const auto low = read<Count / 2>(row, col);
            const auto high = read<Count / 2>(row, col + Count / 2);
            return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
                return __builtin_shufflevector(low, high, I...);
            }(std::make_integer_sequence<int, Count / kPacking>{});
        }
    }

    template <int Count>
    ROCM_CK_DEVICE void write(int row, int col, Vector<Element, Count / kPacking> run) const {
        constexpr int kPiece = smaller(Count, kChunk) / kPacking;
        unrolled<Count / kPacking / kPiece>([&](auto piece) {
            storeVector<kPiece>(at(row, col + piece * kChunk), slice<piece * kPiece, kPiece>(run));
        });
    }
};

} // namespace rocm_ck::device
