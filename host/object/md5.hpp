// MD5 (RFC 1321), only because compressed bundles are checksummed with it.
#pragma once

#include "base/bytes.hpp"

#include <md5.h>

#include <array>
#include <cstdint>

namespace rocm_ck::host {

inline std::uint64_t md5Prefix(Bytes bytes) {
    MD5_CTX context;
    std::array<std::uint8_t, MD5_DIGEST_LENGTH> digest{};
    MD5Init(&context);
    MD5Update(&context, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    MD5Final(digest.data(), &context);
    return load<std::uint64_t>(bytesOf(digest));
}

} // namespace rocm_ck::host
