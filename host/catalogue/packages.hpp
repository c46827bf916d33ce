// Which package holds a library's kernels for a processor.
#pragma once

#include "base/target_id.hpp"
#include "base/text.hpp"

#include <string>
#include <string_view>

namespace rocm_ck::host {

inline constexpr std::string_view kOwnLibrary = "rocm_ck";
inline constexpr std::string_view kDefaultPackagePrefix = "rocm-ck";

/// Whether pip installed this copy of rocm_ck, so that its kernels come from device wheels.
bool isInWheel();
std::string pipCommand(std::string_view processor, bool again = false);

/// What rocm_ck_add_packages() calls a library's packages unless it is told otherwise.
std::string packagePrefixOf(std::string_view library);
/// Whether or not the default build makes it.
std::string packageName(std::string_view prefix, std::string_view processor);
/// The package that serves a processor, if the default build makes or provides one.
std::string packageFor(std::string_view prefix, const TargetId& target);
/// "install PACKAGE", or how to build for a processor that no package serves.
std::string howToGetCode(std::string_view prefix, const TargetId& target);

/// A message must leave room for its remedy, however many packs there are.
template <class Paths>
std::string someOf(const Paths& paths) {
    constexpr std::size_t kMostShown = 4;
    if (paths.size() <= kMostShown)
        return join(paths, ", ");
    return cat(
        join(std::vector<std::string>(paths.begin(), std::next(paths.begin(), kMostShown)), ", "),
        " and ", paths.size() - kMostShown, " more");
}

} // namespace rocm_ck::host
