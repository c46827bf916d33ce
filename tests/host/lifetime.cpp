// Loads and runs a kernel at every moment of a process's life.
// usage: lifetime LIBRARY PLUGIN    A copy of librocm_ck to dlopen, and this file built as one.
#include <dlfcn.h>
#include <pthread.h>
#include <rocm_ck/rocm_ck.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

struct Api {
    decltype(&rocm_ck_open) open = rocm_ck_open;
    decltype(&rocm_ck_load) load = rocm_ck_load;
    decltype(&rocm_ck_launch_plain) launch = rocm_ck_launch_plain;
    decltype(&rocm_ck_close) close = rocm_ck_close;
    decltype(&rocm_ck_last_message) message = rocm_ck_last_message;
};

/// A catalog of its own each time, so that the pack is decoded again.
bool works(const Api& api = {}) {
    const std::array<const char*, 2> directories{SUPPORT_DIR "/packs", nullptr};
    const rocm_ck_catalog_options options{"counting", nullptr, directories.data(), nullptr};
    rocm_ck_request request{};
    request.name = "count_threads";
    std::array<int, 2> counts{};
    const int* const pointer = counts.data();
    const rocm_ck_argument argument{static_cast<const void*>(&pointer), sizeof pointer, 1};
    const rocm_ck_launch_shape shape{{2, 1, 1}, {8, 1, 1}, 0};
    rocm_ck_catalog* catalog = nullptr;
    rocm_ck_kernel* kernel = nullptr;
    const bool ran = api.open(&options, &catalog) == ROCM_CK_OK &&
                     api.load(catalog, {ROCM_CK_BACKEND_CPU, 0}, &request, &kernel) == ROCM_CK_OK &&
                     api.launch(kernel, &shape, &argument, 1, nullptr) == ROCM_CK_OK;
    api.close(catalog);
    return ran && counts == std::array{8, 8};
}

void tryAt(const char* moment, const Api& api = {}) noexcept {
    std::printf("%s: %s\n", moment, works(api) ? "ok" : api.message());
    std::fflush(stdout);
}

struct Bracket {
    Bracket(const char* first, const char* last) noexcept : last(last) { tryAt(first); }
    ~Bracket() { tryAt(last); }
    const char* last;
};

[[gnu::init_priority(101)]] const Bracket kWholeLife("static constructor", "static destructor");

void tryWhenCancelled() {
    bool worked = false;
    pthread_t thread{};
    const auto run = [](void* result) -> void* {
        ::pthread_cancel(::pthread_self());
        *static_cast<bool*>(result) = works();
        ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
        return nullptr;
    };
    ::pthread_create(&thread, nullptr, run, &worked);
    ::pthread_join(thread, nullptr);
    std::printf("cancellation pending: %s\n", worked ? "ok" : "failed");
}

void tryThroughDlopen(const char* path) {
    void* const library = ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const auto bind = [&]<class Function>(Function& function, const char* name) {
        function = reinterpret_cast<Function>(::dlsym(library, name));
    };
    Api api;
    bind(api.open, "rocm_ck_open");
    bind(api.load, "rocm_ck_load");
    bind(api.launch, "rocm_ck_launch_plain");
    bind(api.close, "rocm_ck_close");
    bind(api.message, "rocm_ck_last_message");
    // The thread ends after the library has been closed.
    std::thread([&] {
        tryAt("dlopen", api);
        ::dlclose(library);
    }).join();
}

} // namespace

int main(int argc, char** argv) {
    if (argc != 3)
        return 2;
    std::atexit([] { tryAt("exit handler"); });
    std::thread([] { thread_local const Bracket kThread("thread", "thread's destructor"); }).join();
    tryWhenCancelled();
    for (int round = 0; round < 2; ++round)
        tryThroughDlopen(argv[1]);
    ::dlclose(::dlopen(argv[2], RTLD_NOW | RTLD_LOCAL));
    // As a daemon does.
    for (int fd = 3; fd < 100; ++fd)
        ::close(fd);
    tryAt("main");
}
