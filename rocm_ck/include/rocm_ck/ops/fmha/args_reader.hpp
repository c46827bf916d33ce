// Checks the tensors in an attention kernel's Args against each other. docs/attention.md gives the
// layouts.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/ops/fmha/problem.hpp>

#include <cstdint>
#include <initializer_list>

namespace rocm_ck::detail::fmha {

enum class Side { Queries, Keys }; ///< whose heads and rows a tensor has
enum class Head { Q, V };          ///< whose head size
enum class Access { Read, Write };

/// The dimension of DQ_ACC that numbers its splits.
inline constexpr int kSplitDimension = 4;

class ArgsReader {
public:
    ArgsReader(const Args& args, FmhaMode mode, FmhaProblem& problem, Rules rules)
        : args_(args), grouped_(mode == FmhaMode::GROUP), problem_(problem), rules_(rules) {}

    /// Takes the batch, heads_q and seqlen_q from one tensor. Call it first.
    bool readQueries(int slot, int starts_slot) const {
        const Shape& lengths = at(args_.tensors, slot).lengths;
        problem_.batch =
            grouped_ ? long_index_t{at(args_.tensors, starts_slot).lengths[0]} - 1 : lengths[0];
        problem_.heads_q = lengths[1];
        problem_.seqlen_q = lengths[2];
        if (grouped_ && problem_.batch < 0)
            return rules_.reject("SEQSTART_Q must have one entry more than there are sequences");
        return args_.batch_count == 0 ||
               rules_.reject("attention takes its batch from the tensors, so batch_count must be 0",
                             args_.batch_count);
    }

    bool tensor(int slot, const char* name, std::initializer_list<long_index_t> lengths,
                unsigned element_bytes, Access access = Access::Read) const {
        const TensorArg& arg = at(args_.tensors, slot);
        bool empty = false;
        for (const long_index_t length : lengths)
            empty = empty || length == 0;
        int i = 0;
        for (const long_index_t length : lengths) {
            if (at(arg.lengths, i) != length || length < 0)
                return rules_.reject("a tensor's length is negative, or disagrees with the others",
                                     "dimension ", i, " of '", name, "' is ", at(arg.lengths, i),
                                     ", expected ", length);
            if (access == Access::Write && !empty && length > 1 && at(arg.strides, i) == 0)
                return rules_.reject("an output cannot have a stride of 0", "dimension ", i,
                                     " of '", name, "'");
            ++i;
        }
        return (reinterpret_cast<std::uintptr_t>(arg.ptr) & (element_bytes - 1)) == 0 ||
               rules_.reject("a pointer is not aligned to its element type", "'", name, "'");
    }

    /// [batch, head, row, head size], of 16-bit elements.
    bool rows(int slot, const char* name, Side side, Head head,
              Access access = Access::Read) const {
        const bool keys = side == Side::Keys;
        const long_index_t size = head == Head::Q ? problem_.hdim_q : problem_.hdim_v;
        if (size <= 0)
            return rules_.reject("a head size must be positive", "'", name, "' has ", size);
        if (!isAligned(slot, 4, 2))
            (head == Head::Q ? problem_.unaligned_q : problem_.unaligned_v) = 1;
        return tensor(slot, name,
                      {outer(), keys ? problem_.heads_k : problem_.heads_q,
                       keys ? problem_.seqlen_k : problem_.seqlen_q, size},
                      2, access) &&
               hasContiguousRows(slot, name);
    }

    /// [batch, head, query], of floats.
    bool perQuery(int slot, const char* name, Access access = Access::Read) const {
        return tensor(slot, name, {outer(), problem_.heads_q, problem_.seqlen_q}, 4, access);
    }

    /// [batch, head, query, key]. In group mode only the device knows how many keys are needed.
    bool scores(int slot, const char* name, unsigned element_bytes,
                Access access = Access::Read) const {
        const long_index_t keys = grouped_ ? at(args_.tensors, slot).lengths[3] : problem_.seqlen_k;
        return tensor(slot, name, {outer(), problem_.heads_q, problem_.seqlen_q, keys},
                      element_bytes, access);
    }

    /// [batch, head, query, head size, split], of floats. Reads the number of splits.
    bool accumulator(int slot, bool deterministic, Access access) const {
        const index_t splits = at(args_.tensors, slot).lengths[kSplitDimension];
        if (splits > 1 && !deterministic)
            return rules_.reject("only a deterministic kernel takes a DQ_ACC in splits", splits);
        problem_.splits = splits;
        if (!isAligned(slot, 5, 4))
            problem_.unaligned_q = 1;
        return tensor(slot, "DQ_ACC",
                      {outer(), problem_.heads_q, problem_.seqlen_q, problem_.hdim_q}, 4, access) &&
               hasContiguousRows(slot, "DQ_ACC") &&
               (splits <= 1 || problem_.seqlen_q == 0 ||
                at(args_.tensors, slot).strides[kSplitDimension] != 0 ||
                rules_.reject("the splits of DQ_ACC cannot have a stride of 0"));
    }

    /// A list without gaps, if it is given.
    bool list(int slot, const char* name, long_index_t length, unsigned element_bytes) const {
        const TensorArg& arg = at(args_.tensors, slot);
        return arg.ptr == nullptr ||
               (tensor(slot, name, {length}, element_bytes) &&
                (length <= 1 || arg.strides[0] == 1 ||
                 rules_.reject("a list must have a stride of 1", "'", name, "'")));
    }

    bool sequences(int starts_slot, int lengths_slot) const {
        return !grouped_ || (list(starts_slot, "SEQSTART", problem_.batch + 1, 4) &&
                             list(lengths_slot, "SEQLEN", problem_.batch, 4));
    }

private:
    long_index_t outer() const { return grouped_ ? 1 : problem_.batch; }

    bool hasContiguousRows(int slot, const char* name) const {
        const TensorArg& arg = at(args_.tensors, slot);
        return arg.lengths[3] == 1 || arg.strides[3] == 1 ||
               rules_.reject("the stride of a head's elements must be 1", "'", name, "' has ",
                             arg.strides[3]);
    }

    /// Whether every row begins on a multiple of 16 bytes.
    bool isAligned(int slot, int rank, unsigned element_bytes) const {
        const TensorArg& arg = at(args_.tensors, slot);
        std::uint64_t bits = reinterpret_cast<std::uintptr_t>(arg.ptr);
        for (int i = 0; i < rank; ++i)
            if (i != 3 && at(arg.lengths, i) > 1)
                bits |= static_cast<std::uint64_t>(at(arg.strides, i)) * element_bytes;
        return bits % 16 == 0;
    }

    const Args& args_;
    bool grouped_;
    FmhaProblem& problem_;
    Rules rules_;
};

} // namespace rocm_ck::detail::fmha
