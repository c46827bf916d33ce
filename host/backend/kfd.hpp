// Finds AMD GPUs through the kernel driver's topology, without starting HIP. It follows the
// runtime's own rules, so that the ordinals come out the same.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct KfdGpu {
    int node = 0;
    std::string processor; ///< as the runtime will report it, after any override
    std::string real_processor;
    std::string override_variable;    ///< that changed the processor, if one did
    bool crosses_generations = false; ///< recent runtimes refuse such an override
    std::string render_device;
    int render_errno = 0; ///< why the render device cannot be opened
    std::string uuid;     ///< as the runtime spells it
    int compute_units = 0;
};

struct KfdTopology {
    std::vector<KfdGpu> present; ///< also those that this process may not open or was told to hide
    std::vector<KfdGpu> visible; ///< by HIP ordinal
    std::vector<int> unreadable_nodes;
    std::vector<std::string> filters; ///< the visibility variables in force
    std::string malformed_override;   ///< this variable makes the runtime find no GPU at all
    std::string empty_override;       ///< this one does so only in older releases, such as 6.3
    std::string driver_device;
    int driver_errno = 0;
    bool wsl = false; ///< GPUs come through Windows, and only the runtime can list them
};

/// Reads the disk and the environment anew on every call. Throws if reading fails for a reason that
/// says nothing about the machine, such as a lack of descriptors.
KfdTopology readKfdTopology();

/// What HSA_OVERRIDE_GFX_VERSION names. Nothing if it is unset, empty or malformed.
std::optional<std::string> overriddenProcessor();

} // namespace rocm_ck::host
