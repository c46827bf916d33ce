// Times any library that has AMD's kpack C API. Entries are named k#0, k#1, ... for gfx942.
//
//   pack_probe first LIBRARY PACK INDEX   prints ns for open and first get, and bytes added by open
//   pack_probe warm LIBRARY PACK COUNT    prints ns per get, bare zstd, get on two threads, and
//   load
#include "pack/pack.hpp"
#include "timing.hpp"

#include <dlfcn.h>
#include <rocm_kpack/kpack.h>
#include <zstd.h>

#include <cstdio>
#include <thread>

using namespace rocm_ck::host;

namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a member
#define BIND(name)                                                                                 \
    decltype(&kpack_##name) name =                                                                 \
        reinterpret_cast<decltype(&kpack_##name)>(::dlsym(handle, "kpack_" #name))
// NOLINTEND(bugprone-macro-parentheses)

struct Library {
    void* handle;
    BIND(open);
    BIND(get_kernel);
    BIND(free_kernel);
    BIND(cache_create);
    BIND(load_code_object);

    static void check(kpack_error_t status) {
        if (status != KPACK_SUCCESS)
            throw std::runtime_error(cat("kpack error ", static_cast<int>(status)));
    }

    void get(kpack_archive_t archive, const std::string& name) const {
        void* data = nullptr;
        std::size_t size = 0;
        check(get_kernel(archive, name.c_str(), "gfx942", &data, &size));
        free_kernel(data);
    }
};

long residentBytes() {
    const std::string text = readSmallFile("/proc/self/smaps_rollup").value_or("");
    return 1024 * std::stol(text.substr(text.find("Rss:") + 4));
}

void timeFirst(const Library& library, const char* path, const std::string& name) {
    kpack_archive_t archive = nullptr;
    const long before = residentBytes();
    const double opening = nanosecondsOf([&] { Library::check(library.open(path, &archive)); });
    const long added = residentBytes() - before;
    std::printf("%.0f %ld\n", opening + nanosecondsOf([&] { library.get(archive, name); }), added);
}

void timeWarm(const Library& library, const std::string& path, int count) {
    constexpr int kSample = 1000;
    const auto ours = pack::Pack::open(path);
    std::vector<std::string> names;
    std::vector<Buffer> frames;
    for (int i = 0; i < kSample; ++i) {
        names.push_back(cat("k#", i * 7919 % count));
        const pack::Frame frame = ours->find(names.back()).at(0).location.frame;
        frames.push_back(ours->file().read(frame.offset, frame.stored_size));
    }
    kpack_archive_t archive = nullptr;
    Library::check(library.open(path.c_str(), &archive));
    const double get = nanosecondsPerCall(kSample, [&](int i) { library.get(archive, names[i]); });

    ZSTD_DCtx* context = ZSTD_createDCtx();
    Buffer room(1 << 20);
    const double bare = nanosecondsPerCall(kSample, [&](int i) {
        ZSTD_decompressDCtx(context, room.data(), room.size(), frames[i].data(), frames[i].size());
    });

    const auto getMany = [&] {
        for (int i = 0; i < 4 * kSample; ++i)
            library.get(archive, names[i % kSample]);
    };
    const double both = nanosecondsPerCall(1, [&](int) {
        const std::jthread other(getMany);
        getMany();
    });

    const std::string_view file = fileNameOf(path);
    std::string marker = cat("\x82\xabkernel_name\xa1k\xb2kpack_search_paths\x91\xd9",
                             static_cast<char>(file.size() + 3), file);
    marker.replace(marker.find("gfx942"), 6, "@GFXARCH@").resize(64 << 10);
    const std::string binary = directoryOf(path) + "/program";
    const char* targets[] = {"amdgcn-amd-amdhsa--gfx942:sramecc+:xnack-",
                             "amdgcn-amd-amdhsa--gfx9-4-generic"};
    kpack_cache_t cache = nullptr;
    Library::check(library.cache_create(&cache));
    const double load = nanosecondsPerCall(kSample, [&](int i) {
        void* data = nullptr;
        std::size_t size = 0;
        Library::check(library.load_code_object(cache, marker.data(), binary.c_str(),
                                                i * 7919 % count, targets, 2, &data, &size));
        library.free_kernel(data);
    });
    std::printf("%.0f %.0f %.0f %.0f\n", get, bare, both / (8 * kSample), load);
}

} // namespace

int main(int argc, char** argv) {
    void* handle = argc == 5 ? ::dlopen(argv[2], RTLD_NOW) : nullptr;
    if (handle == nullptr) {
        std::fprintf(stderr, "%s\n", argc == 5 ? ::dlerror() : "see the top of pack_probe.cpp");
        return 2;
    }
    if (std::string_view(argv[1]) == "first")
        timeFirst({handle}, argv[3], cat("k#", argv[4]));
    else
        timeWarm({handle}, argv[3], std::stoi(argv[4]));
}
