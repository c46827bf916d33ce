// Which tile a workgroup has, and the windows of its phase. ops/conv/plan.hpp makes the grids.
#pragma once

#include <rocm_ck/device/conv/images.hpp>
#include <rocm_ck/ops/conv/conv_spec.hpp>

namespace rocm_ck::device::conv {

using detail::conv::Parameters;

/// Rows and columns count tiles.
struct OwnTile {
    int row;
    int col;
    int group;
    int slice;
};

/// Neighbours read the same pixels.
ROCM_CK_DEVICE OwnTile locateTile(const Parameters& args, int number) {
    const int col = args.tile_cols.take(number);
    const int group = args.tile_groups.take(number);
    const int row = args.tile_rows.take(number);
    return {row, col, group, number};
}

/// A convolution with some of the filter's taps, which gives some of the pixels. Only the data's
/// gradient has more than one.
struct Phase {
    detail::Windows windows;
    std::array<int, 3> first_pixel{};
    std::array<int, 3> first_tap{};
    std::array<int, 3> tap_step{1, 1, 1};
};

template <ConvDirection Direction>
ROCM_CK_DEVICE Phase phaseOf(const Parameters& args, int number) {
    Phase phase{args.windows};
    if constexpr (Direction == ConvDirection::BackwardData)
        unrolled<3>([&](auto from_last) {
            constexpr int kAxis = 2 - from_last;
            const detail::conv::PhaseAxis& axis = args.phases[kAxis];
            detail::WindowAxis& window = phase.windows.axes[kAxis];
            phase.first_pixel[kAxis] = axis.count.take(number);
            // Pixel i meets tap t where i + pad - t dilation is a multiple of the stride.
            int whole = phase.first_pixel[kAxis] + axis.pad;
            const int wanted = axis.stride.take(whole);
            const int candidates = smaller(axis.tap_step, axis.filter);
            int tap = 0;
#pragma nounroll
            for (; tap < candidates; ++tap)
                if (int reach = tap * axis.dilation; axis.stride.take(reach) == wanted) {
                    window.origin = whole - reach;
                    break;
                }
            if (tap == candidates)
                window.taps = {0, 0, 0};
            else if (tap + axis.fewer_taps.value * axis.tap_step >= axis.filter)
                window.taps = axis.fewer_taps;
            phase.first_tap[kAxis] = tap;
            phase.tap_step[kAxis] = axis.tap_step;
        });
    return phase;
}

template <DataType Type>
ROCM_CK_DEVICE tile::Im2colSource<Type> imageOf(const Parameters& args, const Phase& phase,
                                                int group) {
    return {elementsOf<Type>(args.image, group * args.image_channels.value * args.image.strides[1]),
            args.image.strides, phase.windows, args.image_channels, args.image_has_vectors};
}

/// Where the filter has the image's columns: a phase's taps, and `channels` for each.
ROCM_CK_DEVICE detail::Modes<4> patchOf(const Parameters& args, const Phase& phase,
                                        detail::Divisor channels) {
    const auto& strides = args.filter.strides;
    return {phase.windows.taps() * channels.value,
            {phase.windows.axes[1].taps, phase.windows.axes[2].taps, channels},
            {strides[2] * phase.tap_step[0], strides[3] * phase.tap_step[1],
             strides[4] * phase.tap_step[2], strides[1]}};
}

template <DataType Type>
ROCM_CK_DEVICE Stored<Type>* filterOf(const Parameters& args, const Phase& phase, int group) {
    long_index_t offset = group * args.filter_group_stride;
    unrolled<3>([&](auto i) { offset += phase.first_tap[i] * args.filter.strides[2 + i]; });
    return elementsOf<Type>(args.filter, offset);
}

} // namespace rocm_ck::device::conv
