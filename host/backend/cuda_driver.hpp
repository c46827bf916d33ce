// NVIDIA's driver, opened with dlopen. These declarations are all of its ABI that librocm_ck relies
// on, and are the same since CUDA 11.
#pragma once

#include "backend/shared_library.hpp"

#include <rocm_ck/rocm_ck.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace rocm_ck::host {

struct CudaDriver : SharedLibrary {
    using Status = int;

    struct LaunchAttribute {
        int id;
        alignas(8) std::array<std::uint32_t, 16> value;
    };
    struct LaunchConfig {
        rocm_ck_launch_shape shape;
        void* stream;
        const LaunchAttribute* attributes;
        unsigned count;
    };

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
    /// These three came with CUDA 12, as the kernels that need them did. Before, they are null.
    Status (*launchKernelEx)(const LaunchConfig*, void*, void**, void**) = nullptr;
    Status (*tensorMapEncodeTiled)(void*, int, unsigned, const void*, const std::uint64_t*,
                                   const std::uint64_t*, const std::uint32_t*, const std::uint32_t*,
                                   int, int, int, int) = nullptr;
    Status (*tensorMapEncodeIm2col)(void*, int, unsigned, const void*, const std::uint64_t*,
                                    const std::uint64_t*, const int*, const int*, std::uint32_t,
                                    std::uint32_t, const std::uint32_t*, int, int, int,
                                    int) = nullptr;
    Status (*memAlloc)(void**, std::size_t) = nullptr;
    Status (*memFree)(void*) = nullptr;
    Status (*memcpyHtoD)(void*, const void*, std::size_t) = nullptr;
    Status (*memcpyDtoH)(void*, const void*, std::size_t) = nullptr;
    Status (*streamSynchronize)(void*) = nullptr;
};

} // namespace rocm_ck::host
