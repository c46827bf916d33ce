// librocm_ck against the HIP stub.
#include "backend/backend.hpp"
#include "catalogue/tuning.hpp"
#include "host/loader_fixture.hpp"
#include "object/code_object.hpp"
#include "object/kernel_keys.hpp"

#include <elf.h>
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host.hpp>
#include <sys/wait.h>

#include <latch>
#include <set>
#include <thread>

namespace rocm_ck::test {
namespace {

constexpr Signature productOf(DataType operands) {
    return {.dtype = operands,
            .tensors = {Tensor{"y", DataType::FP16}},
            .ops = {GemmOp{"x", "w", "y"}}};
}
constexpr auto kProduct = makeRequest(productOf(DataType::FP16));

TEST_F(Loader, PresentDeletedTruncatedAndForeignPacksHaveFourReasons) {
    useStub("gfx942:sramecc+:xnack-");
    const std::string path = installFirst("gfx942");
    const std::string whole = slurp(path);
    EXPECT_EQ(ask(open(), 0, "first").pack, path);
    EXPECT_STREQ(ask(open(), 0, "third").reason(), "no_kernel");

    std::filesystem::remove(path);
    EXPECT_STREQ(ask(catalog, 0, "first").reason(), "no_pack");
    EXPECT_THAT(ask(catalog, 0, "first").message(),
                HasSubstr("not available: install rocm-ck-gfx942"));
    spit(path, whole.substr(0, whole.size() / 2));
    EXPECT_STREQ(ask(catalog, 0, "first").reason(), "damaged_pack");
    spit(path, std::string(whole).replace(100, 4, "oops"));
    EXPECT_STREQ(ask(catalog, 0, "first").reason(), "damaged_pack");
    install("gfx942", {"plain.objects/gfx908/first"});
    EXPECT_STREQ(ask(catalog, 0, "first").reason(), "wrong_target");
    installFirst("gfx942");
    EXPECT_TRUE(ask(catalog, 0, "first"));
    EXPECT_THAT(loads(), ElementsAre("0 gfx942"));
}

TEST_F(Loader, AMissNamesBothGpusAndTheRemedy) {
    useStub("gfx906:xnack-,gfx1399");
    installFirst("gfx908");
    const Availability answer = ask(catalog, 0, "first");
    EXPECT_STREQ(answer.reason(), "other_targets");
    EXPECT_EQ(answer.package, "rocm-ck-gfx906");
    EXPECT_THAT(answer.message(), HasSubstr("installed for gfx908, but not for gfx906"));
    EXPECT_THAT(ask(catalog, 1, "first").message(), HasSubstr("ROCM_CK_TARGETS=gfx1399"));
    EXPECT_EQ(ask(catalog, 1, "first").package, "");
    EXPECT_STREQ(ask(catalog, 2, "first").reason(), "no_device");
    EXPECT_EQ(Catalog({.name = "t", .package = "mine"}).query("gfx942", "first").package,
              "mine-gfx942");
}

TEST_F(Loader, AGpuThatTheTableLacksWorksOnceItsPackIsThere) {
    useStub("gfx1399");
    std::string bytes = slurp(SUPPORT_DIR "/plain.objects/gfx1200/first.co");
    bytes[offsetof(Elf64_Ehdr, e_flags)] = 0x7e;
    spit(scratch / "first.co", bytes.replace(bytes.find("gfx1200"), 7, "gfx1399"));
    install("gfx1399", {scratch / "first.co"});
    EXPECT_TRUE(ask(catalog, 0, "first"));
}

TEST_F(Loader, FallsThroughPerKernel) {
    useStub("gfx90a:sramecc+:xnack+,gfx90a:sramecc+:xnack-");
    install("gfx90a:xnack+", {"plain.objects/gfx90a_xnack+/first"});
    const Availability assumed = catalog.query("gfx90a", "first");
    EXPECT_TRUE(assumed && assumed.provisional);
    EXPECT_THAT(assumed.message(),
                HasSubstr("assuming that the device's features match gfx90a:xnack+"));
    EXPECT_STREQ(ask(catalog, 1, "first").reason(), "feature_mismatch");

    install("gfx90a", {"plain.objects/gfx90a/first", "plain.objects/gfx90a/second"});
    EXPECT_EQ(ask(catalog, 0, "first").code_target, "gfx90a:xnack+");
    EXPECT_EQ(ask(catalog, 0, "second").code_target, "gfx90a");
    EXPECT_EQ(ask(catalog, 1, "first").code_target, "gfx90a");
}

TEST_F(Loader, GenericCodeServesOnlyItsMembersAndYieldsToNativeCode) {
    useStub("gfx1032,gfx1200,gfx1030,gfx1100");
    for (const char* target : {"gfx10-3-generic", "gfx1200", "gfx1030"})
        installFirst(target);
    EXPECT_TRUE(catalog.query("gfx1032", "first").provisional);
    for (int device = 0; device < 3; ++device)
        EXPECT_TRUE(ask(catalog, device, "first"));
    EXPECT_FALSE(ask(catalog, 3, "first"));
    EXPECT_THAT(loads(), ElementsAre("0 gfx10-3-generic", "1 gfx1200", "2 gfx1030"));
}

TEST_F(Loader, DamageSpoilsOnlyItself) {
    useStub("gfx1030,gfx942");
    spit(scratch / "t_gfx1030.kpack", "KPAK and then nonsense");
    spit(scratch / "t.kpack", "not a pack");
    std::filesystem::create_directory(scratch / "t_gfx9-4-generic.kpack.d");
    installFirst("gfx10-3-generic");
    EXPECT_EQ(ask(catalog, 0, "first").code_target, "gfx10-3-generic");
    EXPECT_STREQ(ask(catalog, 1, "first").reason(), "other_targets");
}

TEST_F(Loader, HipNeverSeesAnInvalidOrMislabelledImage) {
    useStub("gfx942");
    const std::string other = slurp(SUPPORT_DIR "/plain.objects/gfx908/second.co");
    const std::string own = slurp(SUPPORT_DIR "/plain.objects/gfx942/second.co");
    for (const std::string& bytes : {other, own.substr(0, 1000), std::string("text")}) {
        const auto load = [&] { return host::pack::Object{host::Buffer(bytes), {}}; };
        host::pack::writePacks({{scratch / "t_gfx942.kpack"}}, {{"e", "gfx942", "", 1, load}},
                               {.level = 1});
        EXPECT_STREQ(ask(open(), 0, "e").reason(), "invalid_code_object");
    }
    EXPECT_THAT(loads(), IsEmpty());
}

TEST_F(Loader, AnOldRuntimeGetsTheOlderCopyOrAReason) {
    useStub("gfx942", "50700000", kOldStub);
    install("gfx942", {"plain_v6.objects/gfx942/first"});
    const Availability answer = ask(catalog, 0, "first");
    EXPECT_STREQ(answer.reason(), "runtime_too_old");
    EXPECT_THAT(answer.message(), HasSubstr("needs HIP 6.3, but this is HIP 5.7"));
    std::filesystem::copy(SUPPORT_DIR "/plain.objects/gfx942/first.co", scratch / "older.co");
    install("gfx942", {"plain_v6.objects/gfx942/first", scratch / "older.co"});
    EXPECT_TRUE(ask(catalog, 0, "first"));
    EXPECT_EQ(listDevices().value()[0].target, "gfx942");
}

TEST_F(Loader, TheSupportedCardIsFoundAfterAnUnsupportedOne) {
    useStub("gfx1036,gfx1200");
    installFirst("gfx1200");
    EXPECT_EQ(catalog.bestDevice("first")->name(), "hip:1");
}

TEST_F(Loader, TheSupportedCardIsFoundBeforeAnUnsupportedOne) {
    useStub("gfx1200,gfx1036");
    installFirst("gfx1200");
    EXPECT_EQ(catalog.bestDevice("first")->name(), "hip:0");
}

TEST_F(Loader, AMachineWithAGpuNeverFallsBackToTheCpu) {
    useStub("");
    EXPECT_THAT(catalog.bestDevice("first").message(), HasSubstr("on cpu"));
    addKfdGpu(1, 90402);
    EXPECT_THAT(catalog.bestDevice("first").message(),
                HasSubstr("has a gfx942 GPU, but HIP cannot"));
}

TEST_F(Loader, EachDeviceGetsItsOwnCodeAndTheCurrentOneIsKept) {
    useStub("gfx908,gfx1030,gfx942");
    installFirst("gfx908");
    installFirst("gfx1030");
    reinterpret_cast<int (*)(int)>(::dlsym(handle, "hipSetDevice"))(2);
    for (int i = 0; i < 4; ++i) {
        EXPECT_TRUE(launchFirst(catalog.load(Device::hip(i % 2), "first").value()));
        EXPECT_EQ(stub->launches.back().device, i % 2);
    }
    EXPECT_THAT(loads(), ElementsAre("0 gfx908", "1 gfx1030"));
    int current = 0;
    reinterpret_cast<int (*)(int*)>(::dlsym(handle, "hipGetDevice"))(&current);
    EXPECT_EQ(current, 2);
}

TEST_F(Loader, SixteenThreadsOnTwoDevicesLoadTwice) {
    useStub("gfx942,gfx942");
    installFirst("gfx942");
    const Catalog another = open();
    std::latch start(16);
    {
        std::vector<std::jthread> threads;
        threads.reserve(16);
        for (int i = 0; i < 16; ++i)
            threads.emplace_back([&, i] {
                start.arrive_and_wait();
                for (int round = 0; round < 20; ++round)
                    EXPECT_TRUE(launchFirst(
                        (i < 12 ? catalog : another).load(Device::hip(i % 2), "first").value()));
            });
    }
    EXPECT_THAT(loads(), testing::UnorderedElementsAre("0 gfx942", "1 gfx942"));
    EXPECT_EQ(stub->launches.size(), 320U);
}

TEST_F(Loader, AChildChoosesItsGpuAfterTheParentHasQueried) {
    useStub("gfx908,gfx1030");
    addKfdGpu(1, 90008);
    addKfdGpu(2, 100300);
    installFirst("gfx908");
    installFirst("gfx1030");
    EXPECT_EQ(catalog.query(Device::hip(0), "first").code_target, "gfx908");
    EXPECT_EQ(listDevices()->size(), 3U);
    EXPECT_EQ(catalog.list()->size(), 4U);
    EXPECT_EQ(stub->calls, 0);
    const pid_t child = ::fork();
    if (child == 0) {
        ::setenv("HIP_VISIBLE_DEVICES", "1", 1);
        const bool right = catalog.query(Device::hip(0), "first").code_target == "gfx1030" &&
                           catalog.load(Device::hip(0), "first") &&
                           loads() == std::vector<std::string>{"0 gfx1030"};
        ::_exit(right ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

TEST_F(Loader, OnceHipRunsItsWordIsFinal) {
    useStub("gfx1030");
    addKfdGpu(1, 100302);
    EXPECT_TRUE(listDevices().value()[0].provisional);
    EXPECT_EQ(listDevices().value()[0].target, "gfx1032");
    EXPECT_TRUE(Device::hip(0).synchronize());
    EXPECT_FALSE(listDevices().value()[0].provisional);
    EXPECT_EQ(listDevices().value()[0].target, "gfx1030");
}

TEST_F(Loader, TheRuntimeThatIsAlreadyLoadedIsUsed) {
    useStub("gfx942", "50700000", kOldStub);
    ::unsetenv("ROCM_CK_HIP_LIBRARY");
    ASSERT_THAT(std::getenv("LD_LIBRARY_PATH"), HasSubstr("/new"))
        << "the newer stub must be findable";
    installFirst("gfx942");
    EXPECT_TRUE(ask(catalog, 0, "first"));
    EXPECT_EQ(stub->loads.size(), 1U);
    EXPECT_EQ(::dlopen(kNewStub, RTLD_NOW | RTLD_NOLOAD), nullptr);
}

TEST_F(Loader, RuntimeFailuresAreStatusesAndLeaveNoErrorPending) {
    ::setenv("ROCM_CK_HIP_LIBRARY", "/nowhere/libamdhip64.so", 1);
    EXPECT_STREQ(catalog.load(Device::hip(0), "first").reason(), "no_runtime");
    useStub("gfx942");
    installFirst("gfx942");
    stub->next_load_error = 200;
    EXPECT_THAT(catalog.load(Device::hip(0), "first").message(),
                HasSubstr("hipErrorInvalidImage (200)"));
    EXPECT_TRUE(ask(catalog, 0, "first"));
}

TEST_F(Loader, OnlyAnExplicitReleaseUnloads) {
    useStub("gfx942");
    install("gfx942", {"plain.objects/gfx942/first", "plain.objects/gfx942/second"});
    const Catalog neighbour = open();
    const Kernel kept = neighbour.load(Device::hip(0), "second").value();
    stub->capturing = true;
    EXPECT_TRUE(launchFirst(open().load(Device::hip(0), "first").value()));
    stub->capturing = false;
    EXPECT_EQ(stub->unloads, 0);
    EXPECT_TRUE(catalog.release());
    EXPECT_EQ(stub->unloads, 1);
    EXPECT_TRUE(kept.launch({}, nullptr));
    EXPECT_TRUE(neighbour.release());
    EXPECT_EQ(stub->unloads, 2);
    EXPECT_STREQ(kept.launch({}, nullptr).reason(), "released");
    EXPECT_TRUE(neighbour.load(Device::hip(0), "second")->launch({}, nullptr));
}

TEST_F(Loader, PlainLaunchesAreCheckedAndPacked) {
    using namespace std::string_literals;
    useStub("gfx942");
    installFirst("gfx942");
    const Kernel first = catalog.load(Device::hip(0), "first").value();
    EXPECT_THAT(launchFirst(first, 1U << 24).message(), HasSubstr("below 2^32"));
    EXPECT_THAT(first.launch({}, 'a', nullptr).message(), HasSubstr("takes 3 arguments, not 2"));
    EXPECT_THAT(first.launch({}, 'a', 0L, 7).message(), HasSubstr("argument 1 must be a pointer"));
    EXPECT_THAT(first.launch({}, 'a', nullptr, 7L).message(),
                HasSubstr("of 4 bytes, not a value of 8"));
    EXPECT_STREQ(first.launch({.grid = {}, .block = {1024, 2}}, 'a', nullptr, 7).reason(),
                 "launch_limit");
    EXPECT_STREQ(first.launch({{}, {}, 65537}, 'a', nullptr, 7).reason(), "launch_limit");
    EXPECT_THAT(first.launch(Args{}).message(), HasSubstr("has no schema"));
    EXPECT_THAT(stub->launches, IsEmpty());

    EXPECT_TRUE(launchFirst(first, (1U << 24) - 1));
    EXPECT_EQ(stub->launches.at(0).parameters, "a"s + std::string(15, '\0') + "\7\0\0\0"s);
    EXPECT_TRUE(catalog.load(Device::hip(0), "nothing")->launch({{2, 3, 4}, {5, 6, 7}, 8, stub}));
    EXPECT_THAT(stub->launches.at(1).shape, ElementsAre(2, 3, 4, 5, 6, 7, 8));
    EXPECT_EQ(stub->launches.at(1).stream, stub);
}

class SchemaLoader : public Loader {
protected:
    static constexpr const char* kHalves = "schema.objects/gfx942/gemm_f16";

    SchemaLoader() { useStub("gfx942,gfx950"); }

    static host::Descriptor descriptorOf(const std::string& name) {
        for (const auto& kernel :
             host::inspectCodeObject(slurp(cat(SUPPORT_DIR, "/", kHalves, ".co"))).kernels)
            if (kernel.name == name && kernel.descriptor)
                return *kernel.descriptor;
        throw std::runtime_error("no " + name);
    }
};

TEST_F(SchemaLoader, ChoosesByProblemAndLaunchesWithArgs) {
    install("gfx942", {kHalves});
    EXPECT_TRUE(catalog.preload(Device::hip(0), kProduct));
    const int loads_before = static_cast<int>(stub->loads.size());
    EXPECT_EQ(ask(catalog, 0, {kProduct, {8192, 8192, 8192}}).kernel, "gemm_f16_128x128");
    EXPECT_EQ(ask(catalog, 0, {kProduct, {8192, 8192, 8191}}).kernel, "gemm_f16_64x64_pad");
    EXPECT_EQ(ask(catalog, 0, {kProduct, {.m = 8192, .n = 8192, .k = 8192, .alignment = 2}}).kernel,
              "gemm_f16_64x64_pad");
    EXPECT_EQ(stub->loads.size(), loads_before);

    const Kernel kernel = catalog.load(Device::hip(0), {kProduct, {100, 72, 50}}).value();
    constexpr std::size_t kRoom = 16384;
    const DeviceBuffer memory = DeviceBuffer::allocate(Device::hip(0), 3 * kRoom).value();
    const auto part = [&](std::size_t index) {
        return static_cast<char*>(memory.data()) + index * kRoom;
    };
    Arguments arguments(kProduct);
    arguments.tensor("x", part(0), {100, 50}).tensor("w", part(1), {50, 72});
    EXPECT_THAT(kernel.launch(arguments).message(),
                HasSubstr("null pointer ('C', slot 2); your tensors, by slot, are x, w, y"));
    EXPECT_TRUE(kernel.launch(arguments.tensor("y", part(2), {100, 72}), stub));
    ASSERT_EQ(stub->launches.size(), 1U);
    EXPECT_THAT(stub->launches[0].shape, ElementsAre(4, 1, 1, 256, 1, 1, 0));
    const auto parameters = host::load<detail::gemm::Parameters>(stub->launches[0].parameters);
    EXPECT_EQ(parameters.m, 100);
    EXPECT_EQ(parameters.n, 72);
    EXPECT_STREQ(catalog.load(Device::hip(0), "gemm_f16_128x128")->launch(arguments).reason(),
                 "unsupported_problem");
}

TEST_F(SchemaLoader, APinnedSpecGivesItsReason) {
    install("gfx942", {kHalves});
    const std::string encoded = descriptorOf("gemm_f16_128x128").spec;
    const auto pinned = makeRequest(
        decodeSpec<GemmSpec>(std::vector<std::uint8_t>(encoded.begin(), encoded.end())).value);
    EXPECT_EQ(ask(catalog, 0, {pinned, {128, 128, 32}}).kernel, "gemm_f16_128x128");
    EXPECT_THAT(ask(catalog, 0, {pinned, {128, 128, 50}}).message(),
                HasSubstr("without pad_k (50 and 32)"));
}

TEST_F(SchemaLoader, EachDeviceGetsTheFlavourAskedForOrARefusal) {
    install("gfx942", {"schema.objects/gfx942/gemm_f8"});
    install("gfx950", {"schema.objects/gfx950/gemm_f8"});
    for (const int device : {0, 1})
        EXPECT_EQ(ask(catalog, device, makeRequest(productOf(DataType::FP8_FNUZ))).kernel,
                  "gemm_f8fnuz_64x64_pad");
    EXPECT_FALSE(ask(catalog, 0, makeRequest(productOf(DataType::FP8_OCP))));
    EXPECT_EQ(ask(catalog, 1, makeRequest(productOf(DataType::FP8_OCP))).kernel,
              "gemm_f8ocp_64x64_pad");
}

TEST_F(SchemaLoader, AMissSaysWhatWasAskedForAndWhatIsNearest) {
    constexpr auto kTransposed =
        makeRequest(Signature{.dtype = DataType::FP16,
                              .tensors = {Tensor{.name = "w", .layout = Layout::Row}},
                              .ops = {GemmOp{"x", "w", "y"}}});
    EXPECT_THAT(ask(catalog, 0, kTransposed).message(), HasSubstr("B=FP16 Row"));
    install("gfx942", {kHalves, "schema.objects/gfx942/gemm_f8"});
    EXPECT_THAT(ask(catalog, 0, kTransposed).message(),
                testing::ContainsRegex("the nearest is 'gemm_f16_[0-9x]+(_pad)?', which has B=FP16 "
                                       "Col instead of B=FP16 Row;"));

    // A program that was built earlier gives only hashes, so the words come from another GPU's
    // pack.
    const rocm_ck_request hashes{nullptr, "gemm", kProduct.operation_key, 0, nullptr, 0, 0};
    EXPECT_EQ(rocm_ck_query(catalog.handle(), "gfx950", &hashes, nullptr), ROCM_CK_OTHER_TARGETS);
    EXPECT_THAT(rocm_ck_last_message(), HasSubstr("A=FP16 Row, B=FP16 Col"));

    auto another_algorithm = kProduct;
    another_algorithm.fingerprint = 1;
    EXPECT_THAT(ask(catalog, 0, another_algorithm).message(),
                HasSubstr("computes the same with another"));
}

TEST_F(SchemaLoader, AnOperationOfSeveralKernelsNamesTheMissingOne) {
    install("gfx942", {kHalves, "plain.objects/gfx942/first"});
    EXPECT_TRUE(catalog.queryAll("gfx942", "first", kProduct, "nothing"));
    EXPECT_THAT(catalog.queryAll("gfx942", "first", "second", kProduct).message(),
                HasSubstr("'second' on gfx942 is not"));
}

TEST_F(SchemaLoader, MeasurementsOutrankTheCostModelNearWhereTheyWereMade) {
    const host::Timing timing{"gfx942",
                              8,
                              kProduct.operation_key,
                              descriptorOf("gemm_f16_64x64_pad").header.fingerprint,
                              5,
                              {8192, 8192, 8192}};
    const auto chosenFor = [&](long_index_t m) {
        return ask(open(), 0, {kProduct, {m, 8192, 8192}}).kernel;
    };
    install("gfx942", {kHalves}, {{host::keyOfTimings(kProduct.operation_key), timing.str()}});
    EXPECT_EQ(chosenFor(16384), "gemm_f16_64x64_pad");
    EXPECT_EQ(chosenFor(1 << 20), "gemm_f16_128x128");
    install("gfx942", {kHalves});
    spit(scratch / "broken.tuning", "nonsense");
    EXPECT_EQ(chosenFor(8192), "gemm_f16_128x128");
    EXPECT_THAT(open().query("gfx942", kProduct).message(),
                HasSubstr("a tuning table is ignored: " + scratch / "broken.tuning: line 1"));
    // Two tables that were joined.
    spit(scratch / "mine.tuning", "rocm-ck-tuning 1\nrocm-ck-tuning 1\n" + timing.str());
    EXPECT_EQ(chosenFor(8192), "gemm_f16_64x64_pad");
    // The unpadded kernel could not have been timed there, so its absence says nothing.
    host::Timing ragged = timing;
    ragged.problem[0] = 8191;
    spit(scratch / "mine.tuning", "rocm-ck-tuning 1\n" + ragged.str());
    EXPECT_EQ(chosenFor(8192), "gemm_f16_128x128");
}

TEST_F(Loader, ComputeUnitsAreCountedAlikeBeforeAndAfterHipStarts) {
    // The stub has 8 of whatever HIP counts.
    useStub("gfx1100,gfx942:xnack-,gfx1250");
    std::vector<int> units;
    for (const host::DeviceFacts& device : host::startHip().devices())
        units.push_back(device.compute_units);
    EXPECT_THAT(units, ElementsAre(16, 8, 8));
}

TEST_F(SchemaLoader, AnEntrysOnlyKernelMustFitTheProblem) {
    const GemmProblem problem{100, 72, 50};
    const auto ragged = std::bit_cast<std::array<std::int64_t, sizeof problem / 8>>(problem);
    // Without an index of kernels, as from another writer, only the entry can be named.
    const std::string bytes = slurp(SUPPORT_DIR "/single.objects/gfx942/gemm_one.co");
    const auto load = [&] { return host::pack::Object{host::Buffer(bytes), {}}; };
    host::pack::writePacks({{scratch / "t_gfx942.kpack"}}, {{"e", "gfx942", "", 1, load}},
                           {.level = 1});
    const rocm_ck_request request{"e", nullptr, 0, 0, ragged.data(), ragged.size(), 0};
    rocm_ck_kernel* kernel = nullptr;
    EXPECT_EQ(rocm_ck_query(catalog.handle(), "gfx942", &request, nullptr),
              ROCM_CK_UNSUPPORTED_PROBLEM);
    EXPECT_EQ(rocm_ck_load(catalog.handle(), Device::hip(0).id(), &request, &kernel),
              ROCM_CK_UNSUPPORTED_PROBLEM);
}

TEST_F(SchemaLoader, ANewerKernelIsListedAndSkippedWithAReason) {
    std::string bytes = slurp(cat(SUPPORT_DIR, "/", kHalves, ".co"));
    host::Descriptor newer = descriptorOf("gemm_f16_128x128");
    const std::size_t at = bytes.find(newer.bytes());
    ++newer.header.contract;
    spit(scratch / "newer.co", bytes.replace(at, newer.bytes().size(), newer.bytes()));
    install("gfx942", {scratch / "newer.co"});
    EXPECT_STREQ(ask(catalog, 0, "gemm_f16_128x128").reason(), "kernel_too_new");
    EXPECT_EQ(ask(catalog, 0, {kProduct, {8192, 8192, 8192}}).kernel, "gemm_f16_64x64_pad");
    const std::vector<InstalledKernel> listed = catalog.list().value();
    EXPECT_EQ(listed.at(0).name + " " + listed[0].reason, "gemm_f16_128x128 kernel_too_new");
    EXPECT_THAT(listed.at(1).spec, HasSubstr(R"("pad_k": true)"));
}

TEST_F(Loader, TheCApiRefusesNullsAndNamesEveryStatus) {
    rocm_ck_kernel* kernel = nullptr;
    const rocm_ck_request empty{};
    EXPECT_EQ(rocm_ck_open(nullptr, nullptr), ROCM_CK_INVALID_ARGUMENT);
    EXPECT_EQ(rocm_ck_query(catalog.handle(), nullptr, &empty, nullptr), ROCM_CK_INVALID_ARGUMENT);
    EXPECT_EQ(rocm_ck_load(catalog.handle(), {0, 0}, &empty, &kernel), ROCM_CK_INVALID_ARGUMENT);
    EXPECT_EQ(rocm_ck_load(catalog.handle(), {99, 0}, &empty, &kernel), ROCM_CK_INVALID_ARGUMENT);
    EXPECT_EQ(rocm_ck_launch(nullptr, nullptr, nullptr, nullptr), ROCM_CK_INVALID_ARGUMENT);
    EXPECT_STREQ(rocm_ck_last_message(), "kernel is null");
    EXPECT_STREQ(catalog.query("gfx942:xnack", "first").reason(), "invalid_target");
    std::set<std::string> names;
    for (int status = 0; status < 100; ++status)
        names.insert(rocm_ck_status_name(static_cast<rocm_ck_status>(status)));
    EXPECT_EQ(names.size(), 23U);
}

} // namespace
} // namespace rocm_ck::test
