// Lists of targets, as ROCm's build scripts and people write them.
#pragma once

#include "base/text.hpp"

#include <algorithm>

namespace rocm_ck::host {

/// Commas, semicolons and spaces all separate.
inline std::vector<std::string> splitTargetList(std::string list) {
    std::ranges::replace_if(list, [](char c) { return c == ',' || c == ';'; }, ' ');
    const std::vector<std::string_view> pieces = words(list);
    return {pieces.begin(), pieces.end()};
}

} // namespace rocm_ck::host
