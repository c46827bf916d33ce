// The schemas of the row-wise and elementwise families.
#include "support.hpp"

#include <rocm_ck/arguments.hpp>
#include <rocm_ck/ops/elementwise/elementwise_spec.hpp>
#include <rocm_ck/ops/rowwise/reduce_spec.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>
#include <rocm_ck/ops/rowwise/topk_softmax_spec.hpp>

namespace rocm_ck::test {
namespace {

using enum DataType;

constexpr RowwiseSignature kLayerNorm{.dtype = FP16, .op = RowwiseOp::LayerNorm};
constexpr RowwiseSignature kFused{BF16, true, RowwiseOp::RmsNorm, true, I8};
constexpr ReduceSignature kSum{FP16, ReduceOp::Sum};
constexpr TopkSoftmaxSignature kRouter{BF16, true};
constexpr ElementwiseSignature kAdd{FP16, ElementwiseOp::Add};

alignas(16) constexpr char kMemory[16] = {};

template <class Spec>
Checked<typename Family<Spec>::Problem> problemOf(const Spec& spec, const Arguments& arguments) {
    Checked<typename Family<Spec>::Problem> result{{}, arguments.verdict()};
    const Rules rules(result.verdict);
    if (checkSlots(arguments.slots(), arguments.args(), arguments.scalarTypes().data(), rules) &&
        Family<Spec>::readProblem(spec, arguments.args(), result.value, rules))
        Family<Spec>::canRun(spec, result.value, rules);
    return result;
}

template <class Spec>
double costOf(const Spec& spec, const typename Family<Spec>::Problem& problem) {
    return Family<Spec>::cost(spec, problem, targetInfo(GpuTarget::gfx942));
}

template <class Spec>
void expectIdentity(const Spec& spec, const Request<Spec>& request, std::uint64_t pinned) {
    EXPECT_EQ(decodeSpec<Spec>(encodeSpec(spec).bytes()).value, spec);
    EXPECT_EQ(operationKey(spec), request.operation_key);
    EXPECT_EQ(request.fingerprint, 0U);
    EXPECT_EQ(makeRequest(spec).fingerprint, pinned);
}

TEST(Operators, RequestsFindAnyAlgorithmAndFingerprintsNeverChange) {
    expectIdentity(makeSpec(kFused, {64, 1}), makeRequest(kFused), 17858439656638826165U);
    expectIdentity(makeSpec(kSum, {64, 1, true, true}), makeRequest(kSum), 9673183591501439411U);
    expectIdentity(makeSpec(kRouter, {64, 1}), makeRequest(kRouter), 3635531253932132445U);
    expectIdentity(makeSpec(kAdd, {64, 1}), makeRequest(kAdd), 18262483090098605513U);
}

TEST(Operators, OneCopyServesAllDtypesOfASize) {
    const auto key = [](ElementwiseSignature what) {
        return tryMakeRequest(what).value.operation_key;
    };
    EXPECT_EQ(key({FP16}), key({I16}));
    EXPECT_EQ(key({FP16}), key({BF16, ElementwiseOp::Copy, BF16}));
    EXPECT_NE(key({FP16}), key({FP32}));
    EXPECT_NE(key({FP16}), key({FP16, ElementwiseOp::Copy, BF16}));
}

TEST(Operators, RefuseWhatNoKernelComputes) {
    using enum RowwiseOp;
    const auto rowwise = [](RowwiseSignature what) { return tryMakeRequest(what); };
    EXPECT_TRUE(refused(rowwise({FP64, false, RmsNorm}), "FP16, BF16 or FP32 (FP64)"));
    EXPECT_TRUE(refused(rowwise({FP16}), "Identity need quantize"));
    EXPECT_TRUE(refused(rowwise({FP16, false, RmsNorm, true}), "need quantize"));
    EXPECT_TRUE(refused(rowwise({FP16, true, Softmax}), "add_residual needs"));
    EXPECT_TRUE(refused(rowwise({FP16, false, Softmax, false, I8}), "cannot be quantized"));
    EXPECT_TRUE(refused(rowwise({FP16, false, RmsNorm, false, FP16}), "quantize must be I8"));
    EXPECT_TRUE(refused(tryMakeSpec(kLayerNorm, {96}), "power of two from 64 to 1024 (96)"));
    EXPECT_TRUE(refused(tryMakeSpec(kRouter, {64, 9}), "vectors must be from 1 to 8 (9)"));
    EXPECT_TRUE(refused(tryMakeSpec(ReduceSignature{I32, ReduceOp::Sum}), "(I32)"));

    using Map = ElementwiseSignature;
    EXPECT_TRUE(refused(tryMakeSpec(Map{I32, ElementwiseOp::Add}), "go through FP32"));
    EXPECT_TRUE(refused(tryMakeSpec(Map{FP4}), "whole bytes"));
    EXPECT_TRUE(refused(tryMakeSpec(kAdd, {.transpose_tile = 64}), "only for a Copy"));
    EXPECT_TRUE(refused(tryMakeSpec(Map{FP16}, {.transpose_tile = 48}), "(48)"));
    EXPECT_TRUE(refused(tryMakeSpec(Map{FP16}, {.transpose_tile = 32}), "1 to 8 vectors"));
    EXPECT_TRUE(refused(tryMakeSpec(Map{FP32}, {1024, 1, 128}), "fit 32 KiB"));
}

TEST(Operators, RowwiseChecksItsTensors) {
    const auto with = [](std::string_view name, const void* data, Shape lengths, Strides strides,
                         float epsilon = 1e-5F) {
        return problemOf(makeSpec(kLayerNorm), Arguments(makeRequest(kLayerNorm))
                                                   .tensor("x", kMemory, {3, 7})
                                                   .tensor("y", kMemory, {3, 7})
                                                   .tensor("weight", kMemory, {7})
                                                   .tensor(name, data, lengths, strides)
                                                   .scalar("epsilon", epsilon));
    };
    EXPECT_TRUE(with("x", kMemory + 2, {3, 7}, {0, -5}));
    EXPECT_TRUE(with("y", kMemory, {3, 7}, {1, 3}));
    EXPECT_TRUE(refused(with("y", kMemory, {3, 8}, {8, 1}), "'y' is 3x8, not 3x7"));
    EXPECT_TRUE(refused(with("y", kMemory, {3, 7}, {6, 1}), "overlaps itself"));
    EXPECT_TRUE(refused(with("y", kMemory, {3, 7}, {0, 1}), "overlaps itself"));
    EXPECT_TRUE(refused(with("x", kMemory, {3, 7, 2}, {14, 2, 1}), "too many dimensions"));
    EXPECT_TRUE(refused(with("x", kMemory, {-3, 7}, {7, 1}), "negative"));
    EXPECT_TRUE(refused(with("bias", kMemory, {6}, {1}), "'bias' is 6, not 7"));
    EXPECT_TRUE(refused(with("weight", kMemory + 1, {7}, {1}), "not aligned"));
    EXPECT_TRUE(refused(with("weight", nullptr, {7}, {1}), "null pointer"));
    EXPECT_TRUE(refused(with("bias", kMemory, {7}, {1}, -1), "epsilon"));
}

TEST(Operators, ElementwiseTellsEmptyFromAbsentByItsRank) {
    constexpr ElementwiseSignature kCopy{FP16};
    const auto copy = [&](Shape lengths, Strides x_strides, int rank, int batch = 0) {
        return problemOf(makeSpec(ElementwiseSignature{FP16}),
                         Arguments(tryMakeRequest(kCopy).value)
                             .tensor("x", kMemory, lengths, x_strides)
                             .tensor("y", kMemory, lengths)
                             .scalar("rank", rank)
                             .batchCount(batch));
    };
    EXPECT_EQ(copy({4, 5}, {5, 1}, 2).value.elements, 20);
    EXPECT_EQ(copy({4, 5}, {5, 1}, 2).value.transposed, 0);
    EXPECT_EQ(copy({4, 5}, {1, 4}, 2).value.transposed, 1);
    EXPECT_TRUE(copy({4, 5, 0}, {5, 1, 1}, 3));
    EXPECT_EQ(copy({4, 5, 0}, {5, 1, 1}, 3).value.elements, 0);
    EXPECT_TRUE(refused(copy({4, 5}, {5, 1}, 1), "too many dimensions"));
    EXPECT_TRUE(refused(copy({4, 5}, {5, 1}, 7), "rank must be"));
    EXPECT_TRUE(refused(copy({4, 5}, {5, 1}, 2, 3), "no batch count"));
    EXPECT_TRUE(refused(copy({1 << 30, 1 << 30}, {0, 0}, 2), "2^40"));
}

TEST(Operators, GridsAndWorkspace) {
    EXPECT_EQ(launchPlan(makeSpec(kLayerNorm, {256, 4}), {101, 4096}, 1).grids[0].x, 51U);
    EXPECT_EQ(launchPlan(makeSpec(kLayerNorm), {0, 4096}, 1).passes, 0);
    EXPECT_TRUE(refused(canRun(makeSpec(kLayerNorm), {1 << 30, 4096}), "below 2^32"));
    EXPECT_TRUE(refused(canRun(makeSpec(kLayerNorm), {1, -1}), "out of range"));
    EXPECT_TRUE(refused(canRun(makeSpec(kRouter), {1, 4, 5}), "k must be from 0 to cols"));

    constexpr ReduceSpec kSplit = makeSpec(kSum, {.split = true});
    const LaunchPlan long_row = launchPlan(kSplit, {1, 1 << 30}, 1);
    EXPECT_EQ(long_row.passes, 2);
    EXPECT_EQ(long_row.grids[0], (GridDim{1, 2048}));
    EXPECT_EQ(long_row.workspace_bytes, 2048 * 4);
    EXPECT_EQ(launchPlan(kSplit, {1 << 20, 1 << 14}, 1).workspace_bytes, 0);
}

TEST(Operators, CostsPreferTheKernelThatSuitsTheProblem) {
    constexpr ReduceSpec kPlain = makeSpec(kSum);
    constexpr ReduceSpec kSplit = makeSpec(kSum, {.split = true});
    constexpr ReduceSpec kColumns = makeSpec(kSum, {.column_major = true, .split = true});
    EXPECT_LT(costOf(kSplit, {1, 1 << 26}), costOf(kPlain, {1, 1 << 26}));
    EXPECT_LT(costOf(kPlain, {1 << 14, 4096}), costOf(kSplit, {1 << 14, 4096}));
    EXPECT_LT(costOf(kPlain, {1 << 14, 4096}), costOf(kColumns, {1 << 14, 4096}));
    EXPECT_LT(costOf(kColumns, {4096, 1 << 14, 1}), costOf(kSplit, {4096, 1 << 14, 1}));

    constexpr RowwiseSpec kNarrow = makeSpec(kLayerNorm, {256, 4});
    constexpr RowwiseSpec kWide = makeSpec(kLayerNorm, {1024, 8});
    EXPECT_LT(costOf(kNarrow, {64, 8200}), costOf(kWide, {64, 8200}));
    EXPECT_LT(costOf(kWide, {64, 50000}), costOf(kNarrow, {64, 50000}));
    EXPECT_LT(costOf(makeSpec(kLayerNorm, {128, 4}), {64, 6144}), costOf(kNarrow, {64, 6144}));

    constexpr ElementwiseSpec kDirect = makeSpec(ElementwiseSignature{FP16});
    constexpr ElementwiseSpec kTiled = makeSpec(ElementwiseSignature{FP16}, {.transpose_tile = 64});
    EXPECT_LT(costOf(kDirect, {1 << 20}), costOf(kTiled, {1 << 20}));
    EXPECT_LT(costOf(kTiled, {1 << 20, 1}), costOf(kDirect, {1 << 20, 1}));
}

} // namespace
} // namespace rocm_ck::test
