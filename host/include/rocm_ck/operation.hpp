// operation.h for C++. operators.hpp and attention.hpp have a single call for each operation.
#pragma once

#include <rocm_ck/host.hpp>
#include <rocm_ck/operation.h>

#include <concepts>
#include <memory>
#include <string>
#include <vector>

namespace rocm_ck {

/// Always with its strides, in elements, so that no layout is left to be guessed.
struct TypedTensor {
    const void* data = nullptr;
    DataType dtype = DataType::FP32;
    std::vector<std::int64_t> lengths = {};
    std::vector<std::int64_t> strides = {};

    bool isGiven() const { return data != nullptr || !lengths.empty(); }
};

/// Calls can be chained. The first mistake is kept, and all later calls report it.
class NamedOperation {
public:
    /// `fields` are "name=value" texts.
    NamedOperation(Catalog catalog, const char* name, const std::vector<std::string>& fields = {})
        : catalog_(std::move(catalog)) {
        std::vector<const char*> texts;
        texts.reserve(fields.size() + 1);
        for (const std::string& field : fields)
            texts.push_back(field.c_str());
        texts.push_back(nullptr);
        rocm_ck_operation* made = nullptr;
        status_ = Status(rocm_ck_operation_create(catalog_.handle(), name, texts.data(), &made));
        handle_.reset(made);
    }

    rocm_ck_operation* handle() const { return handle_.get(); }

    /// Does nothing with a tensor that is not given.
    NamedOperation& bind(const char* name, const TypedTensor& tensor) {
        if (tensor.lengths.size() != tensor.strides.size())
            return fail(std::string("'") + name + "' needs a stride for each length");
        const rocm_ck_tensor plain{sizeof plain,           tensor.data,
                                   enumName(tensor.dtype), tensor.lengths.size(),
                                   tensor.lengths.data(),  tensor.strides.data()};
        return tensor.isGiven() ? call(rocm_ck_operation_bind, name, &plain) : *this;
    }

    NamedOperation& set(const char* name, std::floating_point auto value) {
        return call(rocm_ck_operation_set_float, name, static_cast<double>(value));
    }
    NamedOperation& set(const char* name, std::integral auto value) {
        return call(rocm_ck_operation_set_integer, name, static_cast<std::int64_t>(value));
    }

    /// For a mistake that the caller has found.
    NamedOperation& fail(std::string message) {
        if (status_)
            status_ = {ROCM_CK_INVALID_ARGUMENT, std::move(message)};
        return *this;
    }

    /// `where` is a device's name or a target ID. Starts no runtime, and takes null pointers.
    Availability query(const std::string& where, long_index_t workspace_limit = 0) const {
        if (!status_)
            return {status_, false, {}, {}, {}, {}, {}};
        rocm_ck_records* records = nullptr;
        const auto code =
            rocm_ck_operation_query(handle(), where.c_str(), workspace_limit, &records);
        return detail::takeAnswer(code, records);
    }

    Status prepare(Device device, long_index_t workspace_limit = 0) {
        return status_ ? Status(rocm_ck_operation_prepare(handle(), device.id(), workspace_limit))
                       : status_;
    }

    /// 0 after a mistake, which prepare() reports.
    long_index_t workspaceSize() const {
        std::int64_t bytes = 0;
        if (status_)
            rocm_ck_operation_workspace_size(handle(), &bytes);
        return bytes;
    }

    Status run(void* workspace = nullptr, long_index_t workspace_bytes = 0,
               void* stream = nullptr) {
        return status_ ? Status(rocm_ck_operation_run(handle(), workspace, workspace_bytes, stream))
                       : status_;
    }

    /// Prepares and runs. If it needs a workspace and gets none, it allocates one, and then waits
    /// for the stream.
    Status runOnce(Device device, void* stream, void* workspace = nullptr,
                   long_index_t workspace_bytes = 0) {
        if (Status prepared = prepare(device, workspace != nullptr ? workspace_bytes : 0);
            !prepared)
            return prepared;
        const long_index_t needed = workspace != nullptr ? 0 : workspaceSize();
        if (needed == 0)
            return run(workspace, workspace_bytes, stream);
        const auto owned = DeviceBuffer::allocate(device, static_cast<std::size_t>(needed));
        if (!owned)
            return {owned.code(), owned.message()};
        const Status queued = run(owned->data(), needed, stream);
        const Status finished = device.synchronize(stream);
        return queued ? finished : queued;
    }

private:
    struct Free {
        void operator()(rocm_ck_operation* operation) const { rocm_ck_operation_free(operation); }
    };

    template <class Function, class Value>
    NamedOperation& call(Function function, const char* name, Value value) {
        if (status_)
            status_ = Status(function(handle(), name, value));
        return *this;
    }

    Catalog catalog_;
    std::unique_ptr<rocm_ck_operation, Free> handle_;
    Status status_;
};

namespace detail {

template <class T>
std::string fieldText(const char* name, T value) {
    if constexpr (std::is_enum_v<T>)
        return std::string(name) + "=" + enumName(value);
    else
        return std::string(name) + "=" + std::to_string(value);
}

} // namespace detail
} // namespace rocm_ck
