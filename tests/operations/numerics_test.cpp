// Huge, tiny, constant and masked inputs, and NaN. Each has an answer that needs no reference.
#include "arrays.hpp"

#include <rocm_ck/attention.hpp>

#include <cmath>

namespace rocm_ck::test {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

constexpr double kLargest = 0x1.fep127; ///< that bf16 holds

Numbers mapRow(RowwiseOp op, DataType dtype, std::int64_t cols, const Numbers& values,
               float epsilon = 1e-6F) {
    const Array x(dtype, {1, cols}, values), weight(dtype, {cols}, {1});
    Array y(dtype, {1, cols});
    runRowwise(catalog(), device(),
               {.op = op,
                .x = x,
                .y = y,
                .weight = op == RowwiseOp::Softmax ? TypedTensor{} : TypedTensor(weight),
                .epsilon = epsilon})
        .orThrow();
    return y.values();
}

TEST(Norms, AConstantRowHasNoSpread) {
    for (const DataType dtype : {FP32, BF16, FP16})
        for (const std::int64_t cols : {3, 768, 4095, 20000})
            for (const double value :
                 {14.1, -12345.678, dtype == FP16 ? 65504 : kLargest, dtype == FP16 ? 6e-8 : 1e-39})
                EXPECT_THAT(mapRow(RowwiseOp::LayerNorm, dtype, cols, {value}), Each(0))
                    << enumName(dtype) << " " << cols << " of " << value;
}

TEST(Norms, DoNotDependOnTheScale) {
    for (const DataType dtype : {FP32, BF16})
        for (const std::int64_t cols : {2, 1030})
            for (const double size : {kLargest, 0x1p70, 0x1p-60, 0x1p-70, 0x1p-130}) {
                SCOPED_TRACE(testing::Message()
                             << enumName(dtype) << " " << cols << " of " << size);
                EXPECT_THAT(mapRow(RowwiseOp::RmsNorm, dtype, cols, {size}, 0),
                            Each(DoubleNear(1, 1e-5)));
                for (const double other : {0.0, -size}) {
                    const Numbers y = mapRow(RowwiseOp::LayerNorm, dtype, cols, {size, other}, 0);
                    EXPECT_NEAR(y.front(), 1, 1e-5);
                    EXPECT_NEAR(y.back(), -1, 1e-5);
                }
            }
}

TEST(Rows, PassNanOnAndSoftmaxTakesAnyRange) {
    for (const RowwiseOp op : {RowwiseOp::LayerNorm, RowwiseOp::RmsNorm, RowwiseOp::Softmax})
        for (const DataType dtype : {FP32, FP16})
            EXPECT_THAT(mapRow(op, dtype, 3, {1, -NAN, 2}), Each(IsNan()));
    EXPECT_THAT(mapRow(RowwiseOp::Softmax, BF16, 4, {kLargest, -kLargest}),
                ElementsAre(0.5, 0, 0.5, 0));
    EXPECT_THAT(mapRow(RowwiseOp::Softmax, BF16, 4, {-kLargest}), Each(0.25));
}

TEST(Reductions, DoNotOverflowOnTheWay) {
    const auto reduce = [](ReduceOp op, const TypedTensor& x) {
        const Array workspace(FP32, {4096});
        Array y(FP32, {x.lengths[0]});
        runReduce(catalog(), device(), {op, x, y, const_cast<void*>(workspace.data), 16384})
            .orThrow();
        return y.values();
    };
    const Numbers cancelling = {kLargest, kLargest, -kLargest, -kLargest, kLargest};
    EXPECT_THAT(reduce(ReduceOp::Sum, Array(FP32, {1, 5}, cancelling)), Each(kLargest));
    EXPECT_THAT(reduce(ReduceOp::Sum, Array(BF16, {5, 17}, cancelling).transposed()),
                Each(kLargest));
    for (const double size : {kLargest, 0x1p-135})
        for (const std::int64_t cols : {100, 16384})
            EXPECT_THAT(reduce(ReduceOp::Mean, Array(FP32, {1, cols}, {size})), Each(size));
}

TEST(TopK, PutsNanFirstWhateverItsSign) {
    for (const DataType dtype : {FP32, BF16, FP16})
        for (const std::int64_t cols : {3, 64})
            for (const bool is_negative : {false, true}) {
                const Array x(dtype, {1, cols}, {-HUGE_VAL, 1, -2});
                const std::uint32_t nan = is_negative ? 0xffffffff : 0x7fffffff;
                const auto size = static_cast<std::size_t>(dataTypeBits(dtype) / 8);
                Status(rocm_ck_upload(device().id(),
                                      static_cast<char*>(const_cast<void*>(x.data)) + 2 * size,
                                      reinterpret_cast<const char*>(&nan) + 4 - size, size))
                    .orThrow();
                Array weights(FP32, {1, 2}, {0}), indices(I32, {1, 2});
                runTopkSoftmax(catalog(), device(), {x, weights, indices, true}).orThrow();
                EXPECT_THAT(weights.values(), Each(IsNan()));
                EXPECT_THAT(indices.values(), ElementsAre(2, 1));
            }
}

TEST(Activations, TakeAnyRangeAndPassNanOn) {
    const Array x(BF16, {4}, {kLargest, -kLargest, 0x1p-120, NAN}), ones(BF16, {4}, {1});
    Array y(BF16, {4});
    for (const ElementwiseCall& call :
         {ElementwiseCall{ElementwiseOp::Gelu, x, y}, {ElementwiseOp::SiluMul, x, y, ones}}) {
        runElementwise(catalog(), device(), call).orThrow();
        EXPECT_THAT(y.values(), ElementsAre(kLargest, 0, 0x1p-121, IsNan()));
    }
}

/// One head of size 64, in which each row repeats one number.
struct Head {
    DataType dtype;
    std::int64_t queries, keys;
    Numbers q, k, v, d_out = {1}, bias = {};

    Array rows(std::int64_t count, const Numbers& of_rows = {}) const {
        Numbers all;
        for (const double value : of_rows)
            all.insert(all.end(), 64, value);
        return {dtype, {1, 1, count, 64}, all};
    }

    struct Results {
        Numbers out, d_q, d_k, d_v;
    };

    Results run() const {
        const Array of_q = rows(queries, q), of_k = rows(keys, k), of_v = rows(keys, v),
                    of_d_out = rows(queries, d_out);
        const Array lse(FP32, {1, 1, queries}),
            of_bias(dtype, {1, 1, queries, bias.empty() ? 0 : keys}, bias);
        Array out = rows(queries), d_q = rows(queries), d_k = rows(keys), d_v = rows(keys);
        const Attention attention{.dtype = dtype,
                                  .q = of_q.arg(),
                                  .k = of_k.arg(),
                                  .v = of_v.arg(),
                                  .out = out.arg(),
                                  .lse = lse.arg(),
                                  .bias_type =
                                      bias.empty() ? FmhaBiasType::NONE : FmhaBiasType::ELEMENTWISE,
                                  .bias = bias.empty() ? TensorArg{} : of_bias.arg()};
        runAttention(catalog(), device(), attention).orThrow();
        runAttentionBackward(catalog(), device(), attention,
                             {of_d_out.arg(), d_q.arg(), d_k.arg(), d_v.arg()})
            .orThrow();
        return {out.values(), d_q.values(), d_k.values(), d_v.values()};
    }
};

TEST(AttentionNumerics, OneKeyHasAllTheWeightWhateverItsScore) {
    for (const Head& head :
         {Head{BF16, 1, 1, {133120}, {133120}, {1}}, Head{BF16, 1, 1, {133120}, {-133120}, {1}},
          Head{FP16, 1, 1, {300}, {300}, {1}}, Head{FP16, 1, 1, {20000}, {20000}, {1}},
          Head{FP16, 1, 1, {5}, {4.25}, {1}}}) {
        const auto results = head.run();
        EXPECT_THAT(results.out, Each(1)) << head.q[0];
        EXPECT_THAT(results.d_v, Each(1)) << head.q[0];
    }
}

TEST(AttentionNumerics, AConstantMaskLeavesRowsUniform) {
    for (const std::int64_t length : {4, 256})
        for (const double mask : {-kLargest, -kLargest / 2, -1e9, -1e4, 1e9}) {
            const auto results = Head{BF16, length, length, {0}, {0}, {1, 3}, {1}, {mask}}.run();
            EXPECT_THAT(results.out, Each(2)) << length << " " << mask;
            EXPECT_THAT(results.d_v, Each(1)) << length << " " << mask;
        }
    // Only every other row is masked throughout, and the others see only the first of two keys.
    const auto mixed =
        Head{BF16, 2, 2, {0}, {0}, {1, 3}, {1}, {-kLargest, -kLargest, 0, -kLargest}}.run();
    EXPECT_THAT((Numbers{mixed.out[0], mixed.out[64], mixed.d_v[0], mixed.d_v[64]}),
                ElementsAre(2, 1, 1.5, 0.5));
}

TEST(AttentionNumerics, HugeValuesAndNan) {
    EXPECT_THAT((Head{BF16, 1, 300, {0}, {0}, {0x1p127}, {0}}.run().out), Each(0x1p127));
    EXPECT_THAT((Head{FP16, 2, 3, {1}, {1, NAN, 1}, {1}}.run().out), Each(IsNan()));
}

/// gfx90a flushes such numbers in fp16. device.lane_layouts runs this on a model of it.
TEST(AttentionNumerics, SmallProbabilitiesAndGradientsCount) {
    // The first key scores 10 above the 511 others, and only those have a value.
    Numbers k(512, 0), v(512, 1);
    k[0] = 1.25;
    v[0] = 0;
    const double small = 1 / (std::exp(10) + 511);
    const double out = 511 * small;
    const double d_out = 1.0 / 256;
    const auto results = Head{FP16, 32, 512, {1}, k, v, {d_out}}.run();
    const auto near = [](double expected) {
        return DoubleNear(expected, 0.01 * std::fabs(expected));
    };
    EXPECT_THAT(results.out, Each(near(out)));
    EXPECT_THAT(results.d_v.back(), near(32 * small * d_out));
    EXPECT_THAT(results.d_k.back(), near(32 * small * 64 * d_out * (1 - out) / 8));
    EXPECT_THAT(results.d_q, Each(near(-(1 - out) * 64 * d_out * out * 1.25 / 8)));
}

} // namespace
} // namespace rocm_ck::test
