// What the loader is asked: which kernels, for where, and for what work.
#pragma once

#include "base/target_id.hpp"
#include "catalogue/tuning.hpp"

#include <cstdint>
#include <optional>
#include <string>

namespace rocm_ck::host {

/// Where a kernel is to run.
struct Destination {
    TargetId target;
    int compute_units = 0;   ///< 0 if unknown
    int runtime_version = 0; ///< of HIP or the CUDA driver; 0 until it has been started
    std::string caveat = {}; ///< what must hold for there to be such a device, if that is in doubt
};

/// Which kernels are wanted.
struct Subject {
    std::string name;      ///< empty if asked by operation
    std::string operation; ///< for messages: "FAMILY", or "FAMILY: NAME=VALUE, NAME=VALUE"
    std::uint64_t operation_key = 0;
    std::uint64_t fingerprint = 0;
};

struct Workload {
    std::optional<ProblemValues> problem;
    std::int64_t workspace_limit = 0;
};

} // namespace rocm_ck::host
