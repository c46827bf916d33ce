// Checks Args against a family's FamilyTable, and reads the sizes out of them.
#pragma once

#include <rocm_ck/detail/overlap.hpp>
#include <rocm_ck/family_table.hpp>

#include <cstdint>

namespace rocm_ck::detail {

using SizeValues = std::array<long_index_t, kMaxTableSizes>;

struct ShapeText {
    const Shape& lengths;
    int rank;
};

constexpr void describe(Verdict& verdict, const ShapeText& shape) {
    for (int i = 0; i < shape.rank; ++i) {
        verdict.append(i > 0 ? "x" : "");
        verdict.append(at(shape.lengths, i));
    }
}

class TableChecks {
public:
    /// Zeros, for a tensor without bytes.
    struct ByteRange {
        std::uint64_t first;
        std::uint64_t end;

        bool meets(const ByteRange& other) const { return first < other.end && other.first < end; }
    };

    TableChecks(const FamilyTable& table, const Args& args, Rules rules)
        : table_(table), args_(args), rules_(rules) {}

    /// Everything that needs no address beyond its alignment. `sizes` start as zeros.
    bool shapes(SizeValues& sizes) {
        if (!readBatch(sizes) || (table_.rank_scalar >= 0 && !readAnyRank(sizes)))
            return false;
        unsigned known = table_.batch_size >= 0 ? 1U << table_.batch_size : 0;
        int usual = 0;
        while (usual < table_.num_tensors &&
               isUsual(at(table_.tensors, usual), sizes, known, at(ranges_, usual)))
            ++usual;
        return usual == table_.num_tensors || checkFrom(usual, sizes, known);
    }

    /// After shapes(): that what is needed is there, and that no output overlaps anything.
    bool addresses(long_index_t workspace_bytes) const {
        if (first_null_ != nullptr)
            return rejectNull(*first_null_);
        for (int i = 1; i < table_.num_tensors; ++i)
            for (int j = 0; j < i; ++j)
                if (at(ranges_, i).meets(at(ranges_, j)) &&
                    (at(table_.tensors, i).is_output || at(table_.tensors, j).is_output) &&
                    !isInPlace(i, j) && overlap(footprintOf(i), footprintOf(j)))
                    return rules_.reject("an output overlaps another tensor", "'", nameOf(j),
                                         "' and '", nameOf(i), "'");
        if (workspace_bytes <= 0)
            return true;
        const auto first = reinterpret_cast<std::uintptr_t>(args_.workspace_ptr);
        const auto bytes = static_cast<std::uint64_t>(workspace_bytes);
        if (first == 0 || first % 16 != 0)
            return rules_.reject("the workspace is null or misaligned", "it needs a workspace of ",
                                 workspace_bytes, " bytes, aligned to 16");
        for (int i = 0; i < table_.num_tensors; ++i)
            if (at(ranges_, i).meets({first, first + bytes}) &&
                overlap(footprintOf(i), {first, first + bytes, bytes, 0, {}}))
                return rules_.reject("the workspace overlaps a tensor", "'", nameOf(i), "'");
        return true;
    }

    /// After shapes(): of an entry of the table.
    const ByteRange& rangeOf(int entry) const { return at(ranges_, entry); }

private:
    using Placement = TensorEntry::Placement;
    /// No address space is as large, and sums of a few such reaches cannot overflow.
    static constexpr std::uint64_t kMaxReach = std::uint64_t{1} << 58;

    /// Accepts, in few instructions, a tensor that is neither empty nor strided strangely. It
    /// leaves all others, and all reasons, to checkTensor().
    bool isUsual(const TensorEntry& entry, SizeValues& sizes, unsigned& known,
                 ByteRange& range) const {
        const TensorArg& arg = argOf(entry);
        range = {};
        if (arg.ptr == nullptr || entry.placement != Placement::Strided || entry.rank == 0)
            return isAbsent(entry) && entry.is_optional;
        bool ascends = true;
        std::uint64_t reach = 0;
        std::uint64_t strides = 0;
        const auto add = [&](index_t length, long_index_t stride) {
            ascends &= static_cast<std::uint64_t>(stride) > reach || length == 1;
            reach += static_cast<std::uint64_t>(length - 1) * static_cast<std::uint64_t>(stride);
            strides |= static_cast<std::uint64_t>(stride);
        };
        const int rank = static_cast<std::uint8_t>(entry.rank);
        for (int i = rank; i-- > 0;) {
            const DimExtent& extent = at(entry.extents, i);
            const index_t length = at(arg.lengths, i);
            if (length <= 0 || extent.match != DimExtent::Match::Exact)
                return false;
            if (extent.size >= 0 && (known >> extent.size & 1) == 0) {
                if (extent.divisor != 1 || extent.offset != 0)
                    return false;
                at(sizes, extent.size) = length;
                known |= 1U << extent.size;
            } else if (length != table_.lengthOf(extent, sizes.data())) {
                return false;
            }
            add(length, at(arg.strides, i));
        }
        index_t beyond = 0;
        for (int i = rank; i < kMaxRank; ++i)
            beyond |= at(arg.lengths, i);
        if (isBatched(entry))
            add(args_.batch_count, at(args_.batch_strides, entry.slot));
        const auto bytes = static_cast<std::uint64_t>(dataTypeBits(entry.dtype)) / 8;
        range.first = reinterpret_cast<std::uintptr_t>(arg.ptr);
        range.end = range.first + (reach + 1) * bytes;
        return beyond == 0 && strides >> 30 == 0 && reach >> 48 == 0 &&
               (range.first & (bytes - 1)) == 0 && (ascends || !entry.is_output) &&
               (entry.batch != TensorEntry::Batch::NotZero ||
                at(args_.batch_strides, entry.slot) != 0) &&
               (entry.contiguous_dimension < 0 || at(arg.strides, entry.contiguous_dimension) == 1);
    }

    [[gnu::noinline]] bool checkFrom(int first, SizeValues& sizes, unsigned known) {
        readSizes(sizes, known);
        for (int i = first; i < table_.num_tensors; ++i) {
            Footprint footprint;
            if (!checkTensor(at(table_.tensors, i), sizes, footprint))
                return false;
            at(ranges_, i) = {footprint.first, footprint.end};
        }
        return true;
    }

    [[gnu::noinline]] Footprint footprintOf(int index) const {
        const TensorEntry& entry = at(table_.tensors, index);
        Footprint footprint{};
        measure(entry, entry.rank != 0 ? entry.rank : any_rank_, isBatched(entry), footprint);
        return footprint;
    }

    bool isBatched(const TensorEntry& entry) const {
        return entry.batch != TensorEntry::Batch::Ignored && args_.batch_count > 1;
    }

    std::string_view nameOf(int entry) const { return at(table_.tensors, entry).name.view(); }
    const TensorArg& argOf(const TensorEntry& entry) const { return at(args_.tensors, entry.slot); }

    bool isAbsent(const TensorEntry& entry) const {
        const TensorArg& arg = argOf(entry);
        return entry.placement == Placement::Unused ||
               (arg.ptr == nullptr && (entry.is_optional || arg.lengths == Shape{}));
    }

    bool rejectNull(const TensorEntry& entry) const {
        return rules_.reject("a tensor has a null pointer", "'", entry.name.view(), "', slot ",
                             entry.slot);
    }

    bool readBatch(SizeValues& sizes) const {
        if (table_.batch_size >= 0)
            at(sizes, table_.batch_size) = args_.batch_count;
        else if (args_.batch_count != 0 && args_.batch_count != 1)
            return rules_.reject("this operator takes no batch count: make the batch part of the "
                                 "shape",
                                 args_.batch_count);
        return true;
    }

    void readSizes(SizeValues& sizes, unsigned known) const {
        for (const TensorEntry& entry : table_.tensorEntries())
            for (int i = 0; i < entry.rank && !isAbsent(entry); ++i) {
                const DimExtent& extent = at(entry.extents, i);
                if (extent.size < 0 || (known >> extent.size & 1) != 0 || extent.divisor != 1 ||
                    extent.match != DimExtent::Match::Exact)
                    continue;
                const long_index_t value = at(argOf(entry).lengths, i) - extent.offset;
                at(sizes, extent.size) = value > 0 ? value : 0;
                known |= 1U << extent.size;
            }
    }

    [[gnu::noinline]] bool readAnyRank(SizeValues& sizes) {
        any_rank_ = at(args_.scalars, table_.rank_scalar).i32;
        if (any_rank_ < 1 || any_rank_ > kMaxRank)
            return rules_.reject("rank must be from 1 to 6", any_rank_);
        for (const TensorEntry& entry : table_.tensorEntries())
            if (!isAbsent(entry)) {
                any_shape_ = argOf(entry).lengths;
                break;
            }
        double elements = 1;
        for (int i = 0; i < any_rank_; ++i)
            elements *= at(any_shape_, i) > 0 ? at(any_shape_, i) : 0;
        sizes[0] = static_cast<long_index_t>(elements);
        return elements <= 0x1p40 || rules_.reject("a tensor has more than 2^40 elements",
                                                   ShapeText{any_shape_, any_rank_});
    }

    long_index_t expectedLength(const TensorEntry& entry, int dimension,
                                const SizeValues& sizes) const {
        if (entry.rank == 0)
            return at(any_shape_, dimension);
        const DimExtent& extent = at(entry.extents, dimension);
        if (extent.match == DimExtent::Match::Exact)
            return table_.lengthOf(extent, sizes.data());
        const index_t length = at(argOf(entry).lengths, dimension);
        return length == 0 && extent.match == DimExtent::Match::AnyOrAbsent ? 1 : length;
    }

    ROCM_CK_COLD bool rejectShape(const TensorEntry& entry, int rank, int dimension,
                                  const SizeValues& sizes) const {
        const Shape& lengths = argOf(entry).lengths;
        const std::string_view name = entry.name.view();
        const index_t length = at(lengths, dimension);
        if (length < 0)
            return rules_.reject("a length is negative", "'", name, "' has ", length);
        if (dimension >= rank)
            return rules_.reject("a tensor has too many dimensions", "'", name, "' is ",
                                 ShapeText{lengths, dimension + 1}, ", but its rank is ", rank);
        Shape expected{};
        for (int i = 0; i < rank; ++i)
            at(expected, i) = static_cast<index_t>(expectedLength(entry, i, sizes));
        const int size = entry.rank == 0 ? -1 : at(entry.extents, dimension).size;
        if (size < 0)
            return rules_.reject("a tensor has the wrong shape", "'", name, "' is ",
                                 ShapeText{lengths, rank}, ", not ", ShapeText{expected, rank});
        return rules_.reject("a tensor has the wrong shape", "'", name, "' is ",
                             ShapeText{lengths, rank}, ", not ", ShapeText{expected, rank},
                             ": dimension ", dimension, " of '", name, "' is ", length, ", and ",
                             at(table_.sizes, size).name.view(), " is ", at(sizes, size));
    }

    bool checkTensor(const TensorEntry& entry, const SizeValues& sizes, Footprint& footprint) {
        footprint.first = footprint.end = 0;
        const TensorArg& arg = argOf(entry);
        const bool absent = isAbsent(entry);
        if (absent && (entry.is_optional || entry.placement == Placement::Unused))
            return true;
        const int rank = entry.rank != 0 ? entry.rank : any_rank_;
        bool empty = false;
        for (int i = 0; i < rank; ++i) {
            const long_index_t expected = expectedLength(entry, i, sizes);
            const bool is_free = at(entry.extents, i).match != DimExtent::Match::Exact;
            if (!absent && ((at(arg.lengths, i) != expected && !is_free) || expected < 0))
                return rejectShape(entry, rank, i, sizes);
            empty |= expected == 0 && !(absent && is_free);
        }
        for (int i = rank; i < kMaxRank; ++i)
            if (static_cast<std::uint32_t>(at(arg.lengths, i)) > 1)
                return rejectShape(entry, rank, i, sizes);
        if (empty)
            return true;
        if (absent)
            return rejectNull(entry);
        if (arg.ptr == nullptr && first_null_ == nullptr)
            first_null_ = &entry;
        return checkStrides(entry, rank, footprint);
    }

    bool checkStrides(const TensorEntry& entry, int rank, Footprint& footprint) const {
        const TensorArg& arg = argOf(entry);
        const std::string_view name = entry.name.view();
        const auto bits = static_cast<std::uint64_t>(dataTypeBits(entry.dtype));
        if ((reinterpret_cast<std::uintptr_t>(arg.ptr) * 8 & (bits - 1)) != 0)
            return rules_.reject("a pointer is not aligned to its element type", "'", name, "' is ",
                                 entry.dtype);
        if (const auto inner = entry.contiguous_dimension;
            inner >= 0 && at(arg.strides, inner) != 1 && at(arg.lengths, inner) > 1)
            return rules_.reject("a tensor's strides disagree with its layout", "in dimension ",
                                 inner, " of '", name, "' the stride of elements must be 1, not ",
                                 at(arg.strides, inner));
        const bool batched = isBatched(entry);
        if (batched && at(args_.batch_strides, entry.slot) == 0 &&
            (entry.is_output || entry.batch == TensorEntry::Batch::NotZero))
            return rules_.reject("a tensor needs a batch stride", "all ", args_.batch_count,
                                 " would share one '", name, "'");
        if (entry.placement == Placement::Unknown)
            return true;
        if (!measure(entry, rank, batched, footprint))
            return rules_.reject("a tensor's strides reach beyond any memory", "'", name, "'");
        return !entry.is_output || !overlapsItself(footprint) || rejectSelfOverlap(entry, rank);
    }

    bool measure(const TensorEntry& entry, int rank, bool batched, Footprint& footprint) const {
        const TensorArg& arg = argOf(entry);
        const auto bits = static_cast<std::uint64_t>(dataTypeBits(entry.dtype));
        footprint.first = reinterpret_cast<std::uintptr_t>(arg.ptr);
        footprint.element = (bits + 7) / 8;
        footprint.rank = 0;
        std::uint64_t reach = 0;
        bool fits = true;
        const auto add = [&](index_t length, long_index_t stride) {
            if (length <= 1)
                return;
            const auto last = static_cast<std::uint64_t>(length - 1);
            const auto elements = static_cast<std::uint64_t>(stride);
            const std::uint64_t distance = stride < 0 ? 0 - elements : elements;
            std::uint64_t span = 0;
            fits &= !__builtin_mul_overflow(distance, last * bits, &span) && span < kMaxReach;
            reach += span / 8;
            footprint.first -= stride < 0 ? span / 8 : 0;
            footprint.dimensions[footprint.rank++] = {distance * bits / 8, last};
        };
        if (batched)
            add(args_.batch_count, at(args_.batch_strides, entry.slot));
        if (entry.placement == Placement::Shuffled)
            footprint.element = (static_cast<std::uint64_t>(arg.lengths[0]) *
                                     static_cast<std::uint64_t>(arg.lengths[1]) +
                                 1) /
                                2 * (bits / 4);
        else
            for (int i = 0; i < rank; ++i)
                add(at(arg.lengths, i), at(arg.strides, i));
        footprint.end = footprint.first + reach + footprint.element;
        // Half bytes have no steps of their own, so all that they span counts.
        if (bits < 8) {
            footprint.element += reach;
            footprint.rank = 0;
        }
        return fits;
    }

    ROCM_CK_COLD bool rejectSelfOverlap(const TensorEntry& entry, int rank) const {
        const TensorArg& arg = argOf(entry);
        Verdict strides;
        for (int i = 0; i < rank; ++i) {
            strides.append(i > 0 ? ", " : "");
            strides.append(at(arg.strides, i));
            if (at(arg.strides, i) == 0 && at(arg.lengths, i) > 1)
                return rules_.reject("an output overlaps itself", "dimension ", i, " of '",
                                     entry.name.view(), "' has a stride of 0");
        }
        if (isBatched(entry)) {
            strides.append(" and batch stride ");
            strides.append(at(args_.batch_strides, entry.slot));
        }
        return rules_.reject("an output overlaps itself", "'", entry.name.view(), "' is ",
                             ShapeText{arg.lengths, rank}, " with strides ", strides.message());
    }

    [[gnu::noinline]] bool isInPlace(int i, int j) const {
        const TensorEntry& one = at(table_.tensors, i);
        const TensorEntry& other = at(table_.tensors, j);
        const TensorArg& a = argOf(one);
        const TensorArg& b = argOf(other);
        const auto batchStride = [&](const TensorEntry& entry) {
            return isBatched(entry) ? at(args_.batch_strides, entry.slot) : 0;
        };
        bool same = one.in_place_group != 0 && one.in_place_group == other.in_place_group &&
                    a.ptr == b.ptr && dataTypeBits(one.dtype) == dataTypeBits(other.dtype) &&
                    batchStride(one) == batchStride(other);
        for (int k = 0; k < kMaxRank; ++k)
            if (at(a.lengths, k) > 1 || at(b.lengths, k) > 1)
                same &=
                    at(a.lengths, k) == at(b.lengths, k) && at(a.strides, k) == at(b.strides, k);
        return same;
    }

    const FamilyTable& table_;
    const Args& args_;
    Rules rules_;
    const TensorEntry* first_null_ = nullptr;
    int any_rank_ = 0;
    Shape any_shape_{};
    std::array<ByteRange, kMaxTensors> ranges_; // shapes() fills in those that are used
};

} // namespace rocm_ck::detail
