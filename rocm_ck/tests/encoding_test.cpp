#include "random_gemm.hpp"
#include "support.hpp"

#include <rocm_ck/spec_json.hpp>

#include <map>
#include <vector>

namespace rocm_ck::test {
namespace {

constexpr std::uint64_t kSeeds = 1500;

GemmSpec randomSpec(std::uint64_t seed, std::string_view names = "ABCDEFGHIJKL") {
    RandomGemm random(seed);
    const auto made = random.spec(random.signature(names), GpuTarget::cpu);
    EXPECT_TRUE(made) << "seed " << seed << ": " << made.message();
    return made.value;
}

GemmSpec withStandardNames(GemmSpec spec) {
    Family<GemmSpec>::nameTensors(spec);
    return spec;
}

/// What a spec computes, spelled out without the encoder's help.
std::string computation(GemmSpec spec) {
    const bool preshuffled = spec.pipeline == Pipeline::Preshuffle;
    spec.block_tile = spec.block_waves = spec.wave_tile = {};
    spec.workgroup_size = spec.k_batch = spec.lds_stages = 0;
    spec.pipeline = preshuffled ? Pipeline::Preshuffle : Pipeline::V1;
    spec.pipeline_scheduler = {};
    spec.tile_partitioner = {};
    spec.store_strategy = {};
    spec.pad_m = spec.pad_n = spec.pad_k = false;
    return to_json(withStandardNames(spec));
}

TEST(Encoding, RoundTripsAndIgnoresNames) {
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
        const GemmSpec spec = randomSpec(seed);
        const auto decoded = decodeSpec<GemmSpec>(encodeSpec(spec).bytes());
        ASSERT_TRUE(decoded) << seed << ": " << decoded.message();
        ASSERT_EQ(decoded.value, withStandardNames(spec)) << seed;
        ASSERT_TRUE(checkSpec(decoded.value, GpuTarget::cpu)) << seed;
        const GemmSpec renamed = randomSpec(seed, "zyxwvutsrqpo");
        ASSERT_NE(renamed, spec);
        ASSERT_EQ(fingerprint(renamed), fingerprint(spec)) << seed;
    }
}

TEST(Encoding, HashesAreEqualExactlyWhenTheirSubjectsAre) {
    std::map<std::uint64_t, std::string> by_fingerprint;
    std::map<std::uint64_t, std::string> by_key;
    std::map<std::string, std::uint64_t> by_computation;
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
        const GemmSpec spec = withStandardNames(randomSpec(seed));
        const std::string whole = to_json(spec);
        const std::string what = computation(spec);
        ASSERT_EQ(by_fingerprint.emplace(fingerprint(spec), whole).first->second, whole);
        ASSERT_EQ(by_key.emplace(operationKey(spec), what).first->second, what);
        ASSERT_EQ(by_computation.emplace(what, operationKey(spec)).first->second,
                  operationKey(spec));
    }
    EXPECT_LT(by_key.size(), by_fingerprint.size()) << "no two specs shared a computation";
}

TEST(Encoding, ARequestFindsItsSpecsUnderOtherNames) {
    for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
        const GemmSpec spec = randomSpec(seed);
        const auto request =
            tryMakeRequest(RandomGemm(seed).signature("zyxwvutsrqpo"),
                           {spec.pipeline == Pipeline::Preshuffle, spec.preshuffle_scales});
        ASSERT_EQ(request.value.operation_key, operationKey(spec)) << seed;
    }
    EXPECT_NE(makeRequest(kHalf).operation_key, makeRequest(kHalf, {true}).operation_key);
}

TEST(Encoding, RefusesWhatANewerSchemaWrote) {
    const EncodedSpec encoded = encodeSpec(makeSpec(kHalf, kTiles, GpuTarget::gfx942));
    const auto with = [&](std::initializer_list<std::uint8_t> more) {
        std::vector<std::uint8_t> bytes(encoded.bytes().begin(), encoded.bytes().end());
        bytes.insert(bytes.end(), more);
        return decodeSpec<GemmSpec>(bytes);
    };
    EXPECT_TRUE(with({}));
    EXPECT_TRUE(refused(with({90, 1}), "does not know"));
    EXPECT_TRUE(refused(with({200, 1}), "tag 200"));
    EXPECT_TRUE(refused(with({45, 9}), "store_strategy 9"));
    EXPECT_TRUE(refused(with({46, 0}), "not canonical"));
    EXPECT_TRUE(refused(with({46}), "malformed"));
    EXPECT_TRUE(refused(decodeSpec<GemmSpec>(std::array<std::uint8_t, 1>{2}), "version (2"));
}

} // namespace
} // namespace rocm_ck::test
