// The block's layers in plain loops, on channels-last arrays, to verify the kernels against.
#pragma once

#include <cstddef>
#include <vector>

using Floats = std::vector<float>;

struct Size {
    int batch = 2;
    int channels = 32;
    int edge = 12;

    int pixels() const { return batch * edge * edge; }
    std::size_t elements() const {
        return static_cast<std::size_t>(pixels()) * static_cast<std::size_t>(channels);
    }
    std::size_t weights() const {
        return 9 * static_cast<std::size_t>(channels) * static_cast<std::size_t>(channels);
    }
};

/// Calls `visit(x, w, y)` with the places of each product of a 3x3 convolution with padding 1.
template <class Visit>
void forEachProduct(const Size& size, Visit visit) {
    const auto place = [&](int row, int channel) {
        const int index = row * size.channels + channel;
        return static_cast<std::size_t>(index);
    };
    for (int pixel = 0; pixel < size.pixels(); ++pixel)
        for (int tap = 0; tap < 9; ++tap) {
            const int down = tap / 3 - 1;
            const int across = tap % 3 - 1;
            const int h = pixel / size.edge % size.edge + down;
            const int w = pixel % size.edge + across;
            if (h < 0 || h >= size.edge || w < 0 || w >= size.edge)
                continue;
            for (int k = 0; k < size.channels; ++k)
                for (int c = 0; c < size.channels; ++c)
                    visit(place(pixel + down * size.edge + across, c), place(k * 9 + tap, c),
                          place(pixel, k));
        }
}

/// Adds the layer to `y`.
inline Floats layer(const Size& size, const Floats& x, const Floats& w, const Floats& bias,
                    Floats y) {
    for (std::size_t i = 0; i < y.size(); ++i)
        y[i] += bias[i % bias.size()];
    forEachProduct(size, [&](auto in_x, auto in_w, auto in_y) { y[in_y] += x[in_x] * w[in_w]; });
    return y;
}

struct Gradients {
    Floats x, w, bias;
};

inline Gradients gradients(const Size& size, const Floats& x, const Floats& w, const Floats& dy) {
    Gradients d{Floats(x.size()), Floats(w.size()),
                Floats(static_cast<std::size_t>(size.channels))};
    for (std::size_t i = 0; i < dy.size(); ++i)
        d.bias[i % d.bias.size()] += dy[i];
    forEachProduct(size, [&](auto in_x, auto in_w, auto in_y) {
        d.x[in_x] += dy[in_y] * w[in_w];
        d.w[in_w] += dy[in_y] * x[in_x];
    });
    return d;
}
