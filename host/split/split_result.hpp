// Opens what `split` wrote, in any of its forms, as it will be once it is installed.
#pragma once

#include "split/split_options.hpp"

namespace rocm_ck::host {

/// A split file, a tree, overlays, or one release's wheels.
struct SplitResult {
    SplitReport contents;
    std::optional<std::string> root; ///< where to look for a pack that is not among the members
    bool is_file = false;
    /// Overlays and directories of wheels are what a packager publishes, so no part may be absent.
    bool must_be_whole = false;
    std::vector<std::string> faults;
    /// Turns the paths of unpacked files in a message into names that the user knows.
    std::function<std::string(std::string)> in_own_words = std::identity();
};

/// Returns false, and does nothing, unless `path` is a directory, a wheel or a split file.
bool forEachSplitResult(const std::string& path, const std::function<void(SplitResult&)>& visit);

} // namespace rocm_ck::host
