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

void expectEveryDamageNoticed(const std::string& path, const Contents& contents) {
    const auto expectNoticed = [&](std::string_view damaged) {
        spit(path, damaged);
        try {
            const auto opened = Pack::open(path);
            expectRightOrDamaged(*opened, contents);
            opened->verifyLayout();
            ADD_FAILURE() << "verifying did not notice";
        } catch (const pack::PackError& error) {
            EXPECT_EQ(error.status(), ROCM_CK_DAMAGED_PACK);
        }
    };
    const std::string whole = slurp(path);
    for (std::size_t at = 0; at < whole.size() && !testing::Test::HasFailure(); ++at) {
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

enum class Form : std::uint8_t { Default, Stored, Compact };

class EachForm : public testing::TestWithParam<Form> {
protected:
    EachForm() { write(path, itemsOf(contents)); }

    /// A compact pack also gets real code, for two targets that share it.
    static Contents sample(unsigned seed) {
        Contents made = sampleContents(2, seed);
        if (GetParam() != Form::Compact)
            return made;
        const auto fixture = Pack::open(FIXTURES_DIR "/compact-2.kpack");
        for (const pack::Entry& entry : fixture->find("filter0"))
            made[{"code", entry.target == "gfx1100" ? "gfx90a:xnack+" : "gfx942"}] =
                fixture->read(entry).view();
        return made;
    }

    static void write(const std::string& to, const std::vector<pack::Item>& items,
                      unsigned threads = 0) {
        pack::writePacks({{.path = to, .stored = GetParam() == Form::Stored}}, items,
                         {std::nullopt, GetParam() == Form::Compact, threads});
    }

    Scratch scratch;
    std::string path = scratch / "sample.kpack";
    Contents contents = sample(0);
};

TEST_P(EachForm, RoundTripsAndSharesDuplicates) {
    const auto opened = Pack::open(path);
    opened->verifyLayout();
    EXPECT_EQ(readAll(*opened), contents);
    EXPECT_THAT(opened->targets(),
                testing::ElementsAre("gfx90a:xnack+", "gfx90a:xnack-", "gfx942"));
    EXPECT_FALSE(opened->find("own", "gfx90a"));
    EXPECT_TRUE(opened->findKey("no such key").empty());
    const auto placeOf = [&](const char* name) {
        const pack::Entry entry = opened->find(name).at(0);
        return std::tuple(entry.location.frame.offset, entry.streams.data.block,
                          entry.streams.data.offset);
    };
    EXPECT_EQ(placeOf("twin"), placeOf("own"));
    EXPECT_NE(placeOf("lib/k0"), placeOf("own"));
    if (GetParam() == Form::Stored) {
        const pack::Frame frame = opened->find("own").at(0).location.frame;
        EXPECT_EQ(frame.offset % pack::kStoredAlignment, 0U);
        EXPECT_EQ(slurp(path).substr(frame.offset, frame.size), contents.at({"twin", "gfx942"}));
    }
}

TEST_P(EachForm, EveryFlippedByteAndEveryTruncationIsNoticed) {
    expectEveryDamageNoticed(path, contents);
}

TEST_P(EachForm, ChangedWhileOpenGivesOldBytesOrAnError) {
    const auto opened = Pack::open(path);
    const std::string whole = slurp(path);
    // The same names and sizes with other bytes, so that everything lies where it did.
    write(scratch / "other.kpack", itemsOf(sample(7)));
    spit(path, slurp(scratch / "other.kpack"));
    expectRightOrDamaged(*opened, contents);
    spit(path, whole.substr(0, 100));
    expectRightOrDamaged(*opened, contents);
    spit(path, whole);
    std::filesystem::rename(scratch / "other.kpack", path);
    EXPECT_EQ(readAll(*opened), contents);
}

TEST_P(EachForm, BytesDependOnNeitherOrderNorThreads) {
    const Contents many = readAll(*Pack::open(FIXTURES_DIR "/compact-2.kpack"));
    write(path, itemsOf(many));
    for (const unsigned threads : {1U, 7U}) {
        std::vector<pack::Item> items = itemsOf(many);
        items.push_back(items[3]);
        std::ranges::shuffle(items, std::mt19937(threads));
        write(scratch / "again", items, threads);
        EXPECT_TRUE(slurp(scratch / "again") == slurp(path));
    }
}

TEST_P(EachForm, AFailureLeavesTheOldFile) {
    const std::string before = slurp(path);
    std::vector<pack::Item> items = itemsOf(contents);
    items.push_back(itemsOf({{{"own", "gfx90a:xnack+"}, "different"}})[0]);
    items.back().origin = "elsewhere";
    EXPECT_THAT([&] { write(path, items); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("elsewhere and made up")));
    EXPECT_TRUE(slurp(path) == before);
    EXPECT_EQ(listDirectory(scratch.path()).size(), 1U);
}

std::string nameOfForm(const testing::TestParamInfo<Form>& test) {
    return std::vector{"Default", "Stored", "Compact"}[test.index];
}

INSTANTIATE_TEST_SUITE_P(Pack, EachForm,
                         testing::Values(Form::Default, Form::Stored, Form::Compact), nameOfForm);

// Never regenerate the fixtures: they stand for the packs that users have installed.
TEST(Pack, FixturesOfVersion1StillReadAndNoticeDamage) {
    const Scratch scratch;
    for (const bool compact : {false, true}) {
        const Contents contents = sampleContents(compact ? 12 : 2);
        spit(scratch / "p",
             slurp(cat(FIXTURES_DIR, compact ? "/compact" : "/default", "-1.kpack")));
        const auto opened = Pack::open(scratch / "p");
        opened->verifyLayout();
        EXPECT_EQ(readAll(*opened), contents);
        EXPECT_EQ(opened->findKey("key of own").size(), 2U);
        std::set<pack::Coding> codings;
        for (const pack::Entry& entry : opened->entries())
            codings.insert(entry.location.coding);
        using enum pack::Coding;
        EXPECT_EQ(codings, (compact ? std::set{Dictionary, Delta} : std::set{Plain}));
        expectEveryDamageNoticed(scratch / "p", contents);
    }
}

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

TEST(Pack, TheWriterKeepsToTheLimits) {
    const Scratch scratch;
    for (const std::string& name : {std::string(4097, 'n'), std::string("\xff"), std::string()})
        EXPECT_THROW(writeSample(scratch / "p", {{{name, "t"}, "x"}}, false), Error);
    writeSample(scratch / "p", {{{std::string(4096, 'n'), "t"}, "x"}}, false);
    EXPECT_EQ(Pack::open(scratch / "p")->entries().size(), 1U);
}

} // namespace
} // namespace rocm_ck::test
