#include "pack/pack.hpp"

#include "base/hash.hpp"

#include <algorithm>

namespace rocm_ck::host::pack {
namespace {

bool isCompact(const Header& header) {
    return header.version == kVersionCompact || header.version == kVersionCompact1;
}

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
    if (isCompact(header) && header.index_magic != kIndexMagic)
        throw Malformed("its header has lost the index");
    return header;
}

} // namespace

std::unique_ptr<Pack> Pack::open(const std::string& path) {
    return readingPart(PackError::Part::Layout, path, [&] {
        File file(path);
        const Header header = readHeader(file);
        if (header.version != kVersionDefault && !isCompact(header))
            throw PackError(PackError::Part::Version, path,
                            cat("its format version is ", header.version));
        if (header.index_magic != kIndexMagic)
            return openForeign(std::move(file), header.toc_offset);
        if (header.index_version != kIndexVersion && header.index_version != kIndexVersionStored)
            throw PackError(PackError::Part::Version, path,
                            cat("its index version is ", header.index_version));
        if (header.version == kVersionCompact)
            return openCompact(std::move(file), header);
        return openIndexed(std::move(file), header);
    });
}

Root readRoot(const File& file, const Header& header) {
    constexpr std::uint64_t kMaxRootSize = 2 * kMaxTargets * kMaxTargetLength;
    if (file.size() != header.file_size)
        throw Malformed("it has ", file.size(), " bytes, but was written with ", header.file_size);
    const std::uint64_t size = withinLimit(header.root_size, kMaxRootSize, "bytes of root");
    return decodeRoot(file.read(header.root_offset, size).view(), header.version);
}

std::vector<Entry> listEntries(const std::string& path, const Root& root,
                               const std::function<void(std::vector<Entry>&)>& gather) {
    std::vector<Entry> all;
    readingPart(PackError::Part::Layout, path, [&] {
        gather(all);
        if (all.size() != root.entry_count)
            throw Malformed("its index holds ", all.size(), " entries, not ", root.entry_count);
    });
    std::ranges::stable_sort(all, {}, &Entry::name);
    return all;
}

void verifyBody(const File& file, const Header& header) {
    readingPart(PackError::Part::Layout, file.path(), [&] {
        StreamHash body;
        const Buffer frame_count = file.read(sizeof(Header), kBodyOffset - sizeof(Header));
        file.stream(kBodyOffset, file.size() - kBodyOffset, [&](Bytes piece) { body.add(piece); });
        body.add(frame_count.view());
        if (body.value() != header.body_checksum)
            throw Malformed("the file fails its checksum");
    });
}

std::optional<Entry> Pack::find(std::string_view name, std::string_view target) const {
    for (Entry& entry : find(name))
        if (entry.target == target)
            return std::move(entry);
    return std::nullopt;
}

} // namespace rocm_ck::host::pack
