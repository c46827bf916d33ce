#include "support.hpp"

#include <rocm_ck/arch_properties.hpp>

#include <set>
#include <vector>

namespace rocm_ck::test {
namespace {

using enum GpuTarget;
using enum DataType;

TEST(Targets, KeepAmdsNumbers) {
    int expected = 0;
    for (const GpuTarget target :
         {gfx90a, gfx942, gfx950, gfx1100, gfx1101, gfx1102, gfx1150, gfx1151})
        EXPECT_EQ(TargetSet::bitIndex(target), expected++);
}

TEST(Targets, TableRowsMatchTheEnumAndEachOther) {
    EXPECT_STREQ(gpuTargetName(gfx90c), "gfx90c");
    EXPECT_STREQ(gpuTargetName(gfx1153), "gfx1153");
    EXPECT_STREQ(gpuTargetName(gfx10_3_generic), "gfx10-3-generic");
    EXPECT_STREQ(gpuTargetName(cpu), "cpu");
    std::set<int> machines;
    TargetSet::all().for_each([&](GpuTarget target) {
        const TargetInfo& info = targetInfo(target);
        EXPECT_EQ(findTarget(info.name), target);
        EXPECT_TRUE(machines.insert(info.elf_machine).second) << info.name;
        const TargetInfo& generic = targetInfo(findTarget(info.generic).value_or(target));
        EXPECT_EQ(generic.isGeneric(), !info.generic.empty());
        EXPECT_EQ(generic.wavefront_size, info.wavefront_size);
        EXPECT_EQ(generic.matrix, info.matrix);
        EXPECT_TRUE(info.built_by_default || generic.built_by_default) << info.name;
    });
    EXPECT_EQ(machines.size(), 32U);
}

TEST(Targets, Sets) {
    EXPECT_EQ(TargetSet::cdna(), TargetSet::family_gfx9() | gfx908);
    EXPECT_EQ(TargetSet::rdna().count(), 21);
    EXPECT_EQ(TargetSet::family_gfx11().count(), 5);
    EXPECT_FALSE((TargetSet::cdna() | TargetSet::rdna()).contains(gfx1250));
    EXPECT_TRUE(TargetSet::all().contains(gfx1250));
    EXPECT_FALSE(TargetSet::all().contains(cpu));
    EXPECT_TRUE(TargetSet::cdna().is_all_cdna());
    EXPECT_FALSE(TargetSet{}.is_all_rdna());
    EXPECT_EQ(TargetSet::family_gfx94().excluding(gfx942).single_target(), gfx950);
    EXPECT_TRUE(TargetSet::rdna().covers(gfx11_generic));
    EXPECT_FALSE(TargetSet::family_gfx11().covers(gfx11_generic));

    std::vector<GpuTarget> seen;
    TargetSet::only(gfx1151, gfx90a, gfx950).for_each([&](GpuTarget t) { seen.push_back(t); });
    EXPECT_EQ(seen, (std::vector{gfx90a, gfx950, gfx1151}));
}

TEST(Targets, NewGenericTargetsLeaveTheSetsAsTheyWere) {
    EXPECT_EQ(findTarget("gfx11-7-generic"), gfx11_7_generic);
    EXPECT_EQ(findTarget("gfx13-generic"), gfx13_generic);
    EXPECT_EQ(findTarget(targetInfo(gfx1250).generic), gfx12_5_generic);
    EXPECT_EQ(TargetSet::all().bits, 0xffffffffU);
}

TEST(Targets, SetsAreJudgedByTheMembersThatAProgramCouldKnow) {
    constexpr TargetSet kAll = TargetSet::all();
    constexpr TargetSet kCdna = TargetSet::cdna();
    constexpr TargetSet kRdna = TargetSet::rdna();
    EXPECT_TRUE(isValidWaveTile(FP8_FNUZ, 32, 32, 16, kCdna.excluding(gfx90a)));
    EXPECT_TRUE(isValidWaveTile(FP16, 16, 16, 16, kAll - kRdna));
    EXPECT_TRUE(isValidWaveTile(FP16, 16, 16, 16, kAll - kCdna));
    EXPECT_EQ((kAll - TargetSet::family_gfx11()).wavefront_size(), 64);
    EXPECT_EQ((kAll - TargetSet::family_gfx9()).wavefront_size(), 32);
    EXPECT_TRUE(kCdna.excluding(gfx90a).contains(gfx908));

    EXPECT_FALSE(isValidWaveTile(FP8_FNUZ, 32, 32, 16, TargetSet::only(gfx908, gfx942, gfx950)));
    EXPECT_FALSE(isValidWaveTile(FP8_FNUZ, 32, 32, 16, kCdna.excluding(gfx90a) | gfx908));
    EXPECT_FALSE(isValidWaveTile(FP8_FNUZ, 32, 32, 16, kCdna & TargetSet::only(gfx908, gfx942)));
    EXPECT_FALSE(isValidWaveTile(FP8_FNUZ, 32, 32, 16, kCdna - TargetSet::family_gfx9()));
    EXPECT_EQ(((kRdna - TargetSet::family_gfx11()) | cpu).wavefront_size(), 32);
}

TEST(Targets, WavefrontSize) {
    EXPECT_EQ(TargetSet::cdna().wavefront_size(), 64);
    EXPECT_EQ((TargetSet::rdna() | cpu).wavefront_size(), 32);
    EXPECT_THROW(TargetSet::all().wavefront_size(), const char*);
    EXPECT_THROW(TargetSet{}.wavefront_size(), const char*);
    EXPECT_THROW(properties(_count), const char*);
}

template <class Check>
void forEachTile(Check check) {
    for (int type = 0; type <= static_cast<int>(E8M0); ++type)
        for (const int edge : {8, 16, 32, 64})
            for (int k = 0; k <= 256; ++k)
                check(static_cast<DataType>(type), Dim3{edge, edge, k});
}

TEST(WaveTiles, GrownSetsAndCpuAcceptWhatTheOriginalMembersAccept) {
    forEachTile([](DataType type, Dim3 tile) {
        const auto valid = [&](TargetSet set) {
            return set.all_of([&](GpuTarget t) { return detail::hasWaveTile(type, tile, t); });
        };
        EXPECT_EQ(valid(TargetSet::family_gfx9()), valid(TargetSet::cdna()));
        EXPECT_EQ(valid(TargetSet::family_gfx11()), valid(TargetSet::rdna()));
        EXPECT_EQ(valid(cpu), !TargetSet::anywhere().excluding(cpu).all_of(
                                  [&](GpuTarget target) { return !valid(target); }));
    });
}

TEST(WaveTiles, Table) {
    EXPECT_TRUE(isValidWaveTile(FP32, 32, 32, 8, TargetSet::cdna()));
    EXPECT_FALSE(isValidWaveTile(FP32, 32, 32, 16, gfx942));
    EXPECT_FALSE(isValidWaveTile(FP32, 16, 16, 4, gfx1100));
    EXPECT_FALSE(isValidWaveTile(FP16, 32, 32, 8, gfx1100));
    EXPECT_FALSE(isValidWaveTile(FP16, 16, 32, 16, gfx942));
    EXPECT_FALSE(isValidWaveTile(FP8_FNUZ, 16, 16, 32, gfx90a));
    EXPECT_TRUE(isValidWaveTile(BF8_FNUZ, 32, 32, 64, TargetSet::family_gfx94()));
    EXPECT_TRUE(isValidWaveTile(FP8_OCP, 16, 16, 32, gfx950));
    EXPECT_FALSE(isValidWaveTile(FP8_OCP, 16, 16, 16, gfx1100));
    EXPECT_TRUE(isValidWaveTile(BF8_OCP, 16, 16, 128, gfx1250));
    EXPECT_FALSE(isValidWaveTile(FP16, 16, 16, 16, gfx1250));
    EXPECT_THROW(isValidWaveTile(BF8_OCP, 16, 16, 32, gfx942), const char*);
}

TEST(WaveTiles, Native) {
    EXPECT_EQ(nativeWaveTile(FP8_OCP, gfx1250), (Dim3{16, 16, 64}));
    EXPECT_EQ(nativeWaveTile(FP16, gfx1250), (Dim3{16, 16, 32}));
    EXPECT_EQ(nativeWaveTile(FP16, gfx1030), (Dim3{16, 16, 16}));
    EXPECT_EQ(nativeWaveTile(FP8_OCP, gfx942), std::nullopt);
    EXPECT_EQ(nativeFp8(gfx942), FP8_FNUZ);
    EXPECT_EQ(nativeFp8(gfx1201), FP8_OCP);
    EXPECT_EQ(nativeFp8(gfx1100), std::nullopt);
}

} // namespace
} // namespace rocm_ck::test
