#include "support/hip_stub.hpp"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <list>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace {

struct Module {
    int device;
    const char* image;
    std::list<std::pair<Module*, std::string>> functions;
};

thread_local int current_device = 0;

const std::vector<std::string>& devices() {
    static const std::vector<std::string> all = [] {
        const char* named = std::getenv("HIP_STUB_DEVICES");
        std::istringstream list(named != nullptr ? named : "");
        std::vector<std::string> targets;
        for (std::string target; std::getline(list, target, ',');)
            targets.push_back(target);
        const char* visible = std::getenv("HIP_VISIBLE_DEVICES");
        return visible != nullptr ? std::vector{targets.at(std::stoul(visible))} : targets;
    }();
    return all;
}

template <class Body>
int recorded(Body body) {
    HipStub& stub = *hipStub();
    const std::scoped_lock lock(stub.mutex);
    ++stub.calls;
    devices();
    const int status = body(stub);
    stub.pending_error = status != 0 ? status : stub.pending_error;
    return status;
}

int breach(HipStub& stub, const char* what, int status) {
    stub.breaches.emplace_back(what);
    return status;
}

/// The rest of the struct is filled too, so that a caller's short buffer is noticed.
int properties(void* out, int device, std::size_t size, std::size_t name_at, std::size_t units_at) {
    return recorded([&](HipStub&) {
        const std::string& name = devices().at(device);
        const int compute_units = 8;
        std::memset(out, 'x', size);
        std::memcpy(static_cast<char*>(out) + name_at, name.c_str(), name.size() + 1);
        std::memcpy(static_cast<char*>(out) + units_at, &compute_units, sizeof compute_units);
        return 0;
    });
}

/// From the metadata, where it is a MessagePack string. The section headers end the file.
std::string targetOf(const char* image) {
    std::uint64_t size = 0;
    std::memcpy(&size, image + 0x28, sizeof size);
    const std::string_view bytes(image, size);
    const std::string_view triple = "amdgcn-amd-amdhsa--";
    const std::size_t at = bytes.find(triple);
    const auto header = static_cast<unsigned char>(bytes[at - 1]);
    return std::string(bytes.substr(at + triple.size(),
                                    (header >= 0xa0 ? header - 0xa0 : header) - triple.size()));
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

HipStub* hipStub() {
    static HipStub stub;
    return &stub;
}

int hipInit(unsigned) {
    if (const char* message = std::getenv("HIP_STUB_THROWS"))
        throw std::runtime_error(message);
    return recorded([](HipStub&) { return devices().empty() ? 101 : 0; });
}

int hipGetLastError() {
    const std::scoped_lock lock(hipStub()->mutex);
    return std::exchange(hipStub()->pending_error, 0);
}

const char* hipGetErrorName(int status) {
    return status == 200 ? "hipErrorInvalidImage" : "hipErrorUnknown";
}

int hipGetDeviceCount(int* count) {
    return recorded([&](HipStub&) {
        *count = static_cast<int>(devices().size());
        return *count == 0 ? 100 : 0;
    });
}

int hipRuntimeGetVersion(int* version) {
    const char* given = std::getenv("HIP_STUB_VERSION");
    *version = given != nullptr ? std::stoi(given) : 70000000;
    return recorded([](HipStub&) { return 0; });
}

int hipGetDevice(int* device) {
    *device = current_device;
    return recorded([](HipStub&) { return 0; });
}

int hipSetDevice(int device) {
    current_device = device;
    return recorded(
        [&](HipStub&) { return static_cast<std::size_t>(device) < devices().size() ? 0 : 101; });
}

int hipGetDeviceProperties(void* out, int device) { return properties(out, device, 792, 396, 336); }
#ifndef HIP_STUB_OLD_LAYOUT_ONLY
int hipGetDevicePropertiesR0000(void* out, int device) {
    return properties(out, device, 792, 396, 336);
}
int hipGetDevicePropertiesR0600(void* out, int device) {
    return properties(out, device, 1472, 1160, 388);
}
#endif

int hipModuleLoadData(void** module, const void* image) {
    return recorded([&](HipStub& stub) {
        if (stub.next_load_error != 0)
            return std::exchange(stub.next_load_error, 0);
        if (std::memcmp(image, "\177ELF", 4) != 0)
            return breach(stub, "an image is no ELF file", 200);
        stub.loads.push_back({current_device, targetOf(static_cast<const char*>(image))});
        *module = new Module{current_device, static_cast<const char*>(image), {}};
        return 0;
    });
}

int hipModuleUnload(void* module) {
    return recorded([&](HipStub& stub) {
        if (stub.capturing)
            return breach(stub, "a module was unloaded during capture", 900);
        targetOf(static_cast<Module*>(module)->image); // must still be there
        delete static_cast<Module*>(module);
        ++stub.unloads;
        return 0;
    });
}

int hipModuleGetFunction(void** function, void* handle, const char* name) {
    return recorded([&](HipStub& stub) {
        auto* module = static_cast<Module*>(handle);
        if (module->device != current_device)
            return breach(stub, "a function was looked up under another device", 400);
        *function = &module->functions.emplace_back(module, name);
        return 0;
    });
}

int hipModuleLaunchKernel(void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                          unsigned by, unsigned bz, unsigned lds, void* stream, void** parameters,
                          void** extra) {
    return recorded([&](HipStub& stub) {
        const auto& [module, symbol] = *static_cast<std::pair<Module*, std::string>*>(function);
        const auto key = [&](int slot) { return reinterpret_cast<std::uintptr_t>(extra[slot]); };
        if (module->device != current_device)
            return breach(stub, "a handle crossed devices", 400);
        if (parameters != nullptr ||
            (extra != nullptr && (key(0) != 1 || key(2) != 2 || key(4) != 3)))
            return breach(stub, "the arguments are passed wrongly", 1);
        if (gx * std::uint64_t{bx} >> 32 != 0 || gx == 0 || gy == 0 || gz == 0)
            return breach(stub, "the grid is empty or too large", 1);
        targetOf(module->image);
        stub.launches.push_back({current_device,
                                 symbol,
                                 {gx, gy, gz, bx, by, bz, lds},
                                 stream,
                                 extra == nullptr
                                     ? ""
                                     : std::string(static_cast<const char*>(extra[1]),
                                                   *static_cast<std::size_t*>(extra[3]))});
        return 0;
    });
}

int hipMalloc(void** memory, std::size_t size) {
    *memory = std::aligned_alloc(256, (size + 255) / 256 * 256);
    return 0;
}

int hipFree(void* memory) {
    std::free(memory);
    return 0;
}

int hipMemcpy(void* to, const void* from, std::size_t size, int) {
    std::memcpy(to, from, size);
    return 0;
}

int hipStreamSynchronize(void*) { return 0; }
}
#pragma GCC visibility pop
