// The copy of the shim that a host wheel carries, and what it asks of the user's system.
#pragma once

#include <string>
#include <vector>

namespace rocm_ck::host::wheel {

inline constexpr std::string_view kShimFile = "librocm_ck_shim.so.0";

struct CarriedShim {
    explicit CarriedShim(const std::string& file);

    std::string path;
    std::string machine;
    int glibc = 28;                   ///< it needs glibc 2 of this minor version
    std::vector<std::string> unusual; ///< libraries that it needs, and manylinux does not promise
};

} // namespace rocm_ck::host::wheel
