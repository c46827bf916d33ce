#include "pack/block_reader.hpp"

#include "base/hash.hpp"
#include "pack/code_decoder.hpp"
#include "pack/decompress.hpp"

#include <map>
#include <optional>

namespace rocm_ck::host::pack {
namespace {

// A block is cached as bytes or as a model, and a damaged pack could ask for both.
constexpr std::uint64_t cachedBytesKey(std::uint64_t number) { return 2 * number; }
constexpr std::uint64_t cachedModelKey(std::uint64_t number) { return 2 * number + 1; }

/// How many of a stream's bytes, after the first `done`, its next block holds.
std::uint64_t pieceSize(const Stream& stream, std::uint64_t done, std::uint64_t block_size) {
    if (done == 0 && fits(stream.offset, stream.size, block_size))
        return stream.size;
    const std::uint64_t left = stream.size - done;
    if (stream.offset != 0 || block_size > left || block_size < std::min(left, kMinPieceSize))
        throw Malformed("a stream does not fit its blocks");
    return block_size;
}

} // namespace

/// The reading of one stream. Bases come before their blocks, so it decodes in order of number.
class BlockReader::Job {
public:
    Job(const BlockReader& reader, const Stream& stream, std::span<char> out)
        : reader_(&reader), stream_(stream) {
        for (std::uint64_t done = 0, number = stream.block; done < stream.size; ++number) {
            Needed& own = need(number);
            own.place = out.subspan(done, pieceSize(stream, done, own.size()));
            done += own.place.size();
        }
    }

    void run() {
        std::uint64_t bytes = 0;
        std::uint64_t blocks = 0;
        for (auto next = needed_.rbegin(); next != needed_.rend(); ++next) {
            for (const std::uint64_t base : next->second.block.bases)
                need(base);
            if (next->second.place.empty()) {
                withinLimit(bytes += next->second.size(), kMaxNeededBytes, "bytes of bases");
                withinLimit(++blocks, kMaxNeededBlocks, "blocks of bases");
            }
        }
        for (auto& [number, needed] : needed_) {
            if (!needed.held)
                decode(number, needed);
            if (!needed.place.empty() && needed.held)
                needed.held->view().copy(needed.place.data(), needed.place.size(), stream_.offset);
        }
    }

private:
    struct Needed {
        Block block; ///< empty if it came from the cache
        std::shared_ptr<const Buffer> held;
        std::span<char> place; ///< in the stream, if it is one of its own

        std::uint64_t size() const { return held ? held->size() : block.frame.size; }
        Bytes bytes() const { return held ? held->view() : Bytes(place.data(), place.size()); }
    };

    Needed& need(std::uint64_t number) {
        const auto [found, is_new] = needed_.try_emplace(number);
        Needed& needed = found->second;
        if (is_new)
            needed.held = std::static_pointer_cast<const Buffer>(
                reader_->cache_.find(cachedBytesKey(number)));
        if (is_new && !needed.held)
            needed.block = reader_->describe(number);
        return needed;
    }

    void decode(std::uint64_t number, Needed& needed) const {
        // A copy of a large stream would double what reading it takes. Whoever needs it decodes it.
        constexpr std::uint64_t kLargestKept = 4 << 20;
        std::vector<Bytes> bases;
        std::uint64_t base_bytes = 0;
        for (const std::uint64_t base : needed.block.bases) {
            bases.push_back(needed_.at(base).bytes());
            withinLimit(base_bytes += bases.back().size(), kMaxBaseBytes, "bytes of bases");
        }
        const bool whole = !needed.place.empty() && needed.place.size() == needed.size();
        if (whole && (!needed.block.shared || stream_.size > kLargestKept))
            return reader_->decode(needed.block, bases, needed.place);
        auto bytes = std::make_shared<Buffer>(needed.size());
        reader_->decode(needed.block, bases, {bytes->data(), bytes->size()});
        if (needed.block.shared)
            reader_->cache_.keep(cachedBytesKey(number), bytes, bytes->size());
        needed.held = std::move(bytes);
    }

    const BlockReader* reader_;
    Stream stream_;
    std::map<std::uint64_t, Needed> needed_;
};

void BlockReader::read(const Stream& stream, std::span<char> out) const {
    Job(*this, stream, out).run();
}

std::uint64_t BlockReader::storedSize(const Stream& stream) const {
    std::uint64_t stored = 0;
    for (std::uint64_t done = 0, number = stream.block; done < stream.size; ++number) {
        const Frame frame = describe(number).frame;
        const std::uint64_t piece = pieceSize(stream, done, frame.size);
        stored += frame.stored_size * piece / frame.size;
        done += piece;
    }
    return stored;
}

Block BlockReader::describe(std::uint64_t number) const {
    std::optional<Block> block;
    table_.forEachWithKey(blockKey(number),
                          [&](Bytes, Bytes record) { block = decodeBlock(number, record); });
    if (!block)
        throw Malformed("there is no block ", number);
    return std::move(*block);
}

std::shared_ptr<const code::Model> BlockReader::model(std::uint64_t number) const {
    if (const auto cached = cache_.find(cachedModelKey(number)))
        return std::static_pointer_cast<const code::Model>(cached);
    const Block block = describe(number);
    if (block.kind != Block::Kind::Data || !block.bases.empty())
        throw Malformed("block ", number, " is not a model");
    auto made = std::make_shared<const code::Model>(
        decompress(readChecked(block.frame).view(), block.frame.size).view());
    cache_.keep(cachedModelKey(number), made, made->bytesHeld());
    return made;
}

Buffer BlockReader::readChecked(const Frame& frame) const {
    Buffer stored = file_->read(frame.offset, frame.stored_size);
    if (hash64(stored.view()) != frame.checksum)
        throw Malformed("it fails its checksum");
    return stored;
}

void BlockReader::decode(const Block& block, std::span<const Bytes> bases,
                         std::span<char> out) const {
    const Buffer stored = readChecked(block.frame);
    if (block.kind == Block::Kind::Code)
        code::decode(*model(block.model), stored.view(), bases, out);
    else if (bases.size() == 1)
        decompressInto(stored.view(), out, bases[0]);
    else
        decompressInto(stored.view(), out, concatenate(bases).view());
}

} // namespace rocm_ck::host::pack
