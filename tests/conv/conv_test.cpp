// Convolution, pooling and img2col: known cases, random geometries, and what is refused.
#include "check/operands.hpp"
#include "kernels.hpp"

#include <rocm_ck/convolution.hpp>
#include <rocm_ck/narrow_types.hpp>

#include <sys/mman.h>

namespace rocm_ck::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

TEST(Divisor, IsExactAtTheEdgesOfItsRange) {
    for (const int value :
         {1, 2, 3, 7, 641, 65537, (1 << 30) - 1, 1 << 30, (1 << 30) + 1, INT32_MAX})
        for (const int number : {0, value - 1, value, INT32_MAX / value * value - 1,
                                 INT32_MAX / value * value, INT32_MAX})
            EXPECT_EQ(detail::Divisor::of(value).divide(number), number / value)
                << number << "/" << value;
}

TEST(Conv, OneCallWithPaddingAtOneEndAndAnEpilogue) {
    const Array x(FP16, {1, 1, 4}, {1, 2, 3, 4}), w(FP16, {2, 1, 2}, {10, 1, -1, -1});
    const Array bias(FP16, {2}, {0, 4});
    Array y(FP16, {1, 2, 4}, {0.5});
    ASSERT_THAT(runConv(catalog(), device(),
                        {x,
                         w,
                         y,
                         {.padding = {1}, .padding_end = {0}},
                         {bias, y, ConvActivation::Relu, -5, 30}}),
                Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(1.5, 12.5, 23.5, 30, 3.5, 1.5, 0, 0));
}

TEST(Conv, ReluAndClampKeepNanAndGroupsKeepItApart) {
    const Array x(FP16, {1, 4, 1}, {NAN, 1, 2, 3}), w(FP16, {2, 2, 1}, {1});
    Array y(FP16, {1, 2, 1});
    ASSERT_THAT(
        runConv(catalog(), device(),
                {x, w, y, {.groups = 2}, {.activation = ConvActivation::Relu, .clamp_max = 6}}),
        Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(IsNan(), 5));
}

TEST(Conv, PixelsThatNothingReadGetAGradientOfZero) {
    const Array dy(FP16, {1, 1, 2, 2}, {1, 2, 3, 4}), w(FP16, {1, 2, 1, 1}, {10, 0});
    Array dx(FP16, {1, 2, 4, 3});
    ASSERT_THAT(runConvBackwardData(catalog(), device(), {dy, w, dx, {.stride = {2}}}), Succeeds());
    Numbers expected = {10, 0, 20, 0, 0, 0, 30, 0, 40};
    expected.resize(24);
    EXPECT_EQ(dx.values(), expected);
}

TEST(Conv, EveryKernelHasEveryPhaseOfAStride) {
    const host::conv::Axes image = {1, 7, 7}, threes = {1, 3, 3}, twos = {1, 2, 2},
                           halo = {0, 1, 1};
    for (const InstalledKernel& kernel : kernelsNamed("conv_bwd_data"))
        for (const host::conv::Sliding& sliding : {host::conv::Sliding{image, threes, twos, halo},
                                                   {image, threes, twos, halo, halo, twos},
                                                   {image, {1, 1, 1}, twos}})
            for (const int groups : {1, 2}) {
                const int k = isNamed(kernel, "modelled") ? 64 : 8;
                EXPECT_TRUE(
                    expectRight(kernel, isNamed(kernel, "depthwise")
                                            ? host::conv::Trial{{1, 4 * groups, 1, 1, sliding}}
                                            : host::conv::Trial{{1, groups, 8, k, sliding}}));
            }
}

/// So many workgroups that each takes two rounds, with weights that stay in LDS or that do not.
TEST(Conv, LargeDepthwiseLayers) {
    for (const auto& [name, width] :
         {std::pair("conv_fwd_f16_depthwise", 25), {"conv_bwd_data_f32_depthwise", 2}})
        EXPECT_TRUE(
            expectRight(kernelsNamed(name).at(0),
                        host::conv::Trial{{1, 1030, 1, 1, {{1, 2, 256 + width}, {1, 1, width}}},
                                          host::conv::Arrangement::ChannelsFirst}));
}

TEST(Conv, RandomGeometries) {
    for (const InstalledKernel& kernel : kernelsNamed("conv_")) {
        RandomTrials random(kernel.fingerprint);
        const bool is_bulk = isNamed(kernel, "modelled");
        // The others differ from one of these only in their dtype or their tile.
        const int count =
            isNamed(kernel, "_f16_small") || isNamed(kernel, "_f16_depthwise") || is_bulk ? 24 : 2;
        int taken = 0;
        for (int i = 0; i < count; ++i)
            taken += expectRight(kernel, random.convolution(isNamed(kernel, "depthwise"), is_bulk));
        EXPECT_GE(taken, is_bulk ? count / 2 : count) << kernel.name;
    }
}

/// Each stride fits 32 bits, but the last image's offset does not.
TEST(Conv, ImagesFarApartGiveWhatDenseOnesGive) {
    constexpr int kImages = 4, kChannels = 8, kEdge = 3;
    constexpr long_index_t kImage = kChannels * kEdge * kEdge, kFar = (1LL << 31) - 64;
    constexpr std::size_t kBytes = 2 * (kImages * kFar);
    void* const memory = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        GTEST_SKIP() << "the system refuses 16 GiB of addresses";
    auto* const halves = static_cast<std::uint16_t*>(memory);
    const auto resultsOf = [&](const InstalledKernel& kernel, long_index_t stride) {
        const index_t c = isNamed(kernel, "depthwise") ? 1 : kChannels;
        const Shape shape = makeShape(kImages, kChannels, 1, kEdge, kEdge);
        const Strides strides = makeStrides(stride, 1, 0, kEdge * kChannels, kChannels);
        Args args{};
        args.tensors = {TensorArg{halves, shape, strides},
                        {halves + 2 * kImage, makeShape(kChannels, c, 1, 3, 3),
                         makeStrides(9 * c, 1, 0, 3 * c, c)},
                        {halves + kImage, shape, strides}};
        for (int slot = 0; const int value : {1, 1, 1, 1, 1, 1, 0, 1, 1, 0, 1, 1, kChannels / c})
            detail::at(args.scalars, slot++).i32 = value;
        args.scalars[detail::conv::kClampMinSlot].f32 = -INFINITY;
        args.scalars[detail::conv::kClampMaxSlot].f32 = INFINITY;
        std::vector<std::uint16_t*> places;
        for (long_index_t i = 0; i < kImages * 10 * kImage; ++i)
            *places.emplace_back(halves + i % kImages * stride + i / kImages) =
                encodeNarrow(FP16, static_cast<float>(i * i % 7 - 2));
        EXPECT_TRUE(host::launchIfTaken(catalog(), Device::cpu(), kernel, args));
        std::vector<std::uint16_t> results;
        results.reserve(places.size());
        for (const std::uint16_t* place : places)
            results.push_back(*place);
        return results;
    };
    for (const InstalledKernel& kernel : kernelsNamed("conv_"))
        // Bulk copies take the windows of dy only without gaps between the images.
        if (isNamed(kernel, "_f16") || isNamed(kernel, "fwd_modelled") ||
            isNamed(kernel, "data_modelled")) {
            EXPECT_EQ(resultsOf(kernel, kFar), resultsOf(kernel, 10 * kImage)) << kernel.name;
        }
    munmap(memory, kBytes);
}

TEST(Conv, TheWeightsGradientSplitsIfItHasAWorkspace) {
    const Array x(FP32, {4, 2, 3000}, {0.1, -0.7, 0.3}), dy(FP32, {4, 3, 2999}, {1.1, -0.9});
    Array whole(FP32, {3, 2, 2}), split(FP32, {3, 2, 2}), again(FP32, {3, 2, 2});
    NamedOperation without = operationOf(catalog(), ConvBackwardWeightCall{x, dy, whole});
    EXPECT_EQ(without.query("cpu").kernel, "conv_bwd_weight_f32_whole");
    EXPECT_EQ(without.query("cpu", 1 << 20).kernel, "conv_bwd_weight_f32_small");
    ASSERT_THAT(without.runOnce(device(), nullptr), Succeeds());
    ASSERT_THAT(runConvBackwardWeight(catalog(), device(), {x, dy, split}), Succeeds());
    ASSERT_THAT(runConvBackwardWeight(catalog(), device(), {x, dy, again}), Succeeds());
    EXPECT_EQ(split.values(), again.values());
    EXPECT_THAT(split.values(), testing::Pointwise(testing::DoubleNear(0.05), whole.values()));
}

TEST(Conv, EmptyInputs) {
    const Array x(FP16, {0, 2, 4}), dy(FP16, {0, 3, 3}), w(FP16, {3, 2, 2}, {1});
    Array dw(FP16, {3, 2, 2});
    EXPECT_THAT(runConv(catalog(), device(), {x, w, dy}), Succeeds());
    EXPECT_THAT(runConvBackwardData(catalog(), device(), {dy, w, x}), Succeeds());
    EXPECT_THAT(runPool(catalog(), device(), {PoolOp::Max, x, Array(FP16, {0, 2, 2}), {2}}),
                Succeeds());
    EXPECT_THAT(runImg2col(catalog(), device(), {x, Array(FP16, {0, 2, 2, 3}), {2}}), Succeeds());
    ASSERT_THAT(runConvBackwardWeight(catalog(), device(), {x, dy, dw}), Succeeds());
    EXPECT_THAT(dw.values(), Each(0));
}

TEST(Conv, ImpossibleGeometriesAreRefusedWithTheirSizes) {
    const Array x(FP16, {2, 4, 7, 7}), w(FP16, {6, 4, 3, 3}), y(FP16, {2, 6, 5, 5});
    const auto with = [&](const ConvGeometry& geometry, const ConvEpilogue& epilogue = {}) {
        return runConv(catalog(), device(), {x, w, y, geometry, epilogue});
    };
    EXPECT_THAT(
        with({.stride = {2}, .padding = {1}}),
        IsRefused("'y' is 2x6x1x5x5, not 2x6x1x4x4: 'x' has 1x7x7 pixels, with window 1x3x3, "
                  "stride 1x2x2, dilation 1x1x1, padding 0x1x1 and 0x1x1"));
    EXPECT_THAT(with({.dilation = {4}}), IsRefused("larger than the padded image"));
    EXPECT_THAT(with({.stride = {1, 0}}), IsRefused("must be at least 1 (stride 1x1x0"));
    EXPECT_THAT(with({.padding = {-1}}), IsRefused("must not be negative"));
    EXPECT_THAT(with({.padding = {INT32_MAX}}), IsRefused("exceeds 2^30"));
    EXPECT_THAT(with({.stride = {1, 1, 1}}), IsRefused("stride has 3 numbers, for 2"));
    EXPECT_THAT(with({.groups = 0}), IsRefused("groups must divide"));
    EXPECT_THAT(with({.groups = 4}), IsRefused("'x' has 4 and 'y' has 6, in 4 groups"));
    EXPECT_THAT(with({.groups = 2}), IsRefused("'w' is 6x4x1x3x3, not 6x2x1x3x3"));
    EXPECT_THAT(with({}, {.bias = Array(FP16, {4})}), IsRefused("'bias' is 4, not 6"));
    EXPECT_THAT(with({}, {.clamp_min = 1, .clamp_max = 0}), IsRefused("clamp_min"));
    EXPECT_THAT(with({}, {.activation = static_cast<ConvActivation>(9)}), IsRefused("activation"));
    EXPECT_THAT(runConv(catalog(), device(), {x, Array(FP16, {6, 4, 3}), y}),
                IsRefused("'w' has 3 dimensions, but takes 4"));
    EXPECT_THAT(runConv(catalog(), device(), {x, Array(FP16, {4, 4, 1, 1}), x}),
                IsRefused("overlaps"));
    EXPECT_THAT(runConvBackwardData(catalog(), device(), {y, w, x, {.padding = {1}}}),
                IsRefused("'dy' is 2x6x1x5x5, not 2x6x1x7x7"));
    EXPECT_THAT(runPool(catalog(), device(), {PoolOp::Max, x, x, {3}, {1}, {2}}),
                IsRefused("at most half the window"));
    EXPECT_THAT(runImg2col(catalog(), device(), {x, Array(FP16, {2, 4, 9, 49}), {3}}),
                IsRefused("'columns' is 2x4x9x49, not 2x4x9x25"));
}

TEST(Conv, AQueryNeedsNoMemoryAndFindsTheKernelForItsLayout) {
    const auto images = [](std::int64_t n, std::int64_t c, std::int64_t edge) {
        return TypedTensor{nullptr, BF16, {n, c, edge, edge}, {edge * edge * c, 1, edge * c, c}};
    };
    const TypedTensor x = images(1024, 256, 128);
    const auto answer = [&](const TypedTensor& w, int groups) {
        return operationOf(catalog(), ConvCall{x, w, x, {.padding = {1}, .groups = groups}})
            .query("cpu");
    };
    EXPECT_EQ(answer(images(256, 256, 3), 1).kernel, "conv_fwd_bf16_large");
    EXPECT_EQ(answer(images(256, 1, 3), 256).kernel, "conv_fwd_bf16_depthwise");
    const TypedTensor huge = images(1 << 20, 8, 64);
    EXPECT_THAT(
        operationOf(catalog(), ConvCall{huge, images(8, 8, 1), huge}).query("cpu").message(),
        HasSubstr("fewer than 2^31 windows"));
}

TEST(Pool, CeilModeStartsNoWindowBeyondTheInput) {
    const Array x(FP32, {1, 1, 3}, {1, 4, 2});
    Array y(FP32, {1, 1, 2}), indices(I64, {1, 1, 2});
    PoolCall call{.op = PoolOp::Max,
                  .x = x,
                  .y = y,
                  .window = {2},
                  .padding = {1},
                  .ceil_mode = true,
                  .indices = indices};
    ASSERT_THAT(runPool(catalog(), device(), call), Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(1, 4));
    EXPECT_THAT(indices.values(), ElementsAre(0, 1));
    call.op = PoolOp::Average;
    call.indices = {};
    ASSERT_THAT(runPool(catalog(), device(), call), Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(0.5, 3));
    call.count_include_pad = false;
    ASSERT_THAT(runPool(catalog(), device(), call), Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(1, 3));
    const Array three(FP32, {1, 1, 3});
    call.y = three;
    EXPECT_THAT(runPool(catalog(), device(), call), IsRefused("'y' is 1x1x1x1x3, not 1x1x1x1x2"));
}

TEST(Pool, RandomGeometries) {
    for (const char* family : {"pool_", "img2col_"})
        for (const InstalledKernel& kernel : kernelsNamed(family)) {
            RandomTrials random(kernel.fingerprint);
            for (int i = 0; i < 30; ++i)
                EXPECT_TRUE(expectRight(kernel, random.windows(kernel.family == "pool")));
        }
}

TEST(Img2col, IsUnfoldForAnyDtypeOfItsSize) {
    const Array x(BF16, {1, 1, 2, 2}, {1, 2, 3, 4});
    Array columns(BF16, {1, 1, 2, 4});
    ASSERT_THAT(runImg2col(catalog(), device(),
                           {.x = x, .columns = columns, .window = {1, 2}, .padding_end = {0, 1}}),
                Succeeds());
    EXPECT_THAT(columns.values(), ElementsAre(1, 2, 3, 4, 2, 0, 4, 0));
}

} // namespace
} // namespace rocm_ck::test
