// zstd encoding. The same input and level always give the same bytes.
#pragma once

#include "base/bytes.hpp"

#include <string>

namespace rocm_ck::host::pack {

/// A frame that stands alone, with the checksum that AMD's readers verify.
std::string compress(Bytes object, int level);
/// A frame without a checksum, which may repeat any part of `prefix`.
std::string compressBare(Bytes bytes, int level, Bytes prefix = {});

} // namespace rocm_ck::host::pack
