// contraction, gemm_multi_abd and gemm_tf32.
#include "kernels.hpp"

#include <rocm_ck/contraction.hpp>

namespace rocm_ck::test {
namespace {

using testing::ElementsAre;

Numbers einsum(const char* equation, const TypedTensor& a, const TypedTensor& b,
               const Lengths& shape) {
    Array c(FP32, shape);
    EXPECT_THAT(runContraction(catalog(), device(), {equation, a, b, c}), Succeeds());
    return c.values();
}

TEST(Contraction, EquationsMeanWhatTheyMeanToEinsum) {
    const Array matrix(FP32, {2, 2}, {1, 2, 3, 4}), vector(FP32, {2}, {10, 100}),
        one(FP32, {1}, {2});
    EXPECT_THAT(einsum("ij, jk -> ki", matrix, matrix, {2, 2}), ElementsAre(7, 15, 10, 22));
    EXPECT_THAT(einsum("kj,ji", matrix, matrix, {2, 2}), ElementsAre(7, 15, 10, 22));
    EXPECT_THAT(einsum("i,j->ij", vector, vector, {2, 2}), ElementsAre(100, 1000, 1000, 10000));
    EXPECT_THAT(einsum("ii,i->i", matrix, vector, {2}), ElementsAre(10, 400));
    EXPECT_THAT(einsum("ij,i->", matrix, vector, {}), ElementsAre(730));
    EXPECT_THAT(einsum("ij,j->i", matrix, one, {2}), ElementsAre(6, 14));
    EXPECT_THAT(einsum("j,ij->ij", one, matrix, {2, 2}), ElementsAre(2, 4, 6, 8));
    EXPECT_THAT(einsum("ik,jk->ij", Array(FP32, {2, 0}), Array(FP32, {1, 0}), {2, 1}),
                ElementsAre(0, 0));
    EXPECT_THAT(einsum("bi,bj->bij", Array(FP32, {0, 2}), Array(FP32, {0, 2}), {0, 2, 2}),
                ElementsAre());
}

TEST(Contraction, AddsToItsOutputInPlaceAndReadsNothingWithABetaOfZero) {
    const Array a(FP16, {2}, {1, 2}), factor(FP16, {2}, {1, -1});
    Array c(FP16, {2});
    ASSERT_THAT(runContraction(catalog(), device(), {"i,i->i", a, a, c, {.addend = c, .beta = 0}}),
                Succeeds());
    ASSERT_THAT(runContraction(catalog(), device(), {"i,i->i", a, a, c, {c, factor, 10, 2}}),
                Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(12, -48));
}

TEST(Contraction, MistakesAreRefused) {
    const Array a(FP16, {2, 3}), b(FP16, {4, 5}), c(FP16, {2, 5});
    const auto with = [&](const char* equation) {
        return runContraction(catalog(), device(), {equation, a, b, c});
    };
    EXPECT_THAT(with("ij,jk->ik"), IsRefused("dimension 0 of 'b' is 4, and j is 3"));
    EXPECT_THAT(with("ij,lk->ki"), IsRefused("dimension 0 of 'c' is 2, and k is 5"));
    EXPECT_THAT(with("ijx,lk->ik"), IsRefused("'a' has 2 dimensions, but takes 3"));
    EXPECT_THAT(with("ij,lk->"), IsRefused("without a label must have length 1"));
    EXPECT_THAT(with("ij,lk->iz"), IsRefused("'z' in 'ij,lk->iz'"));
    EXPECT_THAT(with("ij,lk->ii"), IsRefused("stand once"));
    EXPECT_THAT(with("ij->ji"), IsRefused("two inputs"));
    EXPECT_THAT(with("...j,jk->...k"), IsRefused("labels are letters"));
    EXPECT_THAT(with("abcdefg,a->a"), IsRefused("at most 6"));
    const Array five(FP16, {2, 2, 2, 2, 2}), out(FP16, {2, 2, 2, 2, 2}), number(FP16, {}, {1});
    EXPECT_THAT(runContraction(catalog(), device(), {"abcde,->abcde", five, number, out}),
                Succeeds());
    EXPECT_THAT(runContraction(catalog(), device(), {"abcde,->edcba", five, number, out}),
                IsRefused("4 dimensions that do not merge"));
}

TEST(Contraction, RandomEquationsAndLayouts) {
    for (const InstalledKernel& kernel : kernelsNamed("contraction_")) {
        RandomTrials random(kernel.fingerprint);
        const bool is_bulk = isNamed(kernel, "modelled");
        // Few random layouts are a bulk kernel's own.
        const int count = is_bulk ? 200 : (isNamed(kernel, "_f32") ? 12 : 3);
        int taken = 0;
        for (int i = 0; i < count; ++i)
            taken += expectRight(kernel, random.contraction(is_bulk));
        EXPECT_GE(taken, is_bulk ? 5 : count) << kernel.name;
    }
}

TEST(GemmMultiAbd, ScalesInt8WeightsWhileItLoadsThem) {
    const Array a(BF16, {1, 2}, {1, 2}), shift(BF16, {1, 2}, {0, 1}), scales(BF16, {2}, {0.5, 2});
    const Array weights(I8, {2, 2}, {-128, 4, 1, 3});
    Array c(BF16, {1, 2});
    const TypedTensor by_column{scales.data, BF16, {2, 2}, {0, 1}};
    ASSERT_THAT(
        runGemmMultiAbd(catalog(), device(),
                        {{.values = a, .shift = shift}, {weights.transposed(), by_column}, c}),
        Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(-58, 20));
    EXPECT_THAT(runGemmMultiAbd(catalog(), device(), {{a, by_column}, {weights}, c}),
                IsRefused("'a_scale' is 2x2, not 1x2"));
}

TEST(GemmTf32, IsChosenOnlyWhenAskedFor) {
    const Array a(FP32, {2, 1, 2}, {1, 2, 3, 4}), b(FP32, {2, 1}, {10, 1});
    Array c(FP32, {2, 1, 1});
    ASSERT_THAT(runGemmTf32(catalog(), device(), {a, b, c}), Succeeds());
    EXPECT_THAT(c.values(), ElementsAre(12, 34));
    const auto kernel = [&](const auto& call) {
        return operationOf(catalog(), call).query("cpu").kernel;
    };
    EXPECT_THAT(kernel(GemmTf32Call{a, b, c}), testing::StartsWith("gemm_tf32"));
    EXPECT_THAT(kernel(ContractionCall{"bmk,kn->bmn", a, b, c}),
                testing::StartsWith("contraction_f32"));
}

} // namespace
} // namespace rocm_ck::test
