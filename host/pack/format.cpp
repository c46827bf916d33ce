#include "pack/format.hpp"

#include "base/hash.hpp"

#include <cstddef>

namespace rocm_ck::host::pack {
namespace {

void putTablePlace(std::string& out, const TablePlace& place) {
    putVarint(out, place.directory_offset);
    putVarint(out, place.buckets);
}

Coding takeCoding(ByteReader& in, Coding last) {
    const auto coding = in.fixed<Coding>();
    if (coding > last)
        throw Malformed("an entry has the unknown coding ", static_cast<int>(coding));
    return coding;
}

TablePlace takeTablePlace(ByteReader& in) {
    const TablePlace place{in.varint(), withinLimit(in.varint(), 1ULL << 32, "buckets")};
    if (place.buckets == 0)
        throw Malformed("its index has a table without buckets");
    return place;
}

} // namespace

std::uint64_t Header::computeChecksum() const {
    return hash64(bytesOf(*this).substr(0, offsetof(Header, header_checksum)));
}

std::uint64_t withinLimit(std::uint64_t claimed, std::uint64_t limit, const char* what) {
    if (claimed > limit)
        throw Malformed(claimed, " ", what, " exceed the limit of ", limit);
    return claimed;
}

void putFrame(std::string& out, const Frame& frame) {
    putVarint(out, frame.offset);
    putVarint(out, frame.stored_size);
    putVarint(out, frame.size);
    out += bytesOf(frame.checksum);
}

Frame takeFrame(ByteReader& in) {
    return {in.varint(), withinLimit(in.varint(), 2 * kMaxObjectSize, "bytes in a frame"),
            withinLimit(in.varint(), kMaxObjectSize, "bytes in an object"),
            in.fixed<std::uint64_t>()};
}

void putLocation(std::string& out, const Location& location) {
    out += bytesOf(location.coding);
    putFrame(out, location.frame);
    if (location.coding != Coding::Delta)
        return;
    out += bytesOf(location.base_coding);
    putFrame(out, location.base);
}

Location takeLocation(ByteReader& in) {
    Location location;
    location.coding = takeCoding(in, Coding::Stored);
    location.frame = takeFrame(in);
    if (location.coding == Coding::Delta) {
        location.base_coding = takeCoding(in, Coding::Dictionary);
        location.base = takeFrame(in);
    }
    return location;
}

std::string encodeRoot(const Root& root, std::uint32_t version) {
    std::string out(bytesOf(root.pack_id));
    putVarint(out, root.entry_count);
    putVarint(out, root.targets.size());
    for (const std::string& target : root.targets)
        putString(out, target);
    putTablePlace(out, root.entries);
    putTablePlace(out, root.keys);
    if (version == kVersionCompact)
        putTablePlace(out, root.blocks);
    else
        putFrame(out, root.dictionary);
    seal(out, 0);
    return out;
}

Root decodeRoot(Bytes bytes, std::uint32_t version) {
    ByteReader in(unseal(bytes, 0, "the index's root"));
    Root root;
    root.pack_id = in.fixed<std::uint64_t>();
    root.entry_count = withinLimit(in.varint(), kMaxEntries, "entries");
    for (auto left = withinLimit(in.varint(), kMaxTargets, "targets"); left > 0; --left)
        root.targets.emplace_back(in.string());
    root.entries = takeTablePlace(in);
    root.keys = takeTablePlace(in);
    if (version == kVersionCompact)
        root.blocks = takeTablePlace(in);
    else
        root.dictionary = takeFrame(in);
    return root;
}

void seal(std::string& block, std::uint64_t seed) { block += bytesOf(hash64(block, seed)); }

Bytes unseal(Bytes block, std::uint64_t seed, const char* what) {
    const Bytes content = block.substr(0, block.size() - sizeof(std::uint64_t));
    if (block.size() < sizeof(std::uint64_t) ||
        load<std::uint64_t>(block, content.size()) != hash64(content, seed))
        throw Malformed(what, " fails its checksum");
    return content;
}

PackError::PackError(Part part, std::string_view path, std::string_view cause)
    : Error(part == Part::Version ? ROCM_CK_PACK_TOO_NEW : ROCM_CK_DAMAGED_PACK, path,
            part == Part::Version ? " needs a newer rocm_ck: " : " is damaged or not a pack: ",
            cause),
      part_(part) {}

} // namespace rocm_ck::host::pack
