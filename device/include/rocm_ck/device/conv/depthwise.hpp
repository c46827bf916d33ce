// ConvMethod::Depthwise. No two channels share an operand, so there is no matrix to multiply: lanes
// go across the channels, and the caches serve the taps that windows share.
#pragma once

#include <rocm_ck/device/conv/features.hpp>
#include <rocm_ck/device/conv/weight_gradient.hpp>

namespace rocm_ck::device::conv {

/// A lane computes a strip of pixels down the height. They share each weight, and where a window
/// moves by one tap, also the pixels that a few taps above each other read.
template <auto Spec>
class DepthwiseFeatures {
    static constexpr DataType kType = Spec.dtype;
    static constexpr int kRows = detail::conv::kStripRows;
    static constexpr int kStackTaps = 3;
    static constexpr int kStacks = 24;
    static constexpr int kChannels = 64;
    using Image = tile::Im2colSource<kType>;
    using Place = typename Image::Place;

    /// Taps above each other, from the top.
    struct Stack {
        Place top;
        int taps;
    };

    /// Filters keep a channel's taps together, and lanes need them the other way round.
    struct Staged {
        float weights[kStacks][kStackTaps][kChannels];
        float biases[kChannels];
        Stack stacks[kStacks];
    };

public:
    static constexpr int kThreads = detail::conv::kThreads;
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr int kLdsBytes = sizeof(Staged);

    ROCM_CK_DEVICE static void run(const Parameters& args, char* lds) {
        const OwnTile own = locateTile(args, tile::byDie(blockIndex(), args.tiles));
        const DepthwiseFeatures workgroup(args, own, *reinterpret_cast<Staged*>(lds));
        workgroup.stage(0);
        withWidth<kType>(args.lanes, [&](auto width) __attribute__((always_inline)) {
#pragma nounroll
            for (int round = 0; round < args.rounds; ++round)
                workgroup.template computeStrips<width>(own.row * args.rounds + round, round == 0);
        });
    }

private:
    ROCM_CK_DEVICE DepthwiseFeatures(const Parameters& args, OwnTile own, Staged& staged)
        : args_(args), staged_(staged), phase_(phaseOf<Spec.kDirection>(args, own.slice)),
          image_(imageOf<kType>(args, phase_, 0)), first_channel_(own.col * args.lanes.channels()) {
        const auto& [depth, height, width] = phase_.windows.axes;
        const bool slides = height.stride == larger(height.dilation, -height.dilation);
        stack_taps_ = slides ? kStackTaps : 1;
        const int stacks_down =
            slides ? (height.taps.value + kStackTaps - 1) / kStackTaps : height.taps.value;
        stacks_ = depth.taps.value * width.taps.value * stacks_down;
    }

    /// Whether vectors get only a bias, with which their sums begin, and a clamp.
    ROCM_CK_DEVICE bool isPlain() const {
        return args_.lanes.width > 1 && args_.residual.ptr == nullptr &&
               !args_.activation.is_gated && args_.activation.function == ConvActivation::None;
    }

    ROCM_CK_DEVICE void stage(int first_stack) const {
        const auto& [depth, height, width] = phase_.windows.axes;
        const detail::Modes<4> patch = patchOf(args_, phase_, {});
        const int channel = threadIndex() % kChannels;
        const bool exists =
            channel < smaller(args_.lanes.channels(), args_.groups - first_channel_);
        const auto* filter =
            filterOf<kType>(args_, phase_, first_channel_) + channel * args_.filter_group_stride;
        float bias = 0;
        if (exists && args_.bias.ptr != nullptr && isPlain())
            bias = widen<kType>(
                elementsOf<kType>(args_.bias)[(first_channel_ + channel) * args_.bias.strides[0]]);
#pragma nounroll
        for (int i = threadIndex() / kChannels;
             exists && i < smaller(kStacks, stacks_ - first_stack); i += kThreads / kChannels) {
            int number = first_stack + i;
            const int s = width.taps.take(number);
            const int t = depth.taps.take(number);
            const int taps = smaller(stack_taps_, height.taps.value - number * stack_taps_);
            const int down = height.dilation > 0 ? 1 : -1;
            const int top = number * stack_taps_ + (down > 0 ? 0 : taps - 1);
            float weights[kStackTaps];
            unrolled<kStackTaps>([&](int j) {
                weights[j] =
                    widen<kType>(filter[t * patch.strides[0] + s * patch.strides[2] +
                                        (top + down * smaller(j, taps - 1)) * patch.strides[1]]);
            });
            unrolled<kStackTaps>([&](int j) { staged_.weights[i][j][channel] = weights[j]; });
            if (channel == 0)
                staged_.stacks[i] = {image_.locateTap({t, top, s}, 0), taps};
        }
        if (threadIndex() < kChannels)
            staged_.biases[channel] = bias;
        barrier();
    }

    template <int Width>
    ROCM_CK_DEVICE void computeStrips(int block, bool is_staged) const {
        const OwnLane lane(args_.lanes);
        const int channel = first_channel_ + lane.channel;
        const auto& axes = args_.windows.axes;
        int number = block * args_.lanes.pixels() + lane.pixel;
        const int w = axes[2].positions.take(number);
        const int h = args_.strips.take(number) * kRows;
        const int d = axes[0].positions.take(number);
        const bool is_active = number < args_.images && channel < args_.groups;
        Place corner = image_.locateWindow({number, {d, h, w}});
        corner.offset += channel * image_.strides[1];

        Vector<float, Width> sums[kRows];
        unrolled<kRows>([&](int i) { sums[i] = loadVector<Width>(staged_.biases + lane.channel); });
#pragma nounroll
        for (int first = 0; first < stacks_; first += kStacks) {
            if (stacks_ > kStacks && (first > 0 || !is_staged)) {
                barrier();
                stage(first);
            }
#pragma nounroll
            for (int i = 0; is_active && i < smaller(kStacks, stacks_ - first); ++i)
                addStack<Width>(corner, i, lane.channel, sums);
        }
        if (is_active)
            store<Width>({number, {d, h, w}}, channel, sums);
    }

    template <int Width>
    ROCM_CK_DEVICE void addStack(Place row, int number, int channel,
                                 Vector<float, Width> (&sums)[kRows]) const {
        constexpr int kRead = kRows + kStackTaps - 1;
        const Stack stack = staged_.stacks[number];
        const int stride = args_.windows.axes[1].stride;
        Vector<Stored<kType>, Width> runs[kRead] = {};
        unrolled<kRead>([&](int i) {
            if (i < kRows || i < kRows + stack.taps - 1)
                runs[i] = tile::readOrZero<Width>(image_, row, stack.top);
            row.at[1] += stride;
            row.offset += stride * image_.strides[3];
        });
        Vector<float, Width> pixels[kRead];
        unrolled<kRows - 1>([&](int i) { pixels[i] = widenVector<kType>(runs[i]); });
        const auto addTap = [&](int tap) __attribute__((always_inline)) {
            const auto weights = loadVector<Width>(staged_.weights[number][tap] + channel);
            pixels[tap + kRows - 1] = widenVector<kType>(runs[tap + kRows - 1]);
            unrolled<kRows>([&](int i) { sums[i] += pixels[tap + i] * weights; });
        };
        static_assert(kStackTaps == 3);
        addTap(0);
        if (stack.taps > 1) {
            addTap(1);
            if (stack.taps > 2)
                addTap(2);
        }
    }

    template <int Width>
    ROCM_CK_DEVICE void store(detail::WindowPosition window, int channel,
                              Vector<float, Width> (&sums)[kRows]) const {
        using Writer = FeatureWriter<kType, Spec.kDirection>;
        const Writer writer(args_, phase_, 0, channel, 1);
        const int rows = args_.windows.axes[1].positions.value - window.at[1];
        if (Width > 1 && isPlain()) {
            const detail::conv::Activation& activation = args_.activation;
            unrolled<kRows>([&](int i) {
                const auto row = writer.locateWindow(
                    {window.image, {window.at[0], window.at[1] + i, window.at[2]}}, i < rows);
                if (activation.clamps)
                    sums[i] = clamped(sums[i], activation.least, activation.most);
                if (row.exists)
                    writer.template store<Width>(row, 0, narrowVector<kType>(sums[i]));
            });
            return;
        }
        // One copy of the activations serves the strip, whose sums move up in their registers.
#pragma nounroll
        for (int i = 0; i < smaller(kRows, rows); ++i, ++window.at[1]) {
            if (const auto row = writer.locateWindow(window, true); row.exists)
                writer.template store<Width>(
                    row, 0,
                    Writer::template finish<Width>(sums[0],
                                                   writer.template loadExtras<Width>(row, 0)));
            unrolled<kRows - 1>([&](int later) { sums[later] = sums[later + 1]; });
        }
    }

    const Parameters& args_;
    Staged& staged_;
    Phase phase_;
    Image image_;
    int first_channel_;
    int stack_taps_, stacks_;
};

/// A lane keeps a sum for each of a few taps, over its share of the windows.
template <auto Spec>
class DepthwiseWeights {
    static constexpr DataType kType = Spec.dtype;
    static constexpr int kTaps = detail::conv::kTapsAtOnce;
    using Image = tile::Im2colSource<kType>;
    using Place = typename Image::Place;

public:
    static constexpr int kThreads = detail::conv::kThreads;
    static constexpr int kLanes = kTargetInfo.wavefront_size;
    static constexpr int kLdsBytes = kThreads * 8 * sizeof(float);

    ROCM_CK_DEVICE static void run(const Parameters& args, char* lds) {
        withWidth<kType>(args.lanes, [&](auto width) __attribute__((always_inline)) {
            compute<width>(args, lds);
        });
    }

private:
    template <int Width>
    ROCM_CK_DEVICE static void compute(const Parameters& args, char* lds) {
        const OwnTile own = locateTile(args, tile::byDie(blockIndex(), args.tiles));
        const OwnLane lane(args.lanes);
        const int first_channel = own.col * args.lanes.channels();
        const int channel = first_channel + lane.channel;
        const Image image = imageOf<kType>(args, Phase{args.windows}, 0);
        auto* taps = reinterpret_cast<Place*>(lds);
        if (threadIndex() < kTaps)
            taps[threadIndex()] = image.locateCol(own.row * kTaps + threadIndex());
        barrier();

        const auto [begin, end] = stepsOfSlice(args, own.slice);
        const int last = smaller(end * args.lanes.pixels(), args.windows.count);
        Vector<float, Width> sums[kTaps] = {};
#pragma nounroll
        for (int window = begin * args.lanes.pixels() + lane.pixel;
             window < last && channel < args.groups; window += args.lanes.pixels()) {
            keepBranch(); // the taps stay in LDS
            const detail::WindowPosition position = args.windows.position(window);
            Place row = image.locateWindow(position);
            row.offset += channel * image.strides[1];
            const auto dy = loadVector<Width>(elementsOf<kType>(args.features) +
                                              offsetOf(args.features, position, channel));
            Vector<Stored<kType>, Width> runs[kTaps];
            unrolled<kTaps>([&](int i) { runs[i] = tile::readOrZero<Width>(image, row, taps[i]); });
            unrolled<kTaps>(
                [&](int i) { sums[i] += widenVector<kType>(runs[i]) * widenVector<kType>(dy); });
        }

        auto* cells = reinterpret_cast<float*>(lds);
        const int channels = args.lanes.channels();
#pragma nounroll
        for (int tap = 0; tap < smaller(kTaps, args.windows.taps() - own.row * kTaps); ++tap) {
            barrier();
            unrolled<kTaps>([&](int each) {
                if (tap == each)
                    storeVector<Width>(cells + threadIndex() * Width, sums[each]);
            });
            addUpPixels(cells, kThreads * Width, channels);
            if (threadIndex() < smaller(channels, args.groups - first_channel))
                WeightGradient<kType>{args}.template storeOrSave<1>(
                    own.slice, first_channel + threadIndex(), own.row * kTaps + tap,
                    cells[threadIndex()]);
        }
    }

    /// Folds `count` cells until one is left for each channel, which its own thread has written.
    ROCM_CK_DEVICE static void addUpPixels(float* cells, int count, int channels) {
#pragma nounroll
        for (int left = kThreads; count > channels;
             count = left, left = larger(left / 4, channels)) {
            barrier();
            if (threadIndex() < left) {
                float sum = 0;
                for (int at = threadIndex(); at < count; at += left)
                    sum += cells[at];
                cells[threadIndex()] = sum;
            }
        }
    }
};

} // namespace rocm_ck::device::conv
