// The bytes of a pack, as docs/format.md specifies them. Offsets count from the start of the file.
#pragma once

#include "base/bytes.hpp"
#include "base/error.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rocm_ck::host::pack {

inline constexpr std::uint64_t kMaxObjectSize = std::uint64_t{2} << 30;
inline constexpr std::uint64_t kMaxEntries = 1 << 24;
inline constexpr std::uint64_t kMaxNameLength = 4096;
inline constexpr std::uint64_t kMaxTargets = 4096;
inline constexpr std::uint64_t kMaxTargetLength = 256;
inline constexpr std::uint64_t kMaxBucketSize = 256 << 20;
inline constexpr std::uint64_t kMaxTocSize = 1 << 30;

inline constexpr std::array<char, 4> kMagic = {'K', 'P', 'A', 'K'};
inline constexpr std::uint32_t kVersionDefault = 1;
/// Far from the numbers that AMD will use next. Its readers refuse any version but 1.
inline constexpr std::uint32_t kVersionCompact = 0x52430002;
/// A frame for each object, with a dictionary and deltas. It is read, and no longer written.
inline constexpr std::uint32_t kVersionCompact1 = 0x52430001;
inline constexpr std::array<char, 4> kIndexMagic = {'R', 'C', 'K', 'X'};
inline constexpr std::uint32_t kIndexVersion = 1;
/// The same with Coding::Stored, which readers of index 1 would take for damage.
inline constexpr std::uint32_t kIndexVersionStored = 2;
inline constexpr std::uint64_t kStoredAlignment = 64;

struct Header {
    std::array<char, 4> magic;
    std::uint32_t version;
    std::uint64_t toc_offset; ///< 0 in a compact pack, which has no TOC
    // AMD's tools write zeros from here on, and never read them.
    std::array<char, 4> index_magic;
    std::uint32_t index_version;
    std::uint64_t root_offset;
    std::uint64_t root_size;
    std::uint64_t file_size;
    std::uint64_t body_checksum;   ///< of everything after the header
    std::uint64_t header_checksum; ///< of the fields above

    std::uint64_t computeChecksum() const;
};
static_assert(sizeof(Header) == 64, "the payload starts at byte 64");

/// A u32 count of frames follows the header. A streaming writer learns it last, so the body's
/// checksum takes it last too.
inline constexpr std::uint64_t kBodyOffset = sizeof(Header) + sizeof(std::uint32_t);

/// One compressed piece of the file.
struct Frame {
    std::uint64_t offset = 0;
    std::uint64_t stored_size = 0;
    std::uint64_t size = 0;     ///< once decompressed
    std::uint64_t checksum = 0; ///< of the stored bytes
};

enum class Coding : std::uint8_t {
    Plain,
    Dictionary, ///< needs the pack's dictionary
    Delta,      ///< needs another object as its prefix
    Stored,     ///< not compressed, so that it can be mapped
};

/// Where an object is, and how to decode it.
struct Location {
    Coding coding = Coding::Plain;
    Frame frame;
    Coding base_coding = Coding::Plain; ///< never Delta, so a read takes at most two frames
    Frame base;
};

/// Some of a compact pack's bytes: a part of one block, or the whole of several in a row.
struct Stream {
    std::uint64_t block = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

/// Where an object is in a compact pack.
struct Streams {
    bool is_elf = false; ///< if not, the data is the object
    Stream data;
    Stream code;
};

struct TablePlace {
    std::uint64_t directory_offset = 0;
    std::uint64_t buckets = 0;
};

/// All that opening a pack reads besides the header.
struct Root {
    std::uint64_t pack_id = 0; ///< seeds the tables' checksums, so that packs cannot be mixed up
    std::uint64_t entry_count = 0;
    std::vector<std::string> targets;
    TablePlace entries;
    TablePlace keys;
    Frame dictionary;  ///< empty if there is none
    TablePlace blocks; ///< in place of the dictionary, with kVersionCompact
};

void putFrame(std::string& out, const Frame& frame);
Frame takeFrame(ByteReader& in);
void putLocation(std::string& out, const Location& location);
Location takeLocation(ByteReader& in);
std::string encodeRoot(const Root& root, std::uint32_t version);
Root decodeRoot(Bytes bytes, std::uint32_t version);

/// Appends a checksum, which unseal() checks and removes.
void seal(std::string& block, std::uint64_t seed);
Bytes unseal(Bytes block, std::uint64_t seed, const char* what);

/// Malformed if a file claims more than a limit.
std::uint64_t withinLimit(std::uint64_t claimed, std::uint64_t limit, const char* what);

/// Damage, sorted finely enough for AMD's error codes.
class PackError : public Error {
public:
    enum class Part : std::uint8_t { Layout, Version, Toc, Object };

    PackError(Part part, std::string_view path, std::string_view cause);
    Part part() const { return part_; }

private:
    Part part_;
};

} // namespace rocm_ck::host::pack
