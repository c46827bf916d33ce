// What the kernel drivers' files have in common, whoever's GPUs they list.
#pragma once

#include "base/environment.hpp"
#include "base/file.hpp"

#include <cerrno>
#include <string>
#include <vector>

namespace rocm_ck::host {

/// What sys/, proc/ and dev/ are under. Empty on a real machine.
inline std::string systemRoot() { return std::string(environmentOrEmpty("ROCM_CK_SYSROOT")); }

/// A sandbox that forbids the directory keeps the runtime out of it too, so that is no failure.
inline std::vector<std::string> listSystemDirectory(const std::string& path) {
    try {
        return listDirectory(path);
    } catch (const SystemError& error) {
        if (error.number() != EACCES && error.number() != EPERM)
            throw;
        return {};
    }
}

/// The Windows Subsystem for Linux passes every vendor's GPUs through this one device.
inline bool hasWslDevice() { return identityOf(systemRoot() + "/dev/dxg").has_value(); }

} // namespace rocm_ck::host
