#include "check/conv/reference.hpp"

#include "base/text.hpp"
#include "check/elementwise/reference.hpp"

#include <algorithm>
#include <cmath>

namespace rocm_ck::host::conv {
namespace {

using detail::at;

constexpr int kPadding = -1;
constexpr int kBeyondPadding = -2;

/// For each window and each of its taps, the number of the pixel there.
std::vector<std::vector<int>> pixelsOfWindows(const Sliding& sliding) {
    const auto coordinates = [](int number, const Axes& lengths) {
        return Axes{number / lengths[2] / lengths[1], number / lengths[2] % lengths[1],
                    number % lengths[2]};
    };
    const Axes output = sliding.output();
    std::vector<std::vector<int>> windows(static_cast<std::size_t>(volumeOf(output)));
    for (int window = 0; window < volumeOf(output); ++window)
        for (int tap = 0; tap < volumeOf(sliding.window); ++tap) {
            int pixel = 0;
            int outside = 0;
            for (std::size_t i = 0; i < 3; ++i) {
                const int place = coordinates(window, output)[i] * sliding.stride[i] -
                                  sliding.pad[i] +
                                  coordinates(tap, sliding.window)[i] * sliding.dilation[i];
                pixel = pixel * sliding.image[i] + place;
                if (place >= sliding.image[i] + sliding.pad_end[i])
                    outside = kBeyondPadding;
                else if (place < 0 || place >= sliding.image[i])
                    outside = std::min(outside, kPadding);
            }
            at(windows, window).push_back(outside < 0 ? outside : pixel);
        }
    return windows;
}

/// Calls `visit(x, w, y)` with the places of the two factors and of the sum of each product.
template <class Visit>
void forEachProduct(const Layer& layer, Visit visit) {
    const auto windows = pixelsOfWindows(layer.sliding);
    const int pixels = volumeOf(layer.sliding.image);
    const int taps = volumeOf(layer.sliding.window);
    int y = 0;
    for (int image = 0; image < layer.n; ++image)
        for (int k = 0; k < layer.groups * layer.k; ++k)
            for (const std::vector<int>& window : windows) {
                const int first_channel = (image * layer.groups + k / layer.k) * layer.c;
                for (int c = 0; c < layer.c; ++c)
                    for (int tap = 0; tap < taps; ++tap)
                        if (at(window, tap) >= 0)
                            visit((first_channel + c) * pixels + at(window, tap),
                                  (k * layer.c + c) * taps + tap, y);
                ++y;
            }
}

Estimate activate(ConvActivation activation, double x) {
    using elementwise::apply;
    switch (activation) {
    case ConvActivation::None: break;
    case ConvActivation::Relu: return apply(ElementwiseOp::Relu, x, 0);
    case ConvActivation::Silu: return apply(ElementwiseOp::Silu, x, 0);
    case ConvActivation::Gelu: return apply(ElementwiseOp::Gelu, x, 0);
    case ConvActivation::Sigmoid: return apply(ElementwiseOp::Sigmoid, x, 0);
    case ConvActivation::HardSwish:
        return {x * std::clamp(x + 3, 0.0, 6.0) / 6, 4 * std::abs(x) * kFloatRounding};
    }
    return {x};
}

} // namespace

Axes Sliding::output() const {
    Axes lengths{};
    for (std::size_t i = 0; i < 3; ++i) {
        const double room = image[i] + pad[i] + pad_end[i] - dilation[i] * (window[i] - 1) - 1;
        lengths[i] = static_cast<int>(ceil_mode ? std::ceil(room / stride[i])
                                                : std::floor(room / stride[i])) +
                     1;
        if (ceil_mode && (lengths[i] - 1) * stride[i] >= image[i] + pad[i])
            --lengths[i];
    }
    return lengths;
}

std::string Sliding::str() const {
    const auto unless = [](const Axes& usual, const char* mark, const Axes& axes) {
        return axes == usual ? "" : cat(mark, join(axes, "x"));
    };
    return cat(join(image, "x"), "*", join(window, "x"), unless({1, 1, 1}, ",s", stride),
               unless({}, ",p", pad), unless(pad, ",e", pad_end), unless({1, 1, 1}, ",d", dilation),
               ceil_mode ? ",ceil" : "");
}

Estimates convolve(ConvDirection direction, const Layer& layer, const Numbers& x, const Numbers& w,
                   const Numbers& y) {
    const bool is_forward = direction == ConvDirection::Forward;
    const bool is_data = direction == ConvDirection::BackwardData;
    const Sliding& sliding = layer.sliding;
    const int count = layer.groups * (is_forward ? layer.n * layer.k * volumeOf(sliding.output())
                                      : is_data  ? layer.n * layer.c * volumeOf(sliding.image)
                                                 : layer.k * layer.c * volumeOf(sliding.window));
    Estimates sums(static_cast<std::size_t>(count));
    std::vector<int> terms(sums.size());
    forEachProduct(layer, [&](int in_x, int in_w, int in_y) {
        const double product = (is_data ? at(y, in_y) : at(x, in_x)) *
                               (is_forward || is_data ? at(w, in_w) : at(y, in_y));
        const int place = is_forward ? in_y : (is_data ? in_x : in_w);
        at(sums, place).value += product;
        at(sums, place).error += std::abs(product);
        ++at(terms, place);
    });
    // Matrix instructions may truncate, so each addition errs by up to two roundings.
    for (int i = 0; i < count; ++i)
        at(sums, i).error *= 2 * kFloatRounding * at(terms, i);
    return sums;
}

Estimate finish(Estimate sum, double bias, double residual, ConvActivation activation, double least,
                double most) {
    constexpr double kSteepestSlope = 1.5; // that of HardSwish at 3
    const double error =
        sum.error +
        2 * kFloatRounding * (std::abs(sum.value) + std::abs(bias) + std::abs(residual));
    const Estimate result = activate(activation, sum.value + bias + residual);
    return {std::clamp(result.value, least, most),
            result.error + error * (activation <= ConvActivation::Relu ? 1 : kSteepestSlope)};
}

Pooled pool(PoolOp op, const Sliding& sliding, bool counts_padding, const Numbers& x) {
    const auto windows = pixelsOfWindows(sliding);
    Pooled pooled;
    for (int first = 0; first < std::ssize(x); first += volumeOf(sliding.image))
        for (const std::vector<int>& window : windows) {
            double most = -kInfinity;
            int index = -1;
            Estimate sum;
            int count = 0;
            for (const int pixel : window) {
                count += pixel >= (counts_padding ? kPadding : 0) ? 1 : 0;
                if (pixel < 0)
                    continue;
                const double value = at(x, first + pixel);
                sum = {sum.value + value, sum.error + std::abs(value)};
                if (index < 0 || value > most || std::isnan(value)) {
                    most = value;
                    index = pixel;
                }
            }
            // Beside the additions, the reciprocal and the product each round.
            const double error = std::isfinite(sum.value) && count > 0
                                     ? sum.error / count * (count + 2) * kFloatRounding
                                     : 0;
            pooled.values.push_back(op == PoolOp::Max ? Estimate{most}
                                                      : Estimate{sum.value / count, error});
            pooled.indices.push_back({1.0 * index});
        }
    return pooled;
}

Estimates img2col(const Sliding& sliding, const Numbers& x) {
    const auto windows = pixelsOfWindows(sliding);
    Estimates columns;
    for (int first = 0; first < std::ssize(x); first += volumeOf(sliding.image))
        for (int tap = 0; tap < volumeOf(sliding.window); ++tap)
            for (const std::vector<int>& window : windows)
                columns.push_back({at(window, tap) >= 0 ? at(x, first + at(window, tap)) : 0});
    return columns;
}

} // namespace rocm_ck::host::conv
