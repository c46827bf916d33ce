// The windows that slide over a batch of images, as a kernel sees them.
#pragma once

#include <rocm_ck/divisor.hpp>

namespace rocm_ck::detail {

/// Tap t of the window at position p lies at origin + p stride + t dilation.
struct WindowAxis {
    Divisor positions;
    Divisor taps;
    int length = 1; ///< of the image; what lies outside it is padding
    int origin = 0;
    int stride = 1;
    int dilation = 1; ///< may be negative
};

struct WindowPosition {
    int image;
    std::array<int, 3> at;
};

/// Axes are depth, height and width. Windows and taps are numbered with the last fastest.
struct Windows {
    std::array<WindowAxis, 3> axes{};
    int count = 0; ///< in all images

    [[gnu::always_inline]] constexpr int taps() const {
        return axes[0].taps.value * axes[1].taps.value * axes[2].taps.value;
    }

    [[gnu::always_inline]] constexpr WindowPosition position(int window) const {
        const int w = axes[2].positions.take(window);
        const int h = axes[1].positions.take(window);
        const int d = axes[0].positions.take(window);
        return {window, {d, h, w}};
    }

    [[gnu::always_inline]] constexpr std::array<int, 3> tap(int number) const {
        const int s = axes[2].taps.take(number);
        const int r = axes[1].taps.take(number);
        return {number, r, s};
    }
};

} // namespace rocm_ck::detail
