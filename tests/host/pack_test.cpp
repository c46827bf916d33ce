#include "pack/pack.hpp"
#include "support/sample_items.hpp"
#include "support/scratch.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

namespace rocm_ck::test {
namespace {

using namespace host;
using pack::Pack;

Contents readAll(const Pack& opened) {
    Contents contents;
    for (const pack::Entry& entry : opened.entries())
        contents[{entry.name, entry.target}] = opened.read(entry).view();
    return contents;
}

/// Each read must give the right answer, or say that the pack is damaged.
void expectRightOrDamaged(const Pack& opened, const Contents& contents) {
    for (const auto& [key, bytes] : contents)
        try {
            const std::optional<pack::Entry> entry = opened.find(key.first, key.second);
            ASSERT_TRUE(entry) << key.first << " was not found";
            ASSERT_EQ(opened.read(entry.value_or(pack::Entry{})).view(), bytes);
            ASSERT_EQ(opened.findKey("key of " + key.first).at(0).value, key.first);
        } catch (const pack::PackError& error) {
            ASSERT_EQ(error.status(), ROCM_CK_DAMAGED_PACK);
        }
}

class EitherKind : public testing::TestWithParam<bool> {
protected:
    EitherKind() { writeSample(path, contents, GetParam()); }

    void expectNoticed(std::string_view damaged) const {
        spit(path, damaged);
        try {
            const auto opened = Pack::open(path);
            expectRightOrDamaged(*opened, contents);
            opened->verifyLayout();
            ADD_FAILURE() << "verifying did not notice";
        } catch (const pack::PackError& error) {
            EXPECT_EQ(error.status(), ROCM_CK_DAMAGED_PACK);
        }
    }

    Scratch scratch;
    std::string path = scratch / "sample.kpack";
    Contents contents = sampleContents(GetParam() ? 12 : 2);
};

TEST_P(EitherKind, RoundTripsAndSharesDuplicates) {
    const auto opened = Pack::open(path);
    opened->verifyLayout();
    EXPECT_EQ(readAll(*opened), contents);
    EXPECT_THAT(opened->targets(),
                testing::ElementsAre("gfx90a:xnack+", "gfx90a:xnack-", "gfx942"));
    EXPECT_FALSE(opened->find("own", "gfx90a"));
    EXPECT_TRUE(opened->findKey("no such key").empty());
    EXPECT_EQ(opened->find("twin")[0].location.frame.offset,
              opened->find("own")[0].location.frame.offset);
    std::set<pack::Coding> codings;
    for (const pack::Entry& entry : opened->entries())
        codings.insert(entry.location.coding);
    using enum pack::Coding;
    EXPECT_EQ(codings, (GetParam() ? std::set{Dictionary, Delta} : std::set{Plain}));
}

TEST_P(EitherKind, EveryFlippedByteAndEveryTruncationIsNoticed) {
    const std::string whole = slurp(path);
    for (std::size_t at = 0; at < whole.size() && !HasFailure(); ++at) {
        SCOPED_TRACE(at);
        for (const int mask : {0xff, 1 << at % 8}) {
            std::string flipped = whole;
            flipped[at] = static_cast<char>(flipped[at] ^ mask);
            expectNoticed(flipped);
        }
        expectNoticed(whole.substr(0, at));
    }
    expectNoticed(whole + "x");
}

TEST_P(EitherKind, ChangedWhileOpenGivesOldBytesOrAnError) {
    const auto opened = Pack::open(path);
    const std::string whole = slurp(path);
    // The same names and sizes with other bytes, so that everything lies where it did.
    writeSample(scratch / "other.kpack", sampleContents(GetParam() ? 12 : 2, 7), GetParam());
    spit(path, slurp(scratch / "other.kpack"));
    expectRightOrDamaged(*opened, contents);
    spit(path, whole.substr(0, 100));
    expectRightOrDamaged(*opened, contents);
    spit(path, whole);
    std::filesystem::rename(scratch / "other.kpack", path);
    EXPECT_EQ(readAll(*opened), contents);
}

TEST_P(EitherKind, BytesDependOnNeitherOrderNorThreads) {
    const Contents many = sampleContents(60);
    writeSample(path, many, GetParam());
    for (const unsigned threads : {1U, 7U}) {
        std::vector<pack::Item> items = itemsOf(many);
        items.push_back(items[3]);
        std::ranges::shuffle(items, std::mt19937(threads));
        pack::writePacks({{scratch / "again"}}, items, {std::nullopt, GetParam(), threads});
        EXPECT_TRUE(slurp(scratch / "again") == slurp(path));
    }
}

TEST_P(EitherKind, AFailureLeavesTheOldFile) {
    const std::string before = slurp(path);
    std::vector<pack::Item> items = itemsOf(contents);
    items.push_back(itemsOf({{{"own", "gfx90a:xnack+"}, "different"}})[0]);
    items.back().origin = "elsewhere";
    EXPECT_THAT([&] { pack::writePacks({{path}}, items, {std::nullopt, GetParam()}); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("elsewhere and made up")));
    EXPECT_TRUE(slurp(path) == before);
    EXPECT_EQ(listDirectory(scratch.path()).size(), 1U);
}

// Never regenerate these files: they stand for the packs that users have installed.
TEST_P(EitherKind, FixturesOfEveryFormatVersionStillRead) {
    const auto opened =
        Pack::open(cat(FIXTURES_DIR, GetParam() ? "/compact" : "/default", "-1.kpack"));
    opened->verifyLayout();
    EXPECT_EQ(readAll(*opened), contents);
    EXPECT_EQ(opened->findKey("key of own").size(), 2U);
}

INSTANTIATE_TEST_SUITE_P(Pack, EitherKind, testing::Bool(),
                         [](const auto& test) { return test.param ? "Compact" : "Default"; });

TEST(Pack, WithoutItsIndexAPackReadsThroughItsToc) {
    const Scratch scratch;
    const Contents contents = sampleContents(40);
    writeSample(scratch / "p", contents, false);
    std::string bytes = slurp(scratch / "p").replace(16, 48, 48, '\0');
    spit(scratch / "p", bytes.replace(bytes.rfind("rocm_ck_index"), 1, "x"));
    const auto opened = Pack::open(scratch / "p");
    EXPECT_EQ(opened->kind(), Pack::Kind::Foreign);
    for (const auto& [key, object] : contents)
        EXPECT_EQ(opened->read(opened->find(key.first, key.second).value_or(pack::Entry{})).view(),
                  object);
    EXPECT_EQ(readAll(*opened), contents);
    spit(scratch / "p", bytes + "longer");
    EXPECT_THROW(readAll(*opened), pack::PackError);
}

TEST(Pack, DeltasNeverChain) {
    const Scratch scratch;
    const std::string base = noise(500, 1);
    const Contents contents = {{{"a", "t1"}, base},
                               {{"a", "t2"}, base + "x"},
                               {{"b", "t1"}, base + "x"},
                               {{"b", "t2"}, base + "xy"},
                               {{"empty", "t1"}, ""}};
    writeSample(scratch / "p", contents, true);
    EXPECT_EQ(readAll(*Pack::open(scratch / "p")), contents);
}

TEST(Pack, TheWriterKeepsToTheLimits) {
    const Scratch scratch;
    for (const std::string& name : {std::string(4097, 'n'), std::string("\xff"), std::string()})
        EXPECT_THROW(writeSample(scratch / "p", {{{name, "t"}, "x"}}, false), Error);
    writeSample(scratch / "p", {{{std::string(4096, 'n'), "t"}, "x"}}, false);
    EXPECT_EQ(Pack::open(scratch / "p")->entries().size(), 1U);
}

} // namespace
} // namespace rocm_ck::test
