// The wording of misses, and the remedies that they suggest.
#pragma once

#include "catalogue/search.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::string_view kDefaultPackagePrefix = "rocm-ck";

/// The package that serves a processor, if the default build makes or provides one.
std::string packageFor(std::string_view prefix, const TargetId& target);
/// "install PACKAGE", or how to build for a processor that no package serves.
std::string howToGetCode(std::string_view prefix, const TargetId& target);

/// As hipRuntimeGetVersion() gives it.
int oldestHipFor(const TargetId& code, int object_version);
std::string hipVersionName(int version);
std::string cudaVersionName(int version);

/// The most useful of the things that went wrong; without any, why nothing was found.
Miss explainMiss(const Survey& survey, const Destination& destination, const Subject& subject,
                 const std::vector<Error>& obstacles, std::string_view package_prefix);

} // namespace rocm_ck::host
