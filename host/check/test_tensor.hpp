// Tensors for checking kernels: any dtype, strided, and surrounded by bytes that must not change.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/datatype.hpp>
#include <rocm_ck/device_buffer.hpp>

#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace rocm_ck::host {

/// What a value becomes in a dtype without being rounded: clamped to its range.
double clampTo(DataType dtype, double value);
/// The most by which rounding to a dtype can change a value of this size.
double roundingError(DataType dtype, double magnitude);

class TestTensor {
public:
    /// Starts as poison: NaN in a floating-point type. `misalignment` counts elements, and
    /// is even for a 4-bit type.
    TestTensor(DataType dtype, long_index_t elements, int misalignment);

    double get(long_index_t index) const;
    void set(long_index_t index, double value);
    void setRandom(long_index_t index, std::mt19937_64& random);
    void poison(long_index_t index);
    bool isAllPoison() const;
    /// The elements as they lie in memory, without the guards.
    std::span<std::byte> bytes();

    /// Copies it, guards included, and returns the address of element 0.
    void* upload(Device device);
    void download();

private:
    std::size_t offsetOf(long_index_t index) const;
    std::uint64_t load(long_index_t index) const;
    void store(long_index_t index, std::uint64_t bits);

    DataType dtype_;
    std::size_t element_bits_;
    std::size_t lead_;
    std::uint8_t poison_;
    std::vector<std::uint8_t> bytes_;
    std::optional<DeviceBuffer> on_device_;
};

} // namespace rocm_ck::host
