// Splits and prunes arbitrary bytes. Each must be refused, or give a copy that passes its checks.
#include "base/output_file.hpp"
#include "split/fat_file.hpp"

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
    const std::string path = cat("/proc/self/fd/", input.get());
    attempt([&] { readMarker(File(path)); });
    attempt([&] {
        BundleReader reader;
        const File file(path);
        for (CodeSection& section : codeSectionsOf(file)) {
            section.scan(file);
            for (const Bundle& bundle : section.bundles)
                for (const BundleEntry& entry : bundle.entries)
                    attempt([&] { section.kind->codeObject(reader.read(file, bundle, entry)); });
        }
    });
    attempt([&] {
        const FatFile fat(path);
        attempt([&] { fat.writeHost({"marker", "", true}, output); });
        attempt([&] { fat.writeHost({"marker", "shim", false}, output); });
        attempt(
            [&] { fat.writePruned({KeptTargets::parse("gfx1100,sm_86"), false, true}, output); });
        ::unlink(output.c_str());
    });
    return 0;
}
