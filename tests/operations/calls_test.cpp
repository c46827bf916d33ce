// Operations by name, and in one call.
#include "arrays.hpp"

#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::test {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> argumentsOf(const char* name, const std::vector<std::string>& fields) {
    rocm_ck_records* records = nullptr;
    Status(rocm_ck_operation_arguments(NamedOperation(catalog(), name, fields).handle(), &records))
        .orThrow();
    return detail::takeRecords<std::string>(records, [](auto field) {
        return field("kind") + " " + field("name") + " " + field("dtype") + " [" + field("shape") +
               "]" + field("default");
    });
}

TEST(Calls, GemmWithABiasAndAnActivation) {
    const Array a(FP16, {2, 3}, {1, 2, 3, -4, -5, -6}), weights(FP16, {2, 3}, {1, 0, 0, 0, 1, 1});
    const Array bias(FP16, {2}, {5, 0.5});
    Array c(FP16, {2, 2});
    ASSERT_THAT(runGemm(catalog(), device(),
                        {a, weights.transposed(), c, {EpilogueOp::Add, EpilogueOp::Relu}, {bias}}),
                Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(6, 5.5, 1, 0));
}

TEST(Calls, GemmFindsLayoutsAndBatchesInTheStrides) {
    const Array a(FP16, {2, 1, 2}, {1, 2, 3, 4}), row_major(FP16, {2, 2}, {1, 10, 100, 0});
    Array c(FP16, {2, 1, 2});
    const GemmCall call{a, row_major, c};
    EXPECT_THAT(operationOf(catalog(), call).query(device().name()).kernel,
                HasSubstr("gemm_f16_row_rhs_"));
    ASSERT_THAT(runGemm(catalog(), device(), call), Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(201, 10, 403, 30));
}

TEST(Calls, GemmWithGroupsAndWithScales) {
    const Array a(FP16, {3, 1}, {1, 2, 3}), experts(FP16, {2, 1, 1}, {10, 100}),
        offsets(I32, {3}, {0, 1, 3});
    Array c(FP16, {3, 1});
    ASSERT_THAT(
        runGemm(catalog(), device(), {.a = a, .b = experts, .c = c, .group_offsets = offsets}),
        Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(10, 200, 300));

    // Each column keeps its two scales side by side, as checkpoints do.
    const Array ones(FP16, {1, 256}, {1}), nibbles(I4, {2, 256}, {1}),
        scales(FP16, {2, 2}, {1, 2, 0.5, 0});
    Array sums(FP16, {1, 2});
    ASSERT_THAT(
        runGemm(
            catalog(), device(),
            {.a = ones, .b = nibbles.transposed(), .c = sums, .b_scales = {scales.transposed()}}),
        Succeeds());
    EXPECT_THAT(sums.values(), ElementsAre(384, 64));
}

TEST(Calls, GemmInEveryLayoutWithAlphaAndBeta) {
    for (const DataType dtype : {FP16, BF16}) {
        const Array a(dtype, {2, 2}, {1, 2, 3, 4}), a_by_columns(dtype, {2, 2}, {1, 3, 2, 4});
        const Array b(dtype, {2, 2}, {1, 0, 2, 1}), b_by_columns(dtype, {2, 2}, {1, 2, 0, 1});
        for (const TypedTensor& lhs : {TypedTensor(a), a_by_columns.transposed()})
            for (const TypedTensor& rhs : {TypedTensor(b), b_by_columns.transposed()}) {
                Array c(dtype, {2, 2}, {NAN});
                ASSERT_THAT(runGemm(catalog(), device(), {.a = lhs, .b = rhs, .c = c, .alpha = 2}),
                            Succeeds());
                EXPECT_THAT(c.values(), ElementsAre(10, 4, 22, 8));
                ASSERT_THAT(runGemm(catalog(), device(), {.a = lhs, .b = rhs, .c = c, .beta = -2}),
                            Succeeds());
                EXPECT_THAT(c.values(), ElementsAre(-15, -6, -33, -12));
                ASSERT_THAT(runGemm(catalog(), device(), {lhs, rhs, c}), Succeeds());
                EXPECT_THAT(c.values(), ElementsAre(5, 2, 11, 4));
            }
    }
}

TEST(Calls, GemmWithSwiglu) {
    // The gates are 20 and 0, for which silu gives 20 and 0 in fp16.
    const Array a(FP16, {1, 1}, {2}), weights(FP16, {4, 1}, {10, 3, 0, 7}), odd(FP16, {3, 1}, {1});
    Array c(FP16, {1, 2});
    ASSERT_THAT(runGemm(catalog(), device(), {a, weights.transposed(), c, {EpilogueOp::Swiglu}}),
                Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(120, 0));
    EXPECT_THAT(
        runGemm(catalog(), device(), {a, odd.transposed(), c, {EpilogueOp::Swiglu}}).message(),
        HasSubstr("N must be even"));
}

TEST(Calls, GemmWithScalesOfTokensAndChannelsAndWithZeroPoints) {
    const Array a(I8, {2, 3}, {1, 2, 3, -1, 0, 0}), weights(I8, {2, 3}, {1, 1, 1, 2, 0, 0});
    const Array tokens(FP32, {2, 1}, {0.5, 4}), channels(FP32, {1, 2}, {1, 10});
    Array c(BF16, {2, 2});
    ASSERT_THAT(runGemm(catalog(), device(),
                        {.a = a,
                         .b = weights.transposed(),
                         .c = c,
                         .a_scales = {tokens, kWholeDepth},
                         .b_scales = {channels, kWholeDepth}}),
                Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(3, 10, -4, -80));

    const Array ones(BF16, {1, 256}, {1}), nibbles(I4, {2, 256}, {1});
    const Array scales(BF16, {2, 2}, {1, 1, 2, 1}), zeros(BF16, {2, 2}, {1, -8, 3, 7});
    Array sums(BF16, {1, 2});
    ASSERT_THAT(runGemm(catalog(), device(),
                        {.a = ones,
                         .b = nibbles.transposed(),
                         .c = sums,
                         .b_scales = {.values = scales, .zero_points = zeros}}),
                Succeeds());
    EXPECT_THAT(sums.values(), ElementsAre(-512, 384));
}

TEST(Calls, TheOtherFamilies) {
    const Array x(FP32, {1, 4}, {1, -1, 1, 3}), weight(FP32, {4}, {2});
    Array y(FP32, {1, 4}), total(FP32, {1}), best(FP32, {1, 1}), index(I32, {1, 1});
    ASSERT_THAT(
        runRowwise(catalog(), device(),
                   {.op = RowwiseOp::RmsNorm, .x = x, .y = y, .weight = weight, .epsilon = 1}),
        Succeeds());
    EXPECT_THAT(y.values()[3], DoubleNear(3, 1e-5));
    ASSERT_THAT(runReduce(catalog(), device(), {ReduceOp::Sum, x, total}), Succeeds());
    EXPECT_THAT(total.values(), ElementsAre(4));
    ASSERT_THAT(runTopkSoftmax(catalog(), device(), {x, best, index, true}), Succeeds());
    EXPECT_THAT(index.values(), ElementsAre(3));
    ASSERT_THAT(runElementwise(catalog(), device(), {ElementwiseOp::Mul, x, y, x}), Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(1, 1, 1, 9));

    const Array matrix(BF16, {2, 3}, {1, 2, 3, 4, 5, 6});
    Array flipped(BF16, {3, 2});
    ASSERT_THAT(
        runElementwise(catalog(), device(), {ElementwiseOp::Copy, matrix.transposed(), flipped}),
        Succeeds());
    EXPECT_THAT(flipped.values(), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST(Calls, EmptyTensorsMayBeNull) {
    const Array weights(FP16, {8, 8}, {1});
    Array c(FP16, {4, 8});
    const auto none = [](Lengths lengths, Lengths strides) {
        return TypedTensor{nullptr, FP16, std::move(lengths), std::move(strides)};
    };
    EXPECT_THAT(runGemm(catalog(), device(), {none({4, 0}, {1, 1}), none({0, 8}, {1, 1}), c}),
                Succeeds());
    EXPECT_THAT(c.values(), Each(0));
    EXPECT_THAT(runGemm(catalog(), device(),
                        {none({0, 8}, {8, 1}), weights.transposed(), none({0, 8}, {8, 1})}),
                Succeeds());
    EXPECT_THAT(
        runGemm(catalog(), device(),
                {none({0, 4, 8}, {32, 8, 1}), weights.transposed(), none({0, 4, 8}, {32, 8, 1})}),
        Succeeds());
    EXPECT_THAT(runRowwise(catalog(), device(),
                           {RowwiseOp::Softmax, none({0, 8}, {8, 1}), none({0, 8}, {8, 1})}),
                Succeeds());
    EXPECT_THAT(runElementwise(catalog(), device(),
                               {ElementwiseOp::Copy, none({3, 0}, {1, 1}), none({3, 0}, {1, 1})}),
                Succeeds());
    EXPECT_THAT(runGemm(catalog(), device(), {none({4, 8}, {8, 1}), weights.transposed(), c}),
                IsRefused("null pointer ('A'"));
}

TEST(Calls, ListTheirFieldsAndArguments) {
    rocm_ck_records* records = nullptr;
    ASSERT_EQ(rocm_ck_list_operations(catalog().handle(), &records), ROCM_CK_OK);
    const auto fields = detail::takeRecords<std::string>(records, [](auto field) {
        return field("operation") + " " + field("field") + "=" + field("default") + ": " +
               field("choices");
    });
    EXPECT_THAT(fields, Contains("gemm b_layout=Col: Row Col Auto"));
    EXPECT_THAT(fields, Contains("attention_backward mode=BATCH: BATCH GROUP"));
    EXPECT_THAT(fields, Contains("three_steps reverse=0: 0 1"));

    EXPECT_THAT(argumentsOf("gemm", {"b_dtype=i4", "b_group_size=64", "grouped=true"}),
                ElementsAre("input A FP16 [m, k]", "input B I4 [k, n]", "output C FP16 [m, n]",
                            "input offsets I32 [batch+1]", "input B_scale FP32 [k/64, n]"));
    EXPECT_THAT(argumentsOf("rowwise", {"op=RmsNorm"}), Contains("scalar epsilon FP32 []1e-05"));
    EXPECT_THAT(argumentsOf("attention_backward", {}),
                Contains("output DQ FP16 [batch, heads_q, seqlen_q, hdim_q]"));
}

TEST(Calls, FieldsMakeTheOperationThatASignatureDoes) {
    constexpr auto kRequest = makeRequest(
        Signature{.tensors = {Tensor{.name = "A", .dtype = FP8_OCP, .quantize = mxScales("As")},
                              Tensor{.name = "B", .dtype = FP4, .quantize = mxScales("Bs")},
                              Tensor{"bias", FP32}, Tensor{"AB", BF16}, Tensor{"sum", BF16},
                              Tensor{"C", BF16}},
                  .ops = {GemmOp{"A", "B", "AB"}, AddOp{"AB", "bias", "sum"}, GeluOp{"sum", "C"}}},
        {true, true});
    const char* const texts[] = {
        "a_dtype=FP8_OCP",    "b_dtype=FP4",           "c_dtype=BF16",         "d0_dtype=FP32",
        "a_scale_dtype=E8M0", "a_group_size=32",       "b_scale_dtype=E8M0",   "b_group_size=32",
        "epilogue=Add, Gelu", "preshuffled_weights=1", "preshuffled_scales=1", nullptr};
    RequestFields fields(texts, Rules{});
    GemmSpec spec{};
    ASSERT_TRUE(Family<GemmSpec>::fromFields(fields, spec, Rules{}));
    EXPECT_EQ(operationKey(spec), kRequest.operation_key);
}

TEST(Calls, AUsersFamilyRunsItsStepsWithNewArgumentsEachTime) {
    const Array x(FP32, {3}, {1, 2, 3}), other(FP32, {2}, {0, 9}), workspace(FP32, {3});
    Array y(FP32, {3}), shorter(FP32, {2});
    void* room = const_cast<void*>(workspace.data);
    NamedOperation steps(catalog(), "three_steps", {"reverse=1"});
    EXPECT_THAT(steps.bind("x", x).bind("y", y).prepare(device(), 12),
                IsRefused("'factor' was not set"));
    EXPECT_THAT(steps.set("factor", 2).prepare(device()).message(),
                HasSubstr("12 bytes of workspace"));
    EXPECT_THAT(steps.run(room, 12), IsRefused("not been prepared"));
    ASSERT_THAT(steps.prepare(device(), 12), Succeeds());
    EXPECT_EQ(steps.workspaceSize(), 12);
    EXPECT_THAT(steps.run(room, 8), IsRefused("workspace of 12 bytes, not 8"));
    ASSERT_THAT(steps.run(room, 12), Succeeds());
    EXPECT_THAT(y.values(), ElementsAre(8, 6, 4));

    EXPECT_THAT(steps.bind("x", other).run(room, 12), IsRefused("'y' is 3, not 2"));
    ASSERT_THAT(steps.bind("y", shorter).set("factor", 0.5).run(room, 12), Succeeds());
    EXPECT_THAT(shorter.values(), ElementsAre(5, 0.5));
}

TEST(Calls, AMissSaysWhatWasAskedFor) {
    const Array x(BF16, {1, 4});
    const Availability answer =
        operationOf(catalog(), ReduceCall{ReduceOp::Min, x, Array(FP32, {1})})
            .query(device().name());
    EXPECT_EQ(answer.code(), ROCM_CK_NO_KERNEL);
    EXPECT_THAT(answer.message(), HasSubstr("op=Min, dtype=BF16"));
}

} // namespace
} // namespace rocm_ck::test
