// Convolution, pooling and img2col in double precision, on packed [n, channels, d, h, w] arrays.
// They share no arithmetic with the kernels or their lowering.
#pragma once

#include "check/strided_tensor.hpp"

#include <rocm_ck/ops/conv/pool_spec.hpp>
#include <rocm_ck/ops/conv/types.hpp>

namespace rocm_ck::host::conv {

using Axes = std::array<int, 3>;

/// A window that slides over an image.
struct Sliding {
    Axes image;
    Axes window;
    Axes stride = {1, 1, 1};
    Axes pad = {};
    Axes pad_end = pad;
    Axes dilation = {1, 1, 1};
    bool ceil_mode = false;

    Axes output() const;
    std::string str() const;
};

inline int volumeOf(const Axes& axes) { return axes[0] * axes[1] * axes[2]; }

struct Layer {
    int n, groups;
    int c, k; ///< of one group
    Sliding sliding;
};

/// Computes y, dx or dw from the other two. The argument in its own place is ignored.
Estimates convolve(ConvDirection direction, const Layer& layer, const Numbers& x, const Numbers& w,
                   const Numbers& y);

/// Adds the bias and the residual, applies the activation, and clamps.
Estimate finish(Estimate sum, double bias, double residual, ConvActivation activation, double least,
                double most);

struct Pooled {
    Estimates values;
    Estimates indices; ///< of maxima
};

Pooled pool(PoolOp op, const Sliding& sliding, bool counts_padding, const Numbers& x);

/// Gives [n, channel, tap, window].
Estimates img2col(const Sliding& sliding, const Numbers& x);

} // namespace rocm_ck::host::conv
