// Runs installed kernels against references, for `rocm-ck check`.
#pragma once

#include <rocm_ck/host.hpp>

#include <string>
#include <string_view>

namespace rocm_ck::host {

struct CheckOutcome {
    bool passed = false;
    std::string detail; ///< what was run, or the first difference
};

/// May throw Failure.
using CheckKernel = CheckOutcome (*)(const Catalog&, Device, const InstalledKernel&);

/// Asks each folder's `FOLDER::checkFor()`. Null for a family that has no reference here.
CheckKernel checkFor(std::string_view family);

} // namespace rocm_ck::host
