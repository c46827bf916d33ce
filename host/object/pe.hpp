// The headers of a 64-bit Windows executable or DLL, with the names of Microsoft's specification.
#pragma once

#include "base/file.hpp"

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

struct PeDirectory {
    static constexpr std::size_t kExports = 0;
    static constexpr std::size_t kCertificates = 4; ///< its address is an offset in the file
    static constexpr std::size_t kBaseRelocations = 5;
    static constexpr std::size_t kDebug = 6;

    std::uint32_t address = 0;
    std::uint32_t size = 0;
};

/// From the signature to the end of the optional header's fixed part.
struct PeHeader {
    static constexpr std::uint16_t kAmd64 = 0x8664;
    static constexpr std::uint16_t kArm64 = 0xAA64;

    std::array<char, 4> signature;
    std::uint16_t machine;
    std::uint16_t number_of_sections;
    std::uint32_t time_date_stamp;
    std::uint32_t pointer_to_symbol_table;
    std::uint32_t number_of_symbols;
    std::uint16_t size_of_optional_header;
    std::uint16_t characteristics;

    std::uint16_t magic;
    std::uint16_t linker_version;
    std::uint32_t size_of_code;
    std::uint32_t size_of_initialized_data;
    std::array<std::uint32_t, 3> unread_sizes;
    std::uint64_t image_base;
    std::uint32_t section_alignment;
    std::uint32_t file_alignment;
    std::array<std::uint32_t, 4> unread_versions;
    std::uint32_t size_of_image;
    std::uint32_t size_of_headers;
    std::uint32_t checksum;
    std::uint16_t subsystem;
    std::uint16_t dll_characteristics;
    std::array<std::uint32_t, 9> unread_limits;
    std::uint32_t number_of_directories;
};
static_assert(sizeof(PeHeader) == 24 + 112);

struct PeSection {
    std::array<char, 8> name;
    std::uint32_t virtual_size;
    std::uint32_t virtual_address; ///< from the image's base, like every address here
    std::uint32_t size_of_raw_data;
    std::uint32_t pointer_to_raw_data;
    std::array<std::uint32_t, 3> only_in_objects;
    std::uint32_t characteristics;

    /// In the file, without padding. The loader fills the rest with zeros.
    std::uint32_t storedSize() const { return std::min(virtual_size, size_of_raw_data); }
};

inline constexpr std::string_view kPeMarkerSection = ".kpackrf";

bool isPeImage(const File& file);

struct PeImage {
    std::uint64_t header_offset = 0;
    PeHeader header{};
    std::vector<PeDirectory> directories;
    std::vector<PeSection> sections;
    std::vector<std::string> names; ///< by section, cut to eight characters

    explicit PeImage(const File& file);

    std::uint64_t sectionTableOffset() const;
    /// Empty if the file has none of this number.
    PeDirectory directory(std::size_t number) const;
    /// Only the first eight characters count.
    std::optional<std::size_t> find(std::string_view name) const;
    /// Where the bytes at an address are in the file, if they all are.
    std::optional<std::uint64_t> offsetOf(std::uint64_t address, std::uint64_t size) const;
};

/// What belongs in the header's field, whatever is there now.
std::uint32_t peChecksum(const File& file);

} // namespace rocm_ck::host
