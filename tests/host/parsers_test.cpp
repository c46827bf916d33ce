#include "base/target_id.hpp"
#include "catalogue/pack_finder.hpp"
#include "catalogue/tuning.hpp"
#include "check/gemm/reference.hpp"
#include "check/shape_list.hpp"
#include "object/code_object.hpp"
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

TEST(PackFinder, ProcessorFromTheFileName) {
    EXPECT_EQ(processorOfPackFile("my_lib_gfx11-generic.kpack"), "gfx11-generic");
    EXPECT_EQ(processorOfPackFile("blas_gfx90a:xnack-.kpack"), "gfx90a");
    EXPECT_EQ(processorOfPackFile("x_gfx942_old.kpack"), "");
    EXPECT_EQ(processorOfPackFile("kernels.kpack"), "");
}

std::string parametersOf(const KernelInfo& kernel) {
    std::vector<std::string> texts;
    for (const Parameter& each : kernel.passes.at(0).parameters)
        texts.push_back(cat(each.offset, "+", each.size, each.is_pointer ? "*" : "",
                            each.may_be_pointer ? "?" : ""));
    return join(texts, " ");
}

TEST(NvidiaCode, CubinAndPtxTellWhatTheirSourceSays) {
    for (const char* file : {FIXTURES_DIR "/kernels.cubin", FIXTURES_DIR "/kernels.ptx"}) {
        SCOPED_TRACE(file);
        const CodeObject object = inspectCodeObject(test::slurp(file));
        EXPECT_EQ(object.target, "sm_90");
        ASSERT_EQ(object.kernels.size(), 4);
        EXPECT_EQ(parametersOf(object.kernels[0]), "0+8* 8+5000");
        EXPECT_EQ(parametersOf(object.kernels[1]), "0+1 8+8* 16+2 24+16 40+8");
        EXPECT_EQ(parametersOf(object.kernels[3]), "0+8? 8+4");
        const Function& mixed = object.kernels[1].passes[0];
        EXPECT_EQ(mixed.lds_bytes, 400);
        EXPECT_EQ(mixed.scratch_bytes, 200);
        EXPECT_EQ(mixed.max_workgroup_size, 1024);
        EXPECT_EQ(mixed.vector_registers > 0, object.version == 13000);
        const KernelInfo& described = object.kernels[2];
        EXPECT_EQ(described.descriptor.value_or(Descriptor{}).spec, std::string("\xf0\0", 2));
        EXPECT_EQ(described.passes.at(0).max_workgroup_size, 128);
        EXPECT_EQ(described.passes[0].lds_bytes, 0);
        EXPECT_EQ(described.passes[0].dynamic_lds_bytes, 100000);
    }
}

TEST(NvidiaCode, PtxThatContradictsItselfIsRefused) {
    const auto refuses = [](std::string_view from, std::string_view to, const char* message) {
        std::string text = test::slurp(FIXTURES_DIR "/kernels.ptx");
        text.replace(text.find(from), from.size(), to);
        expectError([&] { inspectCodeObject(text); }, message);
    };
    refuses(".maxntid 128", ".maxntid 64", "described with 128 threads");
    refuses("[1904]", "[1900]", "one Args");
    refuses("[64]", "[2000000000]", "a descriptor of 2000000000 bytes");
    refuses("sm_90a", "gfx942", "no target");
    refuses("ret;", std::string_view("\0", 1), "null character");
}

std::string shapesIn(std::string_view text) {
    std::vector<std::string> shapes;
    for (const auto& shape : parseShapeList(text, {"m", "n", "k", "batch"}, 3))
        shapes.push_back(join(shape, "x"));
    return join(shapes, " ");
}

TEST(ShapeList, ReadsListsAsPeopleSaveThem) {
    for (const char* text :
         {"1 4096 64\n8\t16\t32\t2",
          "# m n k\n1.000e+00 4.096e+03 6.400e+01\n8 16 32 2\nTotal,9,4112,96",
          "# mine\r1x4096x64\r\r8 X 16 X 32 X 2 # two\r1,4096,64,1\r",
          "\ufeffsep=;\r\n2 layers\r\n;K;N;M;Batch size\r\n0;64,0;4 096;1;\r\n;;;;\r\n1;32;16;8;2",
          "name,m,n,k,batch\n\"a,\n#b\",1,\"4,096\",64.0,1\n5\" tile,8,16,32,2,,\n",
          "| M | N | K | batch |\n|--:|---|---|---|\n| 1 | 4096 | 64 | |\n| 8 | 16 | 32 | 2 |"})
        EXPECT_EQ(shapesIn(text), "1x4096x64x1 8x16x32x2") << text;
    EXPECT_EQ(shapesIn({"\xff\xfe"
                        "1\0,\0"
                        "2\0,\0"
                        "3\0",
                        12}),
              "1x2x3x1");
}

TEST(ShapeList, RefusesWhatItWouldHaveToGuess) {
    for (const auto& [text, message] : {std::pair("m,n,k\n", "no shapes"),
                                        {"1 2 3\n\n4 5", "line 3: expected the sizes m, n, k"},
                                        {"rows,cols,depth\n1,2,3", "line 1: expected"},
                                        {"1;2;4.096", "'4.096' is not a size"},
                                        {"1,2,1,024", "'024' is not a size"},
                                        {"m,n,k\n1,2,8,192", "4 columns, but the heading has 3"},
                                        {"m,n,k\n1,,3", "line 2: it has no n"},
                                        {"1 2 4.10E+03", "'4.10e+03' is not"},
                                        {"#REF!,2,3", "'ref!' is not"},
                                        {"# k n m\n1 2 3", "remove the #"},
                                        {"1 0 3", "'0' is not"},
                                        {"1 -2 3", "'-2' is not"},
                                        {"1 2 2147483648", "'2147483648' is not"},
                                        {"m,n,k\n\"1,2,3\n4,5,6", "never closed"}})
        expectError([text = text] { shapesIn(text); }, message);
}

TEST(Tuning, CorrectsTheCostModelBetweenMeasurements) {
    Measurements measurements;
    measurements.add({"gfx942", 8, 1, 7, 200, {100}});
    measurements.add({"gfx942", 8, 1, 7, 3200, {400}});
    measurements.add({"gfx942", 4, 1, 7, 1000, {200}});
    const auto rateAt = [&](std::int64_t size, int compute_units, std::uint64_t kernel = 7) {
        const auto cost = [](const ProblemValues& sizes) { return static_cast<double>(sizes[0]); };
        return timePerCost(measurements.near({size}, compute_units), kernel, cost).value_or(-1);
    };
    EXPECT_EQ(rateAt(100, 8), 2);
    EXPECT_NEAR(rateAt(200, 8), 4, 1e-9);
    EXPECT_NEAR(rateAt(380, 8), 8, 0.01);
    EXPECT_NEAR(rateAt(100, 4), 5, 1e-9);
    EXPECT_EQ(rateAt(1 << 20, 8), -1);
    EXPECT_EQ(rateAt(100, 8, 6), -1);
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
