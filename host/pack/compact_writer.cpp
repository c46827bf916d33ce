// Writes a compact pack: takes objects apart into streams, indexes them, and reads them all back.
#include "base/parallel.hpp"
#include "pack/block_cache.hpp"
#include "pack/block_writer.hpp"
#include "pack/elf_streams_writer.hpp"
#include "pack/pack.hpp"
#include "pack/table_writer.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace rocm_ck::host::pack {
namespace {

class CompactBuilder final : public PackBuilder {
public:
    CompactBuilder(const Output& output, const WriteOptions& options, Progress progress)
        : file_(output.path), threads_(options.threads), progress_(std::move(progress)),
          blocks_(output, options) {
        for (const SecondaryKey& key : output.keys)
            addKey(key, 0);
    }

    Adder prepare(Bytes object, const ContentHash& hash) override {
        const std::optional<elf::Streams> apart = elf::takeApart(object);
        return [this, hash, size = object.size(), is_elf = apart.has_value(),
                data = BlockWriter::Cut(apart ? apart->data : object, Block::Kind::Data),
                code = BlockWriter::Cut(apart ? apart->code : Bytes{}, Block::Kind::Code)](
                   const Item& item, const std::vector<SecondaryKey>& keys) {
            const std::string& target = *targets_.emplace(item.target).first;
            withinLimit(targets_.size(), kMaxTargets, "targets");
            entries_.push_back(
                {&item, hash, size, is_elf, blocks_.add(data, target), blocks_.add(code, target)});
            for (const SecondaryKey& key : keys)
                addKey(key, entries_.size());
            // Loading is about an eighth of the work.
            progress_(item.size / 8);
            bytes_to_go_ += item.size - item.size / 8;
        };
    }

    PackSummary finish() override {
        Root root;
        root.targets.assign(targets_.begin(), targets_.end());
        root.entry_count = entries_.size();
        std::uint64_t told = 0;
        blocks_.write(file_, root.targets, [&](std::uint64_t done, std::uint64_t total) {
            const std::uint64_t now = bytes_to_go_ / 1024 * (1000 * done / total);
            progress_(now - std::exchange(told, now));
        });
        writeIndex(root);
        file_.finish(file_.appendRoot(root, kVersionCompact), blocks_.blocks().size());
        readBack();
        progress_(bytes_to_go_ - told);
        PackSummary summary{file_.output().path(), entries_.size(), 0, file_.size()};
        for (const Added& entry : entries_)
            summary.object_bytes += entry.size;
        return summary;
    }

    void commit() override { file_.output().commit(); }

private:
    struct Added {
        const Item* item;
        ContentHash hash;
        std::uint64_t size;
        bool is_elf;
        std::size_t data;
        std::size_t code;
    };

    /// `owner` counts entries from 1.
    void addKey(const SecondaryKey& key, std::uint64_t owner) {
        putString(keys_, key.key);
        putString(keys_, key.value);
        putVarint(keys_, owner);
    }

    void writeIndex(Root& root) {
        // Larger buckets compress better, and take longer to look in.
        TableWriter entries(1536);
        TableWriter keys(8192);
        TableWriter blocks;
        StreamHash identity;
        const auto add = [&](TableWriter& table, Bytes key, Bytes value) {
            table.add(key, value);
            identity.add(key);
            identity.add(value);
        };
        for (std::size_t i = 0; i < blocks_.blocks().size(); ++i)
            add(blocks, blockKey(i), encodeBlock(i, blocks_.blocks()[i]));
        for (const Added& entry : entries_) {
            std::string value;
            putVarint(value, std::ranges::lower_bound(root.targets, entry.item->target) -
                                 root.targets.begin());
            putVarint(value, entry.size);
            putStreams(value,
                       {entry.is_elf, blocks_.streamOf(entry.data), blocks_.streamOf(entry.code)});
            add(entries, entry.item->name, value);
        }
        const std::vector<std::uint64_t> numbers = entries.recordNumbers();
        for (ByteReader in(keys_); !in.done();) {
            const Bytes key = in.string();
            const Bytes opaque = in.string();
            const std::uint64_t owner = in.varint();
            std::string value;
            putVarint(value, owner == 0 ? 0 : numbers[owner - 1] + 1);
            add(keys, key, value.append(opaque));
        }
        const auto write = [this](Bytes bytes) { file_.append(bytes); };
        root.pack_id = identity.value();
        root.entries = entries.write(file_.size(), root.pack_id, write);
        root.keys = keys.write(file_.size(), root.pack_id + 1, write);
        root.blocks = blocks.write(file_.size(), blockTableSeed(root.pack_id), write);
    }

    /// The block that an entry shares most with. Entries that agree in it are cheap to read in a
    /// row.
    std::uint64_t neighbourhoodOf(const Added& entry) const {
        const Stream& code = blocks_.streamOf(entry.code);
        const Stream& stream = code.size != 0 ? code : blocks_.streamOf(entry.data);
        if (stream.size == 0)
            return 0;
        const Block& block = blocks_.blocks()[stream.block];
        return block.shared || block.bases.empty() ? stream.block : block.bases.back();
    }

    /// Through the reader that users have, from the file that they will get. It keeps less than
    /// they may, so that a large pack takes no more memory to write than a small one.
    void readBack() {
        constexpr std::uint64_t kBytesPerThread = 24 << 20;
        std::ranges::stable_sort(entries_, {},
                                 [&](const Added& entry) { return neighbourhoodOf(entry); });
        const std::unique_ptr<Pack> written = Pack::open(file_.output().readablePath());
        runInOrder(
            entries_.size(), threads_, kBytesPerThread * threads_,
            [&](std::size_t i) { return entries_[i].size; },
            [&](std::size_t i) { return faultOf(*written, entries_[i]); },
            [&](std::size_t i, const std::string& fault) {
                const Item& item = *entries_[i].item;
                if (!fault.empty())
                    throw Error(ROCM_CK_IO_ERROR, "cannot write ", file_.output().path(), ": '",
                                item.name, "' for ", item.target,
                                " did not come back from it: ", fault);
                BlockCache::shrinkTo(kBytesPerThread * std::max(threads_, 2U) * 2 / 3);
            });
    }

    /// Empty if it comes back.
    static std::string faultOf(const Pack& written, const Added& added) {
        try {
            const std::optional<Entry> entry = written.find(added.item->name, added.item->target);
            return entry && hash128(written.read(*entry).view()) == added.hash ? ""
                                                                               : "its bytes differ";
        } catch (const PackError& error) {
            return error.what();
        }
    }

    PackFile file_;
    unsigned threads_;
    Progress progress_;
    std::uint64_t bytes_to_go_ = 0;
    std::set<std::string> targets_;
    BlockWriter blocks_;
    std::vector<Added> entries_;
    std::string keys_; ///< encoded, since a library can have millions
};

} // namespace

std::unique_ptr<PackBuilder> buildCompactPack(const Output& output, const WriteOptions& options,
                                              PackBuilder::Progress progress) {
    return std::make_unique<CompactBuilder>(output, options, std::move(progress));
}

} // namespace rocm_ck::host::pack
