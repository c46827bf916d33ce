// GEMM problems: which ones a spec can run, and how they are launched.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/family.hpp>
#include <rocm_ck/ops/gemm/rules.hpp>
#include <rocm_ck/ops/gemm/types.hpp>

#include <bit>

namespace rocm_ck {

/// Apart from m, n and k, a zero means the usual case.
struct GemmProblem {
    long_index_t m = 0;
    long_index_t n = 0;
    long_index_t k = 0;
    long_index_t batch = 0;      ///< products in a batch, or groups; 0 is one
    long_index_t lhs_stride = 0; ///< leading dimension in elements; 0 is without gaps
    long_index_t rhs_stride = 0;
    long_index_t out_stride = 0;
    long_index_t alignment = 0; ///< bytes that divide every pointer and batch stride; 0 is 16
};

namespace detail::gemm {

inline constexpr int kVectorBytes = 16;
inline constexpr long_index_t kMaxLength = 0x7fffffff - kMaxTileDimension;
/// Stream-K blocks for each compute unit: enough for one to multiply while another waits.
inline constexpr int kStreamKOccupancy = 2;

/// The tiles that cover a length. Every launch does this several times, and dividing is slow.
constexpr long_index_t tilesIn(long_index_t length, int tile) {
    if ((tile & (tile - 1)) == 0)
        return (length + tile - 1) >> std::countr_zero(static_cast<unsigned>(tile));
    return ceilDiv(length, tile);
}

constexpr bool isWholeTiles(long_index_t length, int tile) {
    return tilesIn(length, tile) * tile == length;
}

constexpr long_index_t batchOf(const GemmProblem& problem) {
    return problem.batch > 0 ? problem.batch : 1;
}

/// For a grouped problem this is an upper bound: every group may end in a partial tile.
constexpr long_index_t tileRows(const GemmSpec& spec, long_index_t m, long_index_t groups) {
    return tilesIn(m, spec.block_tile.m) + (spec.grouped && m > 0 ? groups - 1 : 0);
}

constexpr bool isPreshuffled(const GemmSpec& spec, int slot) {
    return slot == 1 && spec.pipeline == Pipeline::Preshuffle;
}

/// A kernel pads the contiguous dimension of lhs, rhs or the output, and then takes any address,
/// or it does not, and then moves whole 16-byte vectors.
constexpr bool needsAlignment(const GemmSpec& spec, int slot) {
    const bool row_major = at(spec.physical_tensors, slot).layout == Layout::Row;
    const bool pad_rows = slot == 1 ? spec.pad_k : spec.pad_m;
    const bool pad_cols = slot == 0 ? spec.pad_k : spec.pad_n;
    return isPreshuffled(spec, slot) || !(row_major ? pad_cols : pad_rows);
}

constexpr bool checkMatrix(const GemmSpec& spec, int slot, long_index_t rows, long_index_t cols,
                           long_index_t stride, long_index_t alignment, Rules rules) {
    const PhysicalTensor& tensor = at(spec.physical_tensors, slot);
    const bool row_major = tensor.layout == Layout::Row;
    const long_index_t contiguous = row_major ? cols : rows;
    const bool stride_is_used = (row_major ? rows : cols) > 1 && !isPreshuffled(spec, slot);
    if (stride_is_used && (stride < 0 || (slot == 2 && stride != 0 && stride < contiguous)))
        return rules.reject("a stride is negative, or makes the output overlap itself", "'",
                            tensor.name.view(), "' has stride ", stride, " and ", contiguous,
                            " contiguous elements");
    const long_index_t elements = stride != 0 ? stride : contiguous;
    if (stride_is_used && elements % 2 != 0 && dataTypeBits(tensor.dtype) == 4)
        return rules.reject("a 4-bit tensor needs an even stride", "'", tensor.name.view(),
                            "' has stride ", elements);
    if (!needsAlignment(spec, slot))
        return true;
    if (stride_is_used && (elements & 127) * dataTypeBits(tensor.dtype) % (8 * kVectorBytes) != 0)
        return rules.reject("an unpadded kernel needs strides that are multiples of 16 bytes", "'",
                            tensor.name.view(), "' has stride ", elements, " of ", tensor.dtype);
    if (alignment % kVectorBytes != 0)
        return rules.reject("an unpadded kernel needs pointers and batch strides aligned to 16 "
                            "bytes",
                            "they are aligned to ", alignment);
    return true;
}

struct Grid {
    long_index_t x, y, z;
};

/// The grid of a kernel that gives each block one output tile, before splitting K.
constexpr Grid tileGrid(const GemmSpec& spec, const GemmProblem& problem) {
    const long_index_t rows = tileRows(spec, problem.m, batchOf(problem));
    const long_index_t cols = tilesIn(problem.n, spec.block_tile.n);
    const long_index_t batch = spec.grouped ? 1 : batchOf(problem);
    if (spec.tile_partitioner == TilePartitioner::Direct)
        return {rows, cols, batch};
    if (const int shared = sharedOperand(spec); shared >= 0)
        return {(rows + (shared == 1 ? rows % 2 : 0)) * (cols + (shared == 0 ? cols % 2 : 0)), 1,
                batch};
    return {rows * cols, 1, batch};
}

/// The K steps of one output tile. An empty K still takes one, which writes the epilogue of zero.
constexpr long_index_t stepsPerTile(const GemmSpec& spec, long_index_t k) {
    return k > 0 ? tilesIn(k, spec.block_tile.k) : 1;
}

constexpr bool canRun(const GemmSpec& spec, const GemmProblem& problem, Rules rules) {
    const Dim3& tile = spec.block_tile;
    for (const long_index_t length : {problem.m, problem.n, problem.k, problem.batch})
        if (length < 0 || length > kMaxLength)
            return rules.reject("M, N, K or the batch count is out of range", length,
                                " is not between 0 and ", kMaxLength);
    if (!spec.pad_m && !isWholeTiles(problem.m, tile.m))
        return rules.reject("M must be a multiple of block_tile.m without pad_m", problem.m,
                            " and ", tile.m);
    if (!spec.pad_n && !isWholeTiles(problem.n, tile.n))
        return rules.reject("N must be a multiple of block_tile.n without pad_n", problem.n,
                            " and ", tile.n);
    if (!spec.pad_k && !isWholeTiles(problem.k, depthUnit(spec)))
        return rules.reject("K must be a multiple of block_tile.k without pad_k", problem.k,
                            " and ", depthUnit(spec));
    const int per_output = columnsPerOutput(spec);
    if (!isWholeTiles(problem.n, per_output))
        return rules.reject("N must be even, since SwiGLU takes the columns in pairs", problem.n);
    const long_index_t alignment = problem.alignment;
    if (!checkMatrix(spec, 0, problem.m, problem.k, problem.lhs_stride, alignment, rules) ||
        !checkMatrix(spec, 1, problem.k, problem.n, problem.rhs_stride, alignment, rules) ||
        !checkMatrix(spec, 2, problem.m, tilesIn(problem.n, per_output), problem.out_stride,
                     alignment, rules))
        return false;
    const Grid grid = tileGrid(spec, problem);
    if (!checkGrid(grid.x, grid.y, grid.z * spec.k_batch, spec.workgroup_size, rules))
        return false;
    if (spec.pipeline == Pipeline::Specialized && grid.x * grid.z * spec.k_batch > kMaxGridX / 512)
        return rules.reject("a specialized kernel takes at most 2^22 tiles and parts of tiles",
                            grid.x * grid.z);
    if (spec.tile_partitioner == TilePartitioner::StreamK &&
        grid.x * grid.z > kMaxGridX / stepsPerTile(spec, problem.k))
        return rules.reject("Stream-K takes at most 2147483647 steps in all", grid.x * grid.z,
                            " tiles of ", stepsPerTile(spec, problem.k));
    return true;
}

constexpr int passCount(const GemmSpec& spec) {
    if (spec.pipeline == Pipeline::Specialized)
        return 1;
    return spec.k_batch > 1 || spec.tile_partitioner == TilePartitioner::StreamK ? 2 : 1;
}

/// Split-K and stream-K write partial tiles to the workspace. A second pass adds them in a fixed
/// order and only then applies the epilogue, so results are right and repeatable.
constexpr LaunchPlan plan(const GemmSpec& spec, const GemmProblem& problem, int compute_units) {
    const Grid grid = tileGrid(spec, problem);
    const long_index_t tiles = grid.x * grid.y * grid.z;
    if (tiles == 0)
        return {};
    if (isPersistent(spec)) {
        const long_index_t units = compute_units > 2 ? compute_units & -2 : 2;
        const long_index_t workgroups =
            spec.k_batch > 1 || tiles < units ? tiles * spec.k_batch : units;
        return {1, {GridDim{static_cast<unsigned>(workgroups)}}, 0};
    }
    const long_index_t partial_bytes = long_index_t{spec.block_tile.m} * spec.block_tile.n * 4;
    if (spec.tile_partitioner == TilePartitioner::StreamK) {
        const long_index_t steps = tiles * stepsPerTile(spec, problem.k);
        const long_index_t wanted =
            long_index_t{compute_units > 0 ? compute_units : 1} * kStreamKOccupancy;
        const long_index_t blocks = steps < wanted ? steps : wanted;
        const GridDim dim{static_cast<unsigned>(blocks)};
        return {2, {dim, dim}, 2 * blocks * partial_bytes};
    }
    const GridDim whole{static_cast<unsigned>(grid.x), static_cast<unsigned>(grid.y),
                        static_cast<unsigned>(grid.z)};
    if (spec.k_batch == 1)
        return {1, {whole, GridDim{}}, 0};
    const GridDim split{whole.x, whole.y, whole.z * static_cast<unsigned>(spec.k_batch)};
    return {2, {split, whole}, tiles * spec.k_batch * partial_bytes};
}

} // namespace detail::gemm
} // namespace rocm_ck
