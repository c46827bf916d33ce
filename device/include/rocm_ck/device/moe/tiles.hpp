// Which expert's tile a workgroup multiplies, and the sources of its operands.
#pragma once

#include <rocm_ck/device/moe/prefix_sum.hpp>
#include <rocm_ck/device/tile.hpp>
#include <rocm_ck/ops/moe/gemm_spec.hpp>

namespace rocm_ck::device {
namespace moe {

using detail::moe::GemmParameters;

struct ExpertTile {
    int expert;
    int row;     ///< of c, like the rest
    int row_end; ///< of the expert. It is 0 for a spare workgroup
    int col;
};

/// Experts follow each other, each with all its tiles, so that its weights are read once. The lanes
/// of a wave count the tiles of a few experts each. Offsets are clamped, so wrong ones lead nowhere
/// outside the tensors.
template <Dim3 Block>
ROCM_CK_DEVICE ExpertTile locateTile(const GemmParameters& args, int number) {
    const auto rowsOf = [&](int expert) __attribute__((always_inline)) {
        const int begin = smaller(larger(args.offsets[expert], 0), args.rows);
        return ExpertTile{expert, begin,
                          smaller(larger(args.offsets[expert + 1], begin), args.rows), 0};
    };
    const auto tilesIn = [](ExpertTile rows) __attribute__((always_inline)) {
        return static_cast<unsigned>(rows.row_end - rows.row + Block.m - 1) / Block.m;
    };
    const int share = (args.experts + kWave - 1) / kWave;
    const int first = threadIndex() % kWave * share;
    unsigned own = 0;
#pragma nounroll
    for (int expert = first; expert < smaller(first + share, args.experts); ++expert)
        own += tilesIn(rowsOf(expert));
    const unsigned before = prefixSum(own);

    unsigned wanted = static_cast<unsigned>(number) / args.tile_cols;
    int lane = 0;
    unrolled<__builtin_ctz(kWave)>([&](int bit) {
        const int later = lane + (kWave / 2 >> bit);
        lane = shuffle<kWave>(before, later) <= wanted ? later : lane;
    });
    wanted -= uniform(static_cast<int>(shuffle<kWave>(before, lane)));
    const int from = uniform(lane) * share;
#pragma nounroll
    for (int expert = from; expert < smaller(from + share, args.experts); ++expert) {
        const ExpertTile rows = rowsOf(expert);
        if (wanted < tilesIn(rows)) {
            const tile::Position at =
                tile::inStripes(static_cast<int>(wanted) * args.tile_cols + number % args.tile_cols,
                                static_cast<int>(tilesIn(rows)), args.tile_cols);
            return {expert, rows.row + at.row * Block.m, rows.row_end,
                    at.col * (args.is_gated ? Block.n / 2 : Block.n)};
        }
        wanted -= tilesIn(rows);
    }
    return {};
}

inline constexpr tile::Edges kEdges{.rows = true, .cols = true, .any_alignment = false};

/// The token of each choice in a list, or without a list the rows in order.
template <DataType Type>
struct TokenSource : tile::GatheredSource<Type, kEdges> {
    using Gathered = tile::GatheredSource<Type, kEdges>;

    int topk;

    ROCM_CK_DEVICE int locate(int row) const {
        if (this->indices == nullptr)
            return row < this->rows_left ? row : -1;
        const int choice = Gathered::locate(row);
        return choice < 0 ? -1 : static_cast<int>(static_cast<unsigned>(choice) / topk);
    }

    ROCM_CK_DEVICE TokenSource shifted(int, int cols) const {
        return {Gathered::shifted(0, cols), topk};
    }

    ROCM_CK_DEVICE std::uint64_t reach() const {
        return static_cast<std::uint64_t>(this->pitch()) * this->matrix_rows;
    }
};

/// Two matrices that share a tile: of each wave's `WaveRows` rows, the first half are the first
/// one's, and the rest the same rows of the second. So a lane's sums of gate and up belong
/// together.
template <DataType Type, int WaveRows>
struct PairedSource : tile::DenseSource<Type, kEdges> {
    using Dense = tile::DenseSource<Type, kEdges>;

    long_index_t to_second; ///< in elements
    int second_rows_left;

    ROCM_CK_DEVICE bool hasRow(int row) const {
        return rowInMatrix(row) < (isSecond(row) ? second_rows_left : this->rows_left);
    }

    ROCM_CK_DEVICE auto* address(int row, int col) const {
        // A lane's rows are often 32 apart. They then share the first term, and the lanes the rest.
        const auto line = static_cast<unsigned>(rowInMatrix(row));
        return Dense::address(line % 32, col) +
               (line / 32 * 32 * this->stride + (isSecond(row) ? to_second : 0));
    }

    ROCM_CK_DEVICE PairedSource shifted(int, int cols) const {
        return {Dense::shifted(0, cols), to_second, second_rows_left};
    }

    ROCM_CK_DEVICE std::uint64_t reach() const {
        return static_cast<std::uint64_t>(to_second) * sizeof(Stored<Type>);
    }

private:
    ROCM_CK_DEVICE static bool isSecond(unsigned row) { return row % WaveRows >= WaveRows / 2; }
    ROCM_CK_DEVICE static int rowInMatrix(unsigned row) {
        return static_cast<int>(row / WaveRows * (WaveRows / 2) + row % (WaveRows / 2));
    }
};

} // namespace moe

template <DataType Type>
inline constexpr bool tile::kIsStrided<moe::TokenSource<Type>> = true;
template <DataType Type, int WaveRows>
inline constexpr bool tile::kIsStrided<moe::PairedSource<Type, WaveRows>> = true;

} // namespace rocm_ck::device
