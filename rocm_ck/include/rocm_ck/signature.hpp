// What to compute. An Algorithm says how.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/datatype.hpp>
#include <rocm_ck/layout.hpp>
#include <rocm_ck/ops.hpp>

#include <array>
#include <optional>
#include <string_view>

namespace rocm_ck {

inline constexpr int kMaxOps = 8;

/// Each stored element stands for itself times the scale of its block.
struct Quantization {
    std::string_view scale_name = {};
    DataType scale_dtype = DataType::FP32;
    int group_size = 128; ///< elements along K that share a scale
    int block_size = 1;   ///< rows of an lhs, or columns of an rhs, that share a scale
    /// For an I4 rhs: a tensor "zero_points", of the scales' dtype and shape, is subtracted first.
    bool zero_points = false;
};

/// The group size of one scale for each token, or for each channel, whatever K is.
inline constexpr int kWholeDepth = 0x7fffffff;

inline constexpr int kMxGroupSize = 32;

/// The scales of the OCP microscaling (MX) formats.
constexpr Quantization mxScales(std::string_view scale_name) {
    return {.scale_name = scale_name, .scale_dtype = DataType::E8M0, .group_size = kMxGroupSize};
}

/// Overrides what the ops imply for one tensor.
struct Tensor {
    std::string_view name = {};
    std::optional<DataType> dtype = std::nullopt;
    int rank = 0; ///< 0 means "infer"
    Layout layout = Layout::Auto;
    std::optional<Quantization> quantize = std::nullopt;
};

struct Scalar {
    std::string_view name = {};
    DataType dtype = DataType::FP32;
};

struct Signature {
    std::optional<DataType> dtype = std::nullopt; ///< for tensors that state none
    std::array<Tensor, kMaxTensors> tensors = {};
    std::array<Scalar, kMaxScalars> scalars = {};
    std::array<Op, kMaxOps> ops = {};
};

} // namespace rocm_ck
