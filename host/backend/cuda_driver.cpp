#include "backend/cuda_driver.hpp"

#include "base/environment.hpp"

namespace rocm_ck::host {

CudaDriver CudaDriver::open() {
    const std::string named(environmentOrEmpty("ROCM_CK_CUDA_LIBRARY"));
    // By its soname, so that a copy which the process has loaded is the one that we get.
    const std::string place = named.empty() ? "libcuda.so.1" : named;
    void* handle = ::dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        const std::string cause = ::dlerror();
        requireTrueFailure(cause);
        throw Error(ROCM_CK_NO_RUNTIME, "the CUDA driver could not be opened (", cause,
                    "): install NVIDIA's driver, or name its libcuda in ROCM_CK_CUDA_LIBRARY");
    }
    CudaDriver cuda;
    cuda.adopt(handle, place, "a CUDA driver");
    logDebug("using the CUDA driver ", cuda.path);
    cuda.require("cuInit", cuda.init);
    cuda.require("cuDriverGetVersion", cuda.driverGetVersion);
    cuda.require("cuGetErrorName", cuda.getErrorName);
    cuda.require("cuDeviceGetCount", cuda.deviceGetCount);
    cuda.require("cuDeviceGet", cuda.deviceGet);
    cuda.require("cuDeviceGetAttribute", cuda.deviceGetAttribute);
    cuda.require("cuDevicePrimaryCtxRetain", cuda.primaryCtxRetain);
    cuda.require("cuCtxGetCurrent", cuda.ctxGetCurrent);
    cuda.require("cuCtxPushCurrent_v2", cuda.ctxPushCurrent);
    cuda.require("cuCtxPopCurrent_v2", cuda.ctxPopCurrent);
    cuda.require("cuThreadExchangeStreamCaptureMode", cuda.exchangeCaptureMode);
    cuda.require("cuModuleLoadDataEx", cuda.moduleLoadDataEx);
    cuda.require("cuModuleUnload", cuda.moduleUnload);
    cuda.require("cuModuleGetFunction", cuda.moduleGetFunction);
    cuda.require("cuFuncGetAttribute", cuda.funcGetAttribute);
    cuda.require("cuFuncSetAttribute", cuda.funcSetAttribute);
    cuda.require("cuLaunchKernel", cuda.launchKernel);
    cuda.find("cuLaunchKernelEx", cuda.launchKernelEx);
    cuda.find("cuTensorMapEncodeTiled", cuda.tensorMapEncodeTiled);
    cuda.find("cuTensorMapEncodeIm2col", cuda.tensorMapEncodeIm2col);
    cuda.require("cuMemAlloc_v2", cuda.memAlloc);
    cuda.require("cuMemFree_v2", cuda.memFree);
    cuda.require("cuMemcpyHtoD_v2", cuda.memcpyHtoD);
    cuda.require("cuMemcpyDtoH_v2", cuda.memcpyDtoH);
    cuda.require("cuStreamSynchronize", cuda.streamSynchronize);
    return cuda;
}

} // namespace rocm_ck::host
