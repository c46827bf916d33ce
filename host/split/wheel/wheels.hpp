// Splits a wheel into a host wheel and device wheels, or prunes it.
#pragma once

#include "split/split_options.hpp"

namespace rocm_ck::host::wheel {

/// `options.shim` is the file that the host wheel is to carry.
SplitReport splitWheel(const std::string& input, const std::string& directory,
                       SplitOptions options);
SplitReport pruneWheel(const std::string& input, const std::string& directory,
                       const KeptTargets& keep, SplitOptions options);

} // namespace rocm_ck::host::wheel
