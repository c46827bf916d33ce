// Stores y or dx: clamp(activation(sum + bias + residual)), or 0 where a ReLU let nothing pass.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/conv/tiles.hpp>

namespace rocm_ck::device::conv {

/// It keeps NaN.
template <class Floats>
ROCM_CK_DEVICE Floats clamped(Floats x, float least, float most) {
    return __builtin_elementwise_minimum(__builtin_elementwise_maximum(x, Floats(least)),
                                         Floats(most));
}

template <int Count>
ROCM_CK_DEVICE Vector<float, Count> activated(Vector<float, Count> values,
                                              const detail::conv::Activation& activation) {
    const auto apply = [&](auto function) __attribute__((always_inline)) {
        keepBranch();
        unrolled<Count>([&](int i) { values[i] = function(values[i]); });
    };
    if (activation.function == ConvActivation::Gelu)
        apply([](float x) { return gelu(x); });
    else if (activation.function == ConvActivation::HardSwish)
        apply([](float x) { return x * clamped(x + 3, 0, 6) * (1.0F / 6); });
    else if (activation.function != ConvActivation::None)
        apply([&](float x) {
            return sigmoid(x) * (activation.function == ConvActivation::Silu ? x : 1);
        });
    if (activation.clamps)
        apply([&](float x) { return clamped(x, activation.least, activation.most); });
    return values;
}

/// Some of the pixels of one phase, for the epilogues of the tile engine: see tile/writer.hpp. A
/// row is a number in the tile, or one that has been located.
template <DataType Type, ConvDirection Direction>
class FeatureWriter {
    static constexpr bool kIsData = Direction == ConvDirection::BackwardData;

public:
    using Out = Stored<Type>;
    static constexpr bool kRowMajor = true, kPadInner = true, kHasOps = true, kHasExtras = true;

    /// Where a pixel is in each tensor.
    struct Row {
        bool exists;
        long_index_t features, residual, relu_output;
    };

    /// As they were loaded, so that nothing waits for them before finish().
    template <int Count>
    struct Extras {
        Vector<Out, Count> bias, residual, relu_output;
        detail::conv::Activation activation;
    };

    /// The tile begins at window `row` and at `channel`, which counts through all groups.
    ROCM_CK_DEVICE FeatureWriter(const Parameters& args, const Phase& phase, int row, int channel,
                                 int channels_left)
        : args_(args), first_pixel_(phase.first_pixel), row_(row), channel_(channel),
          channels_left_(channels_left) {}

    ROCM_CK_DEVICE Row locateWindow(detail::WindowPosition pixel, bool exists) const {
        // All phases have as many windows, so the last of some lie outside.
        if constexpr (kIsData)
            unrolled<3>([&](auto i) {
                pixel.at[i] = pixel.at[i] * args_.phases[i].stride.value + first_pixel_[i];
                exists &= pixel.at[i] < args_.phases[i].length;
            });
        return {exists, offsetOf(args_.features, pixel, 0), offsetOf(args_.residual, pixel, 0),
                kIsData ? offsetOf(args_.relu_output, pixel, 0) : 0};
    }

    ROCM_CK_DEVICE Row locateRow(int row) const {
        return locateWindow(args_.windows.position(row_ + row), row_ + row < args_.windows.count);
    }
    ROCM_CK_DEVICE static Row locateRow(Row located) { return located; }

    ROCM_CK_DEVICE bool isInside(auto row, int col) const {
        return locateRow(row).exists && col < channels_left_;
    }
    template <int Count>
    ROCM_CK_DEVICE bool takesRun(int row, int col) const {
        return args_.features_have_vectors && isInside(row, col);
    }
    ROCM_CK_DEVICE static bool takesAllRuns() { return false; }
    ROCM_CK_DEVICE static bool hasOnlyBiases() { return false; }

    template <int Count>
    ROCM_CK_DEVICE Extras<Count> loadExtras(auto row, int col) const {
        const Row at = locateRow(row);
        Extras<Count> extras{{}, {}, {}, args_.activation};
        if (args_.activation.is_idle || !isInside(at, col))
            return extras;
        if (args_.bias.ptr != nullptr)
            extras.bias = loadVector<Count>(elementsOf<Type>(args_.bias) +
                                            (channel_ + col) * args_.bias.strides[0]);
        if (args_.residual.ptr != nullptr)
            extras.residual = loadVector<Count>(addressOf<Count>(args_.residual, at.residual, col));
        if (kIsData && args_.relu_output.ptr != nullptr)
            extras.relu_output =
                loadVector<Count>(addressOf<Count>(args_.relu_output, at.relu_output, col));
        return extras;
    }

    template <int Count>
    ROCM_CK_DEVICE static Vector<Out, Count> finish(Vector<float, Count> sums,
                                                    const Extras<Count>& extras) {
        if (!extras.activation.is_idle) {
            keepBranch();
            sums = activated<Count>(sums + widenVector<Type>(extras.bias) +
                                        widenVector<Type>(extras.residual),
                                    extras.activation);
            if (kIsData && extras.activation.is_gated)
                unrolled<Count>([&](int i) {
                    sums[i] = widen<Type>(extras.relu_output[i]) <= 0 ? 0 : sums[i];
                });
        }
        return narrowVector<Type>(sums);
    }

    template <int Count>
    ROCM_CK_DEVICE void store(auto row, int col, Vector<Out, Count> run) const {
        storeVector<Count>(addressOf<Count>(args_.features, locateRow(row).features, col), run);
    }

private:
    template <int Count>
    ROCM_CK_DEVICE Out* addressOf(const StridedView<5>& tensor, long_index_t pixel, int col) const {
        return elementsOf<Type>(tensor) + pixel +
               (channel_ + col) * (Count > 1 ? 1 : tensor.strides[1]);
    }

    const Parameters& args_;
    std::array<int, 3> first_pixel_;
    int row_;
    int channel_;
    int channels_left_;
};

template <DataType Type, ConvDirection Direction>
ROCM_CK_DEVICE FeatureWriter<Type, Direction> writerOf(const Parameters& args, const Phase& phase,
                                                       int group, int row, int col) {
    return {args, phase, row, group * args.feature_channels + col, args.feature_channels - col};
}

} // namespace rocm_ck::device::conv
