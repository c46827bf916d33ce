// The kinds of tensor that attention's kernels take, and what they receive of each.
// docs/attention.md gives the layouts.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/ops/fmha/problem.hpp>
#include <rocm_ck/tensor_map.hpp>

#include <cstdint>
#include <initializer_list>

namespace rocm_ck::detail::fmha {

/// The dimension of DQ_ACC that numbers its splits.
inline constexpr int kSplitDimension = 4;

/// A workgroup has read its own rows of these inputs before it writes the outputs' same rows.
enum InPlace : std::uint8_t { kQAndO = 1, kKAndDk, kVAndDv, kBiasAndDbias };

/// A FamilyTable that begins with FmhaProblem's sizes. A head size of 0 is one that the kernel
/// lacks.
struct AttentionTable : FamilyTable {
    DimExtent batch, heads_q, heads_k, seqlen_q, seqlen_k, hdim_q, hdim_v;
    DimExtent outer; ///< the first dimension: in group mode, all sequences lie in one batch
    DimExtent keys;  ///< of a bias: in group mode, only the device knows how many are needed
    bool grouped;

    constexpr AttentionTable(FmhaMode mode, int spec_hdim_q, int spec_hdim_v)
        : grouped(mode == FmhaMode::GROUP) {
        const bool has_keys = spec_hdim_q != 0 && spec_hdim_v != 0;
        batch = size("batch", {1, 8}, {1, 2});
        heads_q = size("heads_q", {32}, {2});
        heads_k = has_keys ? size("heads_k", {8}, {1}) : size("heads_k", 0);
        seqlen_q = size("seqlen_q", {256, 4096}, {64});
        seqlen_k = has_keys ? size("seqlen_k", {256, 4096}, {64}) : size("seqlen_k", 0);
        hdim_q = size("hdim_q", spec_hdim_q);
        hdim_v = size("hdim_v", spec_hdim_v);
        outer = grouped ? DimExtent(1) : batch;
        keys = grouped ? seqlen_k.orAny() : seqlen_k;
    }

    /// Group mode's first row of each sequence, and optionally the rows that each uses.
    constexpr void sequences(int starts_slot, std::string_view starts, int lengths_slot,
                             std::string_view lengths, DimExtent rows) {
        if (!grouped)
            return;
        input(starts_slot, starts, DataType::I32, {batch.plus(1)}).contiguous(0).offsetsUpTo(rows);
        input(lengths_slot, lengths, DataType::I32, {batch}).contiguous(0).optional();
    }

    /// DQ_ACC and its two lists. With offsets, each sequence may lie anywhere.
    constexpr TensorEntry& accumulator(int slot, int splits_slot, int offsets_slot,
                                       bool deterministic) {
        using enum TensorEntry::Placement;
        if (splits_slot >= 0)
            input(splits_slot, "NSPLITS", DataType::I32, {1}).optional();
        if (offsets_slot >= 0)
            input(offsets_slot, "DQ_ACC_BATCH_OFFSET", DataType::I64, {batch})
                .contiguous(0)
                .optional()
                .placed(deterministic ? Strided : Unused);
        return input(slot, "DQ_ACC", DataType::FP32,
                     {outer, heads_q, seqlen_q, hdim_q, DimExtent(1).orAnyOrAbsent()})
            .contiguous(3)
            .placed(deterministic && grouped ? Unknown : Strided);
    }
};

inline bool hasTensor(const Args& args, int slot) { return at(args.tensors, slot).ptr != nullptr; }

/// 1 unless every row of these tensors begins on a multiple of 16 bytes.
inline long_index_t anyUnaligned(const Args& args, std::initializer_list<int> slots,
                                 unsigned element_bytes = 2) {
    std::uint64_t bits = 0;
    for (const int slot : slots) {
        const TensorArg& arg = at(args.tensors, slot);
        bits |= reinterpret_cast<std::uintptr_t>(arg.ptr);
        for (const int i : {0, 1, 2, kSplitDimension})
            if (at(arg.lengths, i) > 1)
                bits |= static_cast<std::uint64_t>(at(arg.strides, i)) * element_bytes;
    }
    return bits % 16 != 0 ? 1 : 0;
}

inline bool checkHeadSize(long_index_t size, const char* name, Rules rules) {
    return size > 0 || rules.reject("a head size must be positive", "'", name, "' has ", size);
}

inline bool refineAccumulator(const Args& args, int slot, bool deterministic, FmhaProblem& problem,
                              Rules rules) {
    const TensorArg& sums = at(args.tensors, slot);
    problem.splits = sums.lengths[kSplitDimension];
    problem.unaligned_q |= anyUnaligned(args, {slot}, 4);
    if (problem.splits <= 1)
        return true;
    if (!deterministic)
        return rules.reject("only a deterministic kernel takes a DQ_ACC in splits", problem.splits);
    return sums.strides[kSplitDimension] != 0 || problem.batch * problem.heads_q == 0 ||
           problem.seqlen_q == 0 || rules.reject("the splits of DQ_ACC cannot have a stride of 0");
}

/// [batch, head, row], with each row's elements adjacent.
using Heads = StridedView<3>;

/// A kernel asks for the first of heads or sequences that are all the same.
inline TensorMap mapHeads(const TensorArg& arg, int box_rows, int element_bytes = 2) {
    const auto outer = [&](std::size_t i) {
        return MapDimension{arg.strides[i] != 0 ? arg.lengths[i] : 1, arg.strides[i]};
    };
    return mapTensor(arg.ptr, element_bytes, arg.lengths[3],
                     {{{arg.lengths[2], arg.strides[2]}, outer(1), outer(0)}}, 128, box_rows);
}

/// How a tensor's rows divide into sequences. The lists are read only in group mode.
struct SequenceList {
    const int* starts;
    const int* lengths;
    int count;
    int rows;
};

inline SequenceList sequenceList(const Args& args, int starts_slot, int lengths_slot,
                                 long_index_t count, long_index_t rows) {
    return {static_cast<const int*>(at(args.tensors, starts_slot).ptr),
            static_cast<const int*>(at(args.tensors, lengths_slot).ptr), static_cast<int>(count),
            static_cast<int>(rows)};
}

struct AccumulatorView {
    Heads sums;
    long_index_t split_stride;
    const int* used_splits;
    const long_index_t* offsets;
    int splits;
};

inline AccumulatorView accumulatorView(const Args& args, int slot, int splits_slot,
                                       int offsets_slot) {
    const TensorArg& sums = at(args.tensors, slot);
    return {viewOf<3>(sums), sums.strides[kSplitDimension],
            static_cast<const int*>(at(args.tensors, splits_slot).ptr),
            static_cast<const long_index_t*>(at(args.tensors, offsets_slot).ptr),
            sums.lengths[kSplitDimension]};
}

} // namespace rocm_ck::detail::fmha
