#include "support/sample_items.hpp"
#include "support/scratch.hpp"

#include <gtest/gtest.h>
#include <rocm_kpack/kpack.h>

#include <thread>

namespace rocm_ck::test {
namespace {

constexpr const char* kMarker =
    "\x82\xabkernel_name\xa3lib\xb2kpack_search_paths\x91\xb3../k_@GFXARCH@.pack";

class Compat : public testing::Test {
protected:
    /// The object, or the error's number.
    std::string load(unsigned index, std::vector<const char*> targets,
                     const char* marker = kMarker) const {
        kpack_cache_t cache = nullptr;
        EXPECT_EQ(kpack_cache_create(&cache), KPACK_SUCCESS);
        std::filesystem::create_directory(scratch / "bin");
        void* data = nullptr;
        std::size_t size = 0;
        const kpack_error_t status =
            kpack_load_code_object(cache, marker, (scratch / "bin/app").c_str(), index,
                                   targets.data(), targets.size(), &data, &size);
        kpack_cache_destroy(cache);
        std::string result = status == KPACK_SUCCESS ? std::string(static_cast<char*>(data), size)
                                                     : std::to_string(status);
        kpack_free_code_object(data);
        return result;
    }

    std::string loadWith(const char* variable, const std::string& value) const {
        ::setenv(variable, value.c_str(), 1);
        std::string result = load(0, {"gfx942"});
        ::unsetenv(variable);
        return result;
    }

    kpack_error_t opening(std::string_view bytes) const {
        spit(scratch / "bad", bytes);
        kpack_archive_t archive = nullptr;
        return kpack_open((scratch / "bad").c_str(), &archive);
    }

    Scratch scratch;
};

TEST_F(Compat, ListsAndGetsFromManyThreads) {
    const Contents contents = sampleContents(3);
    writeSample(scratch / "p", contents, false);
    kpack_archive_t archive = nullptr;
    ASSERT_EQ(kpack_open((scratch / "p").c_str(), &archive), KPACK_SUCCESS);
    std::size_t count = 0;
    const char* text = nullptr;
    EXPECT_EQ(kpack_get_binary_count(archive, &count), KPACK_SUCCESS);
    EXPECT_EQ(count, 5U);
    EXPECT_EQ(kpack_get_binary(archive, 4, &text), KPACK_SUCCESS);
    EXPECT_STREQ(text, "twin");
    EXPECT_EQ(kpack_get_architecture(archive, 3, &text), KPACK_ERROR_INVALID_ARGUMENT);
    const auto getAll = [&] {
        for (const auto& [key, bytes] : contents) {
            void* data = nullptr;
            std::size_t size = 0;
            ASSERT_EQ(
                kpack_get_kernel(archive, key.first.c_str(), key.second.c_str(), &data, &size),
                KPACK_SUCCESS);
            EXPECT_EQ(std::string_view(static_cast<char*>(data), size), bytes);
            kpack_free_kernel(data);
        }
    };
    {
        const std::jthread other(getAll);
        getAll();
    }
    void* data = nullptr;
    EXPECT_EQ(kpack_get_kernel(archive, "own", "gfx90a", &data, &count),
              KPACK_ERROR_KERNEL_NOT_FOUND);
    EXPECT_EQ(kpack_get_kernel(archive, nullptr, "gfx90a", &data, &count),
              KPACK_ERROR_INVALID_ARGUMENT);
    kpack_close(archive);

    int seen = 0;
    const auto twoOnly = [](const char*, void* counter) {
        return ++*static_cast<int*>(counter) < 2;
    };
    EXPECT_EQ(kpack_enumerate_architectures((scratch / "p").c_str(), twoOnly, &seen),
              KPACK_SUCCESS);
    EXPECT_EQ(seen, 2);
}

TEST_F(Compat, OpenErrors) {
    using namespace std::string_view_literals;
    kpack_archive_t archive = nullptr;
    EXPECT_EQ(kpack_open((scratch / "absent").c_str(), &archive), KPACK_ERROR_FILE_NOT_FOUND);
    EXPECT_EQ(opening(""), KPACK_ERROR_IO_ERROR);
    EXPECT_EQ(opening("NOPE\1\0\0\0\20\0\0\0\0\0\0\0\1"sv), KPACK_ERROR_INVALID_FORMAT);
    EXPECT_EQ(opening("KPAK\2\0\0\0\20\0\0\0\0\0\0\0\1"sv), KPACK_ERROR_UNSUPPORTED_VERSION);
    EXPECT_EQ(opening("KPAK\1\0\0\0\77\0\0\0\0\0\0\0\1"sv), KPACK_ERROR_INVALID_FORMAT);
    EXPECT_EQ(opening("KPAK\1\0\0\0\20\0\0\0\0\0\0\0\1"sv), KPACK_ERROR_MSGPACK_PARSE_FAILED);
}

TEST_F(Compat, LoadsFallThroughFromFeaturesToTheBaseAndOnToTheNextTarget) {
    const char* device = "amdgcn-amd-amdhsa--gfx942:sramecc+:xnack+";
    EXPECT_EQ(load(0, {device}), "13");
    writeSample(scratch / "k_gfx942:xnack+.pack", {{{"lib#0", "gfx942:xnack+"}, "pinned"}}, false);
    writeSample(scratch / "k_gfx942.pack",
                {{{"lib#0", "gfx942"}, "base 0"}, {{"lib#1", "gfx942"}, "base 1"}}, true);
    writeSample(scratch / "k_gfx9-4-generic.pack", {{{"lib#2", "gfx9-4-generic"}, "generic"}},
                false);
    writeSample(scratch / "k_gfx950.pack", {{{"lib#0", "gfx942"}, "misnamed"}}, false);
    EXPECT_EQ(load(0, {device}), "pinned");
    EXPECT_EQ(load(1, {device}), "base 1");
    EXPECT_EQ(load(2, {device}), "5");
    EXPECT_EQ(load(2, {device, "gfx9-4-generic"}), "generic");
    EXPECT_EQ(load(0, {"gfx950"}), "14");
    EXPECT_EQ(load(0, {device}, "\x81\xabkernel_name\xa3lib"), "12");

    EXPECT_EQ(loadWith("ROCM_KPACK_PATH", scratch / "k_gfx950.pack"), "misnamed");
    EXPECT_EQ(loadWith("ROCM_KPACK_PATH", scratch / "absent"), "13");
    EXPECT_EQ(loadWith("ROCM_KPACK_PATH_PREFIX", scratch / "absent"), "base 0");
    EXPECT_EQ(loadWith("ROCM_KPACK_PATH_PREFIX", scratch / "k_gfx950.pack"), "misnamed");
    EXPECT_EQ(loadWith("ROCM_KPACK_DISABLE", "1"), "8");
    EXPECT_EQ(loadWith("ROCM_KPACK_DISABLE", "0"), "base 0");
}

TEST_F(Compat, DiscoversTheFileAtAnAddress) {
    std::string path(4096, '\0');
    std::size_t offset = 0;
    ASSERT_EQ(kpack_discover_binary_path(kMarker, path.data(), path.size(), &offset),
              KPACK_SUCCESS);
    EXPECT_EQ(slurp(path.substr(0, path.find('\0'))).substr(offset, 5), std::string(kMarker, 5));
    EXPECT_EQ(kpack_discover_binary_path(kMarker, path.data(), 2, nullptr),
              KPACK_ERROR_INVALID_ARGUMENT);
    EXPECT_EQ(kpack_discover_binary_path(&offset, path.data(), path.size(), nullptr),
              KPACK_ERROR_PATH_DISCOVERY_FAILED);
}

} // namespace
} // namespace rocm_ck::test
