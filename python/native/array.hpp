// Reads an array of any framework, without copying it.
#pragma once

#include "dlpack.hpp"
#include "object.hpp"

#include <array>
#include <string>

namespace rocm_ck::python {

class Array {
public:
    /// `reader` is a DlExchange's capsule, a function from the array to a DLPack capsule, or True
    /// for NumPy.
    Array(PyObject* array, PyObject* reader) {
        if (reader == Py_True) {
            readNumpy(array);
        } else if (PyCapsule_CheckExact(reader)) {
            DlTensor tensor{};
            require(exchangeOf(reader)->view(array, &tensor) == 0);
            read(tensor);
        } else {
            keeper_ = owned(PyObject_CallFunctionObjArgs(reader, array, nullptr));
            readCapsule();
        }
    }

    /// Null unless it is one whose `view` can be called.
    static const DlExchange* exchangeOf(PyObject* capsule) {
        constexpr const char* kName = "dlpack_exchange_api";
        const auto* exchange = static_cast<const DlExchange*>(
            PyCapsule_IsValid(capsule, kName) != 0 ? PyCapsule_GetPointer(capsule, kName)
                                                   : nullptr);
        while (exchange != nullptr && exchange->major != 1)
            exchange = exchange->earlier;
        return exchange != nullptr && exchange->view != nullptr ? exchange : nullptr;
    }

    char* data() const { return data_; }

    /// What must live for as long as data() is used, beside the array itself.
    Object takeKeeper() { return std::move(keeper_); }

    /// Everything that a plan depends on.
    void appendKey(std::string& key) const {
        key.append(reinterpret_cast<const char*>(&facts_), sizeof facts_);
        key.append(reinterpret_cast<const char*>(dimensions_.data()),
                   static_cast<std::size_t>(facts_.rank) * sizeof(Dimension));
    }

    /// The same, as the members of `_arrays.Description`.
    Object describe() const {
        const Object lengths = owned(PyTuple_New(facts_.rank));
        const Object strides = owned(PyTuple_New(facts_.rank));
        for (std::int32_t i = 0; i < facts_.rank; ++i) {
            const Dimension& each = dimensions_.at(static_cast<std::size_t>(i));
            PyTuple_SetItem(lengths.get(), i, owned(PyLong_FromLongLong(each.length)).release());
            PyTuple_SetItem(strides.get(), i, owned(PyLong_FromLongLong(each.stride)).release());
        }
        return owned(Py_BuildValue("iiiiiOO", facts_.device_type, facts_.device_id, facts_.dtype,
                                   facts_.misalignment, facts_.is_read_only, lengths.get(),
                                   strides.get()));
    }

private:
    static constexpr std::size_t kMostDimensions = 16;
    static constexpr std::uintptr_t kVectorBytes = 16;
    static constexpr std::int32_t kHost = 1;

    struct Dimension {
        std::int64_t length, stride;
    };

    struct Facts {
        std::int32_t device_type, device_id, dtype, misalignment, is_read_only, rank;
    };

    void readCapsule() {
        if (PyCapsule_IsValid(keeper_.get(), "dltensor_versioned") == 0) {
            const void* tensor = PyCapsule_GetPointer(keeper_.get(), "dltensor");
            require(tensor != nullptr);
            read(*static_cast<const DlTensor*>(tensor));
            return;
        }
        const auto& versioned = *static_cast<const DlVersionedTensor*>(
            PyCapsule_GetPointer(keeper_.get(), "dltensor_versioned"));
        if (versioned.major != 1)
            refuse(PyExc_BufferError, "an array has a DLPack version other than 1");
        read(versioned.tensor);
        facts_.is_read_only = static_cast<std::int32_t>(
            (versioned.flags & (DlVersionedTensor::kReadOnly | DlVersionedTensor::kCopied)) != 0);
    }

    void read(const DlTensor& tensor) {
        facts_.device_type = tensor.device_type;
        facts_.device_id = tensor.device_id;
        facts_.dtype = (tensor.lanes << 16) | (tensor.type_code << 8) | tensor.bits;
        place(static_cast<char*>(tensor.data) + tensor.byte_offset, tensor.rank, tensor.lengths,
              tensor.strides, 1);
    }

    void readNumpy(PyObject* array) {
        static PyObject* const kInterface = PyUnicode_InternFromString("__array_struct__");
        static PyObject* const kDtype = PyUnicode_InternFromString("dtype");
        static PyObject* const kNumber = PyUnicode_InternFromString("num");
        keeper_ = owned(PyObject_GetAttr(array, kInterface));
        const auto* numpy =
            static_cast<const NumpyInterface*>(PyCapsule_GetPointer(keeper_.get(), nullptr));
        require(numpy != nullptr);
        if ((numpy->flags & NumpyInterface::kNativeOrder) == 0 ||
            (numpy->flags & NumpyInterface::kAligned) == 0 || numpy->item_bytes == 0)
            refuse(PyExc_ValueError, "an array's elements are unaligned, or in another byte order: "
                                     "use array.astype(array.dtype.newbyteorder('='))");
        const Object dtype = owned(PyObject_GetAttr(array, kDtype));
        facts_.device_type = kHost;
        facts_.dtype = -1 - static_cast<std::int32_t>(
                                integerOf(owned(PyObject_GetAttr(dtype.get(), kNumber)).get()));
        facts_.is_read_only =
            static_cast<std::int32_t>((numpy->flags & NumpyInterface::kWritable) == 0);
        place(static_cast<char*>(numpy->data), numpy->rank, numpy->lengths, numpy->strides,
              numpy->item_bytes);
    }

    /// Producers differ in the stride of a dimension of length 1, so it becomes 0.
    template <class Integer>
    void place(char* data, int rank, const Integer* lengths, const Integer* strides, int unit) {
        if (static_cast<std::size_t>(rank) > kMostDimensions)
            refuse(PyExc_ValueError, "an array has more than 16 dimensions");
        data_ = data;
        facts_.misalignment =
            static_cast<std::int32_t>(reinterpret_cast<std::uintptr_t>(data) % kVectorBytes);
        facts_.rank = rank;
        std::int64_t packed = 1;
        for (auto i = static_cast<std::size_t>(rank); i-- > 0; packed *= lengths[i]) {
            const std::int64_t stride = strides != nullptr ? strides[i] / unit : packed;
            dimensions_[i] = {lengths[i], lengths[i] == 1 ? 0 : stride};
        }
    }

    char* data_ = nullptr;
    Facts facts_{};
    std::array<Dimension, kMostDimensions> dimensions_{};
    Object keeper_;
};

} // namespace rocm_ck::python
