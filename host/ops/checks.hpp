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

CheckOutcome checkGemm(const Catalog& catalog, Device device, const InstalledKernel& installed);

/// Null for a family that has no reference here.
inline CheckKernel checkFor(std::string_view family) {
    return family == "gemm" ? checkGemm : nullptr;
}

} // namespace rocm_ck::host
