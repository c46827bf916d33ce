#include "support.hpp"

#include <rocm_ck/spec_json.hpp>
#include <rocm_ck/variant.hpp>

namespace rocm_ck::test {
namespace {

using enum DataType;
using enum GpuTarget;

template <GemmSpec Spec>
constexpr int kThreads = Spec.workgroup_size;

TEST(GemmSpec, PlacesTensorsAndIsATemplateArgument) {
    constexpr GemmSpec spec = makeSpec(kLinear, kTiles, TargetSet::cdna());
    EXPECT_EQ(kThreads<spec>, 256);
    EXPECT_EQ(makeSpec(kLinear, kTiles, TargetSet::rdna()).workgroup_size, 128);
    EXPECT_EQ(slot(spec, "y"), 2);
    EXPECT_EQ(slot(spec, "bias"), 3);
    EXPECT_EQ(layout(spec, "w"), Layout::Col);
    EXPECT_EQ(dtype(spec, "x"), FP16);
    EXPECT_EQ(spec.numDTensors(), 1);
    EXPECT_TRUE(spec.hasEpilogueOp(EpilogueOp::Relu));
    EXPECT_FALSE(spec.hasEpilogueOp(EpilogueOp::Mul));
}

TEST(GemmSpec, FillsAllEightSlots) {
    GemmAlgorithm algorithm = kTiles;
    algorithm.pad_m = true;
    const auto made = tryMakeSpec(
        {.dtype = FP16,
         .tensors = {Tensor{.name = "A", .quantize = Quantization{"sa", FP32, 64, 2}},
                     Tensor{.name = "B", .dtype = I4, .quantize = Quantization{"sb", FP16, 32, 8}}},
         .ops = {GemmOp{"A", "B", "C", FP32, "rows"}, MulOp{"C", "d0", "D"},
                 AddOp{"d1", "D", "E"}}},
        algorithm, gfx942);
    ASSERT_TRUE(made) << made.message();
    const GemmSpec& spec = made.value;
    EXPECT_EQ(spec.numDTensors(), 2);
    EXPECT_EQ(spec.d1().name, "d1");
    EXPECT_EQ(spec.lhsScale().name, "sa");
    EXPECT_EQ(spec.groupOffsets().dtype, I32);
    EXPECT_EQ(spec.scale().dtype, FP16);
    EXPECT_EQ(
        std::tuple(spec.lhs_group_size, spec.lhs_block_size, spec.group_size, spec.block_size),
        std::tuple(64, 2, 32, 8));
}

TEST(GemmSpec, ScalesTheProductAndADTensorInEitherOrder) {
    const auto made = [](Op first, Op second, Op third) {
        return tryMakeSpec({.dtype = FP16,
                            .scalars = {Scalar{"alpha"}, Scalar{"beta"}, Scalar{"s"}},
                            .ops = {kGemm, first, second, third}},
                           kTiles, gfx942);
    };
    const ScaleOp alpha{"C", "P", "alpha"}, beta{"old", "Q", "beta"};
    const GemmSpec spec = made(alpha, beta, AddOp{"P", "Q", "out"}).value;
    EXPECT_EQ(spec.num_epilogue_ops, 2);
    EXPECT_EQ(spec.epilogue_ops[1], EpilogueOp::AddScaled);
    EXPECT_EQ(spec.d0().name, "old");
    EXPECT_EQ(made(beta, alpha, AddOp{"Q", "P", "out"}).value, spec);
    EXPECT_TRUE(refused(made(ScaleOp{"C", "P", "s"}, {}, {}), "Scalar named alpha"));
    EXPECT_TRUE(refused(made(alpha, beta, MulOp{"P", "Q", "out"}), "must go to a later AddOp"));
    EXPECT_TRUE(refused(made(SiluOp{"C", "G", true}, ReluOp{"G", "out"}, {}), "must come last"));
}

TEST(GemmSpec, HasZeroPointsOnlyForInt4Weights) {
    const auto made = [](DataType rhs, bool zero_points, std::string_view bias = "bias") {
        return tryMakeSpec(
            {.dtype = FP16,
             .tensors = {Tensor{.name = "B",
                                .dtype = rhs,
                                .quantize = Quantization{"s", FP16, 128, 1, zero_points}}},
             .ops = {kGemm, AddOp{"C", bias, "D"}}},
            kTiles, gfx942);
    };
    const GemmSpec spec = made(I4, true).value;
    EXPECT_EQ(spec.numDTensors(), 1);
    EXPECT_EQ(spec.zeroPoints().args_slot, 4);
    EXPECT_EQ(spec.scale().name, "s");
    EXPECT_TRUE(decodeSpec<GemmSpec>(encodeSpec(spec).bytes()).value.hasZeroPoints());
    EXPECT_NE(operationKey(spec), operationKey(made(I4, false).value));
    EXPECT_TRUE(refused(made(FP16, true), "only an I4 rhs"));
    EXPECT_TRUE(refused(made(I4, true, "zero_points"), "named like the zero points"));
}

TEST(GemmSpec, AcceptsWhatAmdRequires) {
    GemmAlgorithm split = kTiles;
    split.k_batch = 2;
    EXPECT_TRUE(tryMakeSpec(kLinear, split, TargetSet::cdna()));
    EXPECT_TRUE(tryMakeSpec({.dtype = FP16, .ops = {GemmOp{"A", "B", "C", FP16}}}, kTiles, gfx942));
    EXPECT_TRUE(tryMakeSpec({.dtype = FP8_FNUZ, .ops = {kGemm}},
                            {{128, 128, 64}, {2, 2, 1}, {32, 32, 16}}, gfx950));
}

TEST(GemmSpec, RunTimeMessagesGiveTheValues) {
    EXPECT_TRUE(refused(tryMakeSpec(kHalf, {{100, 128, 32}, {2, 2, 1}, {16, 16, 16}}, gfx942),
                        "(100 by 2 * 16)"));
    EXPECT_TRUE(refused(tryMakeSpec(kHalf, kTiles, gfx1250), "16x16x16 for FP16 on gfx1250"));
    EXPECT_TRUE(refused(tryMakeSpec(kHalf, kTiles, TargetSet::only(gfx942, gfx1100)),
                        "gfx942 has 64 lanes, gfx1100 has 32"));
    const GemmAlgorithm large{{256, 256, 128}, {2, 2, 1}, {16, 16, 16}};
    EXPECT_TRUE(refused(tryMakeSpec(kHalf, large, gfx942), "131072 bytes; gfx942 has 65536"));
    EXPECT_TRUE(tryMakeSpec(kHalf, large, gfx950));
    EXPECT_TRUE(
        refused(tryMakeSpec(kHalf, {{1 << 30, 1 << 30, 1 << 30}, {1, 1, 1}, {16, 16, 16}}, cpu),
                "more LDS"));
}

TEST(GemmSpec, RefusesWhatWouldComputeSomethingElse) {
    const auto make = [](const Signature& signature) {
        return tryMakeSpec(signature, kTiles, gfx942);
    };
    EXPECT_TRUE(refused(make({.dtype = FP16, .ops = {kGemm, AddOp{"X", "Y", "D"}}}),
                        "op 1 reads 'X', not 'C'"));
    EXPECT_TRUE(refused(make({.dtype = FP16, .ops = {kGemm, Op{}, ReluOp{"C", "D"}}}), "dropped"));
    EXPECT_TRUE(
        refused(make({.dtype = FP16, .ops = {kGemm, ReluOp{"C", "D"}, AddOp{"D", "C", "E"}}}),
                "must be an input"));
    EXPECT_TRUE(refused(make({.dtype = FP16, .ops = {GemmOp{"A", "B", "C", I32}}}), "accumulator"));
    EXPECT_TRUE(refused(make({.dtype = FP16, .tensors = {Tensor{"C", I4}}, .ops = {kGemm}}), "I4"));
    EXPECT_TRUE(
        refused(make({.dtype = FP16,
                      .tensors = {Tensor{.name = "A", .quantize = Quantization{"s", FP32, -3}}},
                      .ops = {kGemm}}),
                "group_size must be positive (-3)"));
    EXPECT_TRUE(
        refused(make({.dtype = FP16, .ops = {GemmOp{"A", "B", "C", FP32, "rows"}}}), "pad_m"));
}

Signature mx(DataType type) {
    return {.dtype = type,
            .tensors = {Tensor{.name = "A", .quantize = mxScales("sa")},
                        Tensor{.name = "B", .quantize = mxScales("sb")}, Tensor{"C", FP32}},
            .ops = {kGemm}};
}

TEST(GemmSpec, MxNeedsItsHardware) {
    for (const DataType type : {FP8_OCP, FP4})
        TargetSet::anywhere().for_each([&](GpuTarget target) {
            const auto made = tryMakeSpec(mx(type), defaultAlgorithm(mx(type), target), target);
            EXPECT_EQ(static_cast<bool>(made), targetInfo(target).mx) << made.message();
        });
    EXPECT_TRUE(refused(tryMakeSpec(mx(FP16), kTiles, gfx950), "E8M0 scales require"));
}

TEST(GemmSpec, DefaultAlgorithmIsValidWhereverTheDtypeIs) {
    for (const DataType type : {FP32, FP16, BF16, FP8_FNUZ, BF8_OCP, I8})
        TargetSet::anywhere().for_each([&](GpuTarget target) {
            const Signature signature{.dtype = type,
                                      .ops = {GemmOp{"A", "B", "C", type == I8 ? I32 : FP32}}};
            const auto made = tryMakeSpec(signature, defaultAlgorithm(signature, target), target);
            const bool possible = nativeWaveTile(type, target) && (type != I8 || target != gfx90a);
            ASSERT_EQ(static_cast<bool>(made), possible) << made.message();
            if (made) {
                EXPECT_TRUE(checkSpec(made.value, target));
                EXPECT_TRUE(canRun(made.value, {.m = 101, .n = 7, .k = 13, .alignment = 1}));
            }
        });
}

TEST(Variants, AreBuiltOnlyWhereValid) {
    constexpr Variant<GemmSpec> fixed{"fixed", makeSpec(kHalf, kTiles, TargetSet::cdna())};
    EXPECT_TRUE(variantSpec(fixed, gfx908));
    EXPECT_TRUE(variantSpec(fixed, cpu));
    EXPECT_TRUE(refused(variantSpec(fixed, gfx1100), "another wavefront size"));

    constexpr GemmVariant native{"native", kHalf, {{64, 64, 32}, {2, 2, 1}}, TargetSet::all()};
    EXPECT_EQ(variantSpec(native, gfx1250).value.wave_tile.k, 32);
    EXPECT_EQ(variantSpec(native, gfx11_generic).value.wave_tile.k, 16);
    EXPECT_FALSE(variantSpec(native, cpu));
}

TEST(GemmSpec, PrintsAsJson) {
    const std::string json =
        to_json("say \"hi\"\n", makeSpec(kLinear, kTiles, gfx942), TargetSet::family_gfx94());
    for (
        const char* part :
        {R"({"name": "say \"hi\"\u000a", "spec_type": "GemmSpec", "targets": ["gfx942", "gfx950"])",
         R"({"name": "bias", "dtype": "FP16", "layout": "Row", "args_slot": 3}], "acc_dtype")",
         R"("block_tile": {"m": 128, "n": 128, "k": 32})", R"("epilogue_ops": ["Add", "Relu"])",
         R"("pad_n": false, "group_size": 0)"})
        EXPECT_NE(json.find(part), std::string::npos) << part << " in " << json;
}

} // namespace
} // namespace rocm_ck::test
