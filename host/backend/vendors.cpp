#include "backend/vendors.hpp"

#include "backend/cuda_driver.hpp"
#include "backend/hip_library.hpp"
#include "backend/kfd.hpp"
#include "backend/nvidia_gpus.hpp"
#include "backend/system_files.hpp"
#include "object/runtime_versions.hpp"

#include <algorithm>
#include <array>

namespace rocm_ck::host {
namespace {

/// An empty list hides even the GPUs that nobody has listed.
bool hideEverything(const std::vector<std::string>& filters) {
    return std::ranges::any_of(filters, [](const std::string& variable) {
        return environmentOrEmpty(variable.c_str()).empty();
    });
}

bool anyForbidden(const DriverView& view) {
    return !hideEverything(view.filters) &&
           std::ranges::any_of(
               view.present, [](const DriverView::Gpu& gpu) { return gpu.device.error == EACCES; });
}

void doubtControlDevice(DriverView& view) {
    if (view.control.error != 0)
        view.caveat = cat("the runtime can start, though this process ",
                          SystemError("open", view.control.path, view.control.error).what());
}

DriverView viewOfAmd() {
    const KfdTopology topology = readKfdTopology();
    DriverView view;
    view.control = {topology.driver_device, topology.driver_errno};
    view.filters = topology.filters;
    view.unlisted = topology.wsl && !hideEverything(view.filters);
    for (const KfdGpu& gpu : topology.present)
        view.present.push_back({gpu.real_processor, {gpu.render_device, gpu.render_errno}});
    for (const KfdGpu& gpu : topology.visible) {
        view.visible.push_back({{gpu.processor, {}}, gpu.compute_units});
        if (gpu.crosses_generations)
            view.caveat = cat("HIP lets ", gpu.override_variable, " name another generation");
    }
    if (!topology.empty_override.empty())
        view.caveat = cat("HIP is recent enough to ignore the empty ", topology.empty_override);
    doubtControlDevice(view);
    if (!view.visible.empty() || !topology.malformed_override.empty() || anyForbidden(view))
        view.offered = view.present[0].processor;
    return view;
}

DriverView viewOfNvidia() {
    const NvidiaGpus gpus = findNvidiaGpus();
    DriverView view;
    view.control = {gpus.control_device, gpus.control_errno};
    if (gpus.filtered)
        view.filters = {"CUDA_VISIBLE_DEVICES"};
    view.unlisted = gpus.present.empty() && !hideEverything(view.filters) && hasWslDevice();
    for (const NvidiaGpu& gpu : gpus.present)
        view.present.push_back({gpu.processor, {gpu.device, gpu.device_errno}});
    for (const NvidiaGpu& gpu : gpus.visible)
        view.visible.push_back({{gpu.processor, {}}, 0});
    doubtControlDevice(view);
    if (!view.visible.empty() || (!gpus.filtered && anyForbidden(view)))
        view.offered = view.present[0].processor;
    return view;
}

std::string amdAccessFix(const std::string& path, int error) {
    if (error == EACCES)
        return "sudo usermod -aG render,video \"$USER\"   # then log in again";
    return cat("sudo modprobe amdgpu   # or, for a container, add --device ",
               path.find("/dev/kfd") != std::string::npos ? "/dev/kfd" : "/dev/dri");
}

std::string nvidiaAccessFix(const std::string& path, int error) {
    if (error == EACCES)
        return cat("sudo usermod -aG \"$(stat -c %G ", path, ")\" \"$USER\"   # then log in again");
    return "sudo nvidia-modprobe -c 0 -u   # or, for a container, add --gpus all";
}

void makeHipDeviceCurrent(const SharedLibrary& hip, int ordinal) {
    hip.call("hipSetDevice", ordinal);
}

void makeCudaDeviceCurrent(const SharedLibrary& cuda, int ordinal) {
    int handle = 0;
    void* context = nullptr;
    cuda.call("cuDeviceGet", &handle, ordinal);
    cuda.call("cuDevicePrimaryCtxRetain", &context, handle);
    cuda.call("cuCtxPushCurrent_v2", context);
}

template <class Library>
SharedLibrary openRuntime() {
    return static_cast<const SharedLibrary&>(Library::open());
}

constexpr std::array kVendors = {
    Vendor{.backend = ROCM_CK_BACKEND_HIP,
           .name = "hip",
           .title = "HIP",
           .library_variable = "ROCM_CK_HIP_LIBRARY",
           .kernel_module = "amdgpu",
           .deb_package = "libamdhip64-dev",
           .rpm_package = "rocm-hip",
           .runtime_advice = "one that is recent enough for this GPU",
           .start = startHip,
           .running = runningHip,
           .view = viewOfAmd,
           .versionName = hipVersionName,
           .accessFix = amdAccessFix,
           .open = openRuntime<HipLibrary>,
           .makeCurrent = makeHipDeviceCurrent,
           .timing = {"hipStreamCreateWithFlags", "hipEventCreateWithFlags", "hipEventRecord",
                      "hipEventSynchronize", "hipEventElapsedTime", "hipStreamBeginCapture",
                      "hipStreamEndCapture", "hipGraphInstantiateWithFlags", "hipGraphLaunch",
                      "hipGraphDestroy", "hipGraphExecDestroy"}},
    Vendor{.backend = ROCM_CK_BACKEND_CUDA,
           .name = "cuda",
           .title = "CUDA",
           .library_variable = "ROCM_CK_CUDA_LIBRARY",
           .kernel_module = "nvidia",
           .deb_package = "libcuda1",
           .rpm_package = "nvidia-driver-cuda-libs",
           .runtime_advice = "of the same version as the kernel driver",
           .start = startCuda,
           .running = runningCuda,
           .view = viewOfNvidia,
           .versionName = cudaVersionName,
           .accessFix = nvidiaAccessFix,
           .open = openRuntime<CudaDriver>,
           .makeCurrent = makeCudaDeviceCurrent,
           .timing = {"cuStreamCreate", "cuEventCreate", "cuEventRecord", "cuEventSynchronize",
                      "cuEventElapsedTime", "cuStreamBeginCapture_v2", "cuStreamEndCapture",
                      "cuGraphInstantiateWithFlags", "cuGraphLaunch", "cuGraphDestroy",
                      "cuGraphExecDestroy"}}};

} // namespace

std::span<const Vendor> vendors() { return kVendors; }

const Vendor& vendorOf(std::int32_t backend) {
    for (const Vendor& vendor : kVendors)
        if (vendor.backend == backend)
            return vendor;
    throw Error(ROCM_CK_INVALID_ARGUMENT, "there is no back end number ", backend);
}

const Vendor& vendorOf(const TargetId& gpu) {
    return vendorOf(gpu.isNvidia() ? ROCM_CK_BACKEND_CUDA : ROCM_CK_BACKEND_HIP);
}

} // namespace rocm_ck::host
