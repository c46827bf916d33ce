// Launches with_hip_headers.hip on hip:0. With --stub, only checks that the launch is accepted.
#include <rocm_ck/host.hpp>

#include <cstdio>

int main(int argc, char**) try {
    using namespace rocm_ck;
    const Kernel fill = Catalog({.name = "hip_headers"}).load(Device::hip(0), "fill").value();
    std::vector<float> values(100);
    const DeviceBuffer out = DeviceBuffer::copyOf(Device::hip(0), values).value();
    fill.launch({.grid = {2}, .block = {64}}, out, 0.5F, 100).orThrow();
    out.download(values).orThrow();
    const bool refuses_a_double = !fill.launch({.grid = {2}, .block = {64}}, out, 0.5, 100);
    return refuses_a_double && (argc > 1 || values[99] == 49.5F) ? 0 : 1;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
