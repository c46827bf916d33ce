// Fills Args by name, and checks Args against what a kernel expects.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/family.hpp>
#include <rocm_ck/request.hpp>
#include <rocm_ck/rules.hpp>

#include <array>
#include <cstdint>
#include <string_view>

namespace rocm_ck {

/// For each scalar slot: 0 if it is unset, else 1 plus the DataType that it was set as.
using ScalarTypes = std::array<std::uint8_t, kMaxScalars>;

namespace detail {

constexpr std::uint8_t scalarTag(DataType type) {
    const bool travels_as_float = !isInteger(type) && type != DataType::FP64;
    return static_cast<std::uint8_t>(static_cast<int>(travels_as_float ? DataType::FP32 : type) +
                                     1);
}

/// `scalar_types` may be null, and then nothing is known about them.
constexpr bool checkScalarTypes(const Slots& slots, const std::uint8_t* scalar_types, Rules rules) {
    for (int i = 0; scalar_types != nullptr && i < slots.num_scalars; ++i) {
        const Slot& slot = detail::at(slots.scalars, i);
        if (slot.name.len == 0 || scalar_types[i] == detail::scalarTag(slot.dtype))
            continue;
        if (scalar_types[i] == 0)
            return rules.reject("a scalar was not set", "'", slot.name.view(), "', slot ", i);
        return rules.reject("a scalar has the wrong type", "'", slot.name.view(), "' is ",
                            slot.dtype, " but was given as ",
                            static_cast<DataType>(scalar_types[i] - 1));
    }
    return true;
}

} // namespace detail

/// Null pointers and, if `scalar_types` is given, scalar types, for a family without a FamilyTable.
constexpr bool checkSlots(const Slots& slots, const Args& args, const std::uint8_t* scalar_types,
                          Rules rules) {
    for (int i = 0; i < slots.num_tensors; ++i) {
        const Slot& slot = detail::at(slots.tensors, i);
        if (detail::at(args.tensors, i).ptr == nullptr && slot.name.len != 0 && !slot.optional)
            return rules.reject("a tensor has a null pointer", "'", slot.name.view(), "', slot ",
                                i);
    }
    return detail::checkScalarTypes(slots, scalar_types, rules);
}

/// Calls can be chained. The first mistake is kept, and a launch reports it.
class ROCM_CK_LAYOUT(v2) Arguments {
public:
    constexpr explicit Arguments(const Slots& slots) : slots_(slots) {}
    template <class Spec>
    constexpr explicit Arguments(const Request<Spec>& request)
        : slots_(request.slots), operation_key_(request.operation_key) {}

    /// A tensor without gaps, in the layout that the spec gives it.
    constexpr Arguments& tensor(std::string_view name, const void* data, const Shape& lengths) {
        return forTensor(name, [&](int slot) {
            detail::at(args_.tensors, slot) = {
                data, lengths, packedStrides(detail::at(slots_.tensors, slot).layout, lengths)};
        });
    }

    constexpr Arguments& tensor(std::string_view name, const void* data, const Shape& lengths,
                                const Strides& strides) {
        return forTensor(
            name, [&](int slot) { detail::at(args_.tensors, slot) = {data, lengths, strides}; });
    }

    /// With its dtype stated, which is then checked.
    constexpr Arguments& tensor(std::string_view name, DataType dtype, const void* data,
                                const Shape& lengths, const Strides& strides) {
        return forTensor(name, [&](int slot) {
            if (const Slot& declared = detail::at(slots_.tensors, slot); !declared.takes(dtype))
                Rules(verdict_).reject("a tensor has the wrong dtype", "'", name, "' is ",
                                       declared.dtype, " but was given as ", dtype);
            detail::at(args_.tensors, slot) = {data, lengths, strides};
        });
    }

    constexpr Arguments& batchStride(std::string_view name, long_index_t elements) {
        return forTensor(name, [&](int slot) { detail::at(args_.batch_strides, slot) = elements; });
    }

    constexpr Arguments& batchCount(index_t count) {
        args_.batch_count = count;
        return *this;
    }

    constexpr Arguments& workspace(void* data) {
        args_.workspace_ptr = data;
        return *this;
    }

    constexpr Arguments& scalar(std::string_view name, float value) {
        return setScalar(name, DataType::FP32, {.f32 = value});
    }
    constexpr Arguments& scalar(std::string_view name, double value) {
        return setScalar(name, DataType::FP64, {.f64 = value});
    }
    constexpr Arguments& scalar(std::string_view name, std::int32_t value) {
        return setScalar(name, DataType::I32, {.i32 = value});
    }
    constexpr Arguments& scalar(std::string_view name, std::uint32_t value) {
        return setScalar(name, DataType::U32, {.u32 = value});
    }
    constexpr Arguments& scalar(std::string_view name, std::int64_t value) {
        return setScalar(name, DataType::I64, {.i64 = value});
    }
    constexpr Arguments& scalar(std::string_view name, std::uint64_t value) {
        return setScalar(name, DataType::U64, {.u64 = value});
    }

    constexpr const Args& args() const { return args_; }
    constexpr const Slots& slots() const { return slots_; }
    constexpr const ScalarTypes& scalarTypes() const { return scalar_types_; }
    /// Of the request that they were made for, or 0.
    constexpr std::uint64_t operationKey() const { return operation_key_; }
    /// No if a name was unknown, or a dtype wrong.
    constexpr const Verdict& verdict() const { return verdict_; }

private:
    static constexpr Strides packedStrides(Layout layout, const Shape& lengths) {
        if (layout == Layout::Col)
            return makeStrides(1, lengths[0]);
        int rank = kMaxRank;
        while (rank > 2 && detail::at(lengths, rank - 1) == 0)
            --rank;
        Strides strides{};
        long_index_t stride = 1;
        for (int i = rank - 1; i >= 0; --i) {
            detail::at(strides, i) = stride;
            stride *= detail::at(lengths, i) > 0 ? detail::at(lengths, i) : 1;
        }
        return strides;
    }

    /// One tensor can fill several slots, as in y = x w + x.
    template <class Bind>
    constexpr Arguments& forTensor(std::string_view name, Bind bind) {
        bool found = false;
        for (int i = 0; i < slots_.num_tensors && !name.empty(); ++i)
            if (detail::at(slots_.tensors, i).name == name) {
                bind(i);
                found = true;
            }
        if (!found)
            Rules(verdict_).reject("the kernel reads or writes no tensor of this name", "'", name,
                                   "'");
        return *this;
    }

    constexpr Arguments& setScalar(std::string_view name, DataType type, ScalarValue value) {
        for (int i = 0; i < slots_.num_scalars && !name.empty(); ++i)
            if (detail::at(slots_.scalars, i).name == name) {
                detail::at(args_.scalars, i) = value;
                detail::at(scalar_types_, i) = detail::scalarTag(type);
                return *this;
            }
        Rules(verdict_).reject("the kernel takes no scalar of this name", "'", name, "'");
        return *this;
    }

    Slots slots_;
    Args args_{};
    ScalarTypes scalar_types_{};
    Verdict verdict_;
    std::uint64_t operation_key_ = 0;
};

} // namespace rocm_ck
