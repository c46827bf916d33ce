// Writes compressed offload bundles.
#pragma once

#include "object/bundle.hpp"

namespace rocm_ck::host {

/// With the version and method of `model`, which the runtime that it was built for can read.
std::string compressBundleLike(const File& file, const Bundle& model, Bytes plain);

} // namespace rocm_ck::host
