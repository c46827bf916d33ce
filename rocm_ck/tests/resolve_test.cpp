#include "support.hpp"

#include <rocm_ck/resolve.hpp>

namespace rocm_ck::test {
namespace {

using enum DataType;

static_assert(BinaryOpLike<GemmOp> && !UnaryOpLike<GemmOp>);
static_assert(UnaryOpLike<ScaleOp> && !BinaryOpLike<ScaleOp> && !UnaryOpLike<std::monostate>);

TEST(Resolve, NumbersByFirstMentionAndPropagates) {
    constexpr auto resolved = resolve(kLinear);
    EXPECT_EQ(resolved.num_tensors, 6);
    EXPECT_EQ(resolved.tensorIndex("bias"), 3);
    EXPECT_EQ(resolved.findTensor("nothing"), -1);
    EXPECT_EQ(resolved.tensor("w").layout, Layout::Col);
    EXPECT_EQ(resolved.tensor("bias").rank, 2);
    EXPECT_EQ(resolved.tensor("y").layout, Layout::Row);
}

TEST(Resolve, PropagatesBackwardsAndLeavesUnreachedTensorsOpen) {
    constexpr auto resolved = resolve(
        {.dtype = FP16,
         .ops = {ReluOp{"raw", "mid"}, ReluOp{"mid", "B"}, kGemm, SoftmaxOp{"far", "away"}}});
    EXPECT_EQ(resolved.tensor("raw").layout, Layout::Col);
    EXPECT_EQ(resolved.tensor("far").rank, 0);
    EXPECT_EQ(resolved.tensor("away").layout, Layout::Auto);
}

TEST(Resolve, EntriesOverrideWithoutPropagating) {
    constexpr auto resolved = resolve(
        {.dtype = FP16,
         .tensors = {Tensor{"C", FP32, 3, Layout::Col}, Tensor{.name = "extra"}, Tensor{"C", BF16}},
         .ops = {kGemm, ReluOp{"C", "D"}}});
    EXPECT_EQ(resolved.tensor("C").dtype, BF16);
    EXPECT_EQ(resolved.tensor("C").rank, 3);
    EXPECT_EQ(resolved.tensor("D").layout, Layout::Row);
    EXPECT_EQ(resolved.tensor("D").dtype, FP16);
    EXPECT_EQ(resolved.tensorIndex("extra"), 4);
}

TEST(Resolve, QuantizationAddsItsScaleAndScalarsAreCompacted) {
    constexpr auto resolved =
        resolve({.dtype = FP16,
                 .tensors = {Tensor{.name = "B", .dtype = I4, .quantize = Quantization{"s"}}},
                 .scalars = {Scalar{}, Scalar{"alpha", FP64}},
                 .ops = {kGemm}});
    EXPECT_EQ(resolved.tensor("s").dtype, FP32);
    EXPECT_EQ(resolved.tensors[1].quantize.value_or(ResolvedQuantization{}).group_size, 128);
    EXPECT_EQ(resolved.scalarIndex("alpha"), 0);
    EXPECT_EQ(resolved.scalar("alpha").dtype, FP64);
}

TEST(Resolve, RunTimeMessagesGiveTheValues) {
    EXPECT_TRUE(refused(tryResolve({.dtype = FP16, .ops = {kGemm, AddOp{"C", "B", "D"}}}),
                        "conflicting layout for tensor ('B': Col and Row)"));
    EXPECT_TRUE(refused(tryResolve({.dtype = FP16, .ops = {ReluOp{"a", "b"}, ReluOp{"b", "a"}}}),
                        "'a' depends on itself"));
    Signature crowded{.dtype = FP16, .ops = {kGemm}};
    const std::string_view letters = "abcdefghijklmnopqrst";
    for (std::size_t i = 0; i < letters.size(); ++i)
        crowded.tensors[i].name = letters.substr(i, 1);
    EXPECT_TRUE(refused(tryResolve(crowded), "'r' is beyond the limit of 20"));
}

} // namespace
} // namespace rocm_ck::test
