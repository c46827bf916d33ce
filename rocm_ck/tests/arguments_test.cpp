#include "support.hpp"

#include <rocm_ck/arguments.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_spec.hpp>
#include <rocm_ck/validate.hpp>

#include <cstddef>

namespace rocm_ck::test {
namespace {

static_assert(offsetof(Args, scalars) == 1600 && offsetof(Args, batch_count) == 1728 &&
              offsetof(Args, batch_strides) == 1736 && offsetof(Args, workspace_ptr) == 1896);

constexpr GemmSpec kSpec = makeSpec(kLinear, kTiles, GpuTarget::gfx942);
alignas(16) constexpr std::array<char, 32> kMemory{};

Arguments bound() {
    Arguments arguments(makeRequest(kLinear));
    arguments.tensor("x", kMemory.data(), {128, 64})
        .tensor("w", kMemory.data(), {64, 256})
        .tensor("bias", kMemory.data(), {128, 256}, {0, 1})
        .tensor("y", kMemory.data(), {128, 256});
    return arguments;
}

Verdict launchChecks(const Arguments& arguments) {
    Verdict verdict = arguments.verdict();
    const Rules rules(verdict);
    GemmProblem problem;
    if (checkSlots(arguments.slots(), arguments.args(), arguments.scalarTypes().data(), rules) &&
        Family<GemmSpec>::readProblem(kSpec, arguments.args(), problem, rules))
        return verdict ? canRun(kSpec, problem) : verdict;
    return verdict;
}

TEST(Arguments, BindByNameWithTheLayoutsStrides) {
    const Arguments arguments = bound();
    EXPECT_TRUE(launchChecks(arguments));
    EXPECT_EQ(arguments.args().tensors[0].strides, makeStrides(64, 1));
    EXPECT_EQ(arguments.args().tensors[1].strides, makeStrides(1, 64));
    EXPECT_EQ(arguments.args().tensors[3].strides, makeStrides(0, 1));
}

TEST(Arguments, MistakesAreNamed) {
    const void* memory = kMemory.data();
    EXPECT_TRUE(refused(launchChecks(bound().tensor("xw", memory, {1, 1})), "name ('xw')"));
    EXPECT_TRUE(refused(launchChecks(bound().tensor("w", nullptr, {64, 256})), "('w', slot 1)"));
    EXPECT_TRUE(
        refused(launchChecks(bound().tensor("w", memory, {32, 256})), "32x256, not 64x256"));
    EXPECT_TRUE(refused(launchChecks(bound().tensor("bias", memory, {256})), "'bias' is 256x0"));
    EXPECT_TRUE(refused(launchChecks(bound().tensor("w", memory, {64, 256}, {256, 1})), "layout"));
    EXPECT_TRUE(refused(launchChecks(bound().tensor("x", memory, {128, 64}, {0, 1})), "of 0"));
    EXPECT_TRUE(refused(launchChecks(bound().tensor("x", &kMemory[4], {128, 64})), "to 4"));
    EXPECT_TRUE(refused(launchChecks(bound().tensor("x", &kMemory[1], {128, 64})), "element type"));
    EXPECT_TRUE(refused(launchChecks(bound().batchCount(2)), "batch stride"));
    EXPECT_TRUE(launchChecks(bound().batchCount(2).batchStride("y", 32768)));
}

TEST(Arguments, ScalarsAreTyped) {
    Arguments arguments(makeRequest(
        makeSpec(FmhaBwdOGradDotOConfig{{DataType::FP16, 64, FmhaMode::BATCH}, {true, true}})));
    for (const char* name : {"O", "DO", "D"})
        arguments.tensor(name, kMemory.data(), {2, 3, 4, 64});
    EXPECT_EQ(arguments.args().tensors[0].strides, makeStrides(768, 256, 64, 1));
    const auto check = [&] {
        Verdict verdict;
        checkSlots(arguments.slots(), arguments.args(), arguments.scalarTypes().data(),
                   Rules(verdict));
        return verdict;
    };
    EXPECT_TRUE(refused(check(), "not set ('P_UNDROP'"));
    arguments.scalar("P_UNDROP", 1.0);
    EXPECT_TRUE(refused(check(), "is FP32 but was given as FP64"));
    arguments.scalar("P_UNDROP", 1.5F);
    EXPECT_TRUE(check());
    EXPECT_EQ(arguments.args().scalars[0].f32, 1.5F);
}

TEST(ValidateDeathTest, AbortsOnTheFirstNullPointer) {
    Args args = bound().args();
    validate(args, kSpec);
    args.tensors[3].ptr = nullptr;
    EXPECT_DEATH(validate(args, kSpec), R"(tensor "bias" \(slot 3\) has null pointer)");
}

} // namespace
} // namespace rocm_ck::test
