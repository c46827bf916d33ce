// The HIP runtime, opened with dlopen. These declarations are all of its ABI that we rely on, and
// are the same in HIP 5, 6 and 7.
#pragma once

#include "backend/shared_library.hpp"

#include <cstddef>

namespace rocm_ck::host {

struct HipLibrary : SharedLibrary {
    using Status = int;

    /// ROCM_CK_HIP_LIBRARY if set, else the copy that the process has loaded, else the newest
    /// installed. Calls nothing in it. Throws ROCM_CK_NO_RUNTIME, with everything that was tried.
    static HipLibrary open();

    Status (*getDeviceCount)(int*) = nullptr;
    Status (*getDevice)(int*) = nullptr;
    Status (*setDevice)(int) = nullptr;
    Status (*runtimeGetVersion)(int*) = nullptr;
    Status (*moduleLoadData)(void**, const void*) = nullptr;
    Status (*moduleUnload)(void*) = nullptr;
    Status (*moduleGetFunction)(void**, void*, const char*) = nullptr;
    Status (*moduleLaunchKernel)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 unsigned, void*, void**, void**) = nullptr;

    /// The properties struct comes in two layouts, and the symbol's name tells which.
    Status (*getDeviceProperties)(void*, int) = nullptr;
    std::size_t arch_name_offset = 0;
    std::size_t compute_units_offset = 0;

    // These may be null.
    Status (*init)(unsigned) = nullptr;
    const char* (*getErrorName)(Status) = nullptr;
    Status (*getLastError)() = nullptr;
    Status (*malloc)(void**, std::size_t) = nullptr;
    Status (*free)(void*) = nullptr;
    Status (*memcpy)(void*, const void*, std::size_t, int) = nullptr;
    Status (*streamSynchronize)(void*) = nullptr;
};

} // namespace rocm_ck::host
