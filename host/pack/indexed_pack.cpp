// Reads packs with a frame for each object, through their index. The TOC is only for AMD's readers.
#include "base/hash.hpp"
#include "pack/decompress.hpp"
#include "pack/pack.hpp"
#include "pack/table.hpp"

#include <mutex>

namespace rocm_ck::host::pack {
namespace {

using Part = PackError::Part;

class IndexedPack final : public Pack {
public:
    IndexedPack(File opened, const Header& header)
        : Pack(std::move(opened)), header_(header), root_(readRoot(file(), header)),
          entries_(file(), root_.entries, root_.pack_id),
          keys_(file(), root_.keys, root_.pack_id + 1) {}

    Kind kind() const override {
        return header_.version == kVersionCompact1 ? Kind::Compact : Kind::Default;
    }
    const std::vector<std::string>& targets() const override { return root_.targets; }

    std::vector<Entry> find(std::string_view name) const override {
        std::vector<Entry> found;
        readingPart(Part::Layout, path(), [&] { entries_.forEachWithKey(name, appendTo(found)); });
        return found;
    }

    std::vector<Entry> entries() const override {
        return listEntries(path(), root_,
                           [&](std::vector<Entry>& all) { entries_.forEach(appendTo(all)); });
    }

    Buffer read(const Entry& entry) const override {
        return readingEntry(path(), entry, [&] {
            const Location& where = entry.location;
            if (where.coding != Coding::Delta)
                return decode(where.coding, where.frame, {});
            const Buffer base = decode(where.base_coding, where.base, {});
            return decode(where.coding, where.frame, base.view());
        });
    }

    std::optional<std::uint64_t> storedSize(const Entry& entry) const override {
        return entry.location.frame.stored_size;
    }

    std::vector<KeyRecord> findKey(Bytes key) const override {
        std::vector<KeyRecord> found;
        readingPart(Part::Layout, path(), [&] { keys_.forEachWithKey(key, appendTo(found)); });
        return found;
    }

    std::vector<KeyRecord> keys() const override {
        std::vector<KeyRecord> all;
        readingPart(Part::Layout, path(), [&] { keys_.forEach(appendTo(all)); });
        return all;
    }

    void verifyLayout() const override { verifyBody(file(), header_); }

private:
    static VisitRecord appendTo(std::vector<Entry>& entries) {
        return [&entries](Bytes name, Bytes value) {
            withinLimit(name.size(), kMaxNameLength, "bytes in a name");
            ByteReader in(value);
            const Bytes target = in.string();
            const Location location = takeLocation(in);
            entries.push_back(
                {std::string(name), std::string(target), location.frame.size, location, 0});
        };
    }

    static VisitRecord appendTo(std::vector<KeyRecord>& records) {
        return [&records](Bytes key, Bytes value) {
            ByteReader in(value);
            records.push_back({std::string(key), std::string(in.string()), std::string(in.string()),
                               std::string(in.rest())});
        };
    }

    Buffer decode(Coding coding, const Frame& frame, Bytes prefix) const {
        Buffer stored = file().read(frame.offset, frame.stored_size);
        if (hash64(stored.view()) != frame.checksum)
            throw Malformed("it fails its checksum");
        if (coding == Coding::Stored && stored.size() != frame.size)
            throw Malformed("it has ", stored.size(), " bytes, not ", frame.size);
        if (coding == Coding::Stored)
            return stored;
        return decompress(stored.view(), frame.size,
                          coding == Coding::Dictionary ? &dictionary() : nullptr, prefix);
    }

    const DecodingDictionary& dictionary() const {
        const std::scoped_lock lock(dictionary_mutex_);
        if (!dictionary_)
            dictionary_.emplace(decode(Coding::Plain, root_.dictionary, {}).view());
        return *dictionary_;
    }

    Header header_;
    Root root_;
    TableReader entries_;
    TableReader keys_;
    mutable std::mutex dictionary_mutex_;
    mutable std::optional<DecodingDictionary> dictionary_;
};

} // namespace

std::unique_ptr<Pack> openIndexed(File file, const Header& header) {
    return std::make_unique<IndexedPack>(std::move(file), header);
}

} // namespace rocm_ck::host::pack
