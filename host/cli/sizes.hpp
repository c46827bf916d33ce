// Where the bytes of code objects go, for `ls` and `report`.
#pragma once

#include "base/bytes.hpp"

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rocm_ck::cli {

class Sizes {
public:
    struct Use {
        const char* key; ///< in JSON
        const char* title;
        std::uint64_t bytes = 0;
    };
    struct Kernel {
        std::uint64_t bytes;
        std::string target;
        std::string name;
        std::string entry;
    };

    /// Takes any bytes. What it cannot make sense of counts as "other".
    void addObject(host::Bytes object, const std::string& entry, const std::string& target);
    void addDebugRecord(std::uint64_t bytes) { uses_[kDebug].bytes += bytes; }
    void add(const Sizes& other);

    const std::array<Use, 4>& uses() const { return uses_; }
    std::uint64_t total() const;
    /// At most ten, the largest first.
    const std::vector<Kernel>& largestKernels() const { return largest_; }

    void print() const;
    nlohmann::ordered_json json() const;

private:
    enum : std::uint8_t { kCode, kDebug, kMetadata, kOther };

    void addElf(host::Bytes object, const std::string& entry, const std::string& target);
    void addKernel(Kernel kernel);

    std::array<Use, 4> uses_{{{"code", "Code"},
                              {"debug", "Debug information"},
                              {"metadata", "Metadata and symbols"},
                              {"other", "Constants and other"}}};
    std::vector<Kernel> largest_;
};

} // namespace rocm_ck::cli
