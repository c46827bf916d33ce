// Copies tiles of a row-major matrix from global memory to LDS, with a whole workgroup.
#pragma once

#include <rocm_ck/device/primitives/lds_tile.hpp>
#include <rocm_ck/index_t.hpp>

#include <cstdint>

namespace rocm_ck::device {

struct TileSource {
    DataType dtype; ///< widened exactly, if the tile has another
    bool pad_rows;  ///< the matrix may end within a tile
    bool pad_cols;  ///< likewise, and it may have any alignment; else that is 16 bytes
    int threads;
    bool may_write_early = true; ///< fetch() may write to LDS, and not only land()
    bool interleaved = false;    ///< 16 rows take turns, 16 bytes at a time
    bool zeroes_rows = true; ///< else rows outside the matrix may hold anything, which is faster
};

/// Eight values of a 4-bit type, from code `First` on, as bytes of an 8-bit type.
template <DataType From, DataType To, int First>
inline constexpr std::uint64_t kByteCodes = [] {
    std::uint64_t codes = 0;
    for (int i = 0; i < 8; ++i) {
        const float value = decodeNarrow(From, static_cast<std::uint16_t>(First + i));
        const std::uint64_t code = To == DataType::I8
                                       ? static_cast<std::uint8_t>(static_cast<int>(value))
                                       : encodeNarrow(To, value);
        codes |= code << 8 * i;
    }
    return codes;
}();

/// A tile may be read after fetch(), land(), commitFetches(), awaitFetches() and operandBarrier().
/// Work between the first two hides the copy on every target. What lies outside reads as zero.
template <TileSource Source, class Tile>
class TileLoader {
    using Element = Stored<Source.dtype>;
    static constexpr int kBits = dataTypeBits(Source.dtype);
    static constexpr int kPacking = kBits == 4 ? 2 : 1;
    static constexpr int kLength = smaller(128 / kBits, Tile::kCols & -Tile::kCols);
    static constexpr int kVectorBytes = kLength * kBits / 8;
    static constexpr unsigned kVectorsPerRow = Tile::kCols / kLength;
    static constexpr int kVectors = kVectorsPerRow * Tile::kRows;
    static constexpr int kVectorsPerThread = (kVectors + Source.threads - 1) / Source.threads;
    static constexpr bool kWidens = Tile::kType != Source.dtype;
    static constexpr bool kIsAsync =
        kHasAsyncCopy && Source.may_write_early && !kWidens && kVectorBytes == 16;
    using Run = Vector<Element, kLength / kPacking>;

public:
    /// Whether every vector is aligned, and wholly inside or wholly outside. If not, land() copies
    /// one element at a time.
    ROCM_CK_DEVICE static bool movesVectors(const void* first, long_index_t stride, int cols_left) {
        if constexpr (!Source.pad_cols)
            return true;
        const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(first));
        return address % kVectorBytes == 0 && static_cast<unsigned>(stride) % kLength == 0 &&
               (cols_left >= Tile::kCols || cols_left % kLength == 0);
    }

    /// The tile begins at `first`, or if interleaved `first_col` after it. The rest counts from
    /// there. A caller that has asked movesVectors() can say so, which keeps the test out of its
    /// loop.
    template <bool MovesVectors = false>
    ROCM_CK_DEVICE void fetch(Tile tile, const Element* first, long_index_t stride, int rows_left,
                              int cols_left, int first_col = 0) {
        first_ = reinterpret_cast<const char*>(first);
        pitch_ = kBits == 4 ? stride >> 1 : stride * (kBits / 8);
        first_col_ = first_col;
        rows_left_ = rows_left;
        cols_left_ = cols_left;
        moves_vectors_ = MovesVectors || movesVectors(first, stride, cols_left);
        if (!moves_vectors_)
            return;
        forEachOwnVector([&](auto slot, int row, int col) __attribute__((always_inline)) {
            const auto* from = reinterpret_cast<const Element*>(addressOf(row, col));
            if constexpr (!kIsAsync)
                fetched_[slot] = isInside(row, col) ? loadVector<kLength / kPacking>(from) : Run{};
            else if constexpr (Source.zeroes_rows)
                copyAsync(tile.at(row, col), from, isInside(row, col));
            else if (!Source.pad_rows || row < rows_left_)
                copyAsync(tile.at(row, col), from, !Source.pad_cols || col < cols_left_);
        });
    }

    ROCM_CK_DEVICE void land(Tile tile) const {
        if (Source.pad_cols && !moves_vectors_)
            return copyElements(tile);
        if constexpr (!kIsAsync)
            forEachOwnVector([&](auto slot, int row, int col) __attribute__((always_inline)) {
                tile.template write<kLength>(row, col, widened<kLength>(fetched_[slot]));
            });
    }

private:
    ROCM_CK_DEVICE bool isInside(int row, int col) const {
        return (!Source.pad_rows || row < rows_left_) && (!Source.pad_cols || col < cols_left_);
    }

    ROCM_CK_DEVICE const char* addressOf(int row, int col) const {
        constexpr long_index_t kSize = sizeof(Element);
        const auto own = static_cast<unsigned>(col) / kPacking * kSize;
        const auto start = static_cast<unsigned>(first_col_) / kPacking * kSize;
        if constexpr (Source.interleaved)
            return first_ + (row & ~15) * pitch_ + (row & 15) * 16 + ((start + own) & ~15) * 16 +
                   ((start + own) & 15);
        else
            return first_ + (row * pitch_ + own);
    }

    ROCM_CK_DEVICE void copyElements(Tile tile) const {
        constexpr unsigned kPerRow = Tile::kCols / kPacking;
        // A few loads in flight hide some of their latency.
        constexpr int kAtOnce = smaller(kPerRow & -kPerRow, smaller(4, 8 / sizeof(Element)));
#pragma nounroll
        for (auto at = static_cast<unsigned>(threadIndex() * kAtOnce); at < kPerRow * Tile::kRows;
             at += Source.threads * kAtOnce) {
            const auto row = static_cast<int>(at / kPerRow);
            const auto first = static_cast<int>(at % kPerRow * kPacking);
            const auto* from = reinterpret_cast<const Element*>(addressOf(row, first));
            Vector<Element, kAtOnce> run{};
            unrolled<kAtOnce>([&](int i) {
                if (isInside(row, first + i * kPacking))
                    run[i] = from[i];
                if (kPacking == 2 && !isInside(row, first + i * kPacking + 1))
                    run[i] = static_cast<Element>(static_cast<unsigned>(run[i]) & 0xf);
            });
            tile.template write<kAtOnce * kPacking>(row, first, widened<kAtOnce * kPacking>(run));
        }
    }

    template <int Count>
    ROCM_CK_DEVICE static auto widened(Vector<Element, Count / kPacking> run) {
        if constexpr (!kWidens) {
            return run;
        } else {
            const auto nibble = [&](int i) __attribute__((always_inline)) {
                return static_cast<unsigned>(run[i / 2]) >> i % 2 * 4 & 0xf;
            };
            if constexpr (Tile::kBits == 8) {
                constexpr std::uint64_t kLow = kByteCodes<Source.dtype, Tile::kType, 0>;
                constexpr std::uint64_t kHigh = kByteCodes<Source.dtype, Tile::kType, 8>;
                Vector<typename Tile::Element, Count> codes;
                unrolled<Count>([&](auto i) {
                    codes[int{i}] = static_cast<typename Tile::Element>(
                        (nibble(i) < 8 ? kLow : kHigh) >> nibble(i) % 8 * 8);
                });
                return codes;
            } else if constexpr (Tile::kType == DataType::FP16 && kHasHalfConversions) {
                // Both halves of a byte at once, as the fp16 numbers 1032 + low and 1152 + 16 high.
                using Halves = Vector<_Float16, 2>;
                Vector<std::uint32_t, Count / 2> pairs;
                unrolled<Count / 2>([&](int i) {
                    const std::uint32_t byte = static_cast<std::uint8_t>(run[i]);
                    const auto biased =
                        __builtin_bit_cast(Halves, ((byte << 16 | byte) & 0x00f0000f) ^ 0x64806408);
                    pairs[i] = __builtin_bit_cast(std::uint32_t,
                                                  biased* Halves{1, 0.0625} - Halves{1032, 72});
                });
                return __builtin_bit_cast(Vector<std::uint16_t, Count>, pairs);
            } else {
                Vector<float, Count> values;
                // From 2^23 on, a float's low bits are a whole number. That saves a conversion.
                if constexpr (Source.dtype == DataType::I4)
                    unrolled<Count>([&](auto i) {
                        values[int{i}] =
                            __builtin_bit_cast(float, nibble(i) ^ 0x4b000008) - 0x800008;
                    });
                else
                    values = widenVector<Source.dtype>(run);
                if constexpr (Tile::kType == DataType::BF16)
                    return __builtin_convertvector(
                        __builtin_bit_cast(Vector<std::uint32_t, Count>, values) >> 16,
                        Vector<std::uint16_t, Count>);
                else
                    return narrowVector<Tile::kType>(values);
            }
        }
    }

    /// Neighbouring threads take neighbours in global memory.
    template <class Visit>
    ROCM_CK_DEVICE static void forEachOwnVector(Visit&& visit) {
        constexpr unsigned kTurns = Source.interleaved ? 16 : 1;
        constexpr unsigned kPerBand = kVectorsPerRow * kTurns;
        const auto thread = static_cast<unsigned>(threadIndex());
        __builtin_assume(thread < Source.threads);
        unrolled<kVectorsPerThread>([&](auto slot) {
            // Where slots differ only by whole rows, say so: their addresses then share most work.
            constexpr unsigned kFirst = slot * Source.threads;
            constexpr bool kWholeRows = Source.threads % kPerBand == 0;
            const unsigned vector = thread + (kWholeRows ? 0 : kFirst);
            const unsigned band = vector / kPerBand + (kWholeRows ? kFirst / kPerBand : 0);
            if (kFirst + Source.threads <= kVectors || kFirst + thread < kVectors)
                visit(slot, static_cast<int>(band * kTurns + vector % kTurns),
                      static_cast<int>(vector % kPerBand / kTurns * kLength));
        });
    }

    const char* first_ = nullptr;
    long_index_t pitch_ = 0;
    int first_col_ = 0;
    int rows_left_ = 0;
    int cols_left_ = 0;
    bool moves_vectors_ = true;
    Run fetched_[kIsAsync ? 1 : kVectorsPerThread] = {};
};

} // namespace rocm_ck::device
