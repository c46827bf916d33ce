// The pooling kernel. A lane goes through one window for its channels, or through a strip of
// windows that share their lines.
#pragma once

#include <rocm_ck/device/conv/images.hpp>
#include <rocm_ck/device/export.hpp>
#include <rocm_ck/ops/conv/pool_spec.hpp>

namespace rocm_ck::device {
namespace conv {

template <DataType Type, int Width>
class PoolWindow {
    using Parameters = detail::conv::PoolParameters;
    using Floats = Vector<float, Width>;

public:
    ROCM_CK_DEVICE PoolWindow(const Parameters& args, int window, int channel)
        : args_(args), position_(args.windows.position(window)), channel_(channel),
          image_{elementsOf<Type>(args.x), args.x.strides, args.windows, {}, false},
          corner_(image_.locateWindow(position_)) {
        corner_.offset += channel * args.x.strides[1];
    }

    template <PoolOp Op>
    ROCM_CK_DEVICE void storePooled() const {
        Floats pooled = kNothing<Op>;
        forEachTap([&](Floats values, int) { pooled = combine<Op>(pooled, values); });
        if constexpr (Op == PoolOp::Average)
            pooled *= 1 / (countAlong<0>() * countAlong<1>() * countAlong<2>());
        store(pooled, position_);
    }

    /// Each line is pooled once, and serves the three windows that have it.
    template <PoolOp Op>
    ROCM_CK_DEVICE void storeStrip() const {
        using detail::conv::kPoolStripRows;
        const int first = position_.at[1] * kPoolStripRows;
        const int rows = smaller(kPoolStripRows, args_.strip_positions - first);
        const float across = Op == PoolOp::Average ? countAlong<0>() * countAlong<2>() : 1;
        Floats last_line = kNothing<Op>;
        Floats last_two = kNothing<Op>;
#pragma nounroll
        for (int r = 0; r < rows + 2; ++r) {
            Floats line = kNothing<Op>;
            forEachTapOfLine(0, r, [&](Floats values, int) { line = combine<Op>(line, values); });
            if (r >= 2) {
                Floats pooled = combine<Op>(last_two, line);
                if constexpr (Op == PoolOp::Average)
                    pooled *= 1 / (across * countAlong<1>(r - 2));
                store(pooled, {position_.image, {position_.at[0], first + r - 2, position_.at[2]}});
            }
            last_two = combine<Op>(last_line, line);
            last_line = line;
        }
    }

    /// Of equal maxima the first counts, but of several NaN the last. A window that has only
    /// padding gets the index -1.
    ROCM_CK_DEVICE void storeMaximumAndIndex() const {
        Floats most = -__builtin_inff();
        Vector<int, Width> taps = -1;
        bool is_first = true;
        forEachTap([&](Floats values, int tap) {
            unrolled<Width>([&](int i) {
                const bool wins = is_first || values[i] > most[i] || __builtin_isnan(values[i]);
                most[i] = wins ? values[i] : most[i];
                taps[i] = wins ? tap : taps[i];
            });
            is_first = false;
        });
        store(most, position_);
        Vector<std::int64_t, Width> indices;
        unrolled<Width>([&](int i) {
            const auto place = image_.locateTap(args_.windows.tap(taps[i]), 0);
            std::int64_t index = 0;
            unrolled<3>([&](auto axis) {
                index =
                    index * args_.windows.axes[axis].length + (corner_.at[axis] + place.at[axis]);
            });
            indices[i] = is_first ? -1 : index;
        });
        storeVector<Width>(elementsOf<DataType::I64>(args_.indices) +
                               offsetOf(args_.indices, position_, channel_),
                           indices);
    }

private:
    template <PoolOp Op>
    static constexpr float kNothing = Op == PoolOp::Average ? 0 : -__builtin_inff();

    template <PoolOp Op>
    ROCM_CK_DEVICE static Floats combine(Floats a, Floats b) {
        return Op == PoolOp::Average ? a + b : __builtin_elementwise_maximum(a, b);
    }

    /// The taps from `first` on that an average counts. With ceil_mode a window may reach beyond
    /// the padding, which never counts.
    template <int Axis>
    ROCM_CK_DEVICE float countAlong(int first = 0) const {
        const detail::WindowAxis& axis = args_.windows.axes[Axis];
        const int margin = args_.counts_padding ? -axis.origin : 0;
        int inside = 0;
#pragma nounroll
        for (int tap = first; tap < first + axis.taps.value; ++tap)
            inside += corner_.at[Axis] + tap * axis.dilation + margin <
                      static_cast<unsigned>(axis.length + 2 * margin);
        return static_cast<float>(inside);
    }

    /// Calls `visit(values, tap)` for those that are not padding, in order.
    template <class Visit>
    ROCM_CK_DEVICE void forEachTap(Visit visit) const {
        const auto& axes = args_.windows.axes;
#pragma nounroll
        for (int line = 0; line < axes[0].taps.value * axes[1].taps.value; ++line) {
            int t = line;
            const int r = axes[1].taps.take(t);
            forEachTapOfLine(t, r, [&](Floats values, int s) {
                [[clang::always_inline]] visit(values, line * axes[2].taps.value + s);
            });
        }
    }

    template <class Visit>
    ROCM_CK_DEVICE void forEachTapOfLine(int t, int r, Visit visit) const {
        constexpr int kAtOnce = 3;
        const detail::WindowAxis& across = args_.windows.axes[2];
#pragma nounroll
        for (int s = 0; s < across.taps.value; s += kAtOnce) {
            Vector<Stored<Type>, Width> runs[kAtOnce] = {};
            bool is_inside[kAtOnce];
            auto place = image_.locateTap({t, r, s}, 0);
            unrolled<kAtOnce>([&](int i) {
                is_inside[i] = s + i < across.taps.value && image_.contains(corner_, place);
                if (is_inside[i])
                    runs[i] = loadVector<Width>(image_.address(corner_, place));
                place.at[2] += across.dilation;
                place.offset += across.dilation * image_.strides[4];
            });
            unrolled<kAtOnce>([&](int i) {
                if (is_inside[i]) [[clang::always_inline]]
                    visit(widenVector<Type>(runs[i]), s + i);
            });
        }
    }

    ROCM_CK_DEVICE void store(Floats values, detail::WindowPosition position) const {
        storeVector<Width>(elementsOf<Type>(args_.y) + offsetOf(args_.y, position, channel_),
                           narrowVector<Type>(values));
    }

    const Parameters& args_;
    detail::WindowPosition position_;
    int channel_;
    tile::Im2colSource<Type> image_;
    typename tile::Im2colSource<Type>::Place corner_;
};

} // namespace conv

template <PoolSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{detail::conv::kThreads, kTargetInfo.wavefront_size, 0};

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::conv::PoolParameters& args, char*) {
        const conv::OwnLane lane(args.lanes);
        int number = tile::byDie(blockIndex(), args.workgroups);
        const int channel = args.channel_blocks.take(number) * args.lanes.channels() + lane.channel;
        const int window = number * args.lanes.pixels() + lane.pixel;
        if (window >= args.windows.count || channel >= args.channels)
            return;
        conv::withWidth<Spec.dtype>(args.lanes, [&](auto width) __attribute__((always_inline)) {
            const conv::PoolWindow<Spec.dtype, width> own(args, window, channel);
            if (args.strip_positions > 0)
                own.template storeStrip<Spec.op>();
            else if (Spec.op == PoolOp::Average || args.indices.ptr == nullptr)
                own.template storePooled<Spec.op>();
            else
                own.storeMaximumAndIndex();
        });
    }
};

} // namespace rocm_ck::device
