// Copies a matrix to LDS a tile at a time, with AMD's buffer loads. Each lane works out its offsets
// once. After that a tile takes no branch and no vector arithmetic: the buffer's base moves, and
// its range check gives the padding.
#pragma once

#include <rocm_ck/device/primitives/amdgpu_loop.hpp>
#include <rocm_ck/device/tile/copy.hpp>

namespace rocm_ck::device::tile {

/// Whether every tile of a source has the same offsets, which grow with the row. A source that
/// derives from one of these may place its rows anywhere, so it does not count. If it says so here,
/// its `reach()` is how many bytes further than a dense one's they may lie.
template <class Source>
inline constexpr bool kIsStrided = false;
template <DataType Type, Edges TheEdges>
inline constexpr bool kIsStrided<DenseSource<Type, TheEdges>> = true;
template <DataType Type, Edges TheEdges>
inline constexpr bool kIsStrided<InterleavedSource<Type, TheEdges>> = true;

/// Step after step, tiles follow each other across the source's columns, or else down its rows.
template <class Source, class Tile, int Threads, bool Across>
class BufferCopy {
    static constexpr int kBits = dataTypeBits(Source::kType);
    static constexpr int kLength = 128 / kBits;
    using Vectors = OwnVectors<Tile::kRows, Tile::kCols, kLength, Source::kRowsTogether, Threads>;
    using Run = Vector<typename Source::Element, 16 / sizeof(typename Source::Element)>;
    /// If so, a lane's vectors lie constant distances apart in LDS.
    static constexpr bool kSharesAddress =
        Tile::kType == Source::kType &&
        Threads % (Tile::kCols / kLength * larger(Source::kRowsTogether, 8)) == 0 &&
        Vectors::kVectors >= Threads;

public:
    /// Whether loadToLds() can take the place of load() and commit().
    static constexpr bool kCanBypass = kLoadsToLds && Tile::kType == Source::kType &&
                                       Source::kRowsTogether == 1 &&
                                       Vectors::kVectors % Threads == 0;

    /// `tile` is the first stage, which the others follow.
    ROCM_CK_DEVICE BufferCopy(const Source& source, Tile tile, bool bypasses = false)
        : tile_(tile), base_(uniform(addressOf(source, 0, 0))),
          step_bytes_(Across ? Tile::kCols * kBits / 8 * Source::kRowsTogether
                             : uniform(addressOf(source, Tile::kRows, 0)) - base_) {
        offsets_[Vectors::kSlots - 1] = kBufferBytes; // for lanes that have no such vector
        Vectors::forEach(threadIndex(), [&](auto slot, int row, int col) {
            // Lanes then fill LDS in order, so each fetches what belongs in its place.
            if (bypasses)
                Tile::locateByte((slot * Threads + threadIndex()) * 16, row, col);
            const int located = source.locate(row);
            const bool is_inside =
                Across ? source.hasRow(located) : !Source::kEdges.cols || col < source.cols_left;
            const auto offset = static_cast<std::uint32_t>(addressOf(source, located, col) - base_);
            offsets_[slot] = is_inside ? offset : kBufferBytes;
            if (kSharesAddress && slot == 0 && !bypasses)
                tile_.base = pinned(tile.at(row, col));
        });
    }

    /// It can load the steps before this one. Only a tile need fit a buffer, not the matrix.
    ROCM_CK_DEVICE static int steps(const Source& source) {
        constexpr std::uint64_t kWidestStride =
            std::uint64_t{kBufferBytes} * 8 / kBits / (Tile::kRows + 16) - Tile::kCols;
        if constexpr (requires { source.reach(); })
            if (source.reach() > kBufferBytes / 2 ||
                static_cast<std::uint64_t>(source.stride) > kWidestStride / 2)
                return 0;
        const bool splits_vectors =
            !Across && source.cols_left < Tile::kCols && source.cols_left % kLength != 0;
        if (static_cast<std::uint64_t>(source.stride) > kWidestStride ||
            (Source::kEdges.any_alignment &&
             (splits_vectors || !source.template isAligned<kLength / 4>())))
            return 0;
        return Across ? source.cols_left / Tile::kCols : source.rows_left / Tile::kRows;
    }

    /// A step that does not exist reads no memory.
    ROCM_CK_DEVICE void load(int step, bool exists) {
        const std::uint64_t base = base_ + static_cast<unsigned>(step) * step_bytes_;
        unrolled<Vectors::kSlots>(
            [&](int slot) { staged_[slot] = loadFromBuffer<Run>(base, !exists, offsets_[slot]); });
    }

    /// For a copy that bypasses the registers. awaitLoadsToLds() ends it.
    ROCM_CK_DEVICE void loadToLds(int step, bool exists, int stage) const {
        const std::uint64_t base = base_ + static_cast<unsigned>(step) * step_bytes_;
        char* own = reinterpret_cast<char*>(tile_.base) + (stage * Tile::kBytes + wave_bytes_);
        unrolled<Vectors::kSlots>([&](auto slot) {
            loadFromBufferToLds<slot == 0>(own + slot * Threads * 16, base, !exists,
                                           offsets_[slot]);
        });
    }

    ROCM_CK_DEVICE void commit(int stage) const {
        constexpr int kRowsPerSlot = Threads / (Tile::kCols / kLength);
        const Tile tile{tile_.base + stage * (Tile::kBytes / sizeof(typename Tile::Element))};
        Vectors::forEach(threadIndex(), [&](auto slot, int row, int col) {
            tile.template write<kLength>(
                kSharesAddress ? slot * kRowsPerSlot : row, kSharesAddress ? 0 : col,
                widenOperand<Source::kType, Tile::kType, kLength>(staged_[slot]));
        });
    }

private:
    ROCM_CK_DEVICE static std::uint64_t addressOf(const Source& source, int row, int col) {
        return reinterpret_cast<std::uintptr_t>(source.address(row, col));
    }

    Tile tile_; ///< with kSharesAddress, seen from this lane's first vector
    std::uint64_t base_;
    std::uint64_t step_bytes_;
    int wave_bytes_ = kCanBypass ? uniform(threadIndex() / 64 * 1024) : 0;
    std::uint32_t offsets_[Vectors::kSlots];
    Run staged_[Vectors::kSlots];
};

} // namespace rocm_ck::device::tile
