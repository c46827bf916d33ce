#include "api/devices.hpp"

#include "backend/vendors.hpp"
#include "base/environment.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr rocm_ck_device kCpu{ROCM_CK_BACKEND_CPU, 0};

const Vendor* vendorNamedBy(std::string_view device) {
    for (const Vendor& vendor : vendors())
        if (device.starts_with(cat(vendor.name, ":")))
            return &vendor;
    return nullptr;
}

Destination destinationOn(const Backend& backend, int ordinal) {
    const DeviceFacts& facts = backend.devices()[static_cast<std::size_t>(ordinal)];
    return {facts.target, facts.compute_units, backend.runtimeVersion(), {}};
}

Error noSuchDevice(rocm_ck_device device, std::size_t count) {
    return Error(ROCM_CK_NO_DEVICE, "there is no device ", deviceName(device), ": ", count,
                 " found; `rocm-ck doctor` can tell why");
}

std::vector<KnownDevice> knownGpus(const Vendor& vendor) {
    std::vector<KnownDevice> gpus;
    const auto next = [&] { return static_cast<std::int32_t>(gpus.size()); };
    if (const Backend* backend = vendor.running()) {
        while (gpus.size() < backend->devices().size())
            gpus.push_back({{vendor.backend, next()}, destinationOn(*backend, next()), false});
        return gpus;
    }
    const DriverView view = vendor.view();
    for (const DeviceFacts& gpu : view.visible)
        gpus.push_back(
            {{vendor.backend, next()}, {gpu.target, gpu.compute_units, 0, view.caveat}, true});
    return gpus;
}

/// Returns how many GPUs the runtime has. Throws if it has none, though it ought to.
std::size_t startAndCount(const Vendor& vendor) {
    if (const Backend* backend = vendor.running();
        backend != nullptr && !backend->devices().empty())
        return backend->devices().size();
    const std::string offered = vendor.view().offered;
    try {
        if (vendor.start().devices().empty() && !offered.empty())
            throw Error(ROCM_CK_NO_DEVICE, "this machine has a ", offered, " GPU, but ",
                        vendor.title, " cannot use it; `rocm-ck doctor` can tell why");
        return vendor.start().devices().size();
    } catch (const Error& error) {
        if (!offered.empty() || error.status() == ROCM_CK_IO_ERROR ||
            !environmentOrEmpty(vendor.library_variable).empty())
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
    const Vendor* vendor = vendorNamedBy(name);
    const auto ordinal = parseInteger<std::uint16_t>(name.substr(name.find(':') + 1));
    if (vendor == nullptr || !ordinal)
        throw Error(ROCM_CK_INVALID_ARGUMENT, "'", text,
                    "' is not a device: use cpu, hip:N or cuda:N");
    return {vendor->backend, *ordinal};
}

const char* backendName(rocm_ck_device device) {
    return device.backend == ROCM_CK_BACKEND_CPU ? "cpu" : vendorOf(device.backend).name;
}

std::string deviceName(rocm_ck_device device) {
    return device.backend == ROCM_CK_BACKEND_CPU && device.ordinal == 0
               ? "cpu"
               : cat(backendName(device), ":", device.ordinal);
}

std::vector<KnownDevice> knownDevices() {
    std::vector<KnownDevice> devices;
    for (const Vendor& vendor : vendors())
        std::ranges::move(knownGpus(vendor), std::back_inserter(devices));
    devices.push_back({kCpu, destinationOf(kCpu), false});
    return devices;
}

Destination destinationOf(std::string_view where) {
    const std::string name = lowerCase(trim(where));
    if (name == "cpu")
        return destinationOf(kCpu);
    const Vendor* vendor = vendorNamedBy(name);
    if (vendor == nullptr) {
        const TargetId target = TargetId::parse(where);
        const Backend* backend = vendorOf(target).running();
        return {target, 0, backend != nullptr ? backend->runtimeVersion() : 0, {}};
    }
    const rocm_ck_device wanted = parseDevice(name);
    const std::vector<KnownDevice> gpus = knownGpus(*vendor);
    if (static_cast<std::size_t>(wanted.ordinal) < gpus.size())
        return gpus[static_cast<std::size_t>(wanted.ordinal)].destination;
    if (vendor->running() == nullptr && vendor->view().unlisted)
        throw UnlistedDevice(ROCM_CK_NO_DEVICE, "on WSL, ", name, " is unknown until ",
                             vendor->title, " has been started: load the kernel, or ask about a ",
                             "target ID");
    throw noSuchDevice(wanted, gpus.size());
}

Backend& backendOf(rocm_ck_device device) {
    Backend& backend =
        device.backend == ROCM_CK_BACKEND_CPU ? cpuBackend() : vendorOf(device.backend).start();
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
    for (const Vendor& vendor : vendors())
        try {
            const auto count = static_cast<std::int32_t>(startAndCount(vendor));
            for (std::int32_t ordinal = 0; ordinal < count; ++ordinal)
                gpus.push_back({vendor.backend, ordinal});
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
