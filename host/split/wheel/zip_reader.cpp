#include "split/wheel/zip.hpp"
#include "split/wheel/zip_format.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

namespace rocm_ck::host::zip {
namespace {

constexpr std::uint64_t kMaxDirectorySize = 256 << 20;

End64 readEnd(const File& file) {
    const std::uint64_t tail_size = std::min<std::uint64_t>(file.size(), sizeof(End) + 0xffff);
    const Buffer tail = file.read(file.size() - tail_size, tail_size);
    constexpr std::uint32_t kMagic = End().magic;
    // A comment may follow it, and may hold the magic number.
    for (std::size_t at = tail_size; at-- > 0;) {
        if (!fits(at, sizeof(End), tail_size) || load<std::uint32_t>(tail.view(), at) != kMagic)
            continue;
        const auto end = load<End>(tail.view(), at);
        if (at + sizeof end + end.comment_length != tail_size)
            continue;
        const std::uint64_t offset = file.size() - tail_size + at;
        if (offset >= sizeof(End64Locator))
            if (const auto locator = file.readValue<End64Locator>(offset - sizeof(End64Locator));
                locator.magic == End64Locator().magic)
                if (const auto wide = file.readValue<End64>(locator.offset);
                    wide.magic == End64().magic)
                    return wide;
        return {.count = end.count,
                .directory_size = end.directory_size,
                .directory_offset = end.directory_offset};
    }
    throw Malformed("it is not a zip archive, or it is cut short");
}

/// Leaves `offset` at the local header.
Entry readCentralHeader(ByteReader& in) {
    const auto header = in.fixed<CentralHeader>();
    if (header.magic != CentralHeader().magic)
        throw Malformed("its list of members is damaged");
    const Description file = header.file;
    const std::uint32_t mode =
        (header.made_by & 0xff00) == kMadeOnUnix ? header.external_attributes >> 16 : 0;
    Entry entry{std::string(in.take(file.name_length)),
                file.method,
                file.time,
                mode,
                file.crc,
                file.size,
                file.stored_size,
                header.header_offset};
    constexpr std::size_t kFieldHeader = 4;
    for (ByteReader extra(in.take(file.extra_length)); extra.rest().size() >= kFieldHeader;) {
        const auto kind = extra.fixed<std::uint16_t>();
        ByteReader field(extra.take(extra.fixed<std::uint16_t>()));
        for (std::uint64_t* value : {&entry.size, &entry.stored_size, &entry.offset})
            if (kind == kZip64Field && *value == kOverflow)
                *value = field.fixed<std::uint64_t>();
    }
    in.take(header.comment_length);
    if (entry.name.size() > kMaxNameLength)
        throw Malformed("member ", entry.name.substr(0, 60), "... has a name of over ",
                        kMaxNameLength, " bytes");
    if ((file.flags & kEncryptedFlag) != 0 ||
        (entry.method != kStored && entry.method != kDeflated))
        throw Malformed("member ", entry.name,
                        " is encrypted, or compressed by a method other than deflate");
    if (entry.size > kMaxMemberSize)
        throw Malformed("member ", entry.name, " has ", entry.size, " bytes, and the limit is ",
                        kMaxMemberSize >> 30, " GiB");
    return entry;
}

/// Members that overlap are how a small archive unpacks to a huge one.
void findContents(const File& file, std::vector<Entry>& entries, std::uint64_t directory_offset) {
    std::vector<Entry*> in_order;
    in_order.reserve(entries.size());
    for (Entry& entry : entries)
        in_order.push_back(&entry);
    std::ranges::sort(in_order, {}, &Entry::offset);
    std::uint64_t end = 0;
    for (Entry* entry : in_order) {
        const std::uint64_t start = entry->offset;
        const bool inside = start >= end && fits(start, sizeof(LocalHeader), directory_offset);
        const auto header = inside ? file.readValue<LocalHeader>(start) : LocalHeader{0, {}};
        entry->offset = start + sizeof header + header.file.name_length + header.file.extra_length;
        if (header.magic != LocalHeader().magic ||
            !fits(entry->offset, entry->stored_size, directory_offset) ||
            file.read(start + sizeof header, header.file.name_length).view() != entry->name)
            throw Malformed("member ", entry->name, " is not where the list of members says");
        end = entry->offset + entry->stored_size;
    }
}

void inflateMember(const File& file, const Entry& entry, const std::function<void(Bytes)>& take) {
    z_stream stream{};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
    Buffer out(std::min<std::uint64_t>(entry.size + 1, 256 << 10));
    int status = Z_OK;
    file.stream(entry.offset, entry.stored_size, [&](Bytes piece) {
        stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
        stream.avail_in = static_cast<uInt>(piece.size());
        for (bool full = false; status != Z_STREAM_END && (stream.avail_in > 0 || full);) {
            stream.next_out = reinterpret_cast<Bytef*>(out.data());
            stream.avail_out = static_cast<uInt>(out.size());
            status = inflate(&stream, Z_NO_FLUSH);
            if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
                throw Malformed("member ", entry.name, " is damaged");
            full = stream.avail_out == 0;
            take(out.view().substr(0, out.size() - stream.avail_out));
        }
    });
    if (status != Z_STREAM_END)
        throw Malformed("member ", entry.name, " is cut short");
}

} // namespace

std::vector<Entry> readEntries(const File& file) {
    const End64 end = readEnd(file);
    const std::uint64_t count = end.count;
    if (count > kMaxMembers || end.directory_size > kMaxDirectorySize)
        throw Malformed("it lists ", count, " members in ", +end.directory_size,
                        " bytes, and the limits are ", kMaxMembers, " and ",
                        kMaxDirectorySize >> 20, " MiB");
    const Buffer directory = file.read(end.directory_offset, end.directory_size);
    std::vector<Entry> entries;
    std::uint64_t total = 0;
    for (ByteReader in(directory.view()); !in.done();) {
        total += entries.emplace_back(readCentralHeader(in)).size;
        if (total > kMaxTotalSize || entries.size() > kMaxMembers)
            throw Malformed("with member ", entries.back().name, " it passes the limit of ",
                            kMaxTotalSize >> 30, " GiB and ", kMaxMembers, " members");
    }
    findContents(file, entries, end.directory_offset);
    return entries;
}

void read(const File& file, const Entry& entry, const std::function<void(Bytes)>& take) {
    std::uint64_t size = 0;
    uLong crc = 0;
    const auto check = [&](Bytes piece) {
        size += piece.size();
        if (size > entry.size)
            throw Malformed("member ", entry.name, " has more than the ", entry.size,
                            " bytes that it states");
        crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
        take(piece);
    };
    if (entry.method == kStored)
        file.stream(entry.offset, entry.stored_size, check);
    else
        inflateMember(file, entry, check);
    if (size != entry.size || crc != entry.crc)
        throw Malformed("member ", entry.name, " is damaged: its size or checksum is wrong");
}

} // namespace rocm_ck::host::zip
