// A family's one declaration of what a launch takes: named sizes, tensors whose lengths follow from
// them, and scalars. Slots, checks, the problem, test tensors and what C sees all derive from it.
#pragma once

#include <rocm_ck/family.hpp>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

namespace rocm_ck {

inline constexpr int kMaxTableSizes = 16;

/// The length of one dimension: a constant, or ceil(a named size / divisor) + offset.
struct DimExtent {
    enum class Match : std::uint8_t { Exact, Any, AnyOrAbsent };

    std::int8_t size = -1; ///< its place in the Problem
    Match match = Match::Exact;
    std::int32_t divisor = 1;
    std::int32_t offset = 0;

    constexpr DimExtent() = default;
    constexpr DimExtent(int length) : offset(length) {}

private:
    // Clang can evaluate only templates that it has seen before their callers.
    template <class T>
    constexpr DimExtent with(T DimExtent::* member, T value) const {
        DimExtent changed = *this;
        changed.*member = value;
        return changed;
    }

public:
    /// One for each `count`, as with scales.
    constexpr DimExtent per(int count) const { return with(&DimExtent::divisor, count); }
    constexpr DimExtent plus(int count) const { return with(&DimExtent::offset, offset + count); }
    /// The caller chooses the length. Test tensors get this one.
    constexpr DimExtent orAny() const { return with(&DimExtent::match, Match::Any); }
    /// Likewise, and a length of 0 leaves the dimension out.
    constexpr DimExtent orAnyOrAbsent() const {
        return with(&DimExtent::match, Match::AnyOrAbsent);
    }
};

struct SizeEntry {
    FixedString<24> name{};
    std::int32_t fixed = 0;                ///< in tests and tuning, if it has no typical values
    std::array<std::int32_t, 6> typical{}; ///< to tune a GPU for; ends at a 0
    std::array<std::int32_t, 2> small{};   ///< to check, and to tune `cpu` for
};

struct TensorEntry {
    /// What Args::batch_strides means for it.
    enum class Batch : std::uint8_t { Ignored, Any, NotZero };
    enum class Placement : std::uint8_t {
        Strided,
        Shuffled, ///< in an order of the family's own, without gaps; strides are ignored
        Unknown,  ///< only the device knows where its elements lie
        Unused,   ///< accepted, but never read
    };
    /// What a test tensor must hold.
    enum class Contents : std::uint8_t { Numbers, Offsets, Indices };

    FixedString<24> name{};
    DataType dtype = DataType::FP32;
    Layout layout = Layout::Row; ///< of a tensor that is bound without strides
    bool is_output = false;
    bool is_optional = false;
    bool takes_same_size = false;
    std::int8_t slot = 0;
    std::int8_t rank = 0; ///< 0 if FamilyTable::rank_scalar gives it
    std::int8_t contiguous_dimension = -1;
    std::uint8_t in_place_group = 0;
    Batch batch = Batch::Ignored;
    Placement placement = Placement::Strided;
    Contents contents = Contents::Numbers;
    std::array<DimExtent, kMaxRank> extents{};
    DimExtent limit{}; ///< of offsets or indices

    constexpr Slot slotOf() const { return {name, dtype, layout, is_optional, takes_same_size}; }

private:
    // Clang can evaluate only templates that it has seen before their callers.
    template <class T, class Value>
    constexpr TensorEntry& set(T& member, Value value) {
        member = static_cast<T>(value);
        return *this;
    }

public:
    /// It may be null.
    constexpr TensorEntry& optional() { return set(is_optional, true); }
    /// The stride of this dimension must be 1.
    constexpr TensorEntry& contiguous(int dimension) {
        return set(contiguous_dimension, dimension);
    }
    /// Tensors of one group may be the very same elements. No other output may overlap anything.
    constexpr TensorEntry& inPlace(int group = 1) { return set(in_place_group, group); }
    constexpr TensorEntry& batched(Batch strides = Batch::Any) { return set(batch, strides); }
    constexpr TensorEntry& placed(Placement how) { return set(placement, how); }
    /// Only its bits move, so any dtype of the same size will do.
    constexpr TensorEntry& ofAnyDtype() { return set(takes_same_size, true); }
    /// It ascends from 0 to `end`.
    constexpr TensorEntry& offsetsUpTo(DimExtent end) {
        return set(limit, end).set(contents, Contents::Offsets);
    }
    constexpr TensorEntry& indicesBelow(DimExtent end) {
        return set(limit, end).set(contents, Contents::Indices);
    }
};

struct ScalarEntry {
    enum class Source : std::uint8_t {
        Caller,
        Default, ///< `value`, unless an Operation's caller sets it
        Derived, ///< repeats what other arguments say; an Operation fills it in
    };

    FixedString<24> name{};
    DataType dtype = DataType::FP32;
    Source source = Source::Caller;
    std::int8_t slot = 0;
    double value = 1; ///< also in tests and tuning

    constexpr ScalarEntry& byDefault(double fallback) {
        source = Source::Default;
        value = fallback;
        return *this;
    }
    constexpr ScalarEntry& derived() {
        source = Source::Derived;
        return *this;
    }
};

/// It crosses into librocm_ck, so its entries keep their layout, and new members come last.
struct FamilyTable {
    std::uint32_t bytes = sizeof(FamilyTable);
    int num_sizes = 0;
    int num_tensors = 0;
    int num_scalars = 0;
    int batch_size = -1;  ///< the size that Args::batch_count gives
    int rank_scalar = -1; ///< the slot of the scalar that gives every tensor's rank
    std::array<TensorEntry, kMaxTensors> tensors{};
    std::array<ScalarEntry, kMaxScalars> scalars{};
    std::array<SizeEntry, kMaxTableSizes> sizes{};

    /// Names the next member of the Problem. The first tensor that has it as a length gives it.
    constexpr DimExtent size(std::string_view name, std::initializer_list<int> typical,
                             std::array<std::int32_t, 2> small) {
        SizeEntry& entry = detail::at(sizes, num_sizes);
        for (int i = 0; const int value : typical)
            detail::at(entry.typical, i++) = value;
        entry.small = small;
        return size(name, 0);
    }

    /// One that tests and tuning do not vary.
    constexpr DimExtent size(std::string_view name, int fixed) {
        detail::at(sizes, num_sizes).name = name;
        detail::at(sizes, num_sizes).fixed = fixed;
        DimExtent extent;
        extent.size = static_cast<std::int8_t>(num_sizes++);
        return extent;
    }

    /// Args::batch_count, where 0 stands for one.
    constexpr DimExtent batch(std::string_view name) {
        batch_size = num_sizes;
        return size(name, 1);
    }

    constexpr TensorEntry& input(int slot, std::string_view name, DataType dtype,
                                 std::initializer_list<DimExtent> extents) {
        TensorEntry& entry = detail::at(tensors, num_tensors++);
        entry.name = name;
        entry.dtype = dtype;
        entry.slot = static_cast<std::int8_t>(slot);
        for (const DimExtent& extent : extents)
            detail::at(entry.extents, entry.rank++) = extent;
        return entry;
    }

    constexpr TensorEntry& output(int slot, std::string_view name, DataType dtype,
                                  std::initializer_list<DimExtent> extents) {
        TensorEntry& entry = input(slot, name, dtype, extents);
        entry.is_output = true;
        return entry;
    }

    constexpr ScalarEntry& scalar(int slot, std::string_view name, DataType dtype) {
        return detail::at(scalars,
                          num_scalars++) = {name, dtype, {}, static_cast<std::int8_t>(slot)};
    }

    /// All tensors, declared without extents, have one shape of any rank. The first size is the
    /// number of their elements.
    constexpr void anyRank(int slot, std::string_view name) {
        rank_scalar = slot;
        scalar(slot, name, DataType::I32).derived();
    }

    constexpr std::span<const TensorEntry> tensorEntries() const {
        return {tensors.data(), static_cast<std::size_t>(num_tensors)};
    }
    constexpr std::span<const ScalarEntry> scalarEntries() const {
        return {scalars.data(), static_cast<std::size_t>(num_scalars)};
    }

    /// `values` are those of the sizes.
    constexpr long_index_t lengthOf(const DimExtent& extent, const long_index_t* values) const {
        if (extent.size < 0)
            return extent.offset;
        long_index_t length = values[extent.size];
        if (extent.size == batch_size && length == 0)
            length = 1;
        return (extent.divisor == 1 ? length : detail::ceilDiv(length, extent.divisor)) +
               extent.offset;
    }

    constexpr Slots slots() const {
        Slots result;
        for (const TensorEntry& entry : tensorEntries()) {
            detail::at(result.tensors, entry.slot) = entry.slotOf();
            if (entry.slot >= result.num_tensors)
                result.num_tensors = entry.slot + 1;
        }
        for (const ScalarEntry& entry : scalarEntries()) {
            detail::at(result.scalars, entry.slot) = {entry.name, entry.dtype};
            if (entry.slot >= result.num_scalars)
                result.num_scalars = entry.slot + 1;
        }
        return result;
    }
};

static_assert(sizeof(TensorEntry) == 124 && sizeof(ScalarEntry) == 40 && sizeof(SizeEntry) == 64,
              "families that are already built depend on these layouts");

namespace detail {

/// A scalar of any dtype, from a number that it can hold.
template <class Number>
constexpr ScalarValue scalarOf(DataType dtype, Number value) {
    if (dtype == DataType::FP64)
        return {.f64 = static_cast<double>(value)};
    if (!isInteger(dtype))
        return {.f32 = static_cast<float>(value)};
    const auto whole = static_cast<std::int64_t>(value);
    return dataTypeBits(dtype) == 64 ? ScalarValue{.i64 = whole}
                                     : ScalarValue{.i32 = static_cast<std::int32_t>(whole)};
}

} // namespace detail
} // namespace rocm_ck
