// Lays out a pack that AMD's readers read too, as frames arrive. Only the index is held in memory.
#include "pack/compress.hpp"
#include "pack/pack_builder.hpp"
#include "pack/table_writer.hpp"

#include <msgpack/pack.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace rocm_ck::host::pack {
namespace {

constexpr std::uint64_t kAmdMaxSlots = 1 << 20;
constexpr std::uint64_t kAmdMaxPayload = std::uint64_t{4} << 30;

struct StringSink {
    std::string text;
    void write(const char* data, std::size_t size) { text.append(data, size); }
};

class DefaultBuilder final : public PackBuilder {
public:
    DefaultBuilder(const Output& output, const WriteOptions& options, Progress progress)
        : file_(output.path), stored_(output.stored), level_(options.level.value_or(10)),
          progress_(std::move(progress)) {
        for (const SecondaryKey& key : output.keys)
            addKey(key, "", "");
    }

    Adder prepare(Bytes object, const ContentHash& hash) override {
        return [this, hash, size = object.size(),
                frame = stored_ ? std::string(object) : compress(object, level_)](
                   const Item& item, const std::vector<SecondaryKey>& keys) {
            const auto [known, is_new] = frames_.try_emplace(hash);
            if (is_new)
                known->second = addFrame(frame, size);
            addEntry(item, known->second);
            for (const SecondaryKey& key : keys)
                addKey(key, item.name, item.target);
            progress_(item.size);
        };
    }

    PackSummary finish() override;
    void commit() override { file_.output().commit(); }

private:
    struct TocEntry {
        std::string name;
        const std::string* target;
        std::uint64_t frame_offset;
        std::uint64_t size;
    };

    Frame addFrame(Bytes stored, std::uint64_t size);
    void addEntry(const Item& item, const Frame& frame);
    void addKey(const SecondaryKey& key, Bytes name, Bytes target);
    void writeToc(std::uint64_t payload_size);

    PackFile file_;
    bool stored_;
    int level_;
    Progress progress_;
    StreamHash identity_;
    std::set<std::string, std::less<>> targets_;
    std::map<ContentHash, Frame> frames_;
    std::vector<std::uint64_t> frame_offsets_;
    std::vector<std::uint64_t> stored_sizes_; ///< of uncompressed frames only
    std::vector<TocEntry> toc_;
    TableWriter entries_;
    TableWriter keys_;
    std::uint64_t object_bytes_ = 0;
};

Frame DefaultBuilder::addFrame(Bytes stored, std::uint64_t size) {
    if (stored_) {
        // At least one byte of padding, so that an empty object has an offset of its own.
        file_.append(std::string(alignUp(file_.size() + 1, kStoredAlignment) - file_.size(), '\0'));
        stored_sizes_.push_back(size);
    } else {
        file_.append(bytesOf(static_cast<std::uint32_t>(stored.size())));
    }
    frame_offsets_.push_back(file_.size());
    return file_.appendFrame(stored, size);
}

void DefaultBuilder::addEntry(const Item& item, const Frame& frame) {
    std::string value;
    putString(value, item.target);
    putLocation(value, {stored_ ? Coding::Stored : Coding::Plain, frame, {}, {}});
    entries_.add(item.name, value);
    identity_.add(item.name);
    identity_.add(value);
    const std::string& target = *targets_.emplace(item.target).first;
    withinLimit(targets_.size(), kMaxTargets, "targets");
    object_bytes_ += frame.size;
    toc_.push_back({item.name, &target, frame.offset, frame.size});
}

void DefaultBuilder::addKey(const SecondaryKey& key, Bytes name, Bytes target) {
    std::string record;
    putString(record, name);
    putString(record, target);
    record += key.value;
    keys_.add(key.key, record);
    identity_.add(key.key);
    identity_.add(record);
}

void DefaultBuilder::writeToc(std::uint64_t payload_size) {
    StringSink sink;
    msgpack::packer<StringSink> out(sink);
    const auto count = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
    const auto text = [&](Bytes value) -> auto& {
        return out.pack_str(count(value.size())).pack_str_body(value.data(), count(value.size()));
    };
    std::vector<std::size_t> name_starts;
    for (std::size_t i = 0; i < toc_.size(); ++i)
        if (i == 0 || toc_[i].name != toc_[i - 1].name)
            name_starts.push_back(i);

    out.pack_map(stored_ ? 8 : 9);
    text("format_version").pack_uint32(kVersionDefault);
    // Fixed, so that a pack's bytes do not depend on its file name.
    text("group_name");
    text("rocm_ck");
    text("gfx_arch_family");
    text(targets_.size() == 1 ? *targets_.begin() : "multi");
    text("gfx_arches").pack_array(count(targets_.size()));
    for (const std::string& target : targets_)
        text(target);
    text("toc").pack_map(count(name_starts.size()));
    name_starts.push_back(toc_.size());
    for (std::size_t group = 0; group + 1 < name_starts.size(); ++group) {
        const std::size_t begin = name_starts[group];
        const std::size_t end = name_starts[group + 1];
        text(toc_[begin].name).pack_map(count(end - begin));
        for (std::size_t i = begin; i < end; ++i) {
            const auto slot = std::ranges::lower_bound(frame_offsets_, toc_[i].frame_offset);
            text(*toc_[i].target).pack_map(3);
            text("type");
            text("hsaco");
            text("ordinal").pack_uint32(static_cast<std::uint32_t>(slot - frame_offsets_.begin()));
            text("original_size").pack_uint64(toc_[i].size);
        }
        file_.append(std::exchange(sink.text, {}));
    }
    text("compression_scheme");
    if (stored_) {
        text("none");
        text("blobs").pack_array(count(frame_offsets_.size()));
        for (std::size_t i = 0; i < frame_offsets_.size(); ++i) {
            out.pack_map(2);
            text("offset").pack_uint64(frame_offsets_[i]);
            text("size").pack_uint64(stored_sizes_[i]);
        }
    } else {
        text("zstd-per-kernel");
        text("zstd_offset").pack_uint64(sizeof(Header));
        text("zstd_size").pack_uint64(payload_size);
    }
    text("rocm_ck_index").pack_uint32(kIndexVersion);
    file_.append(sink.text);
}

PackSummary DefaultBuilder::finish() {
    const std::uint64_t payload_size = file_.size() - sizeof(Header);
    const auto write = [this](Bytes bytes) { file_.append(bytes); };
    Root root;
    root.pack_id = identity_.value();
    root.entry_count = toc_.size();
    root.targets.assign(targets_.begin(), targets_.end());
    root.entries = entries_.write(file_.size(), root.pack_id, write);
    root.keys = keys_.write(file_.size(), root.pack_id + 1, write);
    Header header = file_.appendRoot(root, kVersionDefault);
    header.index_version = stored_ ? kIndexVersionStored : kIndexVersion;
    header.toc_offset = file_.size();
    writeToc(payload_size);
    file_.finish(header, frames_.size());
    return {file_.output().path(), root.entry_count, object_bytes_, file_.size(),
            !stored_ && (frames_.size() > kAmdMaxSlots || payload_size > kAmdMaxPayload)};
}

} // namespace

std::unique_ptr<PackBuilder> buildDefaultPack(const Output& output, const WriteOptions& options,
                                              PackBuilder::Progress progress) {
    return std::make_unique<DefaultBuilder>(output, options, std::move(progress));
}

} // namespace rocm_ck::host::pack
