#include "base/msgpack_reader.hpp"

namespace rocm_ck::host {

std::uint64_t MsgpackReader::bigEndian(unsigned size) {
    std::uint64_t value = 0;
    for (const char byte : in_.take(size))
        value = value << 8 | static_cast<std::uint8_t>(byte);
    return value;
}

MsgpackReader::Token MsgpackReader::next() {
    const unsigned tag = in_.fixed<std::uint8_t>();
    const auto other = [&](std::uint64_t size) { return Token{Type::Other, 0, in_.take(size)}; };
    if (tag < 0x80)
        return {Type::Unsigned, tag, {}};
    if (tag < 0xa0)
        return {tag < 0x90 ? Type::Map : Type::Array, tag & 0xf, {}};
    if (tag < 0xc0)
        return {Type::String, 0, in_.take(tag & 0x1f)};
    if (tag == 0xc1)
        throw Malformed("its MessagePack holds the reserved byte 0xc1");
    if (tag <= 0xc3 || tag >= 0xe0) // nil, booleans, small negative numbers
        return other(0);
    if (tag <= 0xc6) // binary
        return other(bigEndian(1U << (tag - 0xc4)));
    if (tag <= 0xc9) // extensions
        return other(bigEndian(1U << (tag - 0xc7)) + 1);
    if (tag <= 0xcb) // floats
        return other(4U << (tag - 0xca));
    if (tag <= 0xcf)
        return {Type::Unsigned, bigEndian(1U << (tag - 0xcc)), {}};
    if (tag <= 0xd3) {
        const unsigned size = 1U << (tag - 0xd0);
        const std::uint64_t value = bigEndian(size);
        return {value >> (8 * size - 1) == 0 ? Type::Unsigned : Type::Other, value, {}};
    }
    if (tag <= 0xd8) // extensions of fixed size
        return other((1U << (tag - 0xd4)) + 1);
    if (tag <= 0xdb)
        return {Type::String, 0, in_.take(bigEndian(1U << (tag - 0xd9)))};
    return {tag <= 0xdd ? Type::Array : Type::Map, bigEndian(2U << (tag & 1)), {}};
}

MsgpackReader::Token MsgpackReader::expect(Type type, const char* description) {
    const Token token = next();
    if (token.type != type)
        throw Malformed("its MessagePack has something else where ", description, " belongs");
    // Every element takes at least a byte.
    if ((type == Type::Array || type == Type::Map) && token.value > in_.rest().size())
        throw Malformed("its MessagePack claims ", token.value, " elements in ", in_.rest().size(),
                        " bytes");
    return token;
}

void MsgpackReader::skip(int depth) { skipContents(next(), depth); }

void MsgpackReader::skipContents(const Token& token, int depth) {
    if (token.type != Type::Array && token.type != Type::Map)
        return;
    if (depth == kMaxMsgpackDepth)
        throw Malformed("its MessagePack nests deeper than the limit of ", kMaxMsgpackDepth);
    for (auto left = token.value * (token.type == Type::Map ? 2 : 1); left > 0; --left)
        skip(depth + 1);
}

} // namespace rocm_ck::host
