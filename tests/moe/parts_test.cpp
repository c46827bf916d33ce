// The operators around the experts' products, through their single calls.
#include "check/moe/reference.hpp"
#include "far_memory.hpp"

#include <rocm_ck/moe.hpp>

namespace rocm_ck::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

TEST(MoeSort, ListsEachChoiceOnceForAnyNumberOfTokens) {
    for (const Numbers& pattern : {Numbers{1}, Numbers{2, 0, 1, 1, 2, -1, 0}})
        for (std::int64_t tokens = 0; tokens <= 130; ++tokens) {
            Array ids(I32, {tokens, 2}, pattern), offsets(I32, {4});
            Array sorted(I32, {2 * tokens}), places(I32, {2 * tokens});
            ASSERT_THAT(runMoeSort(catalog(), device(), {ids, sorted, offsets, places}),
                        Succeeds());
            const host::moe::Sorted expected = host::moe::sortChoices(ids.values(), 3, 0);
            Numbers listed = sorted.values();
            ASSERT_EQ(listed, expected.sorted);
            ASSERT_EQ(offsets.values(), expected.offsets);
            ASSERT_EQ(places.values(), expected.places);
            Numbers each(listed.size());
            std::iota(each.begin(), each.end(), 0);
            std::ranges::sort(listed);
            ASSERT_EQ(listed, each);
        }
}

TEST(MoeSort, PutsOtherIdsLast) {
    const Array ids(I64, {3, 2}, {9, 3, 8, 9, 0x1p32 + 8, 8});
    Array sorted(I32, {6}), offsets(I32, {3});
    ASSERT_THAT(runMoeSort(catalog(), device(), {ids, sorted, offsets, {}, 8}), Succeeds());
    EXPECT_THAT(sorted.values(), ElementsAre(2, 5, 0, 3, 1, 4));
    EXPECT_THAT(offsets.values(), ElementsAre(0, 2, 4));
    EXPECT_THAT(runMoeSort(catalog(), device(), {ids, Array(I32, {5}), offsets}),
                IsRefused("'sorted' is 5, not 6"));
}

TEST(TopkSigmoid, TheBiasAndTheGroupsChooseButDoNotWeigh) {
    // The best expert, 0, is in the worst group.
    const Array x(FP32, {1, 6}, {9, -9, 0, 0, std::log(3), 0});
    const Array bias(FP32, {6}, {0, 0, 0.1, 0.4, 0, 0});
    Array weights(FP32, {1, 2}), indices(I32, {1, 2});
    TopkSigmoidCall call{x, weights, indices, bias, 3, 2, true, 2.5F};
    ASSERT_THAT(runTopkSigmoid(catalog(), device(), call), Succeeds());
    EXPECT_THAT(indices.values(), ElementsAre(3, 4));
    EXPECT_THAT(weights.values(), ElementsAre(DoubleNear(1, 1e-5), DoubleNear(1.5, 1e-5)));
    call.groups = 4;
    EXPECT_THAT(runTopkSigmoid(catalog(), device(), call), IsRefused("4 for the 6 of 'x'"));
    call.groups = 6;
    call.top_groups = 1;
    EXPECT_THAT(runTopkSigmoid(catalog(), device(), call),
                IsRefused("room for 2, and the top groups have 1"));
}

TEST(Tokens, AreLookedUpAndChosen) {
    const Array table(BF16, {3, 2}, {1, -0.0, 3, 4, 6, 6}), ids(I32, {4}, {1, 0, 3, 2});
    Array rows(BF16, {4, 2}), chosen(I32, {4});
    ASSERT_THAT(runEmbedding(catalog(), device(), {table, ids, rows}), Succeeds());
    EXPECT_THAT(rows.values(), ElementsAre(3, 4, 1, 0, 0, 0, 6, 6));
    EXPECT_TRUE(std::signbit(rows.values()[3]));
    ASSERT_THAT(runReduce(catalog(), device(), {ReduceOp::ArgMax, rows, chosen}), Succeeds());
    EXPECT_THAT(chosen.values(), ElementsAre(1, 0, 0, 0));
    EXPECT_THAT(runEmbedding(catalog(), device(), {table, ids, Array(BF16, {4, 3})}),
                IsRefused("'y' is 4x3, not 4x2"));
}

/// The workspace of fused_moe is packed, so its stages get their far rows here.
TEST(Stages, RowsMayLiePast32Bits) {
    FarMemory memory;
    if (!memory)
        GTEST_SKIP() << "there is no room for 16 GiB";
    const Numbers some{1, -2, 0.5, 3, 0, -1, 0.25};
    const Array x(BF16, {3, 16}, some), ids(I32, {3, 1}, {2, 0, 1});
    const auto expectSame = [&](DataType dtype, const Lengths& shape, auto run) {
        Array packed(dtype, shape);
        const TypedTensor far = memory.spread(packed);
        ASSERT_THAT(run([](const TypedTensor& tensor) { return tensor; }, packed), Succeeds());
        ASSERT_THAT(run([&](const TypedTensor& tensor) { return memory.spread(tensor); }, far),
                    Succeeds());
        EXPECT_EQ(FarMemory::gather(far), packed.values());
    };
    const Array smooth(FP32, {3, 16}, {1, 2, 3, 4, 5}), scale(FP32, {3, 1});
    expectSame(I8, {3, 1, 16}, [&](auto placed, const TypedTensor& y) {
        return runMoeSmoothquant(catalog(), device(),
                                 {placed(x), placed(ids), placed(smooth), y, placed(scale)});
    });
    expectSame(BF16, {3, 16}, [&](auto placed, const TypedTensor& y) {
        return runEmbedding(catalog(), device(), {placed(x), placed(ids), y});
    });
    const Array w(BF16, {3, 1, 8, 16}, some), offsets(I32, {4}, {0, 1, 1, 3});
    expectSame(BF16, {3, 8}, [&](auto placed, const TypedTensor& c) {
        NamedOperation product(catalog(), "fused_moe_gemm");
        product.bind("a", placed(x)).bind("w", placed(w)).bind("offsets", offsets).bind("c", c);
        return product.runOnce(device(), nullptr);
    });
    expectSame(FP8_OCP, {3, 16}, [&](auto placed, const TypedTensor& y) {
        return runBlockQuant(catalog(), device(), {placed(x), y, placed(scale)});
    });
}

TEST(Primitives, IntegerAtomicsLoseNoUpdate) {
    const Result<Kernel> kernel = catalog().load(device(), "atomics");
    if (!kernel && device().name() != "cpu")
        GTEST_SKIP() << kernel.message();
    const Numbers start{0, 0, 0, -1, 0, 0, 0, 0};
    Array narrow(I32, {8}, start), wide(I64, {8}, start);
    ASSERT_THAT(kernel.value().launch({.grid = {4}, .block = {64}}, narrow.data, wide.data),
                Succeeds());
    constexpr double kSum = 256 * (155 - 100) / 2.0;
    for (Array* cells : {&narrow, &wide}) {
        const double unit = cells == &wide ? 0x1p32 : 1;
        const double bits = cells == &wide ? 1 : 255;
        const Numbers seen = cells->values();
        // Every value that was exchanged in is either still there, or was taken out once.
        EXPECT_THAT(seen, ElementsAre(kSum * unit, -100 * unit, 155 * unit, -1 - bits, bits,
                                      kSum * unit - seen[6], testing::_, 3 * 256));
    }
}

} // namespace
} // namespace rocm_ck::test
