// Which device and which kernels `check` and `tune` run. Patterns are parts of kernel names.
#pragma once

#include <rocm_ck/host.hpp>

#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::cli {

/// With the op families that these shared libraries export.
Catalog openCatalog(const std::vector<std::string>& libraries);

/// The named device, else the best one for a kernel that matches. Starts its runtime.
Device deviceFor(const Catalog& catalog, const std::optional<std::string>& named,
                 const std::string& pattern);

std::string targetOf(const Catalog& catalog, Device device);

/// Of several copies of a kernel, the one that programs get. If none loads, the first.
std::vector<InstalledKernel> kernelsOn(const Catalog& catalog, Device device,
                                       const std::string& pattern);

/// Why nothing matched, or `otherwise` if the pattern is the name of a kernel that is available.
std::string whyNone(const Catalog& catalog, Device device, const std::string& pattern,
                    const std::string& otherwise);

} // namespace rocm_ck::cli
