// Reads and writes zip archives, with ZIP64. Members that do not change are copied still
// compressed.
#pragma once

#include "base/output_file.hpp"

#include <functional>
#include <vector>

namespace rocm_ck::host::zip {

inline constexpr std::uint64_t kMaxMembers = 1'000'000;
inline constexpr std::uint64_t kMaxMemberSize = std::uint64_t{64} << 30;
inline constexpr std::uint64_t kMaxTotalSize = std::uint64_t{256} << 30;
inline constexpr std::uint64_t kMaxNameLength = 4096;

inline constexpr std::uint16_t kStored = 0;
inline constexpr std::uint16_t kDeflated = 8;

struct Entry {
    std::string name;
    std::uint16_t method = kStored;
    std::uint32_t time = 0; ///< MS-DOS's time and date
    std::uint32_t mode = 0; ///< as in stat, or 0 if the archive does not say
    std::uint32_t crc = 0;
    std::uint64_t size = 0;
    std::uint64_t stored_size = 0;
    std::uint64_t offset = 0; ///< of its stored bytes
};

/// In the order of the central directory. Malformed if the archive is damaged or beyond a limit.
std::vector<Entry> readEntries(const File& file);
/// Passes a member to `take` a piece at a time. Malformed if its size or its CRC is not as stated.
void read(const File& file, const Entry& entry, const std::function<void(Bytes)>& take);

/// The bytes depend only on what is added.
class Writer {
public:
    explicit Writer(const std::string& path) : out_(path) {}

    /// `entry` is one of `from`'s, perhaps under a new name.
    void copy(const File& from, const Entry& entry);
    /// `entry` gives the name, method, time and mode.
    void add(const File& contents, Entry entry, int level, unsigned threads);
    void commit();

private:
    OutputFile out_;
    std::string directory_;
    std::uint64_t count_ = 0;

    void finishEntry(const Entry& entry, std::uint64_t header_offset);
};

} // namespace rocm_ck::host::zip
