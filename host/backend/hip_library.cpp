#include "backend/hip_library.hpp"

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/file.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>

#include <array>
#include <vector>

namespace rocm_ck::host {
namespace {

constexpr std::array kSonames = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                 "libamdhip64.so"};

/// AMD's own packages do not always put it on the search path.
constexpr std::string_view kAmdsDirectory = "/opt/rocm/lib/";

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

/// The numbers in the real name of a library, as in libamdhip64.so.6.4.60400. None if it is absent.
std::vector<unsigned> releaseOf(const std::string& path) {
    const std::string real = realPath(path);
    std::vector<unsigned> numbers;
    for (const std::string_view part : split(fileNameOf(real), '.'))
        if (const std::optional<unsigned> number = parseInteger<unsigned>(part))
            numbers.push_back(*number);
    return numbers;
}

/// Within one major version, the user's own library path goes first, and else the later release.
bool amdsCopyGoesFirst(const std::string& soname) {
    for (const std::string_view directory : split(environmentOrEmpty("LD_LIBRARY_PATH"), ':'))
        if (!directory.empty() && identityOf(cat(directory, "/", soname)))
            return false;
    // A distribution's HIP lies beside its C library.
    Dl_info libc{};
    return ::dladdr(::gnu_get_libc_version(), &libc) != 0 &&
           releaseOf(cat(kAmdsDirectory, soname)) >
               releaseOf(cat(directoryOf(libc.dli_fname), "/", soname));
}

std::vector<std::string> placesToTry() {
    if (const std::string_view named = environmentOrEmpty("ROCM_CK_HIP_LIBRARY"); !named.empty())
        return {std::string(named)};
    if (std::string loaded = loadedCopy(); !loaded.empty())
        return {std::move(loaded)};
    std::vector<std::string> places;
    for (const char* soname : kSonames) {
        places.insert(places.end(), {soname, cat(kAmdsDirectory, soname)});
        if (amdsCopyGoesFirst(soname))
            std::swap(places.back(), places[places.size() - 2]);
    }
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
        requireTrueFailure(cause);
        // That most candidates do not exist is no news, but a missing dependency of one is.
        if (places.size() == 1 || !cause.starts_with(place + ": ") || !failedWith(cause, ENOENT))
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
