// Attention through its public header, with the shipped kernels, on the best device.
#include "check/fmha/trial.hpp"

#include <rocm_ck/attention.hpp>

#include <gmock/gmock.h>

namespace rocm_ck::host::fmha {
namespace {

using enum FmhaMaskType;
using detail::fmha::DropoutStream;
using testing::HasSubstr;

const Catalog& catalog() {
    static const Catalog shared;
    return shared;
}

Device device() { return catalog().bestDevice("fmha_fwd_f16_d64").value(); }

/// A Trial with all its outputs.
struct Operation : Trial {
    TrialTensor& out = likeOut("out");
    TrialTensor& lse = perQuery("lse");
    TrialTensor& d_q = likeQ("d_q", attention.dtype);
    TrialTensor& d_k = likeK("d_k");
    TrialTensor& d_v = likeV("d_v");
    TrialTensor& d_bias = likeScores("d_bias", attention.dtype);
    TrialTensor& d_sinks = perHead("d_sinks");

    explicit Operation(const Attention& options = {},
                       const TrialShape& shape = {{{5, 7}}, 2, 1, 64, 64})
        : Trial(device(), options, shape, 1) {
        attention.out = out.upload(device());
        attention.lse = lse.upload(device());
        gradients.d_q = d_q.upload(device());
        gradients.d_k = d_k.upload(device());
        gradients.d_v = d_v.upload(device());
        if (options.bias_type == FmhaBiasType::ELEMENTWISE && options.softcap == 0)
            gradients.d_bias = d_bias.upload(device());
    }

    Operation& withSinks() {
        addSinks();
        gradients.d_sinks = d_sinks.uploadAsList(device());
        return *this;
    }

    Status forward() const { return runAttention(catalog(), device(), attention); }
    Status backward() const {
        return runAttentionBackward(catalog(), device(), attention, gradients);
    }

    /// Runs both directions, and returns the first difference from the reference.
    std::string verify() {
        forward().orThrow();
        backward().orThrow();
        download();
        std::vector<Backward> all;
        for (const auto& [inputs, queries, keys] : sequences) {
            const Forward ahead = referenceForward(inputs);
            Backward& back = all.emplace_back(
                referenceBackward(inputs, ahead, referenceRowSums(inputs, ahead, false)));
            for (Bounded& element : back.d_q.values)
                element = element.roundedTo(inputs.dtype);
            out.compare(queries, ahead.out);
            lse.compare(queries, ahead.lse);
            d_q.compare(queries, back.d_q);
            d_k.compare(keys, back.d_k);
            d_v.compare(keys, back.d_v);
            if (gradients.d_bias.ptr != nullptr)
                d_bias.compare(queries, back.d_bias);
        }
        if (gradients.d_sinks.ptr != nullptr)
            d_sinks.compare({}, sinkGradients(all));
        return firstDifference({&out, &lse, &d_q, &d_k, &d_v, &d_bias, &d_sinks});
    }
};

void expectRefusal(const Status& status, rocm_ck_status code, const char* words) {
    EXPECT_EQ(status.code(), code) << status.message();
    EXPECT_THAT(status.message(), HasSubstr(words));
}

TEST(Attention, ForwardThenBackwardMatchTheReference) {
    const TrialShape shape{{{21, 13}, {21, 13}}, 4, 2, 64, 64, true};
    for (const Attention& options :
         std::initializer_list<Attention>{{},
                                          {.dtype = DataType::BF16, .mask = TOP_LEFT_CAUSAL},
                                          {.mask = BOTTOM_RIGHT_CAUSAL, .window_left = 4},
                                          {.mask = GENERIC, .window_left = 1, .window_right = 2},
                                          {.bias_type = FmhaBiasType::ELEMENTWISE},
                                          {.bias_type = FmhaBiasType::ALIBI},
                                          {.dropout = {0.25F, 7, 9}}})
        EXPECT_EQ(Operation(options, shape).verify(), "");
    EXPECT_EQ(
        Operation({.mode = FmhaMode::GROUP}, {{{9, 4}, {0, 2}, {3, 0}, {5, 11}}, 2, 2, 64, 64})
            .verify(),
        "");
}

/// Calls `visit` with each combination of dtype, mode, mask, bias and dropout.
template <class Visit>
void forEachCombination(Visit visit) {
    for (int i = 0; i < 2 * 2 * 4 * 3 * 2; ++i)
        visit(Attention{.dtype = i % 2 == 0 ? DataType::FP16 : DataType::BF16,
                        .mask = static_cast<FmhaMaskType>(i / 4 % 4),
                        .bias_type = static_cast<FmhaBiasType>(i / 16 % 3),
                        .dropout = {i / 48 == 0 ? 0 : 0.25F, 5},
                        .mode = static_cast<FmhaMode>(i / 2 % 2)});
}

TEST(Attention, EveryOrdinaryCombinationHasKernels) {
    int count = 0;
    forEachCombination([&](Attention attention) {
        for (const int hdim : {1, 32, 50, 64, 80, 96, 128, 192, 255, 256}) {
            const TensorArg view{nullptr, makeShape(1, 4, 100, hdim),
                                 makeStrides(400 * hdim, hdim, 4 * hdim, 1)};
            attention.q = attention.k = attention.out = view;
            attention.k.lengths[1] = 2;
            attention.v = attention.k;
            attention.lse = {nullptr, makeShape(1, 4, 100), makeStrides(400, 100, 1)};
            const TensorArg scores{nullptr, makeShape(1, 4, 100, 100),
                                   makeStrides(40000, 10000, 100, 1)};
            attention.sequences.count = attention.mode == FmhaMode::GROUP ? 1 : 0;
            AttentionGradients gradients{view, view, attention.k, attention.k};
            if (attention.bias_type == FmhaBiasType::ALIBI)
                attention.bias = {nullptr, makeShape(1, 4), makeStrides(4, 1)};
            if (attention.bias_type == FmhaBiasType::ELEMENTWISE)
                attention.bias = scores;
            gradients.deterministic = ++count % 3 == 0;
            if (attention.bias_type != FmhaBiasType::NONE && count % 4 == 0)
                gradients.d_bias = scores;
            for (const Status& status :
                 {detail::fmha::operationOf(catalog(), attention).prepare(device()),
                  detail::fmha::operationOf(catalog(), attention, &gradients).prepare(device())})
                ASSERT_TRUE(status) << status.message();
        }
    });
    EXPECT_EQ(count, 960);
}

TEST(Attention, EveryOrdinaryCombinationMatchesTheReference) {
    int count = 0;
    forEachCombination([&](Attention options) {
        // The counts have no factor in common with each other, or with those of the options.
        constexpr std::array kHeads = {24, 64, 40, 8, 72, 13, 64};
        const int hdim = kHeads.at(++count % kHeads.size());
        TrialShape shape{{{5, 9}}, 2, 1, hdim, hdim, count % 5 == 0};
        if (options.mode == FmhaMode::GROUP)
            shape.sequences.push_back({4, 2});
        options.window_left = options.mask == GENERIC ? 3 : -1;
        options.window_right = options.mask == GENERIC ? 1 : -1;
        Operation operation(options, shape);
        operation.gradients.deterministic = count % 11 < 4;
        EXPECT_EQ(operation.verify(), "") << "combination " << count;
    });
}

TEST(Attention, CapsScoresAndTakesSinks) {
    const TrialShape shape{{{21, 13}, {21, 13}}, 4, 2, 64, 64, true};
    EXPECT_EQ(Operation({.softcap = 1}, shape).verify(), "");
    EXPECT_EQ(Operation({.mask = BOTTOM_RIGHT_CAUSAL}, shape).withSinks().verify(), "");
    EXPECT_EQ(Operation({.dtype = DataType::BF16,
                         .bias_type = FmhaBiasType::ELEMENTWISE,
                         .dropout = {0.25F},
                         .mode = FmhaMode::GROUP,
                         .softcap = 2},
                        shape)
                  .withSinks()
                  .verify(),
              "");
}

TEST(Attention, GeneralKernelsTakeUnequalHeadsAndSplitsOfGroups) {
    EXPECT_EQ(Operation({}, {{{5, 7}}, 1, 1, 192, 128}).verify(), "");
    EXPECT_EQ(Operation({}, {{{5, 7}}, 1, 1, 64, 64, true, true, true}).verify(), "");
    Operation grouped({.dtype = DataType::BF16, .mode = FmhaMode::GROUP},
                      {{{3, 300}, {2, 140}}, 1, 1, 16, 16});
    grouped.gradients.deterministic = true;
    EXPECT_EQ(grouped.verify(), "");
}

TEST(Attention, TakesSmallerHeadsAndEmptySequences) {
    EXPECT_EQ(Operation({}, {{{5, 7}}, 1, 1, 80, 72}).verify(), "");
    EXPECT_EQ(Operation({}, {{{5, 7}}, 1, 1, 19, 19, true, true, true}).verify(), "");
    EXPECT_EQ(Operation({}, {{{0, 7}}, 1, 1, 64, 64}).verify(), "");
    EXPECT_EQ(Operation({}, {{{5, 0}}, 1, 1, 64, 64}).verify(), "");
}

TEST(Attention, ScaleDefaultsToTheRootOfTheHeadSize) {
    Operation operation;
    operation.attention.scale = 0;
    operation.sequences[0].inputs.scale = 0.125;
    EXPECT_EQ(operation.verify(), "");
}

TEST(Attention, DeterministicBackwardRepeatsInACallersWorkspace) {
    // More tiles of keys than splits, so that some splits are added to twice.
    Operation operation({}, {{{6, 2300}}, 1, 1, 64, 64});
    AttentionGradients& gradients = operation.gradients;
    gradients.deterministic = true;
    gradients.workspace_bytes = attentionWorkspaceSize(operation.attention, gradients);
    const long_index_t floats = gradients.workspace_bytes / 4;
    TestTensor workspace(DataType::FP32, floats, 0);
    gradients.workspace = workspace.upload(device());
    ASSERT_EQ(operation.verify(), "");

    const auto takeSums = [&] {
        workspace.download();
        std::vector<double> sums;
        for (long_index_t i = 0; i < floats; ++i) {
            sums.push_back(workspace.get(i));
            workspace.poison(i);
        }
        EXPECT_TRUE(workspace.isAllPoison()) << "it wrote outside the workspace";
        return sums;
    };
    const std::vector<double> first = takeSums();
    for (int run = 0; run < 3; ++run) {
        ASSERT_TRUE(operation.backward());
        EXPECT_EQ(takeSums(), first);
    }
    --gradients.workspace_bytes;
    expectRefusal(operation.backward(), ROCM_CK_INVALID_ARGUMENT, "needs a workspace of 24600");
}

TEST(Attention, KeepsWrongSequenceListsInsideTheTensors) {
    Operation operation({.mode = FmhaMode::GROUP}, {{{9, 4}, {3, 8}}, 1, 1, 64, 64});
    const auto* wild = static_cast<const index_t*>(operation.list<index_t>({-5, 1 << 30, 2}).ptr);
    operation.attention.sequences.starts_q = operation.attention.sequences.starts_k = wild;
    // Within the tensors' 12 rows, that is one sequence of all of them and one of none.
    ASSERT_TRUE(operation.forward());
    ASSERT_TRUE(operation.backward());
    operation.download();
    Cube<Bounded> any_number(1, 12, 64);
    std::ranges::fill(any_number.values, Bounded{0, kInfinity});
    for (TrialTensor* tensor : {&operation.out, &operation.d_q, &operation.d_k, &operation.d_v}) {
        tensor->compare({0, 0}, any_number);
        EXPECT_EQ(tensor->difference(), "");
    }
}

TEST(Attention, QueriesNeedNoPointersAndNameWhatIsMissing) {
    const TensorArg view{nullptr, makeShape(2, 4, 100, 64), makeStrides(25600, 64, 256, 1)};
    Attention attention{.q = view, .k = view, .v = view, .out = view, .mask = TOP_LEFT_CAUSAL};
    attention.lse = {nullptr, makeShape(2, 4, 100), makeStrides(400, 100, 1)};
    AttentionGradients gradients{view, view, view, view};
    EXPECT_THAT(queryAttention(catalog(), device().name(), attention).kernel,
                testing::MatchesRegex("fmha_fwd_f16_d64_causal(_bulk)?"));
    EXPECT_EQ(queryAttentionBackward(catalog(), device().name(), attention, gradients).kernel,
              "fmha_bwd_dqdkdv_f16_d64_causal");
    gradients.deterministic = true;
    EXPECT_EQ(queryAttentionBackward(catalog(), device().name(), attention, gradients).kernel,
              "fmha_bwd_general_f16_d64");
    expectRefusal(
        queryAttentionBackward(Catalog({.name = "absent"}), device().name(), attention, gradients),
        ROCM_CK_NO_PACK,
        "hdim_v=64, mode=BATCH, bias_type=NONE, mask_type=TOP_LEFT_CAUSAL, is_deterministic=1");
    expectRefusal(runAttention(catalog(), device(), attention), ROCM_CK_INVALID_ARGUMENT,
                  "null pointer ('Q'");
}

TEST(Attention, BackwardLaunchesNothingUnlessAllOfItCanRun) {
    Operation operation;
    ASSERT_TRUE(operation.forward());
    operation.gradients.d_q.lengths[2] = 4;
    expectRefusal(operation.backward(), ROCM_CK_INVALID_ARGUMENT, "fmha_bwd_convert_dq");
    operation.download();
    EXPECT_TRUE(operation.d_k.data().isAllPoison());
}

TEST(Attention, RefusesBadArguments) {
    const auto refuses = [](const char* words, void (*spoil)(Attention&),
                            rocm_ck_status code = ROCM_CK_INVALID_ARGUMENT) {
        Operation operation;
        spoil(operation.attention);
        expectRefusal(operation.forward(), code, words);
        EXPECT_FALSE(operation.backward()) << words;
    };
    refuses("only supports FP16 or BF16", [](Attention& a) { a.dtype = DataType::FP32; });
    refuses("256} (300)", [](Attention& a) { a.q.lengths[3] = 300; });
    refuses("dimension 2 of 'V' is 6", [](Attention& a) { a.v.lengths[2] = 6; });
    refuses("negative", [](Attention& a) { a.q.lengths[2] = a.out.lengths[2] = -1; });
    refuses("elements must be 1", [](Attention& a) { a.k.strides[3] = 2; });
    refuses("positive and finite", [](Attention& a) { a.scale = -1; });
    refuses("window_left needs a mask", [](Attention& a) { a.window_left = 3; });
    refuses("GENERIC", [](Attention& a) { a.window_right = 3; });
    refuses("needs a bias_type", [](Attention& a) { a.bias = a.q; });
    refuses("'BIAS'", [](Attention& a) { a.bias_type = FmhaBiasType::ALIBI; });
    refuses("below 1", [](Attention& a) { a.dropout.probability = 1; });
    refuses("GROUP mode", [](Attention& a) { a.sequences.count = 2; });
    refuses("softcap must be", [](Attention& a) { a.softcap = -1; });
    refuses("'SINKS' is 3, and heads_q is 2",
            [](Attention& a) { a.sinks = {a.q.ptr, makeShape(3), makeStrides(1)}; });
    refuses("null pointer ('BIAS'", [](Attention& a) {
        a.mask = GENERIC;
        a.bias_type = FmhaBiasType::ALIBI;
        a.bias = {nullptr, makeShape(1, 2), makeStrides(2, 1)};
    });
    Operation capped({.bias_type = FmhaBiasType::ELEMENTWISE});
    capped.attention.softcap = 1;
    expectRefusal(capped.backward(), ROCM_CK_INVALID_ARGUMENT, "together with a softcap");
    expectRefusal(Operation({}, {{{5, 7}}, 3, 2, 64, 64}).forward(), ROCM_CK_UNSUPPORTED_PROBLEM,
                  "multiple of those of K and V (3 and 2)");
    Operation overlapping;
    overlapping.attention.out.strides[2] = 0;
    expectRefusal(overlapping.forward(), ROCM_CK_INVALID_ARGUMENT, "stride of 0");
}

TEST(Attention, RefusesScalarsThatContradictEachOther) {
    using namespace fmha_bwd_dqdkdv_slots;
    Operation operation({.mask = TOP_LEFT_CAUSAL, .dropout = {0.5F}});
    constexpr auto kSpec = makeSpec(FmhaBwdDQDKDVConfig{
        {DataType::FP16, 64, 64, FmhaMode::BATCH},
        {.mask_type = TOP_LEFT_CAUSAL, .has_dropout = true, .is_deterministic = true}});
    const Args valid = gradientArgs(operation.args(), Scratch(operation.args(), kSpec, nullptr));
    const auto refuses = [&](int slot, ScalarValue value, const char* words) {
        Args args = valid;
        detail::at(args.scalars, slot) = value;
        FmhaProblem problem;
        Verdict verdict;
        EXPECT_TRUE(Family<FmhaBwdDQDKDVSpec>::readProblem(kSpec, valid, problem, Rules(verdict)));
        EXPECT_FALSE(Family<FmhaBwdDQDKDVSpec>::readProblem(kSpec, args, problem, Rules(verdict)));
        EXPECT_THAT(verdict.message(), HasSubstr(words));
    };
    refuses(SCALE, {.f32 = 0.5F}, "times log2(e)");
    refuses(P_UNDROP, {.f32 = 0.5F}, "1 / RP_UNDROP");
    refuses(NUM_HEAD_Q, {.i32 = 3}, "disagree with the heads");
    refuses(NHEAD_RATIO_QK, {.i32 = 1}, "disagree with the heads");
    refuses(BATCH_SIZE, {.i32 = 2}, "BATCH_SIZE");
    refuses(MASK_TYPE, {.i32 = 2}, "MASK_TYPE");
    refuses(WINDOW_SIZE_LEFT, {.i32 = -2}, "no bound");
    refuses(WINDOW_SIZE_RIGHT, {.i32 = -1}, "WINDOW_SIZE_RIGHT of 0");
}

TEST(Attention, TheTolerancesNoticeOneMissingKey) {
    Operation operation({.dtype = DataType::BF16}, {{{8, 139}}, 1, 1, 128, 128});
    ASSERT_EQ(operation.verify(), "");
    SequenceInputs& inputs = operation.sequences[0].inputs;
    inputs.bias = Cube<double>(1, 8, 139);
    for (int query = 0; query < 8; ++query)
        inputs.bias(0, query, 138) = -kInfinity;
    EXPECT_NE(operation.verify(), "");
    for (const TrialTensor* tensor :
         {&operation.out, &operation.lse, &operation.d_q, &operation.d_k, &operation.d_v})
        EXPECT_NE(tensor->difference(), "");
}

TEST(Dropout, KeepsItsShareAndIsUncorrelated) {
    constexpr int kEdge = 256;
    // How often an element and another are both kept. Five standard deviations are below 0.01.
    const auto bothKept = [](const DropoutStream& other, int down, int across) {
        const DropoutStream stream(1, 2, 3, 4);
        int count = 0;
        for (int query = 0; query < kEdge; ++query)
            for (int key = 0; key < kEdge; ++key)
                count += DropoutStream::keeps(stream.draw(query, key), 0.7F) &&
                         DropoutStream::keeps(other.draw(query + down, key + across), 0.7F);
        return static_cast<double>(count) / (kEdge * kEdge);
    };
    EXPECT_NEAR(bothKept({1, 2, 3, 4}, 0, 0), 0.7, 0.01);
    EXPECT_NEAR(bothKept({1, 2, 3, 4}, 1, 0), 0.49, 0.015); // overlapping pairs vary more
    EXPECT_NEAR(bothKept({1, 2, 3, 4}, 0, 1), 0.49, 0.015);
    for (const DropoutStream other : {DropoutStream(2, 2, 3, 4), DropoutStream(1, 3, 3, 4),
                                      DropoutStream(1, 2, 4, 4), DropoutStream(1, 2, 3, 5)})
        EXPECT_NEAR(bothKept(other, 0, 0), 0.49, 0.01);
}

// Installed kernels depend on these.
TEST(Attention, PinnedValues) {
    EXPECT_EQ(DropoutStream(1, 2, 3, 4).draw(5, 6), 2967813839U);
    constexpr FmhaFwdSpec kSpec = makeSpec(FmhaFwdConfig{
        {DataType::BF16, 128, 64, FmhaMode::GROUP, FmhaBiasType::ALIBI, GENERIC, true},
        {8, 1, 64, 32}});
    EXPECT_EQ(fingerprint(kSpec), 0x82591386a1197a29U);
    EXPECT_EQ(operationKey(kSpec), 0x65d20d0884888ef7U);
}

} // namespace
} // namespace rocm_ck::host::fmha
