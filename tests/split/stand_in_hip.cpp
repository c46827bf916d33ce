// A HIP runtime that, like those before split binaries, takes only fat ones. In place of running a
// kernel it prints a hash of the code object that the GPU in STAND_IN_GPU would get. It shares no
// code with what it tests.
#include <zlib.h>
#include <zstd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <utility>

namespace {

constexpr int kNoBinaryForGpu = 209;
int last_error = 0;

template <class T>
T at(const char* bytes, std::size_t offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes + offset, sizeof value);
    return value;
}

std::map<const void*, void**>& modules() {
    static auto* const by_kernel = new std::map<const void*, void**>;
    return *by_kernel;
}

std::string expand(const char* bundle) {
    const bool wide = at<std::uint16_t>(bundle, 4) == 3;
    const std::size_t header = wide ? 32 : 24;
    const std::size_t size = at<std::uint32_t>(bundle, 8) - header;
    uLongf plain_size = at<std::uint32_t>(bundle, wide ? 16 : 12);
    std::string plain(plain_size, '\0');
    if (at<std::uint16_t>(bundle, 6) == 1)
        ZSTD_decompress(plain.data(), plain_size, bundle + header, size);
    else
        uncompress(reinterpret_cast<Bytef*>(plain.data()), &plain_size,
                   reinterpret_cast<const Bytef*>(bundle + header), size);
    return plain;
}

/// STAND_IN_GPU lists the IDs that the GPU accepts, best first, each followed by a comma.
int launch(const char* bundle) {
    const std::string plain = std::memcmp(bundle, "CCOB", 4) == 0 ? expand(bundle) : "";
    if (!plain.empty())
        bundle = plain.data();
    if (std::memcmp(bundle, "__CLANG_OFFLOAD_BUNDLE__", 24) != 0)
        std::abort();
    const char* accepted = std::getenv("STAND_IN_GPU");
    std::map<std::size_t, std::string> by_rank;
    std::size_t next = 32;
    for (auto left = at<std::uint64_t>(bundle, 24); left > 0; --left) {
        const std::string id(bundle + next + 24, at<std::uint64_t>(bundle, next + 16));
        const std::string_view code(bundle + at<std::uint64_t>(bundle, next),
                                    at<std::uint64_t>(bundle, next + 8));
        next += 24 + id.size();
        if (code.empty() || accepted == nullptr || id.find("--") == std::string::npos)
            continue;
        const std::string target = id.substr(id.find("--") + 2);
        if (const std::size_t rank = std::string_view(accepted).find(target + ",");
            rank != std::string::npos)
            by_rank[rank] = target + " " + std::to_string(std::hash<std::string_view>()(code));
    }
    if (by_rank.empty())
        return kNoBinaryForGpu;
    std::printf("ran %s\n", by_rank.begin()->second.c_str());
    return 0;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void** __hipRegisterFatBinary(const char* wrapper) {
    if (std::memcmp(wrapper, "FPIH\1\0\0\0", 8) != 0)
        return nullptr;
    return new void*(at<void*>(wrapper, 8));
}
void __hipUnregisterFatBinary(void** module) {
    // The bundle must still be there.
    if (module != nullptr && *static_cast<const volatile char*>(*module) == 0)
        std::abort();
    delete module;
}
void __hipRegisterFunction(void** module, const void* kernel) { modules()[kernel] = module; }
void __hipRegisterVar() {}
int __hipPushCallConfiguration() { return 0; }
int __hipPopCallConfiguration() { return 0; }

int hipLaunchKernel(const void* kernel) {
    void** module = modules()[kernel];
    last_error = module != nullptr ? launch(static_cast<const char*>(*module)) : kNoBinaryForGpu;
    return last_error;
}
int hipGetLastError() { return std::exchange(last_error, 0); }
int hipMalloc(void** memory, std::size_t size) {
    *memory = std::malloc(size);
    return 0;
}
int hipMemcpy(void* to, const void* from, std::size_t size) {
    std::memcpy(to, from, size);
    return 0;
}
}
// NOLINTEND(bugprone-reserved-identifier)
