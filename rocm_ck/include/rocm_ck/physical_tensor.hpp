// A tensor that a kernel reads or writes, as opposed to a value between two fused ops.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/fixed_string.hpp>
#include <rocm_ck/layout.hpp>

namespace rocm_ck {

inline constexpr int kMaxPhysicalTensors = 8;

struct PhysicalTensor {
    FixedString<16> name{};
    DataType dtype = DataType::FP32;
    Layout layout = Layout::Row;
    int args_slot = 0; ///< index into Args::tensors

    constexpr bool operator==(const PhysicalTensor&) const = default;
};

} // namespace rocm_ck
