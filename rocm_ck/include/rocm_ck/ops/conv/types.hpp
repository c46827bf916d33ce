// The specs and the problem of the three convolution families.
#pragma once

#include <rocm_ck/ops/conv/geometry.hpp>

namespace rocm_ck {

enum class ConvDirection : std::uint8_t { Forward, BackwardData, BackwardWeight };

/// The values of the scalar `activation`. Append only.
enum class ConvActivation : std::uint8_t { None, Relu, Silu, Gelu, Sigmoid, HardSwish };

constexpr const char* enumName(ConvActivation activation) {
    return detail::spelling(activation, {"None", "Relu", "Silu", "Gelu", "Sigmoid", "HardSwish"});
}

/// Append only.
enum class ConvMethod : std::uint8_t {
    General,   ///< an implicit GEMM for any problem
    Bulk,      ///< the same with sm_90's bulk copies, for 16-bit channels-last tensors
    Depthwise, ///< plain arithmetic, for groups of one channel
};

constexpr const char* enumName(ConvMethod method) {
    return detail::spelling(method, {"General", "Bulk", "Depthwise"});
}

/// Geometry is no part of it, so one kernel serves every filter in one to three dimensions.
template <ConvDirection Direction>
struct ConvSpec {
    static constexpr ConvDirection kDirection = Direction;

    DataType dtype = DataType::FP16;
    ConvMethod method = ConvMethod::General;
    /// Of the implicit GEMM: pixels by channels, or for the weights' gradient k by taps and c.
    int tile_m = 64;
    int tile_n = 64;
    /// Several workgroups may share a tile's sum: through a workspace for the weights' gradient,
    /// and else, with Bulk, in a cluster of four.
    bool split = false;

    constexpr bool operator==(const ConvSpec&) const = default;
};

using ConvFwdSpec = ConvSpec<ConvDirection::Forward>;
using ConvBwdDataSpec = ConvSpec<ConvDirection::BackwardData>;
using ConvBwdWeightSpec = ConvSpec<ConvDirection::BackwardWeight>;

struct ConvProblem {
    long_index_t n = 0;
    long_index_t c = 0;               ///< input channels, of all groups
    long_index_t k = 0;               ///< output channels, of all groups
    long_index_t d = 1, h = 1, w = 1; ///< of y or dy, but of dx where that is computed
    long_index_t t = 1, r = 1, s = 1; ///< of the filter
    long_index_t groups = 1;
    long_index_t stride_d = 1, stride_h = 1, stride_w = 1;
    long_index_t access = 0; ///< 0 for dense, aligned, channels-last tensors; see conv::Access
};

namespace detail::conv {

/// Each direction has its gradients in the slots of the tensors that they belong to.
enum Tensors : std::uint8_t { kX, kW, kY, kBias, kResidual, kReluOutput };
enum Scalars : std::uint8_t { kGroupsSlot = 12, kActivationSlot, kClampMinSlot, kClampMaxSlot };

inline constexpr int kStepBytes = 128;
inline constexpr int kClusterSplits = 4;
/// The rows that a lane of a depthwise kernel computes, and the taps that it takes at once for the
/// weights' gradient.
inline constexpr int kStripRows = 4;
inline constexpr int kTapsAtOnce = 9;

constexpr int depthOf(DataType dtype) { return kStepBytes / streaming::bytesOf(dtype); }

constexpr Geometry geometryOf(const Args& args) {
    Geometry geometry{};
    for (int i = 0; i < 3; ++i)
        at(geometry, i) =
            readAxis(args, args.tensors[kX], i, at(args.tensors[kW].lengths, 2 + i), true);
    return geometry;
}

constexpr bool isDepthwise(const ConvProblem& problem) {
    return problem.c == problem.groups && problem.k == problem.groups;
}

} // namespace detail::conv
} // namespace rocm_ck
