// fused_moe as an engine calls it.
#include "far_memory.hpp"
#include "layer_reference.hpp"

#include <rocm_ck/moe.hpp>

namespace rocm_ck::test {
namespace {

using testing::Each;
using testing::HasSubstr;

Numbers randomNumbers(std::int64_t count, double radius, double centre = 0) {
    static std::mt19937_64 random(1);
    Numbers values(count);
    // Multiples of 2^-10 of the radius are never subnormal.
    for (double& value : values)
        value = centre + radius * std::round(1024 * host::randomUnit(random)) / 1024;
    return values;
}

struct Experts {
    DataType dtype = BF16;
    DataType weight_dtype = dtype;
    std::int64_t count = 4, hidden = 40, intermediate = 24;
    MoeActivation activation = MoeActivation::Silu;
};

/// [experts, rows, cols], with scales if it is fp8.
struct Projection {
    Array values, scales;
    bool is_scaled;

    Projection(DataType dtype, std::int64_t experts, std::int64_t rows, std::int64_t cols)
        : values(dtype, {experts, rows, cols}, randomNumbers(experts * rows * cols, 0.25)),
          scales(FP32, {experts, (rows + 127) / 128, (cols + 127) / 128},
                 randomNumbers(101, 0.5, 1)),
          is_scaled(detail::moe::isScaled(dtype)) {}

    TypedTensor scalesIfAny() const { return is_scaled ? TypedTensor(scales) : TypedTensor{}; }

    Numbers dequantized() {
        Numbers all = values.values();
        const Numbers factors = scales.values();
        const std::int64_t rows = values.lengths[1], cols = values.lengths[2];
        for (std::int64_t i = 0; is_scaled && i < std::ssize(all); ++i)
            all[i] *= factors[i / cols / rows * scales.strides[0] +
                              i / cols % rows / 128 * scales.strides[1] + i % cols / 128];
        return all;
    }
};

class Layer {
public:
    Layer(const Experts& experts, std::int64_t tokens, std::int64_t topk, const Numbers& chosen,
          DataType id_dtype = I32)
        : x(experts.dtype, {tokens, experts.hidden}, randomNumbers(tokens * experts.hidden, 1)),
          y(experts.dtype, x.lengths), ids(id_dtype, {tokens, topk}, chosen),
          weights(FP32, {tokens, topk}, randomNumbers(tokens * topk, 0.5, 0.5)), experts_(experts),
          gate_up_(experts.weight_dtype, experts.count, 2 * experts.intermediate, experts.hidden),
          down_(experts.weight_dtype, experts.count, experts.hidden, experts.intermediate) {}

    FusedMoeCall call(int first_expert = 0) const {
        return {x,
                y,
                ids,
                weights,
                gate_up_.values,
                down_.values,
                gate_up_.scalesIfAny(),
                down_.scalesIfAny(),
                experts_.activation,
                first_expert};
    }

    /// With a workspace that starts as NaN, and must not be overrun.
    static void run(FusedMoeCall call) {
        call.workspace_bytes = operationOf(catalog(), call).workspaceSize();
        host::TestTensor workspace(FP32, call.workspace_bytes / 4, 0);
        call.workspace = workspace.upload(device());
        ASSERT_THAT(runFusedMoe(catalog(), device(), call), Succeeds());
        workspace.download();
        std::ranges::fill(workspace.bytes(), std::byte{0xff});
        EXPECT_TRUE(workspace.isAllPoison());
    }

    Numbers runAndCompare(int first_expert = 0) {
        run(call(first_expert));
        const LayerReference reference{
            experts_.dtype,  experts_.weight_dtype, experts_.activation,    experts_.count,
            experts_.hidden, experts_.intermediate, gate_up_.dequantized(), down_.dequantized()};
        const Numbers actual = y.values(), inputs = x.values(), factors = weights.values();
        Numbers local = ids.values();
        for (double& id : local)
            id -= first_expert;
        double allowed = 0, size = 0;
        for (std::int64_t token = 0; token < x.lengths[0]; ++token) {
            const auto row = [&](const Numbers& all, std::int64_t cols) {
                return Numbers(all.begin() + token * cols, all.begin() + (token + 1) * cols);
            };
            const std::int64_t topk = ids.lengths[1];
            const host::Estimates expected =
                reference.of(row(inputs, experts_.hidden), row(local, topk), row(factors, topk));
            for (std::int64_t at = token * experts_.hidden; const auto& [value, error] : expected) {
                EXPECT_NEAR(actual[at++], value, error) << "of token " << token;
                allowed += error;
                size += std::abs(value);
            }
        }
        EXPECT_LE(allowed, size / 10) << "the bounds say too little";
        return actual;
    }

    Array x, y, ids, weights;

private:
    Experts experts_;
    Projection gate_up_, down_;
};

/// The flavours of fp8 for which the device has kernels.
std::vector<Experts> scaledExperts(std::int64_t count) {
    std::vector<Experts> found{{BF16, FP8_OCP, count, 144, 128}};
    if (catalog().query(device(), "fused_moe_gemm_f8fnuz_skinny"))
        found.push_back({BF16, FP8_FNUZ, count, 144, 128});
    return found;
}

TEST(FusedMoe, MatchesItsReference) {
    Layer({BF16}, 9, 2, {0, 3, 1, 0, 2, 2, 3}).runAndCompare();
    Layer({.dtype = FP16, .activation = MoeActivation::Gelu}, 5, 3, {2, 0, 1, 3}, I64)
        .runAndCompare();
}

TEST(FusedMoe, MatchesItsReferenceInFp8) {
    for (const Experts& experts : scaledExperts(3))
        Layer(experts, 4, 2, {0, 2, 1, -1, 2}).runAndCompare();
}

TEST(FusedMoe, OneExpertMayTakeAll) { Layer({}, 130, 2, {2}).runAndCompare(); }

TEST(FusedMoe, NoTokensOrNoChoicesAreFine) {
    Layer({}, 0, 2, {}).runAndCompare();
    EXPECT_THAT(Layer({}, 3, 0, {}).runAndCompare(), Each(0));
}

TEST(FusedMoe, IdsThatAreNoExpertsAddNothing) {
    Layer layer({.count = 8}, 4, 2, {-1, 7, 8, 0, 0x7fffffff, 3, -1, 8});
    const Numbers y = layer.runAndCompare();
    EXPECT_THAT(Numbers(y.end() - 40, y.end()), Each(0));

    // Their weights are not even multiplied by 0.
    Numbers weights = layer.weights.values();
    for (const int unused : {0, 2, 4, 6, 7})
        weights[unused] = NAN;
    layer.weights = Array(FP32, {4, 2}, weights);
    Layer::run(layer.call());
    EXPECT_EQ(layer.y.values(), y);
}

TEST(FusedMoe, OnlySomeExpertsAreLocal) {
    // Of 16, experts 8 to 11 are here, and 10 gets no token. Tokens 1 and 3 have none.
    Layer layer({}, 5, 2, {8, 3, 7, 12, 11, 9, 0, 15, 13, 11});
    const Numbers y = layer.runAndCompare(8);
    for (const int token : {1, 3})
        EXPECT_THAT(Numbers(y.begin() + 40 * token, y.begin() + 40 * (token + 1)), Each(0));
    layer.y = Array(BF16, {5, 40});
    Layer::run(layer.call(8));
    EXPECT_EQ(layer.y.values(), y);
}

TEST(FusedMoe, MayOverwriteItsInput) {
    Layer layer({}, 3, 2, {0, 3, 1});
    const Numbers y = layer.runAndCompare();
    FusedMoeCall call = layer.call();
    call.y = call.x;
    ASSERT_THAT(runFusedMoe(catalog(), device(), call), Succeeds());
    EXPECT_EQ(layer.x.values(), y);
}

TEST(FusedMoe, TokensAndExpertsMayLiePast32Bits) {
    std::vector<Experts> all = scaledExperts(3);
    all.push_back({.count = 3});
    for (const Experts& experts : all) {
        FarMemory memory;
        if (!memory)
            GTEST_SKIP() << "there is no room for 16 GiB";
        Layer layer(experts, 3, 2, {0, 1, 2, 0, 1, 2});
        FusedMoeCall far = layer.call();
        for (TypedTensor* tensor : {&far.x, &far.y, &far.ids, &far.weights, &far.gate_up, &far.down,
                                    &far.gate_up_scale, &far.down_scale})
            *tensor = memory.spread(*tensor);
        Layer::run(far);
        EXPECT_EQ(FarMemory::gather(far.y), layer.runAndCompare());
    }
}

TEST(FusedMoe, AnswersWithoutMemory) {
    const FusedMoeCall mixtral{
        .x = {nullptr, BF16, {1, 4096}, {4096, 1}},
        .y = {nullptr, BF16, {1, 4096}, {4096, 1}},
        .ids = {nullptr, I32, {1, 2}, {2, 1}},
        .weights = {nullptr, FP32, {1, 2}, {2, 1}},
        .gate_up = {nullptr, BF16, {8, 28672, 4096}, {28672 * 4096, 4096, 1}},
        .down = {nullptr, BF16, {8, 4096, 14336}, {14336 * 4096, 14336, 1}}};
    EXPECT_EQ(operationOf(catalog(), mixtral).query("cpu").kernel, "fused_moe_gemm_bf16_skinny");
    FusedMoeCall prefill = mixtral;
    for (TypedTensor* tensor : {&prefill.x, &prefill.y, &prefill.ids, &prefill.weights})
        tensor->lengths[0] = 4096;
    EXPECT_EQ(operationOf(catalog(), prefill).query("cpu").kernel, "fused_moe_gemm_bf16_large");
}

TEST(FusedMoe, RefusalsNameTheTensorAndBothSizes) {
    const Layer layer({}, 3, 2, {0});
    const auto changed = [&](auto change) {
        FusedMoeCall call = layer.call();
        change(call);
        return runFusedMoe(catalog(), device(), call);
    };
    using Call = FusedMoeCall;
    EXPECT_THAT(changed([](Call& c) { c.weights.lengths[1] = 1; }),
                IsRefused("'weights' is 3x1, not 3x2"));
    EXPECT_THAT(changed([](Call& c) { c.down.lengths[0] = 3; }),
                IsRefused("'down' is 3x40x24, not 4x40x24"));
    EXPECT_THAT(changed([](Call& c) { c.gate_up.lengths[1] = 24; }),
                IsRefused("'gate_up' is 24, not twice the 24"));
    EXPECT_THAT(changed([](Call& c) { c.x.strides[0] = 36; }), IsRefused("'x' has a stride of 36"));
    EXPECT_THAT(changed([](Call& c) { c.down.data = static_cast<const char*>(c.down.data) + 2; }),
                IsRefused("'down' begins 2 bytes"));
    EXPECT_THAT(changed([](Call& c) { c.down.dtype = FP16; }), IsRefused("'down' is BF16"));
    EXPECT_THAT(changed([](Call& c) { c.y.data = c.down.data; }), IsRefused("'down' and 'y'"));
    EXPECT_THAT(changed([](Call& c) { c.gate_up.data = nullptr; }), IsRefused("'gate_up'"));
    EXPECT_THAT(runFusedMoe(catalog(), device(), Layer({.intermediate = 20}, 1, 1, {0}).call()),
                IsRefused("'down' have 20 elements, not a multiple of 8"));
    EXPECT_THAT(
        runFusedMoe(catalog(), device(), Layer({BF16, FP8_OCP, 1, 16, 64}, 1, 1, {0}).call()),
        IsRefused("64 rows of each, not a multiple of 128"));
    const Array small(FP32, {4});
    FusedMoeCall call = layer.call();
    call.workspace = const_cast<void*>(small.data);
    call.workspace_bytes = 16;
    EXPECT_THAT(runFusedMoe(catalog(), device(), call).message(), HasSubstr("workspace"));
}

} // namespace
} // namespace rocm_ck::test
