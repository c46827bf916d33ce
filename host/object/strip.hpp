// Removes debug information from a code object.
#pragma once

#include "base/bytes.hpp"

namespace rocm_ck::host {

/// Everything that is loaded keeps its bytes and its offset. Symbol tables stay.
Buffer stripDebug(Buffer object);

} // namespace rocm_ck::host
