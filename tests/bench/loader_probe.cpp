// librocm_ck against the HIP runtime that does nothing. ROCM_CK_PATH names the packs.
//
//   loader_probe install DIRECTORY OBJECT COUNT   writes 17 packs of COUNT kernels each
//   loader_probe time      prints ns per direct call, schema launch, plain launch and request
//   loader_probe quiet     fails if a launch allocates, locks or makes a system call
#include "object/descriptor.hpp"
#include "object/kernel_keys.hpp"
#include "object/pack_inputs.hpp"
#include "timing.hpp"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host.hpp>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>

using namespace rocm_ck;

extern "C" int hipModuleLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned,
                                     unsigned, unsigned, void*, void**, void**);

namespace {

thread_local long forbidden_calls = 0;

constexpr auto kLinear =
    makeRequest(Signature{.dtype = DataType::FP16,
                          .ops = {GemmOp{"x", "w", "p"}, AddOp{"p", "b", "s"}, ReluOp{"s", "y"}}});

/// The real object's kernels, and others that are as large in the index but are never asked for.
void install(const std::string& directory, const std::string& object, std::uint64_t count) {
    std::vector<host::pack::Output> outputs;
    std::vector<host::pack::Item> items;
    for (const TargetInfo& info : detail::kTargets) {
        if (!info.built_by_default || info.elf_machine == 0 || outputs.size() == 17)
            continue;
        items.push_back(host::ItemMaker({}).fromFile({object, "real"})[0]);
        items.back().output = outputs.size();
        const std::string descriptor = items.back().load().keys[0].value;
        for (std::uint64_t i = 1; i < count - 3; ++i) {
            const std::string name = host::cat("filler", i);
            const auto load = [=] {
                return host::pack::Object{host::Buffer(name),
                                          {{host::keyOfName(name), descriptor},
                                           {host::keyOfOperation(i / 4), descriptor}}};
            };
            items.push_back({name, info.name, "", 0, load, outputs.size()});
        }
        outputs.push_back({host::cat(directory, "/bench_", info.name, ".kpack")});
    }
    host::pack::writePacks(outputs, items, {.level = 10});
}

} // namespace

#define COUNT_CALLS(result, name, parameter)                                                       \
    extern "C" result name(parameter argument) noexcept {                                          \
        static const auto real = reinterpret_cast<decltype(&(name))>(::dlsym(RTLD_NEXT, #name));   \
        ++forbidden_calls;                                                                         \
        return real(argument);                                                                     \
    }
COUNT_CALLS(void*, malloc, std::size_t)
COUNT_CALLS(int, pthread_mutex_lock, pthread_mutex_t*)
COUNT_CALLS(int, pthread_rwlock_rdlock, pthread_rwlock_t*)

int main(int argc, char** argv) {
    const std::string mode = argc > 1 ? argv[1] : "";
    if (mode == "install" && argc == 5) {
        install(argv[2], argv[3], std::stoul(argv[4]));
        return 0;
    }
    const Catalog catalog;
    const Kernel gemm = catalog.load(Device::hip(0), {kLinear, {1000, 1000, 1000}}).value();
    const Kernel plain = catalog.load(Device::hip(0), "first").value();
    alignas(16) static char memory[4][2'000'000]; // never touched
    Arguments arguments(kLinear);
    for (int i = 0; const char* name : {"x", "w", "b", "y"})
        arguments.tensor(name, memory[i++], {1000, 1000});
    const auto launchGemm = [&](int) { gemm.launch(arguments).orThrow(); };
    const auto launchPlain = [&](int i) { plain.launch({{4}, {64}}, 'a', nullptr, i).orThrow(); };

    if (mode == "quiet") {
        const long before = forbidden_calls;
        // From here on, any system call but read, write and exit kills the process.
        if (before == 0 || ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            return before == 0 ? 1 : 77;
        launchGemm(0);
        launchPlain(0);
        ::syscall(SYS_exit, forbidden_calls == before ? 0 : 1);
    }
    constexpr int kCalls = 100000;
    std::printf("%.1f %.1f %.1f %.1f\n",
                nanosecondsPerCall(kCalls,
                                   [](int) {
                                       hipModuleLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr,
                                                             nullptr, nullptr);
                                   }),
                nanosecondsPerCall(kCalls, launchGemm), nanosecondsPerCall(kCalls, launchPlain),
                nanosecondsPerCall(kCalls, [&](int i) {
                    catalog.load(Device::hip(0), {kLinear, {1000 + i % 8, 1000, 1000}}).orThrow();
                }));
}
