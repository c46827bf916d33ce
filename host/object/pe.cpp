#include "object/pe.hpp"

#include "object/elf.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::uint64_t kPeHeaderPointer = 0x3c;
constexpr std::uint64_t kOptionalHeader = offsetof(PeHeader, magic);
constexpr std::size_t kPeNameLength = 8;

/// MinGW's linker writes a long name as `/` and an offset into the table behind the symbols.
std::string peSectionName(const File& file, const PeHeader& header, const PeSection& section) {
    constexpr std::uint64_t kSymbolSize = 18;
    const auto text = [](Bytes bytes) { return std::string(bytes.substr(0, bytes.find('\0'))); };
    std::string name = text({section.name.data(), section.name.size()});
    const std::optional<std::uint32_t> index =
        name.starts_with('/') ? parseInteger<std::uint32_t>(name.substr(1)) : std::nullopt;
    const std::uint64_t at =
        header.pointer_to_symbol_table + kSymbolSize * header.number_of_symbols + index.value_or(0);
    if (!index || header.pointer_to_symbol_table == 0 || at >= file.size())
        return name;
    return text(file.read(at, std::min(kPeNameLength, file.size() - at)).view());
}

} // namespace

bool isPeImage(const File& file) {
    constexpr std::uint16_t kPe32Plus = 0x20b;
    const Buffer head = file.head(kPeHeaderPointer + 4);
    if (!head.view().starts_with("MZ") || head.size() < kPeHeaderPointer + 4)
        return false;
    const auto at = load<std::uint32_t>(head.view(), kPeHeaderPointer);
    return fits(at, kOptionalHeader + 2, file.size()) &&
           file.read(at, 4).view() == Bytes("PE\0\0", 4) &&
           file.readValue<std::uint16_t>(at + kOptionalHeader) == kPe32Plus;
}

PeImage::PeImage(const File& file)
    : header_offset(file.readValue<std::uint32_t>(kPeHeaderPointer)),
      header(file.readValue<PeHeader>(header_offset)) {
    const std::uint64_t directory_bytes = header.number_of_directories * sizeof(PeDirectory);
    if (sizeof header + directory_bytes > kOptionalHeader + header.size_of_optional_header)
        throw Malformed("its optional header is too small for its directories");
    directories =
        loadArray<PeDirectory>(file.read(header_offset + sizeof header, directory_bytes).view());
    sections = loadArray<PeSection>(
        file.read(sectionTableOffset(), header.number_of_sections * sizeof(PeSection)).view());
    for (const PeSection& section : sections)
        names.push_back(peSectionName(file, header, section));
}

std::uint64_t PeImage::sectionTableOffset() const {
    return header_offset + kOptionalHeader + header.size_of_optional_header;
}

PeDirectory PeImage::directory(std::size_t number) const {
    return number < directories.size() ? directories[number] : PeDirectory{};
}

std::optional<std::size_t> PeImage::find(std::string_view name) const {
    const auto found = std::ranges::find(names, name.substr(0, kPeNameLength));
    return found != names.end() ? std::optional<std::size_t>(found - names.begin()) : std::nullopt;
}

std::optional<std::uint64_t> PeImage::offsetOf(std::uint64_t address, std::uint64_t size) const {
    for (const PeSection& section : sections)
        if (address >= section.virtual_address &&
            fits(address - section.virtual_address, size, section.storedSize()))
            return address - section.virtual_address + section.pointer_to_raw_data;
    return std::nullopt;
}

/// The file's length, plus the sum of its 16-bit words with carries added back in.
std::uint32_t peChecksum(const File& file) {
    const std::uint64_t field = PeImage(file).header_offset + offsetof(PeHeader, checksum);
    std::uint64_t sum = 0;
    std::uint64_t at = 0;
    file.stream(0, file.size(), [&](Bytes piece) {
        for (const char byte : piece) {
            if (at - field >= sizeof(PeHeader::checksum))
                sum += std::uint64_t{static_cast<std::uint8_t>(byte)} << at % 2 * 8;
            ++at;
        }
    });
    while (sum > 0xffff)
        sum = (sum & 0xffff) + (sum >> 16);
    return static_cast<std::uint32_t>(sum + file.size());
}

} // namespace rocm_ck::host
