#include "base/target_id.hpp"
#include "catalogue/shelf.hpp"
#include "catalogue/tuning.hpp"
#include "object/code_object.hpp"
#include "ops/gemm/reference.hpp"
#include "support/scratch.hpp"

#include <gmock/gmock.h>
#include <rocm_ck/narrow_types.hpp>

namespace rocm_ck::test {
namespace {

using namespace host;

template <class Call>
void expectError(Call call, const char* text) {
    EXPECT_THAT(call, testing::ThrowsMessage<Error>(testing::HasSubstr(text)));
}

TEST(TargetId, AcceptsWhatPeoplePaste) {
    for (const char* text : {"gfx90a:sramecc+:xnack-", " GFX90A:XNACK-:sramecc+\r\n",
                             "amdgcn-amd-amdhsa--gfx90a:xnack-:sramecc+",
                             "hipv4-amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"})
        EXPECT_EQ(TargetId::parse(text).str(), "gfx90a:sramecc+:xnack-");
    EXPECT_EQ(TargetId::parse("gfx9-4-generic:xnack+").processor, "gfx9-4-generic");
    EXPECT_EQ(TargetId::parse("gfx1399").info(), nullptr);
}

TEST(TargetId, RefusesWithTheCause) {
    expectError([] { TargetId::parse(""); }, "must begin with a processor");
    expectError([] { TargetId::parse("../gfx942"); }, "must begin with a processor");
    expectError([] { TargetId::parse("gfx942:xnack"); }, "followed by + or -");
    expectError([] { TargetId::parse("gfx942:"); }, "empty feature");
    expectError([] { TargetId::parse("gfx942:xnack+:xnack-"); }, "given twice");
    expectError([] { TargetId::parse("gfx942:turbo+"); }, "turbo is unknown");
    expectError([] { TargetId::parse("gfx1100:xnack-"); }, "gfx1100 has no feature xnack");
}

TEST(TargetId, Fit) {
    const auto fit = [](const char* code, const char* device) {
        return fitOf(TargetId::parse(code), TargetId::parse(device));
    };
    EXPECT_LT(fit("gfx942:xnack+", "gfx942:xnack+").rank(), fit("gfx942", "gfx942:xnack+").rank());
    EXPECT_LT(fit("gfx942", "gfx942:xnack+").rank(),
              fit("gfx9-4-generic:xnack+", "gfx942:xnack+").rank());
    EXPECT_EQ(fit("gfx942:xnack+", "gfx942:xnack-").kind, Fit::Kind::OtherFeatures);
    EXPECT_FALSE(fit("gfx12-generic", "gfx1250").runs());
    EXPECT_FALSE(fit("gfx9-generic", "gfx908").runs());
    EXPECT_FALSE(fit("gfx1100", "gfx11-generic").runs());
}

TEST(Shelf, ProcessorFromTheFileName) {
    EXPECT_EQ(processorOfPackFile("my_lib_gfx11-generic.kpack"), "gfx11-generic");
    EXPECT_EQ(processorOfPackFile("blas_gfx90a:xnack-.kpack"), "gfx90a");
    EXPECT_EQ(processorOfPackFile("x_gfx942_old.kpack"), "");
    EXPECT_EQ(processorOfPackFile("kernels.kpack"), "");
}

TEST(Tuning, ReadsTablesAsPeopleSaveThem) {
    const std::string line = "gfx942 304 00000000000000ab 00000000000000cd 1500 64 32 16";
    for (const char* text :
         {"rocm-ck-tuning 1\ngfx942 304 ab cd 1500 64 32 16",
          "\xef\xbb\xbf# mine\r\nrocm-ck-tuning 1\r\n\r\n GFX942\t304 AB cd 1500 64 32 16 # x\r\n"})
        EXPECT_EQ(parseTuningTable(text).at(0).str(), line);
    EXPECT_EQ(readTuningFile(FIXTURES_DIR "/table-1.tuning").at(0).str(), line);
    expectError([] { parseTuningTable("rocm-ck-tuning 2\n"); }, "line 1");
    expectError([] { parseTuningTable("rocm-ck-tuning 1\n\ngfx942 1 a b 1.5 8"); },
                "line 3: '1.5'");
}

TEST(CodeObject, DescriptorsMustAgreeWithTheMetadata) {
    std::string bytes = slurp(SUPPORT_DIR "/schema.objects/gfx942/gemm_f16.co");
    const CodeObject object = inspectCodeObject(bytes);
    EXPECT_EQ(object.target, "gfx942");
    EXPECT_EQ(object.version, 5);
    detail::DescriptorHeader header = object.kernels.at(0).descriptor.value_or(Descriptor{}).header;
    const std::size_t at = bytes.find(bytesOf(header));
    header.workgroup_size *= 2;
    bytes.replace(at, sizeof header, bytesOf(header));
    expectError([&] { inspectCodeObject(bytes); }, "but was compiled with at most");
    expectError([&] { inspectCodeObject(bytes.substr(0, bytes.size() - 1)); }, "cut short");
}

TEST(GemmReference, ItsToleranceCatchesALostTermButNotRounding) {
    constexpr GemmSpec kSpec = makeSpec({.dtype = DataType::FP16, .ops = {GemmOp{"A", "B", "C"}}},
                                        {{16, 16, 16}, {1, 1, 1}, {16, 16, 16}}, GpuTarget::cpu);
    GemmElement element;
    float sum = 0;
    for (int k = 0; k < 1024; ++k) {
        const auto term = static_cast<float>(std::sin(k));
        element.addProduct(term, 1);
        sum += term;
    }
    const Expected expected = element.finish(kSpec, {});
    EXPECT_TRUE(expected.accepts(decodeNarrow(DataType::FP16, encodeNarrow(DataType::FP16, sum))));
    EXPECT_FALSE(expected.accepts(sum - std::sin(1)));
    EXPECT_FALSE(expected.accepts(NAN));
}

} // namespace
} // namespace rocm_ck::test
