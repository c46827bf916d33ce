// Attention problems: which ones a kernel can run, and how workgroups cover them.
#pragma once

#include <rocm_ck/ops/fmha_bwd/common.hpp>

namespace rocm_ck {

/// The sizes of forward and of each backward kernel. A kernel leaves at 0 those that it lacks.
struct FmhaProblem {
    long_index_t batch = 0; ///< sequences
    long_index_t heads_q = 0;
    long_index_t heads_k = 0;  ///< 0 is heads_q
    long_index_t seqlen_q = 0; ///< in group mode, the rows of all sequences together
    long_index_t seqlen_k = 0;
    long_index_t hdim_q = 0; ///< 0 is the spec's
    long_index_t hdim_v = 0;
    long_index_t unaligned_q = 0; ///< 1 if rows of hdim_q elements are not all 16-byte aligned
    long_index_t unaligned_v = 0;
    long_index_t splits = 0; ///< of DQ_ACC; 0 is one
};

namespace detail::fmha {

/// Leaves room to add a window and a tile to a position in 32 bits.
inline constexpr long_index_t kMaxSequence = 1 << 29;
inline constexpr long_index_t kMaxSplits = 1024;
inline constexpr float kLog2E = 1.442695041F;
/// The rows of Q that one workgroup converts, or clears, in DQ_ACC.
inline constexpr int kAccumulatorRows = 64;

constexpr long_index_t keyHeads(const FmhaProblem& problem) {
    return problem.heads_k > 0 ? problem.heads_k : problem.heads_q;
}

/// In group mode sequence s gets the tiles from start[s] / tile + s on. That is always enough, and
/// so nobody needs to know the longest sequence.
constexpr long_index_t tilesAcross(FmhaMode mode, long_index_t batch, long_index_t rows, int tile) {
    return mode == FmhaMode::GROUP ? rows / tile + batch : ceilDiv(rows, tile);
}

/// One workgroup for each tile of rows of each head. Never empty.
constexpr GridDim gridOver(FmhaMode mode, long_index_t batch, long_index_t heads, long_index_t rows,
                           int tile) {
    const long_index_t tiles = tilesAcross(mode, batch, rows, tile);
    return {static_cast<unsigned>(tiles > 0 ? tiles : 1), static_cast<unsigned>(heads),
            static_cast<unsigned>(mode == FmhaMode::GROUP ? 1 : batch)};
}

constexpr LaunchPlan planOverQueries(FmhaMode mode, const FmhaProblem& problem, int tile) {
    if (problem.batch == 0 || problem.heads_q == 0 || problem.seqlen_q == 0)
        return {};
    return {1, {gridOver(mode, problem.batch, problem.heads_q, problem.seqlen_q, tile)}};
}

/// For a specialized kernel, whose workgroups each stay for many tiles.
constexpr GridDim persistentGrid(long_index_t tiles, int compute_units) {
    const long_index_t units = compute_units > 0 ? compute_units : 1;
    return {static_cast<unsigned>(tiles < units ? tiles : units)};
}

constexpr bool checkPersistentTiles(long_index_t tiles, Rules rules) {
    return tiles <= kMaxSequence || rules.reject("specialized attention takes at most 2^29 tiles");
}

constexpr bool checkSizes(const FmhaProblem& problem, Rules rules) {
    for (const long_index_t size :
         {problem.batch, problem.heads_q, problem.heads_k, problem.seqlen_q, problem.seqlen_k,
          problem.hdim_q, problem.hdim_v, problem.splits})
        if (size < 0 || size > kMaxSequence)
            return rules.reject("attention's sizes must be from 0 to 2^29", size);
    if (problem.splits > kMaxSplits)
        return rules.reject("DQ_ACC has at most 1024 splits", problem.splits);
    return problem.heads_k == 0 || problem.heads_q % problem.heads_k == 0 ||
           rules.reject("the heads of Q must be a multiple of those of K and V", problem.heads_q,
                        " and ", problem.heads_k);
}

constexpr bool checkTiles(FmhaMode mode, const FmhaProblem& problem, long_index_t rows, int tile,
                          int threads, Rules rules) {
    return checkGrid(tilesAcross(mode, problem.batch, rows, tile), problem.heads_q,
                     mode == FmhaMode::GROUP ? 1 : problem.batch, threads, rules);
}

/// `pad` is 0 for exactly the kernel's head size, or what a smaller one must be a multiple of.
constexpr bool checkHeadFits(const char* name, long_index_t size, long_index_t unaligned, int hdim,
                             int pad, Rules rules) {
    if (size > hdim || (size != 0 && size < hdim && (pad == 0 || size % pad != 0)))
        return rules.reject("the head size does not fit the kernel", name, " is ", size,
                            "; the kernel has ", hdim, " with pad_", name, " = ", pad);
    return unaligned == 0 || pad == 1 ||
           rules.reject("pointers and strides must be multiples of 16 bytes", "or use pad_", name,
                        " = 1");
}

template <class Spec>
constexpr bool checkHeadsFit(const Spec& spec, const FmhaProblem& problem, Rules rules) {
    return checkHeadFits("hdim_q", problem.hdim_q, problem.unaligned_q, spec.hdim_q,
                         spec.pad_hdim_q, rules) &&
           checkHeadFits("hdim_v", problem.hdim_v, problem.unaligned_v, spec.hdim_v,
                         spec.pad_hdim_v, rules);
}

constexpr bool checkWholeTiles(bool padded, long_index_t rows, int tile, Rules rules) {
    return padded || rows % tile == 0 ||
           rules.reject("without pad_seqlen_q, the queries must fill whole tiles", rows,
                        " in tiles of ", tile);
}

/// Kernels for one operation do the same arithmetic, so the one that tests fewest bounds wins.
constexpr double paddingCost(int pad) {
    if (pad == 0)
        return 1;
    return pad == 1 ? 1.1 : 1.01;
}

} // namespace detail::fmha
} // namespace rocm_ck
