#include "api/devices.hpp"

#include "backend/kfd.hpp"
#include "base/environment.hpp"

#include <algorithm>
#include <cerrno>

namespace rocm_ck::host {
namespace {

constexpr rocm_ck_device kCpu{ROCM_CK_BACKEND_CPU, 0};

rocm_ck_device hipDevice(std::size_t ordinal) {
    return {ROCM_CK_BACKEND_HIP, static_cast<std::int32_t>(ordinal)};
}

Place placeOn(const Backend& backend, int ordinal) {
    const DeviceFacts& facts = backend.devices()[static_cast<std::size_t>(ordinal)];
    return {facts.target, facts.compute_units, backend.runtimeVersion()};
}

Error noSuchDevice(rocm_ck_device device, std::size_t count) {
    return Error(ROCM_CK_NO_DEVICE, "there is no device ", backendName(device), ":", device.ordinal,
                 ": ", count, " found; `rocm-ck doctor` can tell why");
}

} // namespace

rocm_ck_device parseDevice(std::string_view text) {
    const std::string name = lowerCase(trim(text));
    if (name == "cpu")
        return kCpu;
    const auto ordinal =
        name.starts_with("hip:") ? parseInteger<std::uint16_t>(name.substr(4)) : std::nullopt;
    if (!ordinal)
        throw Error(ROCM_CK_INVALID_ARGUMENT, "'", text, "' is not a device: use cpu or hip:N");
    return hipDevice(*ordinal);
}

const char* backendName(rocm_ck_device device) {
    return device.backend == ROCM_CK_BACKEND_CPU ? "cpu" : "hip";
}

std::string deviceName(rocm_ck_device device) {
    return device.backend == ROCM_CK_BACKEND_CPU ? "cpu"
                                                 : cat(backendName(device), ":", device.ordinal);
}

std::vector<KnownDevice> knownDevices() {
    std::vector<KnownDevice> devices;
    if (const Backend* hip = runningHip()) {
        while (devices.size() < hip->devices().size())
            devices.push_back({hipDevice(devices.size()),
                               placeOn(*hip, static_cast<int>(devices.size())), false});
    } else {
        for (const KfdGpu& gpu : readKfdTopology().visible)
            devices.push_back({hipDevice(devices.size()),
                               {TargetId{gpu.processor, {}}, gpu.compute_units, 0},
                               true});
    }
    devices.push_back({kCpu, placeOf(kCpu), false});
    return devices;
}

Place placeOf(std::string_view where) {
    const std::string name = lowerCase(trim(where));
    if (name == "cpu")
        return placeOf(kCpu);
    if (!name.starts_with("hip:")) {
        const Backend* hip = runningHip();
        return {TargetId::parse(where), 0, hip != nullptr ? hip->runtimeVersion() : 0};
    }
    const rocm_ck_device wanted = parseDevice(name);
    const std::vector<KnownDevice> devices = knownDevices();
    const std::size_t gpus = devices.size() - 1;
    if (static_cast<std::size_t>(wanted.ordinal) >= gpus)
        throw noSuchDevice(wanted, gpus);
    return devices[static_cast<std::size_t>(wanted.ordinal)].place;
}

Backend& backendOf(rocm_ck_device device) {
    if (device.backend != ROCM_CK_BACKEND_CPU && device.backend != ROCM_CK_BACKEND_HIP)
        throw Error(ROCM_CK_INVALID_ARGUMENT, "there is no back end number ", device.backend);
    Backend& backend = device.backend == ROCM_CK_BACKEND_CPU ? cpuBackend() : startHip();
    if (static_cast<std::size_t>(device.ordinal) >= backend.devices().size())
        throw noSuchDevice(device, backend.devices().size());
    return backend;
}

Place placeOf(rocm_ck_device device) { return placeOn(backendOf(device), device.ordinal); }

std::vector<rocm_ck_device> usableGpus() {
    if (const Backend* hip = runningHip(); hip == nullptr || hip->devices().empty()) {
        const KfdTopology topology = readKfdTopology();
        const bool is_offered =
            !topology.visible.empty() || !topology.malformed_override.empty() ||
            std::ranges::count(topology.present, EACCES, &KfdGpu::render_errno) > 0;
        try {
            if (startHip().devices().empty() && is_offered)
                throw Error(ROCM_CK_NO_DEVICE, "this machine has a ",
                            topology.present[0].real_processor,
                            " GPU, but HIP cannot use it; `rocm-ck doctor` can tell why");
        } catch (const Error& error) {
            if (is_offered || !environmentOrEmpty("ROCM_CK_HIP_LIBRARY").empty())
                throw;
            logDebug("no GPU: ", error.what());
            return {};
        }
    }
    std::vector<rocm_ck_device> gpus;
    while (gpus.size() < startHip().devices().size())
        gpus.push_back(hipDevice(gpus.size()));
    return gpus;
}

} // namespace rocm_ck::host
