// What blocks share, and what that may cost a reader.
#include "compact/made_up_code.hpp"
#include "pack/block_cache.hpp"
#include "pack/block_planner.hpp"
#include "pack/compress.hpp"
#include "pack/pack.hpp"
#include "pack/pack_builder.hpp"
#include "pack/table_writer.hpp"
#include "support/sample_items.hpp"
#include "support/scratch.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>
#include <span>
#include <thread>

namespace rocm_ck::test {
namespace {

using namespace host;
using namespace pack;

class Compact : public testing::Test {
protected:
    /// Returns the pack's size.
    std::uint64_t roundTrip(const Contents& contents) const {
        writeSample(path, contents, true);
        const auto opened = Pack::open(path);
        std::vector<Entry> entries = opened->entries();
        EXPECT_EQ(entries.size(), contents.size());
        const auto readAll = [&](unsigned seed) {
            std::vector<Entry> shuffled = entries;
            std::ranges::shuffle(shuffled, std::mt19937(seed));
            for (const Entry& entry : shuffled)
                EXPECT_TRUE(opened->read(entry).view() == contents.at({entry.name, entry.target}))
                    << entry.name;
        };
        const std::jthread other(readAll, 1);
        readAll(2);
        return opened->file().size();
    }

    Scratch scratch;
    std::string path = scratch / "sample.kpack";
};

TEST_F(Compact, StreamsOfEverySizeComeBack) {
    Contents contents;
    for (const std::size_t size : {0, 1, 3, 65'535, 65'536, 1 << 20, (1 << 20) + 1, 4'300'003}) {
        const std::string code = madeUpCode(std::min<std::size_t>(size, 40'000) / 4 + 1, 1);
        std::string bytes;
        while (bytes.size() < size)
            bytes += cat(bytes.size() * 1000 + 1000, code).substr(0, size - bytes.size());
        contents[{cat("plain", size), "t"}] = bytes;
        contents[{cat("code", size), "t"}] = objectAround(bytes);
    }
    roundTrip(contents);
    EXPECT_EQ(listDirectory(scratch.path()).size(), 1U);
}

TEST_F(Compact, SiblingsAndRepeatedKernelsCostLittle) {
    Contents contents;
    for (unsigned family = 0; family < 4; ++family)
        contents[{cat("k", family), "gfx9990"}] = objectAround(madeUpCode(30'000, family));
    const std::uint64_t one = roundTrip(contents);
    // Under names that have nothing to do with those of their twins.
    for (unsigned family = 0; family < 4; ++family) {
        contents[{cat("a", 7 - family), "gfx9991"}] = objectAround(madeUpCode(30'000, family, 1));
        contents[{cat("z", family), "gfx9990"}] =
            objectAround(noise(256, family) + madeUpCode(30'000, family));
    }
    // Three times the code.
    EXPECT_LT(roundTrip(contents), one * 7 / 4);
}

TEST_F(Compact, ManyEntriesKeepTheirKeys) {
    const Contents contents = sampleContents(3000);
    roundTrip(contents);
    const auto opened = Pack::open(path);
    EXPECT_EQ(opened->keys().size(), contents.size());
    for (const KeyRecord& record : opened->keys()) {
        EXPECT_EQ(record.key, "key of " + record.name);
        EXPECT_TRUE(contents.contains({record.name, record.target}));
    }
}

TEST_F(Compact, ClosingAPackFreesItsBlocks) {
    writeSample(path, sampleContents(100), true);
    auto opened = Pack::open(path);
    EXPECT_EQ(BlockCache::bytesHeld(), 0U);
    opened->read(opened->find("own").at(0));
    EXPECT_GT(BlockCache::bytesHeld(), 0U);
    opened.reset();
    EXPECT_EQ(BlockCache::bytesHeld(), 0U);
}

TEST(BlockCache, DropsWhatWasUsedLongestAgoInAnyPack) {
    const BlockCache one;
    const BlockCache other;
    for (std::uint64_t key = 0; key < 10; ++key) {
        (key % 2 == 0 ? one : other).keep(key, std::make_shared<int>(), kCacheBytes / 5);
        EXPECT_TRUE(one.find(0));
        EXPECT_LE(BlockCache::bytesHeld(), kCacheBytes);
    }
    EXPECT_FALSE(other.find(0));
    EXPECT_FALSE(other.find(5));
    EXPECT_TRUE(other.find(9));
}

// A gigabyte of blocks that would each like to lean on the one before.
TEST(BlockPlanner, KeepsReadsShortAndWhatIsSharedWithinTheCache) {
    constexpr std::uint64_t kSize = 1 << 20;
    std::vector<PlannedBlock> blocks(1024);
    for (std::uint32_t i = 0; i < blocks.size(); ++i) {
        blocks[i].kind = Block::Kind::Code;
        blocks[i].frame.size = blocks[i].stream_size = kSize;
        blocks[i].first_piece = i;
    }
    BlockPlanner planner(blocks, 1);
    std::mt19937_64 random(1);
    Fingerprints prints(200);
    for (std::uint32_t i = 0; i < blocks.size(); ++i) {
        std::rotate(prints.begin(), prints.begin() + 20, prints.end());
        std::generate_n(prints.begin(), i == 0 ? prints.size() : 20, std::ref(random));
        planner.plan(i, prints);
    }
    std::vector<std::set<std::uint64_t>> needs(blocks.size());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        for (const std::uint64_t base : blocks[i].bases) {
            needs[i].insert(base);
            needs[i].insert(needs[base].begin(), needs[base].end());
        }
        EXPECT_LE(needs[i].size() * kSize, 22U << 20);
        EXPECT_LE(std::ranges::count_if(needs[i], [&](auto base) { return !blocks[base].shared; }),
                  1);
    }
    EXPECT_LE(std::ranges::count(blocks, true, &Block::shared) * kSize, kCacheBytes);
    const std::span last_tenth = std::span(blocks).last(100);
    EXPECT_GT(std::ranges::count(last_tenth, true, &Block::shared), 5);
    EXPECT_LT(std::ranges::count_if(last_tenth, [](const Block& of) { return of.bases.empty(); }),
              30);
}

/// Packs with right checksums around false claims.
class Forged : public Compact {
protected:
    /// Every block has the same few stored bytes, which decode to `actual` zeros.
    void expectRefused(const char* message, const Stream& stream, std::vector<Block> blocks,
                       std::size_t actual = 16) const {
        PackFile file(path);
        const Frame stored = file.appendFrame(compressBare(std::string(actual, '\0'), 1), 0);
        TableWriter table;
        for (std::size_t i = 0; i < blocks.size(); ++i) {
            blocks[i].frame = {stored.offset, stored.stored_size, blocks[i].frame.size,
                               stored.checksum};
            table.add(blockKey(i), encodeBlock(i, blocks[i]));
        }
        std::string entry(1, '\0');
        putVarint(entry, stream.size);
        putStreams(entry, {false, stream, {}});
        TableWriter entries(1000);
        entries.add("k", entry);
        const auto write = [&](Bytes bytes) { file.append(bytes); };
        Root root;
        root.entry_count = 1;
        root.targets = {"t"};
        root.entries = entries.write(file.size(), 0, write);
        root.keys = TableWriter(1000).write(file.size(), 1, write);
        root.blocks = table.write(file.size(), blockTableSeed(0), write);
        file.finish(file.appendRoot(root, kVersionCompact), blocks.size());
        file.output().commit();
        const auto opened = Pack::open(path);
        EXPECT_THAT([&] { opened->read(opened->find("k").at(0)); },
                    testing::ThrowsMessage<PackError>(testing::HasSubstr(message)));
    }

    static Block block(std::uint64_t size, std::vector<std::uint64_t> bases = {}) {
        return {Block::Kind::Data, false, {0, 0, size, 0}, 0, std::move(bases)};
    }

    static std::vector<Block> chain(std::size_t length, std::uint64_t size) {
        std::vector<Block> blocks{block(size)};
        while (blocks.size() < length)
            blocks.push_back(block(size, {blocks.size() - 1}));
        return blocks;
    }
};

TEST_F(Forged, ClaimsBeyondTheLimitsAreRefused) {
    expectRefused("bytes in an object exceed", {0, 0, kMaxObjectSize + 1}, {block(16)});
    expectRefused("bytes in a block exceed", {0, 0, 16}, {block(kMaxBlockSize + 1)});
    expectRefused("bases of a block exceed", {1, 0, 16},
                  {block(16), block(16, std::vector<std::uint64_t>(kMaxBases + 1))});
    expectRefused("blocks of bases exceed", {kMaxNeededBlocks + 1, 0, 16},
                  chain(kMaxNeededBlocks + 2, 16));
    expectRefused("bytes of bases exceed", {17, 0, 16}, chain(18, kMaxBlockSize));
    expectRefused("bytes of bases exceed", {1, 0, 16},
                  {block(kMaxBlockSize), block(16, {0, 0, 0, 0, 0})}, kMaxBlockSize);
}

TEST_F(Forged, BlocksThatDoNotFitTogetherAreRefused) {
    expectRefused("does not come before", {0, 0, 16}, {block(16, {0})});
    expectRefused("does not come before", {0, 0, 16}, {block(16, {1}), block(16, {0})});
    expectRefused("no block 1", {1, 0, 16}, {block(16)});
    expectRefused("does not fit", {0, 1, 16}, {block(16), block(16)});
    expectRefused("does not fit", {0, 0, kMaxObjectSize}, {block(16), block(16)});
    expectRefused("decodes to 16 bytes, not 20", {0, 0, 20}, {block(20)});
    expectRefused("is not a model", {0, 0, 16}, {{Block::Kind::Code, false, {0, 0, 16, 0}, 0, {}}});
}

} // namespace
} // namespace rocm_ck::test
