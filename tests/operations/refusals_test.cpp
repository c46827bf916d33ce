// Arguments that would give a wrong result are refused, and those that only look alike are not.
#include "arrays.hpp"

#include <rocm_ck/attention.hpp>
#include <rocm_ck/gemm_spec.hpp>

#include <random>
#include <set>

namespace rocm_ck::test {
namespace {

constexpr auto kPlain = makeRequest(Signature{.dtype = FP16, .ops = {GemmOp{"a", "b", "c"}}});
constexpr auto kGroups =
    makeRequest(Signature{.dtype = FP16, .ops = {GemmOp{"a", "b", "c", FP32, "offsets"}}});

const std::uint16_t* halves(const Array& array) {
    return static_cast<const std::uint16_t*>(array.data);
}

TEST(Refusals, ArgumentsOfAnotherOperationOrDtype) {
    const Array in(FP16, {8, 8}, {1}), out(FP16, {8, 8});
    Arguments arguments(kPlain);
    arguments.tensor("a", in.data, {8, 8})
        .tensor("b", in.data, {8, 8})
        .tensor("c", FP16, out.data, {8, 8}, {8, 1});
    EXPECT_THAT(catalog().load(device(), "gemm_f16_small")->launch(arguments), Succeeds());
    EXPECT_THAT(catalog().load(device(), "gemm_bf16_small")->launch(arguments),
                IsRefused("another operation"));
    EXPECT_THAT(catalog()
                    .load(device(), kPlain)
                    ->launch(arguments.tensor("a", BF16, in.data, {8, 8}, {8, 1})),
                IsRefused("'a' is FP16 but was given as BF16"));
}

TEST(Refusals, GroupsWithoutWeightsOfTheirOwn) {
    const Array in(FP16, {2, 8, 8}, {1}), out(FP16, {8, 8}), offsets(I32, {6}, {0, 3, 8});
    const Kernel kernel = catalog().load(device(), kGroups).value();
    Arguments arguments(kGroups);
    arguments.tensor("a", in.data, {8, 8})
        .tensor("b", in.data, {8, 8})
        .tensor("c", out.data, {8, 8})
        .tensor("offsets", offsets.data, {3})
        .batchCount(2);
    EXPECT_THAT(kernel.launch(arguments), IsRefused("needs a batch stride"));
    EXPECT_THAT(kernel.launch(arguments.batchStride("b", 64)), Succeeds());
    EXPECT_THAT(kernel.launch(Arguments(arguments).tensor("b", in.data, {8, 8, 2}, {1, 8, 64})),
                IsRefused("too many dimensions"));
    EXPECT_THAT(kernel.launch(Arguments(arguments).tensor("offsets", offsets.data, {3}, {2})),
                IsRefused("stride of 1"));
}

TEST(Refusals, AShapeThatWasAcceptedIsCheckedAgainstItsNewPointers) {
    const Array memory(FP16, {8, 8, 8}, {1});
    const Kernel kernel = catalog().load(device(), "gemm_f16_small").value();
    const auto launch = [&](const void* a, const void* c, long_index_t pitch = 8) {
        return kernel.launch(Arguments(kPlain)
                                 .tensor("a", a, {8, 8}, {pitch, 1})
                                 .tensor("b", halves(memory), {8, 8})
                                 .tensor("c", c, {8, 8}, {pitch, 1}));
    };
    // All on multiples of 16 bytes and no more, so that only their distances differ.
    const auto place = [&](int index) { return halves(memory) + 8 + 16 * index; };
    EXPECT_THAT(launch(place(8), place(16)), Succeeds());
    EXPECT_THAT(launch(place(8), place(12)), Succeeds());
    for (const int overlapping : {3, 5, 8, 11})
        EXPECT_THAT(launch(place(8), place(overlapping)), IsRefused("overlaps another"));
    EXPECT_THAT(launch(place(8), nullptr), IsRefused("null pointer"));
    EXPECT_THAT(launch(place(8), reinterpret_cast<const char*>(place(16)) + 1),
                IsRefused("not aligned"));
    EXPECT_THAT(launch(place(8), place(16), 4), IsRefused("overlaps itself"));

    // Interleaved rows are accepted at one distance, which says nothing about another.
    EXPECT_THAT(launch(place(8), place(9), 32), Succeeds());
    EXPECT_THAT(launch(place(9), place(10), 32), Succeeds());
    EXPECT_THAT(launch(place(8), place(10), 32), IsRefused("overlaps another"));
}

TEST(Refusals, OutputsThatOverlap) {
    const Array in(FP16, {8, 8}, {1});
    Array wide(FP16, {8, 16}, {1});
    const auto columns = [&](int first) {
        return TypedTensor{halves(wide) + first, FP16, {8, 8}, {16, 1}};
    };
    const auto gemm = [](const GemmCall& call) { return runGemm(catalog(), device(), call); };
    EXPECT_THAT(gemm({in, in.transposed(), in}),
                IsRefused("overlaps another tensor ('A' and 'C')"));
    EXPECT_THAT(gemm({columns(1), in.transposed(), columns(8)}), IsRefused("overlaps another"));
    EXPECT_THAT(gemm({in, in.transposed(), columns(0), {EpilogueOp::Add}, {columns(1)}}),
                IsRefused("'C' and 'D0'"));
    EXPECT_THAT(gemm({in, in.transposed(), {wide.data, FP16, {2, 8, 8}, {4, 8, 1}}}),
                IsRefused("overlaps itself"));
    EXPECT_THAT(runReduce(catalog(), device(), {ReduceOp::Sum, in, {in.data, FP32, {8}, {1}}}),
                IsRefused("'x' and 'y'"));
    EXPECT_THAT(runElementwise(catalog(), device(), {ElementwiseOp::Copy, in.transposed(), in}),
                IsRefused("'x' and 'y'"));

    // Two halves of one buffer, adding to the output, and a map in place.
    ASSERT_THAT(gemm({columns(0), in.transposed(), columns(8), {EpilogueOp::Add}, {columns(8)}}),
                Succeeds());
    ASSERT_THAT(runElementwise(catalog(), device(), {ElementwiseOp::Add, wide, wide, wide}),
                Succeeds());
    EXPECT_EQ(wide.values()[7], 2);
    EXPECT_EQ(wide.values()[8], 18);
}

TEST(Refusals, AttentionsOutputsAmongTheOtherTensors) {
    const Array in(FP16, {1, 1, 2, 64}, {1}), out(FP16, {1, 1, 2, 64}), lse(FP32, {1, 1, 2}),
        packed(FP16, {2, 3, 64});
    const auto part = [&](int number) {
        return TensorArg{halves(packed) + 64L * number, {1, 1, 2, 64}, {0, 0, 192, 1}};
    };
    Attention attention{
        .q = in.arg(), .k = in.arg(), .v = in.arg(), .out = out.arg(), .lse = lse.arg()};
    ASSERT_THAT(runAttention(catalog(), device(), attention), Succeeds());
    const auto backward = [&](const AttentionGradients& gradients) {
        return runAttentionBackward(catalog(), device(), attention, gradients);
    };
    EXPECT_THAT(backward({in.arg(), part(0), part(1), part(2)}), Succeeds());
    EXPECT_THAT(backward({in.arg(), part(1), part(1), part(2)}), IsRefused("'DQ' and 'DK'"));
    EXPECT_THAT(
        backward(
            {in.arg(), part(0), part(1), part(2), {}, false, const_cast<void*>(packed.data), 1024}),
        IsRefused("workspace overlaps"));
    attention.out.strides[2] = 8;
    EXPECT_THAT(runAttention(catalog(), device(), attention), IsRefused("overlaps itself"));

    const TensorArg queries{nullptr, {0, 1, 2, 64}, {128, 128, 64, 1}};
    const TensorArg keys{nullptr, {0, 1, 300, 64}, {0, 0, 64, 1}};
    attention = {
        .q = queries, .k = keys, .v = keys, .out = queries, .lse = {nullptr, {0, 1, 2}, {2, 2, 1}}};
    EXPECT_THAT(backward({queries, queries, keys, keys, {}, true}), Succeeds());
}

TEST(Refusals, NamesAndValuesThatAnOperationLacks) {
    const auto made = [](const char* name, const std::vector<std::string>& fields) {
        return NamedOperation(catalog(), name, fields);
    };
    const auto refusal = [](const NamedOperation& operation) { return operation.query("cpu"); };
    const Array x(FP16, {2, 3});
    EXPECT_THAT(refusal(made("gemmm", {})), IsRefused("there are three_steps, "));
    EXPECT_THAT(refusal(made("gemm", {"dtpye=FP16"})), IsRefused("'dtpye=FP16'"));
    EXPECT_THAT(refusal(made("gemm", {"dtype=FP16", "dtype=BF16"})), IsRefused("repeated"));
    EXPECT_THAT(refusal(made("gemm", {"b_layout=rows"})), IsRefused("it takes Row Col"));
    EXPECT_THAT(refusal(made("gemm", {"b_group_size=-1"})), IsRefused("it takes a count"));
    EXPECT_THAT(refusal(made("gemm", {"epilogue=Add Add Add"})), IsRefused("maximum 2 D tensors"));
    EXPECT_THAT(refusal(made("gemm", {"a_dtype=FP32"})), IsRefused("cannot be multiplied"));
    EXPECT_THAT(refusal(made("gemm", {}).bind("bias", x)), IsRefused("it has A, B, C"));
    EXPECT_THAT(refusal(made("gemm", {}).bind("A", x)), IsRefused("'B' was not bound"));
    EXPECT_THAT(refusal(made("gemm", {"dtype=BF16"}).bind("A", x)),
                IsRefused("'A' is BF16 but was given as FP16"));
    EXPECT_THAT(refusal(made("reduce", {}).bind("x", Array(FP16, {2, 3, 4}))),
                IsRefused("3 dimensions, but takes 2"));
    EXPECT_THAT(refusal(made("reduce", {}).bind("x", {x.data, FP16, {2, 1L << 31}, {0, 0}})),
                IsRefused("above 2^31"));
    EXPECT_THAT(refusal(made("attention", {"mask=GENERIC"}).set("window_left", 1L << 32)),
                IsRefused("cannot hold"));
    EXPECT_THAT(refusal(made("attention", {"mask=GENERIC"}).set("window_left", 1.5)),
                IsRefused("is an integer"));
    EXPECT_THAT(runGemm(catalog(), device(),
                        {Array(FP16, {2, 1, 1}), Array(FP16, {3, 1, 1}), Array(FP16, {2, 1, 1})}),
                IsRefused("'B' has a batch of 3, not 2"));
}

TEST(Overlap, AgreesWithCountingTheBytes) {
    std::mt19937_64 random(7);
    const auto make = [&](std::multiset<std::uint64_t>& bytes) {
        detail::Footprint tensor{};
        tensor.element = 1U << random() % 3;
        tensor.first = 1000 + random() % 24 * tensor.element;
        std::vector starts = {tensor.first};
        for (const std::size_t rank = random() % 4; tensor.rank < rank; ++tensor.rank) {
            const auto [step, last] =
                tensor.dimensions[tensor.rank] = {random() % 20 * tensor.element, 1 + random() % 3};
            for (std::size_t i = 0, before = starts.size(); i < before * last; ++i)
                starts.push_back(starts[i] + step);
        }
        for (const std::uint64_t start : starts)
            for (std::uint64_t byte = 0; byte < tensor.element; ++byte)
                bytes.insert(start + byte);
        tensor.end = *bytes.rbegin() + 1;
        return tensor;
    };
    int interleaved = 0;
    for (int trial = 0; trial < 5000; ++trial) {
        std::multiset<std::uint64_t> of_a, of_b;
        const detail::Footprint a = make(of_a), b = make(of_b);
        const bool shared =
            std::ranges::any_of(of_a, [&](std::uint64_t byte) { return of_b.contains(byte); });
        ASSERT_EQ(detail::overlap(a, b), shared) << trial;
        ASSERT_EQ(detail::overlapsItself(a), std::ranges::adjacent_find(of_a) != of_a.end())
            << trial;
        interleaved += !shared && a.first < b.end && b.first < a.end ? 1 : 0;
    }
    EXPECT_GT(interleaved, 500);
}

} // namespace
} // namespace rocm_ck::test
