// Devices by name and number, before and after a runtime has been started.
#pragma once

#include "backend/backend.hpp"
#include "catalogue/search.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host {

struct KnownDevice {
    rocm_ck_device id;
    Destination destination;
    bool provisional;
};

/// A device that is not known now, but that its runtime may yet find.
class UnlistedDevice : public Error {
public:
    using Error::Error;
};

rocm_ck_device parseDevice(std::string_view text);
std::string deviceName(rocm_ck_device device);
const char* backendName(rocm_ck_device device);

/// The GPUs, then the CPU. From each runtime if it is running, else from its kernel driver.
std::vector<KnownDevice> knownDevices();
/// `where` is a device or a target ID. Starts nothing.
Destination destinationOf(std::string_view where);

/// Starts the device's runtime. Throws ROCM_CK_NO_DEVICE if it has no such device.
Backend& backendOf(rocm_ck_device device);
Destination destinationOf(rocm_ck_device device);

/// Starts the runtimes and returns their GPUs. Empty only if the machine offers this process none:
/// a GPU that is there but cannot be used is an error, never a reason to fall back to the CPU.
std::vector<rocm_ck_device> usableGpus();

} // namespace rocm_ck::host
