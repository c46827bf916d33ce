// The first half of `doctor`: the kernel drivers, the environment and the runtimes.
#pragma once

#include "base/target_id.hpp"
#include "cli/findings.hpp"

#include <string>
#include <vector>

namespace rocm_ck::cli {

struct ExaminedDevice {
    std::string name;
    host::TargetId target;
    int runtime_version = 0; ///< 0 if its runtime did not start
};

/// The GPUs that need code: as their runtime lists them, or else as their driver does.
std::vector<ExaminedDevice> examineGpus(Findings& findings);

} // namespace rocm_ck::cli
