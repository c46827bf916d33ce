// Reads MessagePack in place. A library that builds a tree allocates for whatever sizes a file
// claims, and takes longer than the rest of opening a pack.
#pragma once

#include "base/bytes.hpp"

#include <cstdint>

namespace rocm_ck::host {

inline constexpr int kMaxMsgpackDepth = 64;

class MsgpackReader {
public:
    enum class Type : std::uint8_t { Unsigned, String, Array, Map, Other };

    explicit MsgpackReader(Bytes bytes) : in_(bytes) {}

    Type peek() const { return MsgpackReader(*this).next().type; }
    Bytes rest() const { return in_.rest(); }

    std::uint64_t number() { return expect(Type::Unsigned, "an unsigned number").value; }
    Bytes string() { return expect(Type::String, "a string").payload; }
    void skip() { skip(0); }

    /// `visit()` must read or skip one value.
    template <class Visit>
    void forEachElement(Visit visit) {
        for (auto left = expect(Type::Array, "an array").value; left > 0; --left)
            visit();
    }

    /// `visit(key)` must read or skip one value. Pairs whose key is no string are skipped.
    template <class Visit>
    void forEachPair(Visit visit) {
        for (auto left = expect(Type::Map, "a map").value; left > 0; --left) {
            const Token key = next();
            if (key.type == Type::String) {
                visit(key.payload);
                continue;
            }
            skipContents(key, 0);
            skip();
        }
    }

private:
    struct Token {
        Type type;
        std::uint64_t value; ///< the number, or how many elements or pairs follow
        Bytes payload;
    };

    Token next();
    Token expect(Type type, const char* description);
    std::uint64_t bigEndian(unsigned size);
    void skip(int depth);
    void skipContents(const Token& token, int depth);

    ByteReader in_;
};

} // namespace rocm_ck::host
