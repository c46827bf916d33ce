// Tensors of any shape and strides, for checking kernels that compute in fp32 and round once.
#pragma once

#include "check/test_tensor.hpp"

#include <limits>
#include <string>
#include <vector>

namespace rocm_ck::host {

/// The most by which one fp32 rounding changes a number, relative to it.
inline constexpr double kFloatRounding = 0x1p-24;
/// Fast exponentials and reciprocals may flush anything smaller to zero.
inline constexpr double kFloatUnderflow = 0x1p-126;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A result before it is rounded to its dtype, and how far from it a correct kernel may be by
/// then. An infinite error accepts anything.
struct Estimate {
    double value = 0;
    double error = 0;
};

using Numbers = std::vector<double>;
using Estimates = std::vector<Estimate>;

/// What a kernel stores for this fp32 result.
double roundTo(DataType dtype, double value);

/// Elements are numbered as if the tensor had no gaps, with the last dimension fastest.
class StridedTensor {
public:
    /// Starts as poison. `misalignment` counts elements.
    StridedTensor(DataType dtype, const std::vector<index_t>& lengths,
                  const std::vector<long_index_t>& strides, int misalignment);

    long_index_t size() const { return size_; }
    double get(long_index_t number) const { return data_.get(offsetOf(number)); }
    void set(long_index_t number, double value) { data_.set(offsetOf(number), value); }
    /// With rank 2.
    Numbers row(index_t number) const;
    Numbers all() const;

    TensorArg upload(Device device);
    /// Downloads it. Returns the first difference, or a write outside it, or nothing.
    std::string compare(std::string_view name, const Estimates& expected);

private:
    long_index_t offsetOf(long_index_t number) const;

    DataType dtype_;
    std::vector<index_t> lengths_;
    std::vector<long_index_t> strides_;
    long_index_t size_ = 1;
    long_index_t origin_; ///< above 0 where a stride is negative
    TestTensor data_;
};

/// From -1 to 1, and the same with every standard library.
double randomUnit(std::mt19937_64& random);

} // namespace rocm_ck::host
