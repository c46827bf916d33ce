// XXH3, for checksums and hash tables. It detects damage; it does not resist forgery.
#pragma once

#include "base/bytes.hpp"

#include <cstdint>
#include <memory>
#include <utility>

namespace rocm_ck::host {

std::uint64_t hash64(Bytes bytes, std::uint64_t seed = 0);

using ContentHash = std::pair<std::uint64_t, std::uint64_t>;
ContentHash hash128(Bytes bytes);

/// hash64 of bytes that arrive in pieces.
class StreamHash {
public:
    StreamHash();
    ~StreamHash();
    StreamHash(const StreamHash&) = delete;
    StreamHash& operator=(const StreamHash&) = delete;

    void add(Bytes bytes);
    std::uint64_t value() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace rocm_ck::host
