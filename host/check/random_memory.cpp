#include "check/random_memory.hpp"

#include <rocm_ck/narrow_types.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

namespace rocm_ck::host {
namespace {

constexpr std::size_t kPatternBytes = 1 << 20;
constexpr double kMaxBytes = 0x1p40;

/// Random bits would be NaN or infinite too often in a floating-point type.
std::uint64_t randomElement(DataType dtype, std::mt19937_64& random) {
    if (isInteger(dtype) || dataTypeBits(dtype) < 8)
        return random();
    const float value = std::uniform_real_distribution<float>(-1, 1)(random);
    if (dtype == DataType::FP64)
        return std::bit_cast<std::uint64_t>(double{value});
    if (dtype == DataType::FP32)
        return std::bit_cast<std::uint32_t>(value);
    return encodeNarrow(dtype, dtype == DataType::E8M0 ? 1.5F + value : value);
}

std::vector<char> randomPattern(DataType dtype, std::size_t bytes, int seed) {
    std::mt19937_64 random(static_cast<std::uint64_t>(seed));
    const auto step = static_cast<std::size_t>(std::max(dataTypeBits(dtype) / 8, 1));
    std::vector<char> pattern(bytes);
    for (std::size_t at = 0; at + step <= bytes; at += step) {
        const std::uint64_t element = randomElement(dtype, random);
        std::memcpy(&pattern[at], &element, step);
    }
    return pattern;
}

} // namespace

void* RandomMemory::tensor(int slot, DataType dtype, double elements) {
    const double wanted = elements * dataTypeBits(dtype) / 8 + 1;
    if (wanted > kMaxBytes)
        Status(ROCM_CK_OUT_OF_MEMORY, "a tensor would take more than a terabyte").orThrow();
    const auto bytes = static_cast<std::size_t>(wanted);
    const std::pair key(slot, dtype);
    if (const auto known = tensors_.find(key);
        known != tensors_.end() && known->second.size() >= bytes)
        return known->second.data();
    tensors_.erase(key);
    DeviceBuffer buffer = DeviceBuffer::allocate(device_, bytes).value();
    const std::vector<char> pattern = randomPattern(dtype, std::min(bytes, kPatternBytes), slot);
    for (std::size_t at = 0; at < bytes; at += pattern.size())
        Status(rocm_ck_upload(device_.id(), static_cast<char*>(buffer.data()) + at, pattern.data(),
                              std::min(pattern.size(), bytes - at)))
            .orThrow();
    return tensors_.emplace(key, std::move(buffer)).first->second.data();
}

void* RandomMemory::indices(int slot, const std::vector<std::int32_t>& values) {
    return indices_.insert_or_assign(slot, DeviceBuffer::copyOf(device_, values).value())
        .first->second.data();
}

} // namespace rocm_ck::host
