// Reads kpack v1 files without our index, such as AMD's tool writes, through their TOC.
#include "base/msgpack_reader.hpp"
#include "pack/decompress.hpp"
#include "pack/pack.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

namespace rocm_ck::host::pack {
namespace {

using Part = PackError::Part;

constexpr std::uint64_t kUnstated = ~std::uint64_t{0};

struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

struct TocEntry {
    Bytes name;
    Bytes target;
    std::uint64_t ordinal = kUnstated;
    std::uint64_t size = kUnstated;
};

class ForeignPack final : public Pack {
public:
    ForeignPack(File opened, std::uint64_t toc_offset) : Pack(std::move(opened)) {
        if (toc_offset < offsetof(Header, index_magic) || toc_offset >= file().size())
            throw Malformed("its table of contents should be at byte ", toc_offset, " of ",
                            file().size());
        toc_ = file().read(toc_offset, std::min(file().size() - toc_offset, kMaxTocSize));
        readingPart(Part::Toc, path(), [&] { parseToc(); });
        if (compressed_)
            startSlots();
    }

    Kind kind() const override { return Kind::Foreign; }
    const std::vector<std::string>& targets() const override { return targets_; }
    std::vector<KeyRecord> findKey(Bytes) const override { return {}; }
    std::vector<KeyRecord> keys() const override { return {}; }

    std::vector<Entry> find(std::string_view name) const override {
        // Sorting costs as much as dozens of scans, and most processes want only a few entries.
        constexpr std::uint64_t kScansBeforeSorting = 16;
        if (lookups_.fetch_add(1, std::memory_order_relaxed) >= kScansBeforeSorting)
            return toEntries(std::ranges::equal_range(sorted(), name, {}, &TocEntry::name));
        std::vector<TocEntry> found;
        std::ranges::copy_if(entries_, std::back_inserter(found),
                             [&](const TocEntry& entry) { return entry.name == name; });
        std::ranges::sort(found, {}, &TocEntry::target);
        return toEntries(found);
    }
    std::vector<Entry> entries() const override { return toEntries(sorted()); }

    Buffer read(const Entry& entry) const override {
        return readingEntry(path(), entry, [&] {
            const Extent extent = extentOf(entry.ordinal);
            Buffer stored = file().read(extent.offset, extent.size);
            // Without checksums, this is the only way to notice that the file was overwritten.
            if (file().changedSinceOpened())
                throw Malformed("the file changed while it was open");
            if (compressed_)
                return decompress(stored.view(), entry.size);
            if (stored.size() != entry.size)
                throw Malformed("it has ", stored.size(), " bytes, not ", entry.size);
            return stored;
        });
    }

    void verifyLayout() const override {
        if (slot_count_ > 0)
            readingPart(Part::Layout, path(), [&] { extentOf(slot_count_ - 1); });
    }

private:
    template <class Range>
    std::vector<Entry> toEntries(const Range& range) const {
        std::vector<Entry> result;
        result.reserve(std::size(range));
        for (const TocEntry& entry : range)
            result.push_back({std::string(entry.name), std::string(entry.target),
                              entry.size != kUnstated ? entry.size : sizeOfOrdinal(entry.ordinal),
                              Location{}, entry.ordinal});
        return result;
    }

    std::uint64_t sizeOfOrdinal(std::uint64_t ordinal) const {
        constexpr std::uint64_t kFrameHeaderSize = 18;
        return readingPart(Part::Object, path(), [&] {
            const Extent extent = extentOf(ordinal);
            if (!compressed_)
                return extent.size;
            return declaredSize(
                file().read(extent.offset, std::min(extent.size, kFrameHeaderSize)).view());
        });
    }

    void parseEntry(MsgpackReader& in, Bytes name, Bytes target) {
        withinLimit(entries_.size() + 1, kMaxEntries, "entries");
        withinLimit(name.size(), kMaxNameLength, "bytes in a name");
        withinLimit(target.size(), kMaxTargetLength, "bytes in a target");
        TocEntry entry{name, target};
        in.forEachPair([&](Bytes key) {
            if (key == "ordinal")
                entry.ordinal = in.number();
            else if (key == "original_size")
                entry.size = in.number();
            else
                in.skip();
        });
        if (entry.ordinal == kUnstated)
            throw Malformed("entry '", name, "' has no ordinal");
        if (entry.size != kUnstated && entry.size > kMaxObjectSize)
            throw PackError(Part::Layout, path(),
                            cat("entry '", name, "' claims ", entry.size,
                                " bytes, which exceeds the limit of ", kMaxObjectSize));
        entries_.push_back(entry);
    }

    void parseBlob(MsgpackReader& in) {
        withinLimit(blobs_.size() + 1, kMaxEntries, "objects");
        Extent& blob = blobs_.emplace_back();
        in.forEachPair([&](Bytes key) {
            if (key == "offset")
                blob.offset = in.number();
            else if (key == "size")
                blob.size = in.number();
            else
                in.skip();
        });
    }

    void addTarget(Bytes target) {
        if (std::ranges::find(targets_, target) != targets_.end())
            return;
        withinLimit(targets_.size() + 1, kMaxTargets, "targets");
        targets_.emplace_back(target);
    }

    void parseToc() {
        MsgpackReader in(toc_.view());
        Bytes scheme = "none";
        bool has_entries = false;
        // Growing would touch twice the pages. Entries rarely take fewer bytes than this.
        constexpr std::size_t kUsualEntrySize = 48;
        entries_.reserve(toc_.size() / kUsualEntrySize);
        in.forEachPair([&](Bytes key) {
            has_entries = has_entries || key == "toc";
            if (key == "toc")
                in.forEachPair([&](Bytes name) {
                    in.forEachPair([&](Bytes target) { parseEntry(in, name, target); });
                });
            else if (key == "gfx_arches")
                in.forEachElement([&] { addTarget(in.string()); });
            else if (key == "blobs")
                in.forEachElement([&] { parseBlob(in); });
            else if (key == "compression_scheme")
                scheme = in.string();
            else if (key == "zstd_offset")
                payload_.offset = in.number();
            else if (key == "zstd_size")
                payload_.size = in.number();
            else if (key == "rocm_ck_index")
                throw Malformed("its header has lost the index");
            else
                in.skip();
        });
        if (!has_entries)
            throw Malformed("its table of contents has no entries");
        compressed_ = scheme == "zstd-per-kernel";
        if (!compressed_ && scheme != "none")
            throw Malformed("its compression scheme '", scheme.substr(0, 64), "' is unknown");
        if (targets_.empty())
            for (const TocEntry& entry : entries_)
                addTarget(entry.target);
    }

    const std::vector<TocEntry>& sorted() const {
        const std::scoped_lock lock(mutex_);
        if (sorted_.empty()) {
            sorted_ = entries_;
            std::ranges::sort(sorted_, {}, [](const TocEntry& entry) {
                return std::pair(entry.name, entry.target);
            });
        }
        return sorted_;
    }

    void startSlots() {
        if (payload_.size < sizeof(std::uint32_t) ||
            !fits(payload_.offset, payload_.size, file().size()))
            throw Malformed("its payload of ", payload_.size, " bytes at offset ", payload_.offset,
                            " does not fit the file");
        slot_count_ = withinLimit(file().readValue<std::uint32_t>(payload_.offset),
                                  std::min(kMaxEntries, payload_.size / 4), "slots");
        blobs_.clear();
    }

    /// A compressed payload has no table of offsets, so it is walked as far as has been asked for.
    Extent extentOf(std::uint64_t ordinal) const {
        const std::scoped_lock lock(mutex_);
        while (blobs_.size() <= ordinal && ordinal < slot_count_) {
            const std::uint64_t at =
                blobs_.empty() ? payload_.offset + 4 : blobs_.back().offset + blobs_.back().size;
            const Extent slot{at + 4, file().readValue<std::uint32_t>(at)};
            if (!fits(slot.offset, slot.size, payload_.offset + payload_.size))
                throw Malformed("slot ", blobs_.size(), " runs past the payload");
            blobs_.push_back(slot);
        }
        if (ordinal >= blobs_.size())
            throw Malformed("there is no object number ", ordinal);
        withinLimit(blobs_[ordinal].size, 2 * kMaxObjectSize, "stored bytes");
        return blobs_[ordinal];
    }

    Buffer toc_;
    std::vector<TocEntry> entries_;
    std::vector<std::string> targets_;
    bool compressed_ = false;
    Extent payload_;
    std::uint64_t slot_count_ = 0;
    mutable std::mutex mutex_;
    mutable std::vector<Extent> blobs_;
    mutable std::vector<TocEntry> sorted_;
    mutable std::atomic<std::uint64_t> lookups_{0};
};

} // namespace

std::unique_ptr<Pack> openForeign(File file, std::uint64_t toc_offset) {
    return std::make_unique<ForeignPack>(std::move(file), toc_offset);
}

} // namespace rocm_ck::host::pack
