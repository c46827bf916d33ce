// The secondary keys under which a pack files kernels, so that the loader finds them in constant
// time and without decompressing anything. The value under a name or an operation is the kernel's
// descriptor, or empty for a plain kernel.
#pragma once

#include "base/bytes.hpp"
#include "base/hash.hpp"

#include <cstdint>
#include <string>

namespace rocm_ck::host {

/// A hash, because mangled names can be longer than their kernels once compressed.
inline std::string keyOfName(std::string_view name) { return cat("n", bytesOf(hash64(name))); }
inline std::string keyOfOperation(std::uint64_t operation) { return cat("o", bytesOf(operation)); }
inline std::string keyOfTimings(std::uint64_t operation) { return cat("t", bytesOf(operation)); }
inline bool isNameKey(Bytes key) { return key.starts_with('n'); }

} // namespace rocm_ck::host
