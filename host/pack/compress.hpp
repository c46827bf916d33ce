// zstd encoding. The same input and level always give the same bytes.
#pragma once

#include "base/bytes.hpp"

#include <memory>
#include <string>
#include <vector>

struct ZSTD_CDict_s;

namespace rocm_ck::host::pack {

class EncodingDictionary {
public:
    EncodingDictionary(std::string trained, int level);

    const std::string& bytes() const { return trained_; }
    const ZSTD_CDict_s* get() const { return digested_.get(); }

private:
    std::string trained_;
    std::shared_ptr<ZSTD_CDict_s> digested_;
};

/// A frame that stands alone, with the checksum that AMD's readers verify.
std::string compress(Bytes object, int level);
std::string compressWith(const EncodingDictionary& dictionary, Bytes object);
std::string compressDelta(Bytes base, Bytes object, int level);

/// A dictionary that saves more than its own size, or null. `samples` stand for `total_bytes` of
/// objects like them.
std::unique_ptr<EncodingDictionary> chooseDictionary(const std::vector<Buffer>& samples,
                                                     std::uint64_t total_bytes, int level);

} // namespace rocm_ck::host::pack
