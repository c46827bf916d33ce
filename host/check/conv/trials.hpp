// Runs one problem on one kernel of convolution, pooling or img2col, against the reference.
#pragma once

#include "check/conv/reference.hpp"

#include <rocm_ck/host.hpp>

#include <optional>

namespace rocm_ck::host::conv {

enum class Arrangement : std::uint8_t {
    ChannelsLast,
    ChannelsFirst,
    Sliced,     ///< channels last, as part of a tensor with more channels and longer rows
    Misaligned, ///< channels last, from one element on
};

/// Pooling and img2col take `c` channels, and ignore `k` and the groups.
struct Trial {
    Layer layer;
    Arrangement arrangement = Arrangement::ChannelsLast;
    ConvActivation activation = ConvActivation::None;
    bool has_bias = false;
    bool has_residual = false;
    bool clamps = false;
    bool is_gated = false; ///< the data's gradient has a relu_output
    bool has_indices = false;
    bool counts_padding = true;

    std::string str() const;
};

/// The first difference, which is empty if there is none. Nothing if the kernel does not take the
/// problem, as one for depthwise layers takes no other.
std::optional<std::string> runTrial(const Catalog& catalog, Device device,
                                    const InstalledKernel& installed, const Trial& trial);

} // namespace rocm_ck::host::conv
