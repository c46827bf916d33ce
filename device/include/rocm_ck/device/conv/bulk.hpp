// ConvMethod::Bulk: the copies that fill each step of each direction, for the tile engine.
#pragma once

#include <rocm_ck/device/conv/features.hpp>
#include <rocm_ck/device/conv/weight_gradient.hpp>
#include <rocm_ck/device/primitives/im2col_bulk.hpp>
#include <rocm_ck/device/tile/scatter_epilogue.hpp>
#include <rocm_ck/device/tile/specialized_loop.hpp>

namespace rocm_ck::device::conv {

template <auto Spec>
struct BulkKernel {
    static constexpr DataType kType = Spec.dtype;
    static constexpr bool kIsWeight = Spec.kDirection == ConvDirection::BackwardWeight;
    static constexpr int kDepth = detail::conv::depthOf(kType);
    static constexpr int kSplits = Family<std::remove_const_t<decltype(Spec)>>::cluster(Spec);
    using Total = BlockProduct<kType, kType, Dim3{Spec.tile_m, Spec.tile_n, kDepth},
                               Dim3{smaller(Spec.tile_m / 16, 8), 1, 1}, Dim3{16, 16, 16}, 32,
                               detail::MatrixUnit::WaveGroup>;
    using Loop = tile::SpecializedLoop<Total, kType, !kIsWeight,
                                       Spec.kDirection == ConvDirection::Forward, kSplits>;
    using Epilogue = tile::WaveEpilogue<Total>;
    using Mapped = detail::WithTensorMaps<Parameters, detail::conv::kMapCount>;
    static constexpr int kThreads = Loop::kThreads;
    static constexpr int kLanes = 32;
    static constexpr int kLdsBytes = Loop::kLdsBytes;

    ROCM_CK_DEVICE static void run(const Mapped& mapped, char* lds) {
        const Parameters& args = mapped.plain;
        const auto forEachTile = [&](auto visit) __attribute__((always_inline)) {
#pragma nounroll
            for (int number = blockIndex() / kSplits; number < args.tiles;
                 number += args.workgroups / kSplits)
                visit(locateTile(args, number));
        };
        Loop::run(
            mapped.maps, lds,
            [&](Loop& loop) __attribute__((always_inline)) {
                forEachTile([&](OwnTile own) __attribute__((always_inline)) {
                    if constexpr (kIsWeight)
                        loadForWeights(mapped, own, loop);
                    else
                        loadForFeatures(mapped, own, loop);
                });
            },
            [&](Loop& loop, Epilogue& epilogue) __attribute__((always_inline)) {
                forEachTile([&](OwnTile own) __attribute__((always_inline)) {
                    if constexpr (kIsWeight)
                        computeWeights(mapped, own, loop, epilogue);
                    else
                        computeFeatures(mapped, own, loop, epilogue);
                });
            });
    }

private:
    /// Copies a step's channels from `window` on, at a column of the padded patch.
    ROCM_CK_DEVICE static void loadImage(void* lds, const Mapped& mapped, const Phase& phase,
                                         detail::WindowPosition window, int channel,
                                         std::array<int, 3> tap, PhaseBarrier& landed) {
        const Parameters& args = mapped.plain;
        WindowCorner corner{window.image, channel, {}, {}};
        unrolled<3>([&](auto i) {
            const detail::WindowAxis& axis = args.windows.axes[i];
            corner.at[i] = axis.origin + window.at[i] * axis.stride;
            corner.tap[i] = phase.windows.axes[i].origin - axis.origin + tap[i] * axis.dilation;
        });
        loadWindows(lds, mapped.maps[detail::conv::kImageMap], args.has_depth, corner, landed);
    }

    ROCM_CK_DEVICE static int stepsOf(const Parameters& args, const Phase& phase) {
        return phase.windows.taps() * (args.padded_channels.value / kDepth);
    }

    ROCM_CK_DEVICE static void loadForFeatures(const Mapped& mapped, OwnTile own, Loop& loop) {
        constexpr bool kIsForward = Spec.kDirection == ConvDirection::Forward;
        const Parameters& args = mapped.plain;
        const Phase phase = phaseOf<Spec.kDirection>(args, own.slice);
        const detail::WindowPosition window = args.windows.position(own.row * Spec.tile_m);
        const int feature = own.col * Spec.tile_n;
        loop.fill(0, stepsOf(args, phase), [&](int step, auto lhs, auto rhs, PhaseBarrier& landed) {
            int number = step * kDepth;
            const int channel = args.padded_channels.take(number);
            const std::array<int, 3> tap = phase.windows.tap(number);
            if constexpr (!kIsForward) {
                number = 0;
                unrolled<3>([&](auto i) {
                    number = number * args.phases[i].filter + phase.first_tap[i] +
                             tap[i] * phase.tap_step[i];
                });
            }
            loadImage(lhs.base, mapped, phase, window,
                      own.group * args.image_channels.value + channel, tap, landed);
            tile::loadTile(
                rhs, mapped.maps[detail::conv::kFilterMap],
                {kIsForward ? channel : feature, kIsForward ? feature : channel, number, own.group},
                landed);
        });
    }

    ROCM_CK_DEVICE static void computeFeatures(const Mapped& mapped, OwnTile own, Loop& loop,
                                               Epilogue& epilogue) {
        const Parameters& args = mapped.plain;
        const Phase phase = phaseOf<Spec.kDirection>(args, own.slice);
        const int row = own.row * Spec.tile_m;
        const int col = own.col * Spec.tile_n;
        Total total;
        if (!loop.accumulate(0, stepsOf(args, phase), total))
            return;
        if (!mapped.is_mapped[detail::conv::kFeatureMap] || args.residual.ptr != nullptr ||
            args.activation.function != ConvActivation::None || args.activation.is_gated)
            return tile::scatterRows(
                total, writerOf<kType, Spec.kDirection>(args, phase, own.group, row, col),
                loop.epilogueLds());
        if (args.bias.ptr != nullptr)
            addBias(total, elementsOf<kType>(args.bias, own.group * args.feature_channels + col),
                    args.feature_channels - col);
        if (args.activation.clamps) {
            keepBranch();
            total.forEach([&](int, int, float& sum) {
                sum = clamped(sum, args.activation.least, args.activation.most);
            });
        }
        epilogue.template storeBoxes<kType>(total, mapped.maps[detail::conv::kFeatureMap],
                                            {col, row, own.group},
                                            [](auto sums) { return narrowVector<kType>(sums); });
    }

    ROCM_CK_DEVICE static void addBias(Total& total, const Stored<kType>* bias, int cols) {
        constexpr int kRun = Total::kRun;
        unrolled<Total::kCols / kRun>([&](int run) {
            const int col = smaller(total.col(run * kRun), cols - kRun);
            const auto values = widenVector<kType>(loadVector<kRun>(bias + col));
            unrolled<Total::kRows * kRun>([&](int index) {
                const int i = index / kRun;
                const int j = run * kRun + index % kRun;
                total.set(i, j, total.get(i, j) + values[index % kRun]);
            });
        });
    }

    /// Each panel of the columns is one tap. Those beyond the last repeat it, and are not stored.
    ROCM_CK_DEVICE static void loadForWeights(const Mapped& mapped, OwnTile own, Loop& loop) {
        const Parameters& args = mapped.plain;
        const int last_col = WeightGradient<kType>{args}.cols() - kDepth;
        const auto [begin, end] = stepsOfSlice(args, own.slice);
        loop.fill(begin, end, [&](int step, auto lhs, auto rhs, PhaseBarrier& landed) {
            tile::loadTile(lhs, mapped.maps[detail::conv::kFeatureMap],
                           {own.row * Spec.tile_m, step * kDepth, own.group}, landed);
            const detail::WindowPosition window = args.windows.position(step * kDepth);
            unrolled<Spec.tile_n / kDepth>([&](int panel) {
                int number = smaller(own.col * Spec.tile_n + panel * kDepth, last_col);
                const int channel = args.padded_channels.take(number);
                loadImage(rhs.base + panel * kDepth * kDepth, mapped, Phase{args.windows}, window,
                          own.group * args.image_channels.value + channel, args.windows.tap(number),
                          landed);
            });
        });
    }

    ROCM_CK_DEVICE static void computeWeights(const Mapped& mapped, OwnTile own, Loop& loop,
                                              Epilogue& epilogue) {
        const Parameters& args = mapped.plain;
        const auto [begin, end] = stepsOfSlice(args, own.slice);
        const BoxCorner corner{own.col * Spec.tile_n, own.row * Spec.tile_m, own.group, own.slice};
        Total total;
        loop.accumulate(begin, end, total);
        if (args.partials != nullptr)
            epilogue.template storeBoxes<DataType::FP32>(total,
                                                         mapped.maps[detail::conv::kPartialsMap],
                                                         corner, [](auto sums) { return sums; });
        else
            epilogue.template storeBoxes<kType>(
                total, mapped.maps[detail::conv::kFilterMap], corner,
                [](auto sums) { return narrowVector<kType>(sums); });
    }
};

} // namespace rocm_ck::device::conv
