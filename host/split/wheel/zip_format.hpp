// The records of a zip archive, as PKWARE's APPNOTE.TXT lays them out.
#pragma once

#include <cstdint>

namespace rocm_ck::host::zip {

/// A field with all bits set has its value in a ZIP64 record instead.
inline constexpr std::uint32_t kOverflow = 0xffffffff;
inline constexpr std::uint16_t kZip64Field = 1;
inline constexpr std::uint16_t kZip64Version = 45;
inline constexpr std::uint16_t kMadeOnUnix = 3 << 8;
inline constexpr std::uint16_t kEncryptedFlag = 1;
inline constexpr std::uint16_t kUtf8Flag = 1 << 11;

#pragma pack(push, 1)
struct Description {
    std::uint16_t version_needed = 0;
    std::uint16_t flags = 0;
    std::uint16_t method = 0;
    std::uint32_t time = 0;
    std::uint32_t crc = 0;
    std::uint32_t stored_size = 0;
    std::uint32_t size = 0;
    std::uint16_t name_length = 0;
    std::uint16_t extra_length = 0;
};

struct LocalHeader {
    std::uint32_t magic = 0x04034b50;
    Description file;
};

struct CentralHeader {
    std::uint32_t magic = 0x02014b50;
    std::uint16_t made_by = 0;
    Description file;
    std::uint16_t comment_length = 0;
    std::uint16_t disk = 0;
    std::uint16_t internal_attributes = 0;
    std::uint32_t external_attributes = 0;
    std::uint32_t header_offset = 0;
};

struct End64 {
    std::uint32_t magic = 0x06064b50;
    std::uint64_t rest_size = 44;
    std::uint16_t made_by = kMadeOnUnix | kZip64Version;
    std::uint16_t version_needed = kZip64Version;
    std::uint64_t disks = 0;
    std::uint64_t count_on_disk = 0;
    std::uint64_t count = 0;
    std::uint64_t directory_size = 0;
    std::uint64_t directory_offset = 0;
};

struct End64Locator {
    std::uint32_t magic = 0x07064b50;
    std::uint32_t disk = 0;
    std::uint64_t offset = 0;
    std::uint32_t disks = 1;
};

struct End {
    std::uint32_t magic = 0x06054b50;
    std::uint32_t disks = 0;
    std::uint16_t count_on_disk = 0;
    std::uint16_t count = 0;
    std::uint32_t directory_size = 0;
    std::uint32_t directory_offset = 0;
    std::uint16_t comment_length = 0;
};
#pragma pack(pop)

} // namespace rocm_ck::host::zip
