#include "catalogue/packages.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

#include <dlfcn.h>

#include <algorithm>

namespace rocm_ck::host {
namespace {

bool isPackaged(std::string_view processor) {
    const std::optional<GpuTarget> target = findTarget(processor);
    return target && targetInfo(*target).built_by_default;
}

} // namespace

// In a wheel, both the library and the program are one directory below the Python package.
bool isInWheel() {
    Dl_info own{};
    if (::dladdr(reinterpret_cast<void*>(isPackaged), &own) == 0)
        return false;
    // A program's own name is only what it was called by.
    const std::string_view name = own.dli_fname;
    const std::string path = realPath(name.ends_with(".so.0") ? own.dli_fname : "/proc/self/exe");
    return !path.empty() && exists(directoryOf(directoryOf(path)) + "/_native.abi3.so");
}

std::string pipCommand(std::string_view processor, bool again) {
    return cat("pip install ", again ? "--force-reinstall '" : "'", kDefaultPackagePrefix,
               "[device-", processor, "]'");
}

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
    if (prefix == kDefaultPackagePrefix && isInWheel())
        return pipCommand(target.processor);
    if (isPackaged(target.processor))
        return cat("install ", package);
    return cat("install ", package, ", which ", packageName(prefix, target.generic()), " provides");
}

} // namespace rocm_ck::host
