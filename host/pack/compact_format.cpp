#include "pack/compact_format.hpp"

namespace rocm_ck::host::pack {
namespace {

enum BlockFlags : std::uint8_t { kCodeBlock = 1, kSharedBlock = 2 };
enum class Form : std::uint8_t { Whole, Elf };

void putStream(std::string& out, const Stream& stream) {
    putVarint(out, stream.size);
    if (stream.size == 0)
        return;
    putVarint(out, stream.block);
    putVarint(out, stream.offset);
}

Stream takeStream(ByteReader& in, std::uint64_t object_size) {
    Stream stream{.size = withinLimit(in.varint(), object_size, "bytes in a stream")};
    if (stream.size != 0) {
        stream.block = withinLimit(in.varint(), kMaxBlocks, "blocks");
        stream.offset = withinLimit(in.varint(), kMaxBlockSize, "bytes in a block");
    }
    return stream;
}

} // namespace

std::string blockKey(std::uint64_t number) {
    std::string key;
    putVarint(key, number);
    return key;
}

std::string encodeBlock(std::uint64_t number, const Block& block) {
    const bool is_code = block.kind == Block::Kind::Code;
    std::string out(
        1, static_cast<char>((is_code ? kCodeBlock : 0) | (block.shared ? kSharedBlock : 0)));
    putFrame(out, block.frame);
    if (is_code)
        putVarint(out, block.model);
    for (const std::uint64_t base : block.bases)
        putVarint(out, number - base);
    return out;
}

Block decodeBlock(std::uint64_t number, Bytes record) {
    ByteReader in(record);
    const auto flags = in.fixed<std::uint8_t>();
    if (flags > (kCodeBlock | kSharedBlock))
        throw Malformed("a block has the unknown flags ", static_cast<int>(flags));
    Block block;
    block.shared = (flags & kSharedBlock) != 0;
    block.frame = takeFrame(in);
    withinLimit(block.frame.size, kMaxBlockSize, "bytes in a block");
    withinLimit(block.frame.stored_size, 4 * kMaxBlockSize, "stored bytes in a block");
    if ((flags & kCodeBlock) != 0) {
        block.kind = Block::Kind::Code;
        block.model = withinLimit(in.varint(), kMaxBlocks, "blocks");
    }
    while (!in.done()) {
        const std::uint64_t back = in.varint();
        if (back == 0 || back > number)
            throw Malformed("a block's base does not come before it");
        block.bases.push_back(number - back);
        withinLimit(block.bases.size(), kMaxBases, "bases of a block");
    }
    return block;
}

void putStreams(std::string& out, const Streams& streams) {
    out += bytesOf(streams.is_elf ? Form::Elf : Form::Whole);
    putStream(out, streams.data);
    if (streams.is_elf)
        putStream(out, streams.code);
}

Streams takeStreams(ByteReader& in, std::uint64_t object_size) {
    const auto form = in.fixed<Form>();
    if (form > Form::Elf)
        throw Malformed("an entry has the unknown form ", static_cast<int>(form));
    Streams streams{form == Form::Elf, takeStream(in, object_size), {}};
    if (streams.is_elf)
        streams.code = takeStream(in, object_size);
    else if (streams.data.size != object_size)
        throw Malformed("an entry has ", streams.data.size, " bytes, not ", object_size);
    return streams;
}

} // namespace rocm_ck::host::pack
