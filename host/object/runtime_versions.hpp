// Which release of a GPU runtime a code object needs, and how releases are named.
#pragma once

#include "base/target_id.hpp"
#include "base/text.hpp"
#include "object/code_object.hpp"

#include <string>

namespace rocm_ck::host {

/// As hipRuntimeGetVersion() counts.
inline constexpr int kHipMajor = 10'000'000;
inline constexpr int kHipMinor = 100'000;

inline std::string hipVersionName(int version) {
    return cat(version / kHipMajor, ".", version % kHipMajor / kHipMinor);
}

inline std::string cudaVersionName(int version) {
    return cat(version / kCudaMajor, ".", version % kCudaMajor / kCudaMinor);
}

/// The oldest HIP or CUDA driver that loads a GPU's object of this CodeObject::version.
inline int oldestRuntimeFor(const TargetId& code, int object_version) {
    if (code.isNvidia())
        return object_version;
    if (code.isGeneric())
        return 6 * kHipMajor + 4 * kHipMinor;
    if (object_version >= 6)
        return 6 * kHipMajor + 3 * kHipMinor;
    return object_version == 5 ? 5 * kHipMajor + 2 * kHipMinor : 0;
}

/// "HIP 6.3", or "a driver for CUDA 12.4".
inline std::string runtimeName(const TargetId& code, int version) {
    return code.isNvidia() ? "a driver for CUDA " + cudaVersionName(version)
                           : "HIP " + hipVersionName(version);
}

} // namespace rocm_ck::host
