#include "ops/test_tensor.hpp"

#include <rocm_ck/narrow_types.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace rocm_ck::host {
namespace {

constexpr std::size_t kGuardBytes = 256;

bool isUnsigned(DataType dtype) { return dtype >= DataType::U8 && dtype <= DataType::U64; }
bool isNarrowFloat(DataType dtype) { return !isInteger(dtype) && dataTypeBits(dtype) < 32; }

std::uint8_t poisonFor(DataType dtype) {
    if (isInteger(dtype))
        return 0xa5;
    return isFnuz(dtype) ? 0x80 : 0xff;
}

} // namespace

double clampTo(DataType dtype, double value) {
    if (isInteger(dtype)) {
        const double end = std::ldexp(1.0, dataTypeBits(dtype) - (isUnsigned(dtype) ? 0 : 1));
        return std::clamp(value, isUnsigned(dtype) ? 0 : -end, end - 1);
    }
    if (dataTypeBits(dtype) > 8)
        return value;
    const double largest = decodeNarrow(dtype, encodeNarrow(dtype, 1e30F));
    return std::clamp(value, -largest, largest);
}

double roundingError(DataType dtype, double magnitude) {
    if (isInteger(dtype))
        return 0.5;
    if (!isNarrowFloat(dtype))
        return std::ldexp(magnitude, -24) + 0x1p-126;
    const int mantissa_bits = detail::formatOf(dtype).mantissa_bits;
    return std::max(std::ldexp(magnitude, -mantissa_bits), double{decodeNarrow(dtype, 1)}) / 2;
}

TestTensor::TestTensor(DataType dtype, long_index_t elements, int misalignment)
    : dtype_(dtype), element_size_(static_cast<std::size_t>(dataTypeBits(dtype) / 8)),
      lead_(kGuardBytes + static_cast<std::size_t>(misalignment) * element_size_),
      poison_(poisonFor(dtype)), bytes_(offsetOf(elements) + kGuardBytes, poison_) {}

std::size_t TestTensor::offsetOf(long_index_t index) const {
    return lead_ + static_cast<std::size_t>(index) * element_size_;
}

double TestTensor::get(long_index_t index) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[offsetOf(index)], element_size_);
    if (isNarrowFloat(dtype_))
        return decodeNarrow(dtype_, static_cast<std::uint16_t>(bits));
    if (dtype_ == DataType::FP32)
        return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    if (dtype_ == DataType::FP64)
        return std::bit_cast<double>(bits);
    const int unused = 64 - dataTypeBits(dtype_);
    return isUnsigned(dtype_)
               ? static_cast<double>(bits)
               : static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

void TestTensor::set(long_index_t index, double value) {
    auto bits = std::bit_cast<std::uint64_t>(value);
    if (isNarrowFloat(dtype_))
        bits = encodeNarrow(dtype_, static_cast<float>(value));
    else if (dtype_ == DataType::FP32)
        bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
    else if (isInteger(dtype_))
        bits = static_cast<std::uint64_t>(std::llrint(clampTo(dtype_, value)));
    std::memcpy(&bytes_[offsetOf(index)], &bits, element_size_);
}

void TestTensor::setRandom(long_index_t index, std::mt19937_64& random) {
    const double unit = std::ldexp(static_cast<double>(random() >> 11), -52) - 1;
    set(index, isInteger(dtype_) ? 128 * unit : unit);
}

void TestTensor::poison(long_index_t index) {
    std::memset(&bytes_[offsetOf(index)], poison_, element_size_);
}

bool TestTensor::isAllPoison() const {
    return std::ranges::all_of(bytes_, [&](std::uint8_t byte) { return byte == poison_; });
}

void* TestTensor::upload(Device device) {
    on_device_ = DeviceBuffer::copyOf(device, bytes_).value();
    return static_cast<char*>(on_device_->data()) + lead_;
}

void TestTensor::download() {
    if (on_device_)
        on_device_->download(bytes_).orThrow();
}

} // namespace rocm_ck::host
