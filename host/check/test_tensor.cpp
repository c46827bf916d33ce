#include "check/test_tensor.hpp"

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
    : dtype_(dtype), element_bits_(static_cast<std::size_t>(dataTypeBits(dtype))),
      lead_(kGuardBytes + static_cast<std::size_t>(misalignment) * element_bits_ / 8),
      poison_(poisonFor(dtype)),
      bytes_(offsetOf(elements + (element_bits_ < 8 ? 1 : 0)) + kGuardBytes, poison_) {}

std::size_t TestTensor::offsetOf(long_index_t index) const {
    return lead_ + static_cast<std::size_t>(index) * element_bits_ / 8;
}

std::uint64_t TestTensor::load(long_index_t index) const {
    if (element_bits_ < 8)
        return (bytes_[offsetOf(index)] >> (index % 2 * 4)) & 0xfU;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[offsetOf(index)], element_bits_ / 8);
    return bits;
}

void TestTensor::store(long_index_t index, std::uint64_t bits) {
    std::uint8_t& first = bytes_[offsetOf(index)];
    if (element_bits_ >= 8)
        std::memcpy(&first, &bits, element_bits_ / 8);
    else if (index % 2 == 0)
        first = static_cast<std::uint8_t>((first & 0xf0U) | (bits & 0xfU));
    else
        first = static_cast<std::uint8_t>((first & 0xfU) | bits << 4);
}

double TestTensor::get(long_index_t index) const {
    const std::uint64_t bits = load(index);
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
    store(index, bits);
}

void TestTensor::setRandom(long_index_t index, std::mt19937_64& random) {
    if (element_bits_ < 8)
        return store(index, random() >> 60);
    const double unit = std::ldexp(static_cast<double>(random() >> 11), -52) - 1;
    // gfx90a's matrix instruction takes subnormal fp16 for zero, which no kernel can help.
    const bool is_subnormal = dtype_ == DataType::FP16 && std::abs(unit) < 0x1p-14;
    set(index, isInteger(dtype_) ? 128 * unit : (is_subnormal ? 0 : unit));
}

void TestTensor::poison(long_index_t index) {
    const bool is_high_half = element_bits_ < 8 && index % 2 != 0;
    store(index, poison_ * 0x0101010101010101U >> (is_high_half ? 4 : 0));
}

bool TestTensor::isAllPoison() const {
    return std::ranges::all_of(bytes_, [&](std::uint8_t byte) { return byte == poison_; });
}

std::span<std::byte> TestTensor::bytes() {
    return std::as_writable_bytes(
        std::span(bytes_).subspan(lead_, bytes_.size() - lead_ - kGuardBytes));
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
