// Writes packs on all cores, in bounded memory. The bytes depend only on what is packed.
#pragma once

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "base/output_file.hpp"
#include "pack/format.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace rocm_ck::host::pack {

/// Opaque to the pack.
struct SecondaryKey {
    std::string key;
    std::string value;
};

struct Object {
    Buffer bytes;
    std::vector<SecondaryKey> keys;
};

/// An object to pack, which is loaded only when its turn comes.
struct Item {
    std::string name;
    std::string target;
    std::string origin;     ///< where it comes from, for messages
    std::uint64_t size = 0; ///< roughly what `load` yields; used to plan memory
    std::function<Object()> load;
    std::size_t output = 0; ///< which of the packs it goes into
};

struct Output {
    std::string path;
    std::vector<SecondaryKey> keys = {}; ///< that belong to no entry
    /// Objects are not compressed, and start on multiples of kStoredAlignment, so that they can be
    /// mapped. A compact pack ignores this.
    bool stored = false;
    /// Holds debug records, which only rocm_ck reads: it is compact whatever the options say.
    bool debug = false;
};

struct WriteOptions {
    std::optional<int> level;
    bool compact = false;
    unsigned threads = 0; ///< 0 uses every core
    std::function<void(std::uint64_t done_bytes, std::uint64_t total_bytes)> progress = {};
};

struct PackSummary {
    std::string path;
    std::uint64_t entries = 0;
    std::uint64_t object_bytes = 0;
    std::uint64_t file_bytes = 0;
    bool beyond_amd_limits = false; ///< a default pack that AMD's C++ reader will refuse
};

/// No file is replaced until all have been written.
std::vector<PackSummary> writePacks(const std::vector<Output>& outputs, std::vector<Item> items,
                                    const WriteOptions& options);

} // namespace rocm_ck::host::pack
