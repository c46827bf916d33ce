// Finds NVIDIA GPUs through the kernel driver's files, without starting CUDA.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::string_view kUnknownNvidiaProcessor = "sm_unknown";

struct NvidiaGpu {
    std::string processor{kUnknownNvidiaProcessor};
    std::string uuid; ///< in lower case
    std::string device;
    int device_errno = 0; ///< why the device cannot be opened
};

struct NvidiaGpus {
    std::vector<NvidiaGpu>
        present; ///< also those that this process may not open or was told to hide
    std::vector<NvidiaGpu> visible; ///< by CUDA ordinal, as far as that can be foreseen
    bool filtered = false;          ///< by CUDA_VISIBLE_DEVICES
    std::string control_device;
    int control_errno = 0;
};

/// Reads the disk and the environment anew on every call.
NvidiaGpus findNvidiaGpus();

} // namespace rocm_ck::host
