#include "pack/pack.hpp"

namespace rocm_ck::host::pack {
namespace {

/// Small packs of other writers may end before byte 64, so the rest reads as zeros.
Header readHeader(const File& file) {
    constexpr std::uint64_t kAmdHeaderSize = offsetof(Header, index_magic);
    if (file.size() < kAmdHeaderSize)
        throw Malformed("it has only ", file.size(), " bytes");
    Header header{};
    file.readInto(reinterpret_cast<char*>(&header), 0, std::min(file.size(), sizeof header));
    if (header.index_magic == kIndexMagic && header.header_checksum != header.computeChecksum())
        throw Malformed("its header fails its checksum");
    if (header.magic != kMagic)
        throw Malformed("it does not begin with KPAK");
    if (header.version == kVersionCompact && header.index_magic != kIndexMagic)
        throw Malformed("its header has lost the index");
    return header;
}

} // namespace

std::unique_ptr<Pack> Pack::open(const std::string& path) {
    return readingPart(PackError::Part::Layout, path, [&] {
        File file(path);
        const Header header = readHeader(file);
        if (header.version != kVersionDefault && header.version != kVersionCompact)
            throw PackError(PackError::Part::Version, path,
                            cat("its format version is ", header.version));
        if (header.index_magic != kIndexMagic)
            return openForeign(std::move(file), header.toc_offset);
        if (header.index_version != kIndexVersion && header.index_version != kIndexVersionStored)
            throw PackError(PackError::Part::Version, path,
                            cat("its index version is ", header.index_version));
        return openIndexed(std::move(file), header);
    });
}

std::optional<Entry> Pack::find(std::string_view name, std::string_view target) const {
    for (Entry& entry : find(name))
        if (entry.target == target)
            return std::move(entry);
    return std::nullopt;
}

} // namespace rocm_ck::host::pack
