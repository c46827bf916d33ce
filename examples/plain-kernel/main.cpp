// Launches the kernels of vectors.hip by name, with ordinary C++ arguments.
#include <rocm_ck/host.hpp>

#include <cstdio>
#include <numeric>

using namespace rocm_ck;

int main() try {
    const Catalog catalog(
        {.name = "vectors", .package = "vectors", .directories = {PACK_DIRECTORY}});
    const Device device = catalog.bestDevice("saxpy").value();
    const Kernel saxpy = catalog.load(device, "saxpy").value();
    const Kernel total = catalog.load(device, "total").value();

    constexpr int kCount = 1000;
    std::vector<float> values(kCount);
    std::iota(values.begin(), values.end(), 1.0F);
    const DeviceBuffer x = DeviceBuffer::copyOf(device, values).value();
    const DeviceBuffer y = DeviceBuffer::copyOf(device, values).value();
    std::array<float, 1> sum{};
    const DeviceBuffer result = DeviceBuffer::copyOf(device, sum).value();

    saxpy.launch({.grid = {4}, .block = {256}}, 2.0F, x, y, kCount).orThrow();
    total.launch({.grid = {1}, .block = {256}}, y, kCount, result).orThrow();
    result.download(sum).orThrow();
    const bool right = sum[0] == 1.5F * kCount * (kCount + 1);
    std::printf("the sum on %s is %.0f: %s\n", device.name().c_str(), sum[0],
                right ? "verified" : "FAILED");

    // A double where a float belongs is caught, instead of shifting every later argument.
    const Status mistake = saxpy.launch({.grid = {4}, .block = {256}}, 2.0, x, y, kCount);
    std::printf("with a double: %s\n", mistake.message().c_str());
    return right && !mistake ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
