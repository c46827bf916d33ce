// Devices and their memory, for programs that include no GPU header.
#pragma once

#include <rocm_ck/result.hpp>
#include <rocm_ck/rocm_ck.h>

#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

namespace rocm_ck {
namespace detail {

/// Makes a T from each row of `records`, and frees them. `convert` gets a field reader.
template <class T, class Convert>
std::vector<T> takeRecords(rocm_ck_records* records, Convert convert) {
    const std::unique_ptr<rocm_ck_records, decltype(&rocm_ck_records_free)> owner(
        records, rocm_ck_records_free);
    std::vector<T> rows;
    rows.reserve(rocm_ck_records_count(records));
    for (std::size_t row = 0; row < rocm_ck_records_count(records); ++row)
        rows.push_back(convert([&](const char* field) -> std::string {
            return rocm_ck_records_get(records, row, field);
        }));
    return rows;
}

} // namespace detail

/// Only a name: making one starts nothing.
class Device {
public:
    explicit Device(rocm_ck_device id) : id_(id) {}

    static Device cpu() { return Device({ROCM_CK_BACKEND_CPU, 0}); }
    static Device hip(int ordinal) { return Device({ROCM_CK_BACKEND_HIP, ordinal}); }
    static Device cuda(int ordinal) { return Device({ROCM_CK_BACKEND_CUDA, ordinal}); }
    /// Reads "cpu", "hip:N" or "cuda:N".
    static Result<Device> parse(const std::string& text) {
        rocm_ck_device id{};
        const rocm_ck_status code = rocm_ck_parse_device(text.c_str(), &id);
        return {code, Device(id)};
    }

    rocm_ck_device id() const { return id_; }
    std::string name() const {
        if (id_.backend == ROCM_CK_BACKEND_CPU)
            return "cpu";
        return (id_.backend == ROCM_CK_BACKEND_CUDA ? "cuda:" : "hip:") +
               std::to_string(id_.ordinal);
    }
    Status synchronize(void* stream = nullptr) const {
        return Status(rocm_ck_synchronize(id_, stream));
    }

private:
    rocm_ck_device id_;
};

struct DeviceInfo {
    Device device;
    std::string backend;
    std::string target;
    bool provisional; ///< read from the kernel driver; a running runtime has the last word
};

/// The GPUs, then the CPU. Starts no runtime.
inline Result<std::vector<DeviceInfo>> listDevices() {
    rocm_ck_records* records = nullptr;
    const rocm_ck_status code = rocm_ck_list_devices(&records);
    return {code, detail::takeRecords<DeviceInfo>(records, [](auto field) {
                return DeviceInfo{Device::parse(field("device")).value(), field("backend"),
                                  field("target"), field("provisional") == "true"};
            })};
}

class DeviceBuffer {
public:
    static Result<DeviceBuffer> allocate(Device device, std::size_t bytes) {
        void* memory = nullptr;
        const rocm_ck_status code = rocm_ck_allocate(device.id(), bytes, &memory);
        return {code, DeviceBuffer(device, memory, bytes)};
    }

    /// A copy of a contiguous container, such as a std::vector.
    template <class Container>
    static Result<DeviceBuffer> copyOf(Device device, const Container& values) {
        const std::size_t bytes = bytesIn(values);
        void* memory = nullptr;
        rocm_ck_status code = rocm_ck_allocate(device.id(), bytes, &memory);
        if (code == ROCM_CK_OK)
            code = rocm_ck_upload(device.id(), memory, std::data(values), bytes);
        return {code, DeviceBuffer(device, memory, bytes)};
    }

    void* data() const { return memory_.get(); }
    std::size_t size() const { return size_; }

    template <class Container>
    Status upload(const Container& values) const {
        if (bytesIn(values) > size_)
            return tooSmallFor(bytesIn(values));
        return Status(rocm_ck_upload(device(), data(), std::data(values), bytesIn(values)));
    }

    /// Fills `values`, after waiting for work on the default stream.
    template <class Container>
    Status download(Container& values) const {
        if (bytesIn(values) > size_)
            return tooSmallFor(bytesIn(values));
        return Status(rocm_ck_download(device(), std::data(values), data(), bytesIn(values)));
    }

private:
    struct Free {
        rocm_ck_device device;
        void operator()(void* memory) const { rocm_ck_free(device, memory); }
    };

    DeviceBuffer(Device device, void* memory, std::size_t size)
        : memory_(memory, Free{device.id()}), size_(size) {}

    template <class Container>
    static std::size_t bytesIn(const Container& values) {
        return std::size(values) * sizeof(*std::data(values));
    }

    rocm_ck_device device() const { return memory_.get_deleter().device; }

    Status tooSmallFor(std::size_t bytes) const {
        return {ROCM_CK_INVALID_ARGUMENT, "cannot copy " + std::to_string(bytes) +
                                              " bytes: the buffer has " + std::to_string(size_)};
    }

    std::unique_ptr<void, Free> memory_;
    std::size_t size_;
};

} // namespace rocm_ck
