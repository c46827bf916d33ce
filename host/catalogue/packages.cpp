#include "catalogue/packages.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

bool isPackaged(std::string_view processor) {
    const std::optional<GpuTarget> target = findTarget(processor);
    return target && targetInfo(*target).built_by_default;
}

} // namespace

// Debian allows no underscore in a package's name.
std::string packagePrefixOf(std::string_view library) {
    std::string prefix = lowerCase(library);
    std::ranges::replace(prefix, '_', '-');
    return prefix;
}

std::string packageName(std::string_view prefix, std::string_view processor) {
    return cat(prefix, "-", packagePrefixOf(processor));
}

std::string packageFor(std::string_view prefix, const TargetId& target) {
    const bool exists = isPackaged(target.processor) || isPackaged(target.generic());
    return exists ? packageName(prefix, target.processor) : "";
}

std::string howToGetCode(std::string_view prefix, const TargetId& target) {
    const std::string package = packageFor(prefix, target);
    if (package.empty() && target.isNvidia() && target.info() == nullptr)
        return "of NVIDIA's GPUs only sm_80 to sm_90 are supported, so name the device cpu, or "
               "set CUDA_VISIBLE_DEVICES to nothing";
    if (package.empty())
        return cat("no package serves it, so build with ROCM_CK_TARGETS=",
                   target.info() == nullptr && !target.generic().empty() ? target.generic()
                                                                         : target.processor);
    if (isPackaged(target.processor))
        return cat("install ", package);
    return cat("install ", package, ", which ", packageName(prefix, target.generic()), " provides");
}

} // namespace rocm_ck::host
