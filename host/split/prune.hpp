// An ordinary fat binary with less in it.
#pragma once

#include "base/target_id.hpp"
#include "split/fat_binary.hpp"

#include <set>

namespace rocm_ck::host {

struct KeptTargets {
    std::vector<TargetId> gpus;
    bool spirv = false; ///< even where every GPU has machine code

    /// From a comma-separated list.
    static KeptTargets parse(std::string_view list);
};

/// Writes the copy, and reads it back. Returns the targets of the code that is left.
std::set<std::string> writePruned(const FatBinary& fat, const KeptTargets& keep,
                                  const std::string& path);

} // namespace rocm_ck::host
