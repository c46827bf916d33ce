// Decides which part each file belongs to: by the user's rules, then by content, then by path. It
// knows no library, so one that nobody has heard of is treated like rocBLAS.
#pragma once

#include "split/gpu_names.hpp"
#include "split/rules.hpp"

namespace rocm_ck::host {

/// The names that there are to know, given the code in these files.
GpuNames gpuNamesFor(const std::vector<Member>& members);

/// Sets the part of each member, and why. Members must be sorted by name. Adds a note for each
/// thing that a packager should look at.
void placeMembers(std::vector<Member>& members, const SplitRules& rules,
                  std::vector<std::string>& notes);

} // namespace rocm_ck::host
