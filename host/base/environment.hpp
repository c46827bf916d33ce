// Environment variables, and the debug log that one of them turns on.
#pragma once

#include "base/text.hpp"

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>

namespace rocm_ck::host {

/// Nothing in a setuid program: several variables choose code to load.
inline std::optional<std::string_view> environment(const char* name) {
    const char* value = ::secure_getenv(name);
    return value != nullptr ? std::optional<std::string_view>(value) : std::nullopt;
}

inline std::string_view environmentOrEmpty(const char* name) {
    return environment(name).value_or("");
}

template <class... Pieces>
void logDebug(const Pieces&... pieces) {
    if (environmentOrEmpty("ROCM_CK_LOG") == "debug")
        std::fprintf(stderr, "rocm_ck: %s\n", printable(cat(pieces...)).c_str());
}

} // namespace rocm_ck::host
