#include "api/devices.hpp"

#include "backend/kfd.hpp"
#include "backend/nvidia_gpus.hpp"
#include "base/environment.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

namespace rocm_ck::host {
namespace {

constexpr rocm_ck_device kCpu{ROCM_CK_BACKEND_CPU, 0};

/// What a vendor's kernel driver tells, before its runtime has been started.
struct DriverView {
    std::vector<Destination> visible;
    std::string offered; ///< a GPU that this process is meant to have, even if it cannot open it
};

DriverView viewOfAmd() {
    const KfdTopology topology = readKfdTopology();
    DriverView view;
    for (const KfdGpu& gpu : topology.visible)
        view.visible.push_back({{gpu.processor, {}}, gpu.compute_units, 0});
    if (!topology.visible.empty() || !topology.malformed_override.empty() ||
        std::ranges::count(topology.present, EACCES, &KfdGpu::render_errno) > 0)
        view.offered = topology.present[0].real_processor;
    return view;
}

DriverView viewOfNvidia() {
    const NvidiaGpus gpus = findNvidiaGpus();
    DriverView view;
    for (const NvidiaGpu& gpu : gpus.visible)
        view.visible.push_back({{gpu.processor, {}}, 0, 0});
    if (!gpus.visible.empty() ||
        (!gpus.filtered && std::ranges::count(gpus.present, EACCES, &NvidiaGpu::device_errno) > 0))
        view.offered = gpus.present[0].processor;
    return view;
}

struct Runtime {
    std::int32_t backend;
    const char* name;
    const char* title;
    const char* library_variable;
    Backend& (*start)();
    Backend* (*running)();
    DriverView (*view)();
};

constexpr std::array<Runtime, 2> kRuntimes = {
    {{ROCM_CK_BACKEND_HIP, "hip", "HIP", "ROCM_CK_HIP_LIBRARY", startHip, runningHip, viewOfAmd},
     {ROCM_CK_BACKEND_CUDA, "cuda", "CUDA", "ROCM_CK_CUDA_LIBRARY", startCuda, runningCuda,
      viewOfNvidia}}};

const Runtime& runtimeOf(std::int32_t backend) {
    for (const Runtime& runtime : kRuntimes)
        if (runtime.backend == backend)
            return runtime;
    throw Error(ROCM_CK_INVALID_ARGUMENT, "there is no back end number ", backend);
}

const Runtime* runtimeNamedBy(std::string_view device) {
    for (const Runtime& runtime : kRuntimes)
        if (device.starts_with(cat(runtime.name, ":")))
            return &runtime;
    return nullptr;
}

Destination destinationOn(const Backend& backend, int ordinal) {
    const DeviceFacts& facts = backend.devices()[static_cast<std::size_t>(ordinal)];
    return {facts.target, facts.compute_units, backend.runtimeVersion()};
}

Error noSuchDevice(rocm_ck_device device, std::size_t count) {
    return Error(ROCM_CK_NO_DEVICE, "there is no device ", backendName(device), ":", device.ordinal,
                 ": ", count, " found; `rocm-ck doctor` can tell why");
}

std::vector<KnownDevice> knownGpus(const Runtime& runtime) {
    std::vector<KnownDevice> gpus;
    const auto next = [&] { return static_cast<std::int32_t>(gpus.size()); };
    if (const Backend* backend = runtime.running())
        while (gpus.size() < backend->devices().size())
            gpus.push_back({{runtime.backend, next()}, destinationOn(*backend, next()), false});
    else
        for (const Destination& destination : runtime.view().visible)
            gpus.push_back({{runtime.backend, next()}, destination, true});
    return gpus;
}

/// Returns how many GPUs the runtime has. Throws if it has none, though it ought to.
std::size_t startAndCount(const Runtime& runtime) {
    if (const Backend* backend = runtime.running();
        backend != nullptr && !backend->devices().empty())
        return backend->devices().size();
    const std::string offered = runtime.view().offered;
    try {
        if (runtime.start().devices().empty() && !offered.empty())
            throw Error(ROCM_CK_NO_DEVICE, "this machine has a ", offered, " GPU, but ",
                        runtime.title, " cannot use it; `rocm-ck doctor` can tell why");
        return runtime.start().devices().size();
    } catch (const Error& error) {
        if (!offered.empty() || !environmentOrEmpty(runtime.library_variable).empty())
            throw;
        logDebug("no GPU: ", error.what());
        return 0;
    }
}

} // namespace

rocm_ck_device parseDevice(std::string_view text) {
    const std::string name = lowerCase(trim(text));
    if (name == "cpu")
        return kCpu;
    const Runtime* runtime = runtimeNamedBy(name);
    const auto ordinal = parseInteger<std::uint16_t>(name.substr(name.find(':') + 1));
    if (runtime == nullptr || !ordinal)
        throw Error(ROCM_CK_INVALID_ARGUMENT, "'", text,
                    "' is not a device: use cpu, hip:N or cuda:N");
    return {runtime->backend, *ordinal};
}

const char* backendName(rocm_ck_device device) {
    return device.backend == ROCM_CK_BACKEND_CPU ? "cpu" : runtimeOf(device.backend).name;
}

std::string deviceName(rocm_ck_device device) {
    return device.backend == ROCM_CK_BACKEND_CPU ? "cpu"
                                                 : cat(backendName(device), ":", device.ordinal);
}

std::vector<KnownDevice> knownDevices() {
    std::vector<KnownDevice> devices;
    for (const Runtime& runtime : kRuntimes)
        std::ranges::move(knownGpus(runtime), std::back_inserter(devices));
    devices.push_back({kCpu, destinationOf(kCpu), false});
    return devices;
}

Destination destinationOf(std::string_view where) {
    const std::string name = lowerCase(trim(where));
    if (name == "cpu")
        return destinationOf(kCpu);
    const Runtime* runtime = runtimeNamedBy(name);
    if (runtime == nullptr) {
        const TargetId target = TargetId::parse(where);
        const Backend* backend = target.isNvidia() ? runningCuda() : runningHip();
        return {target, 0, backend != nullptr ? backend->runtimeVersion() : 0};
    }
    const rocm_ck_device wanted = parseDevice(name);
    const std::vector<KnownDevice> gpus = knownGpus(*runtime);
    if (static_cast<std::size_t>(wanted.ordinal) >= gpus.size())
        throw noSuchDevice(wanted, gpus.size());
    return gpus[static_cast<std::size_t>(wanted.ordinal)].destination;
}

Backend& backendOf(rocm_ck_device device) {
    Backend& backend =
        device.backend == ROCM_CK_BACKEND_CPU ? cpuBackend() : runtimeOf(device.backend).start();
    if (static_cast<std::size_t>(device.ordinal) >= backend.devices().size())
        throw noSuchDevice(device, backend.devices().size());
    return backend;
}

Destination destinationOf(rocm_ck_device device) {
    return destinationOn(backendOf(device), device.ordinal);
}

std::vector<rocm_ck_device> usableGpus() {
    std::vector<rocm_ck_device> gpus;
    std::vector<Error> failures;
    for (const Runtime& runtime : kRuntimes)
        try {
            const auto count = static_cast<std::int32_t>(startAndCount(runtime));
            for (std::int32_t ordinal = 0; ordinal < count; ++ordinal)
                gpus.push_back({runtime.backend, ordinal});
        } catch (const Error& error) {
            logDebug("skipped: ", error.what());
            failures.push_back(error);
        }
    // A processor's built-in graphics, for which nobody installed a runtime, must not hide a card.
    if (gpus.empty() && !failures.empty())
        throw Error(failures.front());
    return gpus;
}

} // namespace rocm_ck::host
