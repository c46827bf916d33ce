// What convolution, pooling and img2col share: images of [n, channels, depth, height, width] at any
// strides, and the scalars that say how a window slides over them.
#pragma once

#include <rocm_ck/detail/minmax.hpp>
#include <rocm_ck/ops/streaming/spec.hpp>
#include <rocm_ck/windows.hpp>

namespace rocm_ck::detail::conv {

inline constexpr int kThreads = 256;
/// Of a padded axis, so that sums of two coordinates fit an int.
inline constexpr long_index_t kMaxLength = 1 << 30;
/// Of windows, or of taps times channels. It leaves room for the last tile.
inline constexpr long_index_t kMaxCount = 0x7fff0000;

/// The slots of the first of three scalars, for depth, height and width.
inline constexpr int kStrideSlot = 0, kDilationSlot = 3, kPadSlot = 6, kPadEndSlot = 9;

struct Axis {
    long_index_t length, taps, stride, dilation, pad, pad_end;
    bool rounds_up = false;

    constexpr long_index_t padded() const { return pad + length + pad_end; }
    constexpr long_index_t span() const { return (taps - 1) * dilation + 1; }

    /// Rounding up adds no window that begins beyond the image.
    constexpr long_index_t positions() const {
        const long_index_t room = padded() - span() + (rounds_up ? stride - 1 : 0);
        if (room < 0)
            return 0;
        return room / stride + (rounds_up && room / stride * stride >= pad + length ? 0 : 1);
    }
};

using Geometry = std::array<Axis, 3>;

/// One member of each axis, as "1x3x3".
struct AxesText {
    const Geometry& geometry;
    long_index_t Axis::* member;
};

constexpr void describe(Verdict& verdict, const AxesText& text) {
    for (const char* separator = ""; const Axis& axis : text.geometry) {
        verdict.append(separator);
        verdict.append(axis.*text.member);
        separator = "x";
    }
}

constexpr void declareAxes(FamilyTable& table, int slot,
                           const std::array<std::string_view, 3>& names, int fallback) {
    for (const std::string_view name : names)
        table.scalar(slot++, name, DataType::I32).byDefault(fallback);
}

constexpr void declareSliding(FamilyTable& table, int default_stride, bool has_pad_end) {
    declareAxes(table, kStrideSlot, {"stride_d", "stride_h", "stride_w"}, default_stride);
    declareAxes(table, kDilationSlot, {"dilation_d", "dilation_h", "dilation_w"}, 1);
    declareAxes(table, kPadSlot, {"pad_d", "pad_h", "pad_w"}, 0);
    if (has_pad_end)
        declareAxes(table, kPadEndSlot, {"pad_end_d", "pad_end_h", "pad_end_w"}, -1);
}

/// Callers must give the height and the width. The values here are for tests and tuning.
constexpr void declareWindow(FamilyTable& table, int slot, int height, int width) {
    table.scalar(slot, "window_d", DataType::I32).byDefault(1);
    table.scalar(slot + 1, "window_h", DataType::I32).value = height;
    table.scalar(slot + 2, "window_w", DataType::I32).value = width;
}

/// Has `tune` and `bench` lay out every image and filter with its channels last.
constexpr void preferChannelsLast(FamilyTable& table) {
    for (TensorEntry& entry : table.tensors)
        if (entry.rank > 2)
            entry.layout = Layout::Col;
}

/// A pad_end of -1 repeats the pad.
constexpr Axis readAxis(const Args& args, const TensorArg& image, int axis, long_index_t taps,
                        bool has_pad_end) {
    const auto scalar = [&](int slot) { return at(args.scalars, slot + axis).i32; };
    const bool repeats = !has_pad_end || scalar(kPadEndSlot) == -1;
    return {at(image.lengths, 2 + axis),
            taps,
            scalar(kStrideSlot),
            scalar(kDilationSlot),
            scalar(kPadSlot),
            scalar(repeats ? kPadSlot : kPadEndSlot)};
}

inline bool checkGeometry(const Geometry& geometry, std::string_view image, Rules rules) {
    const auto all = [&](long_index_t Axis::* member) { return AxesText{geometry, member}; };
    for (const Axis& axis : geometry) {
        if (axis.taps < 1)
            return rules.reject("a window must have at least one tap", all(&Axis::taps));
        if (axis.stride < 1 || axis.dilation < 1)
            return rules.reject("strides and dilations must be at least 1", "stride ",
                                all(&Axis::stride), ", dilation ", all(&Axis::dilation));
        if (axis.pad < 0 || axis.pad_end < 0)
            return rules.reject("padding must not be negative", all(&Axis::pad), " before and ",
                                all(&Axis::pad_end), " after");
        if (axis.padded() > kMaxLength || axis.stride > kMaxLength || axis.span() > kMaxLength)
            return rules.reject("a padded axis, a stride or a window exceeds 2^30", "'", image,
                                "' has ", axis.padded(), ", the stride is ", axis.stride,
                                " and the window spans ", axis.span());
        if (axis.positions() < 1)
            return rules.reject(
                "the window is larger than the padded image, which leaves no output", "'", image,
                "' has ", all(&Axis::length), " pixels, padded by ", all(&Axis::pad), " and ",
                all(&Axis::pad_end), "; the window is ", all(&Axis::taps), " with dilation ",
                all(&Axis::dilation));
    }
    return true;
}

inline bool checkOutputShape(const Geometry& geometry, std::string_view image,
                             std::string_view name, const Shape& given, const Shape& expected,
                             int rank, Rules rules) {
    const auto all = [&](long_index_t Axis::* member) { return AxesText{geometry, member}; };
    bool is_right = true;
    for (int i = 0; i < rank; ++i)
        is_right &= at(given, i) == at(expected, i);
    return is_right ||
           rules.reject("a tensor has the wrong shape", "'", name, "' is ", ShapeText{given, rank},
                        ", not ", ShapeText{expected, rank}, ": '", image, "' has ",
                        all(&Axis::length), " pixels, with window ", all(&Axis::taps), ", stride ",
                        all(&Axis::stride), ", dilation ", all(&Axis::dilation), ", padding ",
                        all(&Axis::pad), " and ", all(&Axis::pad_end));
}

/// That `output` has a pixel for each window.
inline bool checkOutput(const Geometry& geometry, std::string_view image, std::string_view name,
                        const TensorArg& output, Rules rules) {
    Shape expected = output.lengths;
    for (int i = 0; i < 3; ++i)
        at(expected, 2 + i) = static_cast<index_t>(at(geometry, i).positions());
    return checkOutputShape(geometry, image, name, output.lengths, expected, 5, rules);
}

/// Saturates just above kMaxCount.
constexpr long_index_t countOf(std::initializer_list<long_index_t> factors) {
    long_index_t count = 1;
    for (const long_index_t factor : factors)
        count = minOf(count * minOf(maxOf(factor, 0), kMaxCount + 1), kMaxCount + 1);
    return count;
}

inline bool checkTaps(const Geometry& geometry, long_index_t channels, Rules rules) {
    return countOf({geometry[0].taps, geometry[1].taps, geometry[2].taps, maxOf(channels, 1)}) <=
               kMaxCount ||
           rules.reject("a window must have fewer than 2^31 elements",
                        AxesText{geometry, &Axis::taps}, " taps of ", channels, " channels");
}

constexpr Windows windowsOf(const Geometry& geometry, long_index_t images) {
    Windows windows;
    for (int i = 0; i < 3; ++i) {
        const Axis& axis = at(geometry, i);
        at(windows.axes, i) = {Divisor::of(axis.positions()), Divisor::of(axis.taps),
                               static_cast<int>(axis.length), static_cast<int>(-axis.pad),
                               static_cast<int>(axis.stride), static_cast<int>(axis.dilation)};
        images = countOf({images, axis.positions()});
    }
    windows.count = static_cast<int>(images);
    return windows;
}

/// Whether dimension 1 consists of aligned vectors, none of which crosses a multiple of `channels`.
inline bool hasVectors(const TensorArg& tensor, DataType dtype, long_index_t channels) {
    const int width = streaming::vectorWidth(dtype);
    bool has = reinterpret_cast<std::uintptr_t>(tensor.ptr) % streaming::kVectorBytes == 0 &&
               channels % width == 0 && tensor.strides[1] == 1;
    for (const int i : {0, 2, 3, 4})
        has &= at(tensor.lengths, i) <= 1 || at(tensor.strides, i) % width == 0;
    return has;
}

/// How fast a kernel can move a problem's tensors. Each is also good for those after it.
enum Access : std::uint8_t { kBulk, kVectors, kChannelsLast, kAnyStrides };

inline Access accessOf(const TensorArg& tensor, DataType dtype, long_index_t channels) {
    if (hasVectors(tensor, dtype, channels))
        return kVectors;
    return tensor.strides[1] == 1 && tensor.lengths[1] > 1 ? kChannelsLast : kAnyStrides;
}

/// For kernels without a matrix product, whose lanes go across channels and then along pixels.
struct LaneShape {
    int width; ///< a lane's channels
    int shift; ///< 2^shift lanes take one pixel

    constexpr int channels() const { return width << shift; }
    constexpr int pixels() const { return kThreads >> shift; }
};

/// At most 64 channels wide, and narrower where that leaves fewer lanes idle.
constexpr LaneShape laneShape(DataType dtype, long_index_t channels, long_index_t access) {
    const int width = access <= kVectors ? streaming::vectorWidth(dtype) : 1;
    int shift = access == kAnyStrides ? 0 : (width == 1 ? 5 : 3);
    while (shift > 0 && 8 * channels < 7 * ceilDiv(channels, width << shift) * (width << shift) &&
           (shift > 2 || channels <= width << (shift - 1)))
        --shift;
    return {width, shift};
}

} // namespace rocm_ck::detail::conv
