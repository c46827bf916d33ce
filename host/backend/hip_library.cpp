#include "backend/hip_library.hpp"

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/file.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <vector>

namespace rocm_ck::host {
namespace {

constexpr std::array kSonames = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                 "libamdhip64.so"};

/// A second runtime in one process would not know the first one's streams and memory.
std::string loadedCopy() {
    std::string path;
    ::dl_iterate_phdr(
        [](dl_phdr_info* object, std::size_t, void* found) {
            const bool is_hip = fileNameOf(object->dlpi_name).starts_with("libamdhip64");
            if (is_hip)
                *static_cast<std::string*>(found) = object->dlpi_name;
            return is_hip ? 1 : 0;
        },
        &path);
    return path;
}

std::vector<std::string> placesToTry() {
    if (const std::string_view named = environmentOrEmpty("ROCM_CK_HIP_LIBRARY"); !named.empty())
        return {std::string(named)};
    if (std::string loaded = loadedCopy(); !loaded.empty())
        return {std::move(loaded)};
    std::vector<std::string> places(kSonames.begin(), kSonames.end());
    // AMD's own packages do not always put their directory on the search path.
    for (const char* soname : kSonames)
        places.push_back(cat("/opt/rocm/lib/", soname));
    return places;
}

HipLibrary bind(void* handle, const std::string& path) {
    HipLibrary hip;
    hip.adopt(handle, path, "a HIP runtime");
    hip.require("hipGetDeviceCount", hip.getDeviceCount);
    hip.require("hipGetDevice", hip.getDevice);
    hip.require("hipSetDevice", hip.setDevice);
    hip.require("hipRuntimeGetVersion", hip.runtimeGetVersion);
    hip.require("hipModuleLoadData", hip.moduleLoadData);
    hip.require("hipModuleUnload", hip.moduleUnload);
    hip.require("hipModuleGetFunction", hip.moduleGetFunction);
    hip.require("hipModuleLaunchKernel", hip.moduleLaunchKernel);

    // The plain name fills the old layout, even in the newest runtimes.
    const bool new_layout = hip.find("hipGetDevicePropertiesR0600", hip.getDeviceProperties);
    if (!new_layout && !hip.find("hipGetDevicePropertiesR0000", hip.getDeviceProperties))
        hip.require("hipGetDeviceProperties", hip.getDeviceProperties);
    hip.arch_name_offset = new_layout ? 1160 : 396;
    hip.compute_units_offset = new_layout ? 388 : 336;

    hip.find("hipInit", hip.init);
    hip.find("hipGetErrorName", hip.getErrorName);
    hip.find("hipGetLastError", hip.getLastError);
    hip.find("hipMalloc", hip.malloc);
    hip.find("hipFree", hip.free);
    hip.find("hipMemcpy", hip.memcpy);
    hip.find("hipStreamSynchronize", hip.streamSynchronize);
    return hip;
}

} // namespace

HipLibrary HipLibrary::open() {
    std::vector<std::string> failures;
    const std::vector<std::string> places = placesToTry();
    for (const std::string& place : places) {
        if (void* handle = ::dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL)) {
            logDebug("using the HIP runtime ", place);
            return bind(handle, place);
        }
        const std::string cause = ::dlerror();
        // That most candidates do not exist is no news, but a missing dependency of one is.
        if (places.size() == 1 || !cause.starts_with(place + ": cannot open"))
            failures.push_back(cause);
    }
    throw Error(ROCM_CK_NO_RUNTIME, "no HIP runtime could be opened (",
                failures.empty()
                    ? "libamdhip64.so.7, .6 and .5 are neither on the library path nor "
                      "in /opt/rocm/lib"
                    : join(failures, "; "),
                "): install libamdhip64, or name it in ROCM_CK_HIP_LIBRARY");
}

} // namespace rocm_ck::host
