// Makes one split tree of several that were built from one source for different GPUs.
#pragma once

#include "split/split_options.hpp"

namespace rocm_ck::host {

/// Of each host file the first build's is kept, and gets a marker that records the code of all.
/// Any other file that two builds share must be the same in both.
SplitReport mergeTrees(const std::vector<std::string>& inputs, const std::string& directory,
                       SplitOptions options);

} // namespace rocm_ck::host
