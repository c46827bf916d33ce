// What `rocm-ck tune` needs from an op family. A folder takes part by having a tune.cpp that
// defines `FOLDER::tunerFor()`.
#pragma once

#include "ops/random_memory.hpp"

#include <rocm_ck/host.hpp>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

/// The first values of a family's Problem.
using Sizes = std::vector<std::int64_t>;

struct Tuner {
    std::vector<std::string_view> size_names;
    std::size_t required_sizes; ///< the others are 1 if a list leaves them out
    std::vector<Sizes> (*builtinShapes)(bool for_cpu);
    /// Args without a workspace, or nothing if the kernel cannot run these sizes.
    std::optional<Args> (*makeArgs)(const InstalledKernel&, const Sizes&, RandomMemory&);
};

/// Null for a family that cannot be tuned.
const Tuner* tunerFor(std::string_view family);

} // namespace rocm_ck::host
