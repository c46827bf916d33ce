// zstd decoding. Threads never wait for each other.
#pragma once

#include "base/bytes.hpp"

#include <cstdint>
#include <memory>
#include <span>

struct ZSTD_DDict_s;

namespace rocm_ck::host::pack {

class DecodingDictionary {
public:
    explicit DecodingDictionary(Bytes trained);
    const ZSTD_DDict_s* get() const { return digested_.get(); }

private:
    std::shared_ptr<ZSTD_DDict_s> digested_;
};

/// Malformed unless `frames` yield exactly `size` bytes. A size that they cannot have is refused
/// before anything is allocated.
Buffer decompress(Bytes frames, std::uint64_t size, const DecodingDictionary* dictionary = nullptr,
                  Bytes prefix = {});

/// Malformed unless `frames` yield exactly what fills `out`.
void decompressInto(Bytes frames, std::span<char> out, Bytes prefix = {},
                    const DecodingDictionary* dictionary = nullptr);

/// A prefix has to be in one piece.
Buffer concatenate(std::span<const Bytes> pieces);

/// The size that a frame declares. Malformed if it declares none.
std::uint64_t declaredSize(Bytes frame);

} // namespace rocm_ck::host::pack
