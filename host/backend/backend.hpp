// What librocm_ck needs from a way of running code. A back end knows no op family.
#pragma once

#include "base/bytes.hpp"
#include "base/target_id.hpp"
#include "object/code_object.hpp"

#include <rocm_ck/rocm_ck.h>
#include <rocm_ck/tensor_map.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace rocm_ck::host {

struct DeviceFacts {
    TargetId target;
    int compute_units = 0;
};

enum class CopyDirection : std::uint8_t { ToDevice, ToHost };

/// Thread-safe. Failures are thrown as Error. The caller's current device is left as it was.
class Backend {
public:
    virtual ~Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;

    const std::vector<DeviceFacts>& devices() const { return devices_; }
    int runtimeVersion() const { return runtime_version_; }

    /// `image` has been validated, and stays in place until the module is unloaded.
    virtual void* loadModule(int device, Bytes image) = 0;
    virtual void unloadModule(int device, void* module) = 0;
    virtual void* findFunction(int device, void* module, const Function& function) = 0;
    /// On a GPU, allocates nothing and takes no lock of ours.
    virtual void launch(int device, void* function, const rocm_ck_launch_shape& shape,
                        Bytes parameters, void* stream) = 0;
    /// The same for a kernel with tensor maps. It waits for earlier kernels by itself, so it may
    /// start before they end.
    virtual void launchMapped(int device, void* function, const rocm_ck_launch_shape& shape,
                              std::uint32_t /*cluster*/, Bytes parameter, void* stream) {
        launch(device, function, shape, parameter, stream);
    }
    /// Turns maps into what the device reads. Allocates nothing and takes no lock of ours.
    virtual void encode(int /*device*/, std::span<detail::TensorMap>) {}

    virtual void* allocate(int device, std::size_t size) = 0;
    virtual void free(int device, void* memory) = 0;
    virtual void copy(int device, void* to, const void* from, std::size_t size,
                      CopyDirection direction) = 0;
    virtual void synchronize(int device, void* stream) = 0;

protected:
    Backend() = default;

    std::vector<DeviceFacts> devices_;
    int runtime_version_ = 0;
};

Backend& cpuBackend();
/// Opens and starts HIP on the first call. Throws ROCM_CK_NO_RUNTIME if there is none.
Backend& startHip();
/// Null until startHip() has succeeded.
Backend* runningHip();
/// The same for the CUDA driver.
Backend& startCuda();
Backend* runningCuda();

} // namespace rocm_ck::host
