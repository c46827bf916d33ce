// How the rows of a matrix are dealt to threads. The host and the kernels both follow this, so it
// is part of the launch contracts.
#pragma once

#include <rocm_ck/ops/streaming/spec.hpp>

#include <bit>

namespace rocm_ck::detail::rowwise {

/// Leaves room to step past the end of a row in 32 bits.
inline constexpr long_index_t kMaxLength = 0x7fffffff - (1 << 20);

/// The elements of a vector. A kernel would look dataTypeBits() up at run time.
constexpr int widthOf(DataType dtype) { return dtype == DataType::FP32 ? 4 : 8; }

constexpr int ceilLog2(unsigned value) { return value > 1 ? 32 - std::countl_zero(value - 1) : 0; }

/// A row gets the fewest threads that hold it in registers, but two where it fills two vectors, so
/// that they move a whole 32-byte sector. The result is the logarithm of their number.
constexpr int rowShift(DataType dtype, int vectors, int most_threads, long_index_t cols) {
    const auto length = static_cast<unsigned>(cols);
    const auto width = static_cast<unsigned>(widthOf(dtype));
    const unsigned held = width * static_cast<unsigned>(vectors);
    const int wanted = length > held ? ceilLog2((length + held - 1) / held) : length > width;
    const int most = ceilLog2(static_cast<unsigned>(most_threads));
    return wanted < most ? wanted : most;
}

constexpr long_index_t workgroupsFor(long_index_t rows, int shift, int workgroup_size) {
    return ((rows << shift) + workgroup_size - 1) >>
           ceilLog2(static_cast<unsigned>(workgroup_size));
}

struct RowSizes {
    DimExtent rows, cols;
};

constexpr RowSizes declareRows(FamilyTable& table) {
    const DimExtent rows = table.size("rows", {1, 64, 8192}, {1, 37});
    return {rows, table.size("cols", {256, 4096, 32768}, {64, 1000})};
}

constexpr bool checkSizes(long_index_t rows, long_index_t cols, Rules rules) {
    return (rows >= 0 && rows <= kMaxLength && cols >= 0 && cols <= kMaxLength) ||
           rules.reject("rows or cols is out of range", rows, "x", cols, "; the most is ",
                        kMaxLength);
}

} // namespace rocm_ck::detail::rowwise
