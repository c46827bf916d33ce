// Device memory for timing kernels. It holds random values, because a GPU multiplies zeros with
// less power, and so at a higher clock.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/device_buffer.hpp>

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace rocm_ck::host {

/// Each call ends the life of what the last one for that slot returned. Throws Failure.
class RandomMemory {
public:
    explicit RandomMemory(Device device) : device_(device) {}

    void* tensor(int slot, DataType dtype, double elements);
    /// For the values that a kernel must be able to trust, such as offsets.
    void* indices(int slot, const std::vector<std::int32_t>& values);

private:
    Device device_;
    std::map<std::pair<int, DataType>, DeviceBuffer> tensors_;
    std::map<int, DeviceBuffer> indices_;
};

} // namespace rocm_ck::host
