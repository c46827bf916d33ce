// Rearranges weights for Pipeline::Preshuffle, and scales for preshuffle_scales, in host memory.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/index_t.hpp>
#include <rocm_ck/rules.hpp>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>

namespace rocm_ck {
namespace detail::preshuffle {

/// Both layouts take 16 lines at a time, and interleave them in pieces. A line is a column of
/// weights, or the scales of one block.
inline constexpr long_index_t kLines = 16;
inline constexpr long_index_t kWeightPieceBytes = 16;
/// More than any memory, and little enough that offsets cannot overflow.
inline constexpr long_index_t kMaxBytes = long_index_t{1} << 56;

constexpr bool measure(long_index_t lines, long_index_t pieces, long_index_t piece_bytes,
                       std::size_t& bytes, Rules rules) {
    const long_index_t padded = ceilDiv(lines, kLines) * kLines;
    if (padded > 0 && pieces * piece_bytes > kMaxBytes / padded)
        return rules.reject("the tensor is too large to preshuffle", padded, " times ",
                            pieces * piece_bytes, " bytes");
    bytes = static_cast<std::size_t>(padded * pieces * piece_bytes);
    return true;
}

constexpr long_index_t pieceIndex(long_index_t line, long_index_t piece, long_index_t pieces) {
    return (line / kLines * pieces + piece) * kLines + line % kLines;
}

/// How far the last of `length` items lies from the first.
constexpr bool checkStride(index_t length, long_index_t stride, long_index_t& reach, Rules rules) {
    if (stride < 0 || (length > 1 && stride > kMaxBytes / (length - 1)))
        return rules.reject("a stride is negative or too large", stride);
    reach = length > 1 ? (length - 1) * stride : 0;
    return true;
}

inline bool checkBuffers(std::span<const std::byte> source, long_index_t source_bytes,
                         std::span<const std::byte> shuffled, std::size_t shuffled_bytes,
                         Rules rules) {
    if (shuffled.size() != shuffled_bytes)
        return rules.reject("the destination must have exactly the preshuffled size",
                            shuffled.size(), " bytes, not ", shuffled_bytes);
    if (shuffled.empty())
        return true;
    if (source.size() < static_cast<std::size_t>(source_bytes))
        return rules.reject("the source is too small for its lengths and strides", source.size(),
                            " bytes, not ", source_bytes);
    const std::less<const std::byte*> before;
    return before(&source.back(), shuffled.data()) || before(&shuffled.back(), source.data()) ||
           rules.reject("the source and the destination overlap");
}

template <class Byte>
std::span<Byte> slice(std::span<Byte> bytes, long_index_t first, long_index_t count) {
    return bytes.subspan(static_cast<std::size_t>(first), static_cast<std::size_t>(count));
}

} // namespace detail::preshuffle

/// The size of one preshuffled rhs[K, N], padding included. It is a multiple of 16.
constexpr Checked<std::size_t> tryPreshuffledWeightBytes(DataType dtype, index_t k, index_t n) {
    using namespace detail::preshuffle;
    Checked<std::size_t> result;
    const Rules rules(result.verdict);
    const long_index_t bits = dataTypeBits(dtype);
    if (bits == 0)
        rules.reject("the weights' dtype is not declared", static_cast<int>(dtype));
    else if (k < 0 || n < 0)
        rules.reject("K and N cannot be negative", k, " and ", n);
    else
        measure(n, detail::ceilDiv(k * bits, 8 * kWeightPieceBytes), kWeightPieceBytes,
                result.value, rules);
    return result;
}

/// The size of one preshuffled scale tensor, padding included. `blocks` counts along M for lhs and
/// along N for rhs; `groups` counts along K.
constexpr Checked<std::size_t> tryPreshuffledScaleBytes(DataType dtype, index_t blocks,
                                                        index_t groups) {
    Checked<std::size_t> result;
    const Rules rules(result.verdict);
    if (dataTypeBits(dtype) < 8)
        rules.reject("a scale must take whole bytes", dtype);
    else if (blocks < 0 || groups < 0)
        rules.reject("the numbers of blocks and groups cannot be negative", blocks, " and ",
                     groups);
    else
        detail::preshuffle::measure(blocks, groups, dataTypeBits(dtype) / 8, result.value, rules);
    return result;
}

/// Shuffles a column-major rhs[K, N] whose columns start `stride` elements apart. After a refusal,
/// `shuffled` is untouched.
[[nodiscard]] inline Verdict preshuffleWeights(DataType dtype, index_t k, index_t n,
                                               long_index_t stride,
                                               std::span<const std::byte> source,
                                               std::span<std::byte> shuffled) {
    using namespace detail::preshuffle;
    auto [size, verdict] = tryPreshuffledWeightBytes(dtype, k, n);
    const Rules rules(verdict);
    const long_index_t bits = dataTypeBits(dtype);
    const long_index_t column_bytes = detail::ceilDiv(k * bits, 8);
    long_index_t reach = 0;
    if (!verdict || !checkStride(n, stride, reach, rules))
        return verdict;
    if (n > 1 && stride < k)
        rules.reject("the stride of the weights is less than K", stride, " and ", k);
    if (n > 1 && stride * bits % 8 != 0)
        rules.reject("4-bit weights need an even stride", stride);
    if (!verdict || !checkBuffers(source, reach * bits / 8 + column_bytes, shuffled, size, rules))
        return verdict;

    std::ranges::fill(shuffled, std::byte{});
    const long_index_t pieces = detail::ceilDiv(column_bytes, kWeightPieceBytes);
    for (long_index_t column = 0; column < n; ++column)
        for (long_index_t piece = 0; piece < pieces; ++piece) {
            const long_index_t done = piece * kWeightPieceBytes;
            const long_index_t count = std::min(kWeightPieceBytes, column_bytes - done);
            const std::span<std::byte> target =
                slice(shuffled, pieceIndex(column, piece, pieces) * kWeightPieceBytes, count);
            std::ranges::copy(slice(source, column * stride * bits / 8 + done, count),
                              target.begin());
            if (piece == pieces - 1 && k * bits % 8 != 0)
                target.back() &= std::byte{0x0f};
        }
    return verdict;
}

/// Shuffles the scales of either operand. The strides count elements of `source`. After a refusal,
/// `shuffled` is untouched.
[[nodiscard]] inline Verdict preshuffleScales(DataType dtype, index_t blocks, index_t groups,
                                              long_index_t block_stride, long_index_t group_stride,
                                              std::span<const std::byte> source,
                                              std::span<std::byte> shuffled) {
    using namespace detail::preshuffle;
    auto [size, verdict] = tryPreshuffledScaleBytes(dtype, blocks, groups);
    const Rules rules(verdict);
    const long_index_t bytes = dataTypeBits(dtype) / 8;
    long_index_t block_reach = 0;
    long_index_t group_reach = 0;
    if (!verdict || !checkStride(blocks, block_stride, block_reach, rules) ||
        !checkStride(groups, group_stride, group_reach, rules) ||
        !checkBuffers(source, (block_reach + group_reach + 1) * bytes, shuffled, size, rules))
        return verdict;

    std::ranges::fill(shuffled, std::byte{});
    for (long_index_t block = 0; block < blocks; ++block)
        for (long_index_t group = 0; group < groups; ++group)
            std::ranges::copy(
                slice(source, (block * block_stride + group * group_stride) * bytes, bytes),
                slice(shuffled, pieceIndex(block, group, groups) * bytes, bytes).begin());
    return verdict;
}

} // namespace rocm_ck
