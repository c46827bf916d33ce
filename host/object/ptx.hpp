// Reads the declarations of PTX, the text that NVIDIA's driver compiles as it loads it.
#pragma once

#include "object/code_object.hpp"

namespace rocm_ck::host {

/// Enough of a file for looksLikePtx() to see past the comments that compilers put first.
inline constexpr std::uint64_t kPtxHeadSize = 4096;

bool looksLikePtx(Bytes head);

/// Instructions are not checked, and PTX does not say how many registers a kernel will take.
ObjectContents readPtx(Bytes text);

} // namespace rocm_ck::host
