// A catalog, a machine and a HIP stub of a test's own. Each test needs a process of its own too.
#pragma once

#include "object/pack_inputs.hpp"
#include "support/hip_stub.hpp"
#include "support/scratch.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <rocm_ck/host.hpp>

namespace rocm_ck::test {

using host::cat;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

inline constexpr const char* kNewStub = SUPPORT_DIR "/new/libamdhip64.so.7";
inline constexpr const char* kOldStub = SUPPORT_DIR "/old/libamdhip64.so.5";

class Loader : public testing::Test {
protected:
    Loader() {
        for (const char* name : {"ROCM_CK_PATH", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                 "CUDA_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK"})
            ::unsetenv(name);
        ::setenv("ROCM_CK_SYSROOT", scratch.path().c_str(), 1);
    }

    void TearDown() override {
        if (stub == nullptr)
            return;
        EXPECT_THAT(stub->breaches, IsEmpty());
        EXPECT_EQ(stub->pending_error, 0);
    }

    void useStub(const char* devices, const char* version = "70000000",
                 const char* library = kNewStub) {
        ::setenv("HIP_STUB_DEVICES", devices, 1);
        ::setenv("HIP_STUB_VERSION", version, 1);
        ::setenv("ROCM_CK_HIP_LIBRARY", library, 1);
        handle = ::dlopen(library, RTLD_NOW);
        stub = reinterpret_cast<decltype(&hipStub)>(::dlsym(handle, "hipStub"))();
    }

    /// `objects` are like "plain.objects/gfx942/first".
    std::string install(const std::string& processor, const std::vector<std::string>& objects,
                        std::vector<host::pack::SecondaryKey> keys = {}) const {
        std::vector<host::pack::Item> items;
        for (const std::string& object : objects) {
            const std::string path =
                object.starts_with('/') ? object : cat(SUPPORT_DIR, "/", object, ".co");
            items.push_back(host::ItemMaker({}).fromFile(host::listInputFiles({path})[0])[0]);
        }
        std::string path = scratch / cat("t_", processor, ".kpack");
        host::pack::writePacks({{path, std::move(keys)}}, items, {.level = 1});
        return path;
    }

    std::string installFirst(const std::string& target) const {
        return install(target, {cat("plain.objects/", target, "/first")});
    }

    void addKfdGpu(int node, int version) const {
        const std::string directory =
            scratch / cat("sys/devices/virtual/kfd/kfd/topology/nodes/", node);
        spit(directory + "/gpu_id", cat(1000 + node, "\n"));
        spit(directory + "/properties",
             cat("gfx_target_version ", version, "\ndrm_render_minor ", 128 + node, "\n"));
        spit(scratch / cat("dev/dri/renderD", 128 + node), "");
        spit(scratch / "dev/kfd", "");
    }

    Catalog open() const { return Catalog({.name = "t", .directories = {scratch.path()}}); }

    /// Query and load must agree. Returns the answer.
    static Availability ask(const Catalog& from, int device, const Query& what) {
        const Result<Kernel> loaded = from.load(Device::hip(device), what);
        Availability answer = from.query(Device::hip(device), what);
        EXPECT_STREQ(answer.reason(), loaded.reason());
        EXPECT_EQ(loaded ? loaded->name() : loaded.message(),
                  loaded ? answer.kernel : answer.message());
        EXPECT_FALSE(answer.provisional);
        return answer;
    }

    static Status launchFirst(const Kernel& kernel, unsigned blocks = 1) {
        return kernel.launch({.grid = {blocks}, .block = {256}}, 'a', nullptr, 7);
    }

    std::vector<std::string> loads() const {
        std::vector<std::string> texts;
        texts.reserve(stub->loads.size());
        for (const HipStub::Load& load : stub->loads)
            texts.push_back(cat(load.device, " ", load.target));
        return texts;
    }

    Scratch scratch;
    Catalog catalog = open();
    void* handle = nullptr;
    HipStub* stub = nullptr;
};

} // namespace rocm_ck::test
