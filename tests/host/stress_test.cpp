// librocm_ck with many packs, kernels and threads, and with a system that refuses.
#include "host/loader_fixture.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <latch>
#include <thread>

namespace rocm_ck::test {
namespace {

namespace fs = std::filesystem;
using testing::Not;

class Stress : public Loader {
protected:
    static std::ptrdiff_t openDescriptors() {
        return std::distance(fs::directory_iterator("/proc/self/fd"), {});
    }

    static void limitDescriptors(rlim_t count) {
        rlimit limit{};
        ::getrlimit(RLIMIT_NOFILE, &limit);
        limit.rlim_cur = count;
        ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
    }

    /// Root may read anything, unless it gives that power up.
    static void respectPermissions() {
        __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
        std::array<__user_cap_data_struct, 2> none{};
        ASSERT_EQ(::syscall(SYS_capset, &header, none.data()), 0);
    }

    /// As LIBRARY_PROCESSOR.kpack.
    std::string installFor(const std::string& library, const std::string& processor,
                           const std::string& object) const {
        std::string path = scratch / cat(library, "_", processor, ".kpack");
        fs::rename(install(processor, {cat("plain.objects/", processor, "/", object)}), path);
        return path;
    }

    /// A catalog without a name sees the built kernels too, but none for these tests' targets.
    Catalog openAll(std::string package = {}) const {
        return Catalog({.package = std::move(package), .directories = {scratch.path()}});
    }
};

TEST_F(Stress, AnEntryIsDecodedOnceForAllItsKernelsAndDevices) {
    useStub("gfx942,gfx942:xnack-");
    installFirst("gfx942");
    ::setenv("ROCM_CK_LOG", "debug", 1);
    testing::internal::CaptureStderr();
    for (const int device : {0, 1})
        for (const char* name : {"first", "nothing"})
            EXPECT_TRUE(ask(catalog, device, name));
    const std::string log = testing::internal::GetCapturedStderr();
    EXPECT_THAT(log, HasSubstr("decoding"));
    EXPECT_EQ(log.find("decoding"), log.rfind("decoding"));
}

TEST_F(Stress, ThousandsOfPacksLeaveTheProgramItsDescriptors) {
    useStub("gfx942");
    const std::string first = installFor("a", "gfx942", "first");
    for (int i = 0; i < 2000; ++i)
        fs::create_hard_link(first, scratch / cat("b", i, "_gfx942.kpack"));
    const std::string last = installFor("z", "gfx942", "second");
    limitDescriptors(128);
    const std::ptrdiff_t before = openDescriptors();
    const Catalog all = openAll();
    EXPECT_EQ(ask(all, 0, "second").pack, last);
    EXPECT_THAT(ask(all, 0, "third").message(), HasSubstr(" more); build it"));
    EXPECT_LE(openDescriptors() - before, 8);
}

TEST_F(Stress, APackThatIsReplacedAfterItsDescriptorWasGivenUpIsReadAnew) {
    useStub("gfx942");
    limitDescriptors(15);
    const std::string path = installFirst("gfx942");
    EXPECT_TRUE(ask(catalog, 0, "first"));
    fs::rename(installFor("other", "gfx942", "second"), path);
    EXPECT_TRUE(ask(catalog, 0, "second"));
    EXPECT_STREQ(ask(catalog, 0, "nothing").reason(), "no_kernel");
}

TEST_F(Stress, WithoutADescriptorNothingIsCalledAbsent) {
    installFirst("gfx942");
    addKfdGpu(1, 90402);
    limitDescriptors(64);
    std::vector<int> taken;
    for (int fd = 0; (fd = ::open("/dev/null", O_RDONLY)) >= 0;)
        taken.push_back(fd);
    const std::array<Status, 5> answers{
        catalog.query("gfx942", "first"), catalog.query("hip:0", "first"), listDevices(),
        catalog.bestDevice("first"), catalog.load(Device::hip(0), "first")};
    const std::vector<InstalledKernel> listed = catalog.list().value();
    for (const int fd : taken)
        ::close(fd);
    for (const Status& answer : answers) {
        EXPECT_STREQ(answer.reason(), "io_error");
        EXPECT_THAT(answer.message(), HasSubstr("Too many open files"));
    }
    EXPECT_EQ(listed.at(0).reason, "io_error");
    EXPECT_TRUE(catalog.query("hip:0", "first"));
}

TEST_F(Stress, WhatIsForbiddenIsNotCalledAbsent) {
    const std::string pack = scratch / "t.kpack";
    fs::rename(installFirst("gfx942"), pack);
    respectPermissions();
    for (const std::string& path : {pack, scratch.path()}) {
        fs::permissions(path, fs::perms::none);
        const Availability answer = catalog.query("gfx942", "first");
        fs::permissions(path, fs::perms::owner_all);
        EXPECT_STREQ(answer.reason(), "io_error");
        EXPECT_THAT(answer.message(), HasSubstr(path + ": Permission denied"));
        EXPECT_EQ(answer.package, "");
    }
    EXPECT_TRUE(catalog.query("gfx942", "first"));
}

TEST_F(Stress, HundredsOfThreadsLaunchOnTheCpu) {
    constexpr int kThreads = 300;
    const Catalog counting({.name = "counting", .directories = {SUPPORT_DIR "/packs"}});
    std::latch start(kThreads);
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i)
        threads.emplace_back([&, lanes = i % 4 == 0 ? 1024 : 64] {
            std::array<int, 2> counts{};
            start.arrive_and_wait();
            const Status status =
                counting.load(Device::cpu(), "count_threads")
                    ->launch({.grid = {2}, .block = {static_cast<unsigned>(lanes)}}, counts.data());
            EXPECT_EQ(status.message(), "");
            EXPECT_THAT(counts, ElementsAre(lanes, lanes));
        });
}

TEST_F(Stress, AnAnswerNamesThePackageOfTheLibraryThatHasTheKernel) {
    installFor("rocm_ck", "gfx908", "first");
    installFor("My_Ramp", "gfx908", "second");
    const auto packageOf = [&](const char* name, const char* given = "") {
        return openAll(given).query("gfx1150", name).package;
    };
    EXPECT_EQ(packageOf("first"), "rocm-ck-gfx1150");
    EXPECT_EQ(packageOf("second"), "my-ramp-gfx1150");
    EXPECT_EQ(packageOf("first", "acme"), "rocm-ck-gfx1150");
    EXPECT_EQ(packageOf("second", "acme"), "acme-gfx1150");

    const std::string ramp = installFor("My_Ramp", "gfx1150", "first");
    EXPECT_EQ(packageOf("second"), "") << "that package is installed, and lacks it";
    EXPECT_THAT(openAll().query("gfx1150", "second").message(), HasSubstr("installed for gfx908"));
    installFor("My_Ramp", "gfx1150", "second");
    EXPECT_EQ(packageOf("first"), "rocm-ck-gfx1150");
    spit(ramp, "KPAK");
    EXPECT_EQ(packageOf("second"), "my-ramp-gfx1150");
    fs::rename(ramp, scratch / "My_Ramp_gfx11-generic.kpack");
    EXPECT_EQ(packageOf("second"), "my-ramp-gfx11-generic");
}

TEST_F(Stress, AnEntryOfSeveralKernelsGetsOneAnswerFromQueryAndLoad) {
    useStub("gfx942");
    fs::copy(SUPPORT_DIR "/plain.objects/gfx942/first.co", scratch / "both.co");
    fs::copy(SUPPORT_DIR "/plain.objects/gfx942/second.co", scratch / "one.co");
    install("gfx942", {scratch / "both.co", scratch / "one.co"});
    EXPECT_THAT(ask(catalog, 0, "both").message(), HasSubstr("holds 2 kernels: ask for one"));
    EXPECT_EQ(ask(catalog, 0, "one").kernel, "second");
}

TEST_F(Stress, AnAnswerIsProvisionalWhereOnlyTheRuntimeCanTell) {
    useStub("gfx942");
    installFirst("gfx942");
    EXPECT_FALSE(catalog.query("hip:0", "first").provisional);
    spit(scratch / "dev/dxg", "");
    for (const char* device : {"hip:0", "cuda:0"}) {
        const Availability answer = catalog.query(device, "first");
        EXPECT_TRUE(!answer && answer.provisional);
        EXPECT_THAT(answer.message(), HasSubstr("on WSL"));
    }
    addKfdGpu(1, 90402);
    EXPECT_FALSE(catalog.query("hip:0", "first").provisional);
    fs::remove(scratch / "dev/kfd");
    EXPECT_TRUE(catalog.query("hip:0", "first").provisional);
    EXPECT_THAT(catalog.query("hip:0", "first").message(), HasSubstr("dev/kfd: No such file"));
    EXPECT_THAT(ask(catalog, 0, "first").message(), Not(HasSubstr("assuming")));
}

} // namespace
} // namespace rocm_ck::test
