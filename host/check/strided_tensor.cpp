#include "check/strided_tensor.hpp"

#include "base/text.hpp"

#include <rocm_ck/narrow_types.hpp>

#include <algorithm>
#include <cmath>

namespace rocm_ck::host {
namespace {

/// How far the elements reach from element 0, in the direction of `sign`.
long_index_t reach(const std::vector<index_t>& lengths, const std::vector<long_index_t>& strides,
                   int sign) {
    long_index_t total = 0;
    for (std::size_t i = 0; i < lengths.size(); ++i)
        total += std::max(lengths[i] - 1, 0) * std::max<long_index_t>(sign * strides[i], 0);
    return total;
}

/// Rounding keeps order, so the rounded ends of the interval are exact limits.
bool accepts(DataType dtype, const Estimate& expected, double actual) {
    if (std::isinf(expected.error) && !std::isinf(expected.value))
        return true;
    const double error = std::isfinite(expected.value) ? expected.error : 0;
    const double least = roundTo(dtype, expected.value - error);
    return std::isnan(least) ? std::isnan(actual)
                             : actual >= least && actual <= roundTo(dtype, expected.value + error);
}

} // namespace

double roundTo(DataType dtype, double value) {
    if (isInteger(dtype))
        return std::isnan(value) ? 0 : std::nearbyint(clampTo(dtype, value));
    const auto single = static_cast<float>(value);
    return dtype == DataType::FP32 ? single : decodeNarrow(dtype, encodeNarrow(dtype, single));
}

double randomUnit(std::mt19937_64& random) {
    return std::ldexp(static_cast<double>(random() >> 11), -52) - 1;
}

StridedTensor::StridedTensor(DataType dtype, const std::vector<index_t>& lengths,
                             const std::vector<long_index_t>& strides, int misalignment)
    : dtype_(dtype), lengths_(lengths), strides_(strides), origin_(reach(lengths, strides, -1)),
      data_(dtype, origin_ + reach(lengths, strides, 1) + 1, misalignment) {
    for (const index_t length : lengths)
        size_ *= length;
}

long_index_t StridedTensor::offsetOf(long_index_t number) const {
    long_index_t offset = origin_;
    for (std::size_t i = lengths_.size(); i-- > 0; number /= lengths_[i])
        offset += number % lengths_[i] * strides_[i];
    return offset;
}

Numbers StridedTensor::row(index_t number) const {
    Numbers values;
    for (long_index_t col = 0; col < lengths_[1]; ++col)
        values.push_back(get(long_index_t{number} * lengths_[1] + col));
    return values;
}

Numbers StridedTensor::all() const {
    Numbers values;
    for (long_index_t number = 0; number < size_; ++number)
        values.push_back(get(number));
    return values;
}

TensorArg StridedTensor::upload(Device device) {
    TensorArg arg{
        static_cast<char*>(data_.upload(device)) + origin_ * dataTypeBits(dtype_) / 8, {}, {}};
    std::ranges::copy(lengths_, arg.lengths.begin());
    std::ranges::copy(strides_, arg.strides.begin());
    return arg;
}

std::string StridedTensor::compare(std::string_view name, const Estimates& expected) {
    data_.download();
    for (long_index_t number = 0; number < size_; ++number) {
        const Estimate& wanted = expected.at(static_cast<std::size_t>(number));
        if (!accepts(dtype_, wanted, get(number)))
            return cat("element ", number, " of ", name, " is ", get(number), ", not ",
                       wanted.value, " +- ", wanted.error, " before rounding");
        data_.poison(offsetOf(number));
    }
    return data_.isAllPoison() ? "" : cat("it wrote outside ", name);
}

} // namespace rocm_ck::host
