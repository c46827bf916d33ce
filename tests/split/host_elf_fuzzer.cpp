// Splits and prunes arbitrary bytes. Each must be refused, or give a copy that passes its checks.
#include "base/output_file.hpp"
#include "split/host_file.hpp"
#include "split/prune.hpp"

#include <sys/mman.h>
#include <unistd.h>

using namespace rocm_ck::host;

namespace {

template <class Action>
void attempt(Action action) {
    try {
        action();
    } catch (const Error& error) {
        if (std::string_view(error.what()).find("came out wrong") != std::string_view::npos) {
            std::fprintf(stderr, "%s\n", error.what());
            std::abort();
        }
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const FileDescriptor input(::memfd_create("input", 0));
    static const std::string output = cat("fuzzed-", ::getpid());
    if (::ftruncate(input.get(), 0) != 0 ||
        ::pwrite(input.get(), data, size, 0) != static_cast<ssize_t>(size))
        std::abort();
    attempt([] {
        const FatBinary fat(cat("/proc/self/fd/", input.get()));
        attempt([&] { writeHostFile(fat, {"a", {"b"}, ""}, output); });
        attempt([&] { writeHostFile(fat, {"a", {"b"}, "shim"}, output); });
        attempt([&] { writePruned(fat, KeptTargets::parse("gfx1100"), output); });
        ::unlink(output.c_str());
    });
    return 0;
}
