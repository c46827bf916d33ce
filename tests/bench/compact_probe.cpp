// Times the reading of one pack, in CPU time.
//
//   compact_probe first PACK NAME TARGET   prints ms for open and first get, ms for a second get,
//                                          and the peak MiB that the first added beyond the object
//   compact_probe all PACK                 prints MB/s for getting every entry in random order, and
//                                          the MiB that are then cached
#include "pack/block_cache.hpp"
#include "pack/pack.hpp"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <random>

using namespace rocm_ck::host;

namespace {

constexpr double kMebibyte = 1 << 20;

template <class Work>
double millisecondsOf(Work work) {
    const std::clock_t start = std::clock();
    work();
    return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

double peakBytes() {
    const std::string text = readSmallFile("/proc/self/status").value_or("");
    return 1024 * std::stod(text.substr(text.find("VmHWM:") + 6));
}

void timeFirst(const char* path, const char* name, const char* target) {
    std::unique_ptr<pack::Pack> opened;
    std::size_t size = 0;
    const auto get = [&] {
        size = opened->read(opened->find(name, target).value_or(pack::Entry{})).size();
    };
    const double before = peakBytes();
    const double first = millisecondsOf([&] {
        opened = pack::Pack::open(path);
        get();
    });
    const double added = peakBytes() - before - static_cast<double>(size);
    std::printf("%.2f %.2f %.2f\n", first, millisecondsOf(get), added / kMebibyte);
}

void timeAll(const char* path) {
    const auto opened = pack::Pack::open(path);
    std::vector<pack::Entry> entries = opened->entries();
    std::ranges::shuffle(entries, std::mt19937(1));
    std::size_t bytes = 0;
    const double taken = millisecondsOf([&] {
        for (const pack::Entry& entry : entries)
            bytes += opened->read(opened->find(entry.name, entry.target).value_or(entry)).size();
    });
    std::printf("%.0f %.1f\n", static_cast<double>(bytes) / taken / 1e3,
                static_cast<double>(pack::BlockCache::bytesHeld()) / kMebibyte);
}

} // namespace

int main(int argc, char** argv) {
    if (argc == 5 && std::string_view(argv[1]) == "first") {
        timeFirst(argv[2], argv[3], argv[4]);
    } else if (argc == 3 && std::string_view(argv[1]) == "all") {
        timeAll(argv[2]);
    } else {
        std::fputs("see the top of compact_probe.cpp\n", stderr);
        return 2;
    }
}
