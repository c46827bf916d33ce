#include "support.hpp"

namespace rocm_ck::test {
namespace {

GemmSpec specWith(void (*change)(GemmAlgorithm&)) {
    GemmAlgorithm algorithm = kTiles;
    change(algorithm);
    const auto made = tryMakeSpec(kLinear, algorithm, GpuTarget::gfx942);
    EXPECT_TRUE(made) << made.message();
    return made.value;
}

constexpr GemmSpec kExact = makeSpec(kLinear, kTiles, GpuTarget::gfx942);

TEST(GemmProblem, UnpaddedKernelsSayWhatDoesNotFit) {
    EXPECT_TRUE(canRun(kExact, {256, 128, 64}));
    EXPECT_TRUE(refused(canRun(kExact, {100, 128, 64}), "without pad_m (100 and 128)"));
    EXPECT_TRUE(refused(canRun(kExact, {128, 72, 64}), "without pad_n (72 and 128)"));
    EXPECT_TRUE(refused(canRun(kExact, {128, 128, 50}), "without pad_k (50 and 32)"));
    EXPECT_TRUE(refused(canRun(kExact, {.m = 128, .n = 128, .k = 32, .rhs_stride = 36}),
                        "'w' has stride 36"));
    EXPECT_TRUE(refused(canRun(kExact, {.m = 128, .n = 128, .k = 32, .alignment = 8}), "to 8"));
    EXPECT_TRUE(
        refused(canRun(kExact, {.m = 128, .n = 128, .k = 32, .out_stride = 64}), "overlap"));
    EXPECT_TRUE(refused(canRun(kExact, {-128, 128, 32}), "out of range"));
}

TEST(GemmProblem, GridLimits) {
    EXPECT_TRUE(refused(canRun(kExact, {128 << 12, 128 << 12, 32}), "2^32"));
    EXPECT_TRUE(canRun(kExact, {128 << 12, (128 << 12) - 128, 32}));
    EXPECT_TRUE(refused(canRun(kExact, {128, 128, 32, 65536}), "65535"));
}

TEST(GemmProblem, GridsAndWorkspace) {
    const GemmProblem problem{384, 256, 4096, 5};
    EXPECT_EQ(launchPlan(kExact, problem, 10).grids[0], (GridDim{6, 1, 5}));
    EXPECT_EQ(launchPlan(kExact, problem, 10).workspace_bytes, 0);
    EXPECT_EQ(launchPlan(kExact, {0, 128, 32}, 10).passes, 0);

    const LaunchPlan split = launchPlan(specWith([](GemmAlgorithm& algorithm) {
                                            algorithm.k_batch = 4;
                                            algorithm.tile_partitioner = TilePartitioner::Direct;
                                        }),
                                        problem, 10);
    EXPECT_EQ(split.grids, (std::array{GridDim{3, 2, 20}, GridDim{3, 2, 5}}));
    EXPECT_EQ(split.workspace_bytes, 384 * 256 * 5 * 4 * 4);

    const LaunchPlan stream = launchPlan(specWith([](GemmAlgorithm& algorithm) {
                                             algorithm.tile_partitioner = TilePartitioner::StreamK;
                                         }),
                                         problem, 10);
    EXPECT_EQ(stream.passes, 2);
    EXPECT_EQ(stream.grids[0], GridDim{20});
}

} // namespace
} // namespace rocm_ck::test
