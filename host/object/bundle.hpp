// Clang offload bundles, plain or compressed, alone or in sequence as in .hip_fatbin.
#pragma once

#include "base/bytes.hpp"
#include "base/file.hpp"

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::uint64_t kMaxBundleEntries = 4096;
inline constexpr std::uint64_t kMaxUncompressedBundle = std::uint64_t{16} << 30;

struct BundleEntry {
    std::string id;
    std::uint64_t offset = 0; ///< in the plain bundle
    std::uint64_t size = 0;
    /// Of the code object, in a kind of bundle that compresses each entry by itself.
    std::optional<std::uint64_t> expanded_size = {};

    /// The target ID; for an entry that is not for an AMD GPU, what follows its triple.
    std::string target() const;
    /// Every bundle has an entry for the host, which is normally empty.
    bool isPlaceholder() const { return size == 0; }
};

struct Bundle {
    std::uint64_t offset = 0; ///< in the file
    std::uint64_t size = 0;   ///< in the file
    bool compressed = false;
    std::vector<BundleEntry> entries;
    bool bare = false; ///< one entry with no header, which a section of an object file names
};

bool hasBundleMagic(Bytes head);
/// Where the first byte other than zero is, or `end`.
std::uint64_t skipZeros(const File& file, std::uint64_t at, std::uint64_t end);

/// The bundles in a range of a file, with zeros between them.
std::vector<Bundle> scanBundles(const File& file, std::uint64_t offset, std::uint64_t size);

/// Thread-safe. Keeps the compressed bundle that it expanded last, for that bundle's other entries.
class BundleReader {
public:
    Buffer read(const File& file, const Bundle& bundle, const BundleEntry& entry);

private:
    std::mutex mutex_;
    FileIdentity cached_file_;
    std::uint64_t cached_offset_ = 0;
    std::shared_ptr<const Buffer> cached_;
};

inline constexpr std::string_view kSpirvTarget = "amdgcnspirv";
inline constexpr std::string_view kHostBundleId = "host-x86_64-unknown-linux-gnu-";
std::string bundleIdFor(std::string_view target);

/// Gives `entries` their offsets, and returns the header of a plain bundle that holds them.
std::string layOutBundle(std::vector<BundleEntry>& entries);

} // namespace rocm_ck::host
