// Reads compact packs of version 2, whose objects are streams in blocks.
#include "pack/block_reader.hpp"
#include "pack/elf_streams.hpp"
#include "pack/pack.hpp"

#include <map>
#include <utility>

namespace rocm_ck::host::pack {
namespace {

class CompactPack final : public Pack {
public:
    CompactPack(File opened, const Header& header)
        : Pack(std::move(opened)), header_(header), root_(readRoot(file(), header)),
          entries_(file(), root_.entries, root_.pack_id, Buckets::Compressed),
          keys_(file(), root_.keys, root_.pack_id + 1, Buckets::Compressed),
          blocks_(file(), root_) {}

    Kind kind() const override { return Kind::Compact; }
    const std::vector<std::string>& targets() const override { return root_.targets; }

    std::vector<Entry> find(std::string_view name) const override {
        std::vector<Entry> found;
        readingIndex([&] { entries_.forEachWithKey(name, appendTo(found)); });
        return found;
    }

    std::vector<Entry> entries() const override {
        return listEntries(path(), root_,
                           [&](std::vector<Entry>& all) { entries_.forEach(appendTo(all)); });
    }

    Buffer read(const Entry& entry) const override {
        return readingEntry(path(), entry, [&] {
            const auto& [is_elf, data, code] = entry.streams;
            Buffer bytes(data.size);
            blocks_.read(data, {bytes.data(), bytes.size()});
            if (!is_elf)
                return bytes;
            Buffer object(entry.size);
            const std::span<char> room =
                elf::join(std::exchange(bytes, {}).view(), {object.data(), object.size()});
            if (room.size() != code.size)
                throw Malformed("it has ", code.size, " bytes of code, not ", room.size());
            blocks_.read(code, room);
            return object;
        });
    }

    std::optional<std::uint64_t> storedSize(const Entry& entry) const override {
        return readingPart(PackError::Part::Layout, path(), [&] {
            return blocks_.storedSize(entry.streams.data) + blocks_.storedSize(entry.streams.code);
        });
    }

    std::vector<KeyRecord> findKey(Bytes key) const override {
        std::vector<KeyRecord> found;
        EntriesByBucket known;
        readingIndex([&] { keys_.forEachWithKey(key, appendTo(found, known)); });
        return found;
    }

    std::vector<KeyRecord> keys() const override {
        std::vector<KeyRecord> all;
        EntriesByBucket known;
        readingIndex([&] { keys_.forEach(appendTo(all, known)); });
        return all;
    }

    void verifyLayout() const override { verifyBody(file(), header_); }

private:
    using EntriesByBucket = std::map<std::uint64_t, std::vector<Entry>>;

    void readingIndex(const std::function<void()>& read) const {
        readingPart(PackError::Part::Layout, path(), read);
    }

    VisitRecord appendTo(std::vector<Entry>& entries) const {
        return [this, &entries](Bytes name, Bytes value) {
            withinLimit(name.size(), kMaxNameLength, "bytes in a name");
            withinLimit(entries.size() + 1, root_.entry_count, "entries");
            ByteReader in(value);
            const std::uint64_t target = in.varint();
            if (target >= root_.targets.size())
                throw Malformed("an entry has target ", target, " of ", root_.targets.size());
            Entry& entry = entries.emplace_back();
            entry.name = name;
            entry.target = root_.targets[target];
            entry.size = withinLimit(in.varint(), kMaxObjectSize, "bytes in an object");
            entry.streams = takeStreams(in, entry.size);
        };
    }

    VisitRecord appendTo(std::vector<KeyRecord>& records, EntriesByBucket& known) const {
        return [this, &records, &known](Bytes key, Bytes value) {
            ByteReader in(value);
            const std::uint64_t owner = in.varint();
            records.push_back({std::string(key), "", "", std::string(in.rest())});
            if (owner == 0)
                return;
            const auto [bucket, is_new] = known.try_emplace((owner - 1) % entries_.buckets());
            if (is_new)
                entries_.visitBucket(bucket->first, appendTo(bucket->second));
            const std::uint64_t place = (owner - 1) / entries_.buckets();
            if (place >= bucket->second.size())
                throw Malformed("a key belongs to an entry that it does not have");
            records.back().name = bucket->second[place].name;
            records.back().target = bucket->second[place].target;
        };
    }

    Header header_;
    Root root_;
    TableReader entries_;
    TableReader keys_;
    BlockReader blocks_;
};

} // namespace

std::unique_ptr<Pack> openCompact(File file, const Header& header) {
    return std::make_unique<CompactPack>(std::move(file), header);
}

} // namespace rocm_ck::host::pack
