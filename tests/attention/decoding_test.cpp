// Decoding, appending and rotary embedding through their public header, with the shipped kernels.
#include "check/fmha_paged/trial.hpp"

#include <gmock/gmock.h>

#include <sys/mman.h>

namespace rocm_ck::host::fmha_paged {
namespace {

using enum CacheLayout;
using enum DataType;
using testing::HasSubstr;

constexpr long_index_t kWorkspace = 1 << 18;

const Catalog& catalog() {
    static const Catalog shared;
    return shared;
}

Device device() { return catalog().bestDevice("fmha_fwd_paged_f16_d64").value(); }

std::string attend(const PagedShape& shape, const PagedAttentionCall& options) {
    AttentionTrial trial(device(), shape, options);
    runPagedAttention(catalog(), device(), trial.call).orThrow();
    return trial.difference();
}

/// The bytes of a tensor that has no gaps.
std::vector<char> bytesOf(const TypedTensor& tensor) {
    std::vector<char> bytes(tensor.lengths[0] * tensor.strides[0] * dataTypeBits(tensor.dtype) / 8);
    device().synchronize().orThrow();
    Status(rocm_ck_download(device().id(), bytes.data(), tensor.data, bytes.size())).orThrow();
    return bytes;
}

void overwrite(const TypedTensor& list, const std::vector<int>& values) {
    Status(rocm_ck_upload(device().id(), const_cast<void*>(list.data), values.data(),
                          4 * values.size()))
        .orThrow();
}

/// Fills it with random numbers.
TypedTensor randomTensor(Tensors& tensors, const Lengths& lengths) {
    const View view = tensors.make("an input", FP16, lengths);
    view.fill({}, tensors.random(lengths[0] * view.strides[0]));
    return tensors.typed(view);
}

TEST(Decoding, EmptySplitsAndUnusedRowsAddNothing) {
    for (const int splits : {0, 1, 40})
        EXPECT_EQ(attend({{{1, 1}, {1, 16}, {1, 17}, {1, 32}}, 2, 1},
                         {.workspace_bytes = kWorkspace, .splits = splits}),
                  "");
}

TEST(Decoding, TakesKeysAndValuesAsHalvesOfOneTensor) {
    EXPECT_EQ(attend({{{1, 40}, {3, 19}}, 4, 2, 16, Halves}, {}), "");
}

TEST(Decoding, ScalesAnFp8CacheThroughPrefillDecodeAndSplits) {
    int flavours = 0;
    for (const DataType cache : {FP8_OCP, FP8_FNUZ}) {
        if (!catalog().query(device(),
                             cache == FP8_OCP ? "fmha_append_f16_f8" : "fmha_append_f16_f8fnuz"))
            continue;
        ++flavours;
        for (const DataType dtype : {FP16, BF16})
            for (const int tokens : {40, 1})
                for (const int splits : {1, 3})
                    EXPECT_EQ(attend({{{tokens, 140}}, 2, 1, 16, Plain, 64, 64, dtype, cache},
                                     {.workspace_bytes = kWorkspace, .splits = splits}),
                              "");
        // These queries are far outside the range of fp16, in which the products are taken.
        for (const float scale : {0x1p-60F, 0x1p60F})
            EXPECT_EQ(attend({{{1, 20}}, 2, 1, 16, Plain, 64, 64, BF16, cache}, {.scale = scale}),
                      "");
    }
    EXPECT_GT(flavours, 0);
}

TEST(Decoding, TakesAnyWorkspaceAndRepeatsItself) {
    for (const long_index_t bytes : {long_index_t{16}, long_index_t{2000}, kWorkspace}) {
        AttentionTrial trial(device(), {{{1, 700}}, 2, 1}, {.workspace_bytes = bytes});
        ASSERT_TRUE(runPagedAttention(catalog(), device(), trial.call));
        const std::vector<char> first = bytesOf(trial.call.out);
        ASSERT_TRUE(runPagedAttention(catalog(), device(), trial.call));
        EXPECT_EQ(bytesOf(trial.call.out), first);
        EXPECT_EQ(trial.difference(), "");
    }
}

TEST(Decoding, SplitsOneLongSequenceAmongManyShortOnes) {
    PagedShape shape{{{1, 16400}}, 1, 1, 256, Plain, 8, 8};
    shape.sequences.resize(4, {1, 2});
    AttentionTrial trial(device(), shape, {.workspace_bytes = kWorkspace});
    ASSERT_TRUE(runPagedAttention(catalog(), device(), trial.call));
    // Each split has 8 values, a peak, a sum of weights, and padding. The long sequence's are
    // first.
    std::array<float, 48> splits{};
    device().synchronize().orThrow();
    ASSERT_TRUE(Status(
        rocm_ck_download(device().id(), splits.data(), trial.call.workspace, sizeof splits)));
    for (const int sum : {9, 21, 33, 45})
        EXPECT_GT(splits.at(sum), 2) << "more than a short sequence's two keys can weigh";
    EXPECT_EQ(trial.difference(), "");
}

TEST(Decoding, APreparedStepFollowsTheLengthsOnTheDevice) {
    // With zeros as queries, attention is the mean of all values so far.
    constexpr int kSteps = 5;
    Tensors tensors(device());
    const View cache = tensors.make("the cache", FP16, {3, 2, 1, 8});
    const View value = tensors.make("V", FP16, {kSteps, 1, 8});
    const View out = tensors.make("O", FP16, {kSteps, 1, 8});
    const Numbers pages = {2, 0, 1};
    for (int step = 0; step < kSteps; ++step) {
        value.fill({step}, Numbers(8, 2 * step));
        cache.expect({static_cast<int>(pages[step / 2]), step % 2}, Estimates(8, {2.0 * step}));
        out.expect({step}, Estimates(8, {1.0 * step, 1e-5}));
    }
    const auto row = [&](const View& view, int step) {
        return tensors.typed({view.buffer, view.indexOf({step}), {1, 1, 8}, view.strides});
    };
    const KvCache latent{.k = tensors.typed(cache),
                         .lengths = tensors.list(I32, {1}, {kSteps}),
                         .page_table = tensors.list(I32, {1, 3}, pages)};
    const TypedTensor zeros = tensors.list(FP16, {1, 1, 8}, Numbers(8, 0));
    NamedOperation append = operationOf(catalog(), AppendCall{row(value, 0), {}, latent});
    NamedOperation attention =
        operationOf(catalog(), PagedAttentionCall{zeros, row(out, 0), latent});
    ASSERT_TRUE(append.prepare(device()));
    ASSERT_TRUE(attention.prepare(device()));
    for (int step = 0; step < kSteps; ++step) {
        device().synchronize().orThrow();
        overwrite(latent.lengths, {step + 1});
        ASSERT_TRUE(append.bind("K", row(value, step)).run());
        ASSERT_TRUE(attention.bind("O", row(out, step)).run());
    }
    EXPECT_EQ(tensors.difference(), "");
}

TEST(Decoding, WrongListsReachNothingOutsideTheTensors) {
    constexpr double kHuge = 0x7fffffff;
    for (const Numbers& starts : {Numbers{0, 1, 2, 3}, Numbers{-kHuge, kHuge, -1, kHuge}}) {
        Tensors tensors(device());
        // Whatever is read from inside the tensors is within 1 of zero. Around them lies NaN.
        const auto bounded = [&](const Lengths& lengths) {
            const View view = tensors.make("an output", FP16, lengths);
            view.fill({}, tensors.random(lengths[0] * view.strides[0]));
            view.expect({}, Estimates(lengths[0] * view.strides[0], {0, 1.01}));
            return tensors.typed(view);
        };
        const KvCache cache{bounded({2, 4, 1, 64}), bounded({2, 4, 1, 64}),
                            tensors.list(I32, {3}, {kHuge, -kHuge, 7}),
                            tensors.list(I32, {3, 3}, {2, -1, 1, 0, 0, 0, kHuge, -kHuge, 1 << 20}),
                            tensors.list(I32, {4}, starts)};
        const TypedTensor rows = randomTensor(tensors, {3, 1, 64});
        ASSERT_TRUE(runAppend(catalog(), device(), {rows, rows, cache}));
        ASSERT_TRUE(runPagedAttention(catalog(), device(), {rows, bounded({3, 1, 64}), cache}));
        EXPECT_EQ(tensors.difference(), "");
    }
}

TEST(Decoding, ReachesPagesBeyond32Bits) {
    if (device().id().backend != ROCM_CK_BACKEND_CPU)
        GTEST_SKIP() << "only the CPU has address space that costs no memory";
    constexpr long_index_t kPages = 40;
    constexpr long_index_t kStride = 1 << 27;
    constexpr std::size_t kBytes = 2 * kPages * kStride;
    void* memory = ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    Tensors tensors(device());
    const TypedTensor k{memory, FP16, {kPages, 1, 1, 64}, {kStride, 64, 64, 1}};
    TypedTensor v = k;
    v.data = static_cast<char*>(memory) + 128;
    const KvCache cache{k, v, tensors.list(I32, {1}, {1}), tensors.list(I32, {1, 1}, {kPages - 1})};
    const TypedTensor row = randomTensor(tensors, {1, 1, 64});
    const TypedTensor out = randomTensor(tensors, {1, 1, 64});
    ASSERT_TRUE(runAppend(catalog(), device(), {row, row, cache}));
    ASSERT_TRUE(runPagedAttention(catalog(), device(), {row, out, cache}));
    EXPECT_EQ(bytesOf(out), bytesOf(row));
    TypedTensor last = row;
    last.data = static_cast<const char*>(v.data) + 2 * (kPages - 1) * kStride;
    EXPECT_EQ(bytesOf(last), bytesOf(row));
    ::munmap(memory, kBytes);
}

TEST(Decoding, QueriesNeedNoPointersAndChooseByShape) {
    const auto kernelFor = [](long_index_t tokens, long_index_t hdim, bool latent = false) {
        const long_index_t hdim_v = latent ? 512 : hdim;
        const TypedTensor cache{nullptr, BF16, {900, 16, 2, hdim}, {32 * hdim, 2 * hdim, hdim, 1}};
        return operationOf(
                   catalog(),
                   PagedAttentionCall{{nullptr, BF16, {tokens, 8, hdim}, {8 * hdim, hdim, 1}},
                                      {nullptr, BF16, {tokens, 8, hdim_v}, {8 * hdim_v, hdim_v, 1}},
                                      {cache,
                                       latent ? TypedTensor{} : cache,
                                       {nullptr, I32, {1000}, {1}},
                                       {nullptr, I32, {1000, 64}, {64, 1}},
                                       {nullptr, I32, {1001}, {1}}}})
            .query(device().name())
            .kernel;
    };
    EXPECT_EQ(kernelFor(1000, 64), "fmha_fwd_paged_bf16_d64");
    EXPECT_EQ(kernelFor(1003, 80), "fmha_fwd_paged_bf16_d128");
    EXPECT_EQ(kernelFor(50000, 128), "fmha_fwd_paged_bf16_d128_q64");
    EXPECT_EQ(kernelFor(1000, 576, true), "fmha_fwd_paged_bf16_latent");
}

TEST(Decoding, RefusesBadArguments) {
    using Call = PagedAttentionCall;
    const auto refuses = [](const char* words, void (*spoil)(Call&)) {
        AttentionTrial trial(device(), {{{1, 5}, {1, 3}}, 4, 2}, {.workspace_bytes = 4096});
        spoil(trial.call);
        const Status status = runPagedAttention(catalog(), device(), trial.call);
        EXPECT_EQ(status.code(), ROCM_CK_INVALID_ARGUMENT) << words;
        EXPECT_THAT(status.message(), HasSubstr(words));
    };
    refuses("'V_CACHE' is 1, and heads_k is 2", [](Call& c) { c.cache.v.lengths[2] = 1; });
    refuses("'PAGE_TABLE' is 1, and batch is 2",
            [](Call& c) { c.cache.page_table.lengths[0] = 1; });
    refuses("'K_CACHE' (3 and 2)",
            [](Call& c) { c.q.lengths[1] = c.out.lengths[1] = c.lse.lengths[1] = 3; });
    refuses("1 tokens, and 'LENGTHS' has 2",
            [](Call& c) { c.q.lengths[0] = c.out.lengths[0] = c.lse.lengths[0] = 1; });
    refuses("'K_CACHE' has 1 pages, and 'LENGTHS' has 2", [](Call& c) {
        c.cache.page_table = {};
        c.cache.k.lengths[0] = c.cache.v.lengths[0] = 1;
    });
    refuses("stride of 'Q' is 60, not a multiple of 8", [](Call& c) { c.q.strides[1] = 60; });
    refuses("'LENGTHS' is I32 but was given as I64", [](Call& c) { c.cache.lengths.dtype = I64; });
    refuses("'LENGTHS' was not bound", [](Call& c) { c.cache.lengths = {}; });
    refuses("no tensor 'K_SCALE'", [](Call& c) { c.cache.k_scale = c.lse; });
    refuses("cache_dtype must be", [](Call& c) { c.cache.k.dtype = BF16; });
    refuses("'Q' and 'PARTIALS'", [](Call& c) { c.workspace = const_cast<void*>(c.q.data); });
    refuses("positive and finite", [](Call& c) { c.scale = -1; });
    refuses("softcap", [](Call& c) { c.softcap = -1; });
    refuses("no bound", [](Call& c) { c.window_left = -2; });
    refuses("from 0 to 128", [](Call& c) { c.splits = 129; });
}

TEST(Append, RefusesBadArguments) {
    const auto refuses = [](const char* words, void (*spoil)(AppendCall&)) {
        AppendTrial trial(device(), {{{2, 5}}, 4, 2}, {{32}, true});
        spoil(trial.call);
        EXPECT_THAT(runAppend(catalog(), device(), trial.call).message(), HasSubstr(words));
    };
    refuses("66 for a head size of 64", [](AppendCall& c) { c.rotary.dim = 66; });
    refuses("must be even", [](AppendCall& c) { c.rotary.dim = 3; });
    refuses("'COS' is 5x16, not 5x8", [](AppendCall& c) { c.rotary.dim = 16; });
    refuses("both 'COS' and 'SIN'", [](AppendCall& c) { c.rotary.sin = {}; });
    refuses("both 'Q' and 'Q_OUT'", [](AppendCall& c) { c.q_out = {}; });
    refuses("both 'V' and 'V_CACHE'", [](AppendCall& c) { c.v = {}; });
    refuses("theta", [](AppendCall& c) { c.rotary.theta = 0; });
    refuses("'K_CACHE' and 'V_CACHE'", [](AppendCall& c) { c.cache.v = c.cache.k; });
}

TEST(Append, RotatesAndQuantises) {
    for (const DataType cache : {BF16, FP8_OCP}) {
        if (cache != BF16 && !catalog().query(device(), "fmha_append_bf16_f8"))
            continue;
        AppendTrial trial(device(), {{{3, 3002}, {1, 16}}, 4, 2, 1000, Halves, 32, 32, BF16, cache},
                          {{16, true, 5e5}});
        ASSERT_TRUE(runAppend(catalog(), device(), trial.call));
        EXPECT_EQ(trial.difference(), "");
    }
}

TEST(Rotary, TurnsPartOfEachHeadInAPackedTensor) {
    for (const bool interleaved : {false, true}) {
        RotaryTrial trial(device(), FP16, 128, {{32, interleaved}, false, 3000}, true);
        ASSERT_TRUE(runRotary(catalog(), device(), trial.call));
        EXPECT_EQ(trial.difference(), "");
    }
}

TEST(Rotary, LeavesTheRestItsBits) {
    // A signalling NaN, minus zero and a subnormal, none of which arithmetic is sure to keep.
    const std::vector<std::uint16_t> head = {0x3c00, 0, 0x7c01, 0x8000, 0x0001};
    const DeviceBuffer memory = DeviceBuffer::copyOf(device(), head).value();
    const TypedTensor q{memory.data(), FP16, {1, 1, 5}, {5, 5, 1}};
    Tensors tensors(device());
    ASSERT_TRUE(runRotary(catalog(), device(), {q, q, tensors.list(I32, {1}, {1}), {2}}));
    std::vector<std::uint16_t> turned(head.size());
    ASSERT_TRUE(memory.download(turned));
    // cos 1 and sin 1
    EXPECT_THAT(turned, testing::ElementsAre(0x3853, 0x3abb, 0x7c01, 0x8000, 0x0001));
}

} // namespace
} // namespace rocm_ck::host::fmha_paged
