// The coder of machine code, and the streams of ELF files.
#include "compact/made_up_code.hpp"
#include "pack/code_parser.hpp"
#include "pack/compress.hpp"
#include "pack/elf_streams.hpp"
#include "pack/elf_streams_writer.hpp"
#include "pack/pack.hpp"
#include "support/sample_items.hpp"

#include <gmock/gmock.h>

namespace rocm_ck::test {
namespace {

using namespace host;
using namespace pack;
using code::Symbol;

struct Coded {
    explicit Coded(const std::vector<Symbol>& symbols)
        : model(fitted(symbols)), stored(code::encode(model, symbols)) {}

    static std::string fitted(const std::vector<Symbol>& symbols) {
        code::Statistics statistics;
        statistics.add(symbols);
        return code::fitModel(statistics);
    }

    std::string decode(std::size_t size, const std::vector<Bytes>& bases = {}) const {
        std::string out(size, '\0');
        code::decode(model, stored, bases, out);
        return out;
    }

    code::Model model;
    std::string stored;
};

std::vector<Symbol> symbolsOf(Bytes block, const std::vector<Bytes>& bases = {}) {
    return code::parse(bases, block, code::Prices(code::Statistics()));
}

/// A real code object, as clang and lld make them.
std::string realObject() {
    const auto fixture = Pack::open(FIXTURES_DIR "/compact-2.kpack");
    return std::string(fixture->read(fixture->find("filter0").at(0)).view());
}

TEST(Code, AnyWordsComeBack) {
    std::vector<std::string> blocks = {std::string(400'000, '\0'), std::string(8192, '\xff'),
                                       noise(20'000, 1)};
    for (const std::size_t words : {1, 2, 15, 16, 17, 1023, 1024, 1025, 70'000})
        blocks.push_back(madeUpCode(words, static_cast<unsigned>(words)));
    for (const std::string& block : blocks)
        EXPECT_TRUE(Coded(symbolsOf(block)).decode(block.size()) == block) << block.size();
}

TEST(Code, CopiesCrossFromOneBaseToTheNext) {
    const std::string first = noise(4096, 1);
    const std::string second = noise(5000, 2);
    const std::vector<Bytes> bases = {first, "", second, Bytes(first).substr(0, 4)};
    const std::string block = first + second + std::string(4000, '\0') + second.substr(400);
    const Coded coded(symbolsOf(block, bases));
    EXPECT_TRUE(coded.decode(block.size(), bases) == block);
    EXPECT_LT(coded.stored.size(), 40U);
}

TEST(Code, PatchesMakeItSmallerThanZstdDoes) {
    const std::string block = madeUpCode(100'000, 1);
    EXPECT_LT(Coded(symbolsOf(block)).stored.size(), compress(block, 19).size());
}

TEST(Code, SpreadingAWordLosesNothing) {
    std::mt19937 random(1);
    for (code::Word head = 0; head < 256; ++head)
        for (int i = 0; i < 1000; ++i) {
            const code::Word word = random();
            ASSERT_EQ(code::gather(code::spread(word, head << 24), head << 24), word);
        }
}

TEST(Code, ImpossibleTokensAreRefused) {
    using namespace code;
    const auto operation = [](unsigned symbol, unsigned state = kSame) {
        return Symbol::modelled(contextAt(state, 0), symbol);
    };
    const auto copy = [&](Source source, unsigned length, unsigned state = kSame) {
        return operation(kCopy + source * kLengthClasses + length, state);
    };
    const auto from = [](Source source, unsigned length, unsigned symbol) {
        return Symbol::modelled(sourceContext(source, kSame, length), symbol);
    };
    const auto far = [&](unsigned length, std::uint32_t distance) {
        const unsigned of = Distances::classOf(distance);
        return std::vector{
            copy(kFar, length), from(kFar, length, of),
            Symbol::plain(Distances::extraBits(of),
                          distance - static_cast<std::uint32_t>(Distances::lowest(of)))};
    };
    std::vector<Symbol> stride = far(1, 600);
    stride.push_back(operation(kStride, kFar));
    EXPECT_EQ(Coded(far(2, kPageWords - kMaxLag)).decode(8), std::string(8, '\0'));
    const std::vector<std::pair<std::vector<Symbol>, const char*>> cases = {
        {far(2, kPageWords - kMaxLag + 1), "before its history"},
        {stride, "before its history"},
        {{copy(kNear, 2), from(kNear, 2, kNearReach - 1)}, "before its history"},
        {{copy(kRecent, 2), from(kRecent, 2, 8)}, "impossible copy"},
        {{copy(kSame, 3)}, "impossible copy"},
        {{copy(kSame, 0), copy(kSame, 0, kAfterSeek)}, "impossible copy"},
        {{operation(kOperations)}, "unknown operation"},
        {{copy(kSame, 2), Symbol::plain(5, 1)}, "does not end"}};
    for (const auto& each : cases)
        EXPECT_THAT([&] { Coded(each.first).decode(8); },
                    testing::ThrowsMessage<Malformed>(testing::HasSubstr(each.second)));
}

TEST(Code, EveryTruncationOfAModelIsRefused) {
    const std::string whole = Coded::fitted(symbolsOf(madeUpCode(100, 1)));
    for (std::size_t size = 0; size < whole.size(); size += size < code::kContexts ? 97 : 1)
        EXPECT_THROW(code::Model{Bytes(whole).substr(0, size)}, Malformed) << size;
    EXPECT_THROW(code::Model{whole + '\0'}, Malformed);
}

TEST(ElfStreams, WhatLldDerivesIsLeftOut) {
    const std::string object = realObject();
    const elf::Streams streams = elf::takeApart(object).value_or(elf::Streams{});
    EXPECT_EQ(ByteReader(streams.data).varint(), (1U << elf::kParts) - 1);
    // The kernel's name is in the file six times.
    const std::size_t name = streams.data.find("_Z6filter");
    ASSERT_NE(name, std::string::npos);
    EXPECT_EQ(streams.data.find("_Z6filter", name + 1), std::string::npos);
}

TEST(ElfStreams, AFileWithAnyByteChangedComesBackOrStaysWhole) {
    const std::string object = realObject();
    std::size_t taken_apart = 0;
    for (std::size_t at = 0; at < object.size(); ++at) {
        std::string changed = object;
        changed[at] = static_cast<char>(changed[at] ^ 1 << at % 7);
        const std::optional<elf::Streams> streams = elf::takeApart(changed);
        if (!streams)
            continue;
        ++taken_apart;
        // Filled with something else than the writer's own check is, to find bytes that nothing
        // sets.
        std::string joined(changed.size(), 'x');
        std::ranges::copy(streams->code, elf::join(streams->data, joined).begin());
        ASSERT_TRUE(joined == changed) << at;
    }
    EXPECT_GT(taken_apart, object.size() * 9 / 10);
}

} // namespace
} // namespace rocm_ck::test
