// NVIDIA's driver, opened with dlopen. These declarations are all of its ABI that librocm_ck relies
// on, and are the same since CUDA 11.
#pragma once

#include "backend/shared_library.hpp"

#include <cstddef>

namespace rocm_ck::host {

struct CudaDriver : SharedLibrary {
    using Status = int;

    /// ROCM_CK_CUDA_LIBRARY if set, else libcuda.so.1. Calls nothing in it. Throws
    /// ROCM_CK_NO_RUNTIME.
    static CudaDriver open();

    Status (*init)(unsigned) = nullptr;
    Status (*driverGetVersion)(int*) = nullptr;
    Status (*getErrorName)(Status, const char**) = nullptr;
    Status (*deviceGetCount)(int*) = nullptr;
    Status (*deviceGet)(int*, int) = nullptr;
    Status (*deviceGetAttribute)(int*, int, int) = nullptr;
    Status (*primaryCtxRetain)(void**, int) = nullptr;
    Status (*ctxGetCurrent)(void**) = nullptr;
    Status (*ctxPushCurrent)(void*) = nullptr;
    Status (*ctxPopCurrent)(void**) = nullptr;
    Status (*exchangeCaptureMode)(int*) = nullptr;
    Status (*moduleLoadDataEx)(void**, const void*, unsigned, int*, void**) = nullptr;
    Status (*moduleUnload)(void*) = nullptr;
    Status (*moduleGetFunction)(void**, void*, const char*) = nullptr;
    Status (*funcGetAttribute)(int*, int, void*) = nullptr;
    Status (*funcSetAttribute)(void*, int, int) = nullptr;
    Status (*launchKernel)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                           unsigned, void*, void**, void**) = nullptr;
    Status (*memAlloc)(void**, std::size_t) = nullptr;
    Status (*memFree)(void*) = nullptr;
    Status (*memcpyHtoD)(void*, const void*, std::size_t) = nullptr;
    Status (*memcpyDtoH)(void*, const void*, std::size_t) = nullptr;
    Status (*streamSynchronize)(void*) = nullptr;
};

} // namespace rocm_ck::host
