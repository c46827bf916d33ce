#include "pack/pack_file.hpp"

#include <msgpack/pack.hpp>

#include <algorithm>

namespace rocm_ck::host::pack {
namespace {

constexpr std::uint64_t kAmdMaxSlots = 1 << 20;
constexpr std::uint64_t kAmdMaxPayload = std::uint64_t{4} << 30;

struct StringSink {
    std::string text;
    void write(const char* data, std::size_t size) { text.append(data, size); }
};

} // namespace

// The header and the slot count are filled in last.
PackFile::PackFile(const std::string& path, Scheme scheme)
    : file_(path), compact_(scheme == Scheme::Compact), stored_(scheme == Scheme::Stored) {
    file_.padTo(kBodyOffset);
}

void PackFile::append(Bytes bytes) {
    file_.write(bytes);
    body_.add(bytes);
}

Frame PackFile::addFrame(Bytes stored, std::uint64_t size) {
    if (stored_) {
        // At least one byte of padding, so that an empty object has an offset of its own.
        append(std::string(alignUp(file_.size() + 1, kStoredAlignment) - file_.size(), '\0'));
        stored_sizes_.push_back(size);
    } else if (!compact_) {
        append(bytesOf(static_cast<std::uint32_t>(stored.size())));
    }
    const Frame frame{file_.size(), stored.size(), size, hash64(stored)};
    frame_offsets_.push_back(frame.offset);
    append(stored);
    return frame;
}

void PackFile::addEntry(Bytes name, Bytes target, const Location& location) {
    std::string value;
    putString(value, target);
    putLocation(value, location);
    entries_.add(name, value);
    identity_.add(name);
    identity_.add(value);
    const std::string& known_target = *targets_.emplace(target).first;
    withinLimit(targets_.size(), kMaxTargets, "targets");
    withinLimit(++root_.entry_count, kMaxEntries, "entries");
    object_bytes_ += location.frame.size;
    if (!compact_)
        toc_.push_back(
            {std::string(name), &known_target, location.frame.offset, location.frame.size});
}

void PackFile::addKey(Bytes key, Bytes name, Bytes target, Bytes value) {
    std::string record;
    putString(record, name);
    putString(record, target);
    record += value;
    keys_.add(key, record);
    identity_.add(key);
    identity_.add(record);
}

void PackFile::writeToc(std::uint64_t payload_size) {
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
        append(std::exchange(sink.text, {}));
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
    append(sink.text);
}

PackSummary PackFile::finish() {
    const std::uint64_t payload_size = file_.size() - sizeof(Header);
    const auto write = [this](Bytes bytes) { append(bytes); };
    root_.pack_id = identity_.value();
    root_.targets.assign(targets_.begin(), targets_.end());
    root_.entries = entries_.write(file_.size(), root_.pack_id, write);
    root_.keys = keys_.write(file_.size(), root_.pack_id + 1, write);

    Header header{};
    header.magic = kMagic;
    header.version = compact_ ? kVersionCompact : kVersionDefault;
    header.index_magic = kIndexMagic;
    header.index_version = stored_ ? kIndexVersionStored : kIndexVersion;
    header.root_offset = file_.size();
    append(encodeRoot(root_));
    header.root_size = file_.size() - header.root_offset;
    if (!compact_) {
        header.toc_offset = file_.size();
        writeToc(payload_size);
    }
    const auto frames = static_cast<std::uint32_t>(frame_offsets_.size());
    body_.add(bytesOf(frames));
    header.file_size = file_.size();
    header.body_checksum = body_.value();
    header.header_checksum = header.computeChecksum();
    file_.overwrite(0, cat(bytesOf(header), bytesOf(frames)));
    return {file_.path(), root_.entry_count, object_bytes_, file_.size(),
            !compact_ && !stored_ && (frames > kAmdMaxSlots || payload_size > kAmdMaxPayload)};
}

} // namespace rocm_ck::host::pack
