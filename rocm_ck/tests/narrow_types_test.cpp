#include <rocm_ck/narrow_types.hpp>

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace rocm_ck {
namespace {

using enum DataType;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Each format as its standard states it, apart from the code under test.
struct Format {
    DataType type;
    int mantissa_bits;
    int bias;
    float largest;
    int nans;
    int infinities;
};

class NarrowFloat : public testing::TestWithParam<Format> {
protected:
    static float decode(int bits) {
        return decodeNarrow(GetParam().type, static_cast<std::uint16_t>(bits));
    }
    static int encode(float value) { return encodeNarrow(GetParam().type, value); }
    static int signBit() { return 1 << (dataTypeBits(GetParam().type) - 1); }
};

TEST_P(NarrowFloat, EveryPatternDecodesByTheFormulaAndEncodesBack) {
    const Format& format = GetParam();
    int nans = 0;
    int infinities = 0;
    float largest = 0;
    for (int bits = 0; bits < 2 * signBit(); ++bits) {
        const float value = decode(bits);
        if (std::isnan(value)) {
            ++nans;
            ASSERT_TRUE(std::isnan(decode(encode(value))));
            continue;
        }
        ASSERT_EQ(encode(value), bits);
        if (std::isinf(value)) {
            ++infinities;
            continue;
        }
        const int exponent = (bits % signBit()) >> format.mantissa_bits;
        const double fraction =
            std::ldexp(bits % (1 << format.mantissa_bits), -format.mantissa_bits);
        const double magnitude = exponent == 0 ? std::ldexp(fraction, 1 - format.bias)
                                               : std::ldexp(1 + fraction, exponent - format.bias);
        ASSERT_EQ(value, bits >= signBit() ? -magnitude : magnitude) << bits;
        largest = std::max(largest, value);
    }
    EXPECT_EQ(nans, format.nans);
    EXPECT_EQ(infinities, format.infinities);
    EXPECT_EQ(largest, format.largest);
}

TEST_P(NarrowFloat, RoundsToNearestAndTiesToEvenBetweenAllNeighbours) {
    for (int bits = 0; decode(bits) < GetParam().largest; ++bits) {
        const auto middle = static_cast<float>((double{decode(bits)} + decode(bits + 1)) / 2);
        ASSERT_EQ(encode(middle), bits + bits % 2);
        ASSERT_EQ(encode(std::nextafter(middle, 0.0F)), bits);
        ASSERT_EQ(encode(std::nextafter(middle, kInfinity)), bits + 1);
    }
}

TEST_P(NarrowFloat, Overflow) {
    const bool saturates = dataTypeBits(GetParam().type) <= 8;
    EXPECT_EQ(decode(encode(-std::numeric_limits<float>::max())),
              saturates ? -GetParam().largest : -kInfinity);
    EXPECT_EQ(decode(encode(-1e-44F)), 0);
}

INSTANTIATE_TEST_SUITE_P(
    All, NarrowFloat,
    testing::Values(Format{FP16, 10, 15, 65504, 2046, 2}, Format{BF16, 7, 127, 0x1.fep127F, 254, 2},
                    Format{FP8_FNUZ, 3, 8, 240, 1, 0}, Format{BF8_FNUZ, 2, 16, 57344, 1, 0},
                    Format{FP8_OCP, 3, 7, 448, 2, 0}, Format{BF8_OCP, 2, 15, 57344, 6, 2},
                    Format{FP4, 1, 1, 6, 0, 0}),
    [](const auto& test) { return dataTypeName(test.param.type); });

TEST(NarrowTypes, E8M0) {
    for (std::uint16_t bits = 0; bits < 255; ++bits) {
        const float value = std::ldexp(1.0F, bits - 127);
        EXPECT_EQ(decodeNarrow(E8M0, bits), value);
        EXPECT_EQ(encodeNarrow(E8M0, value * 1.4F), bits);
        EXPECT_EQ(encodeNarrow(E8M0, value * 0.8F), bits);
    }
    EXPECT_TRUE(std::isnan(decodeNarrow(E8M0, 255)));
    EXPECT_EQ(encodeNarrow(E8M0, -1), 255);
    EXPECT_EQ(encodeNarrow(E8M0, 0), 0);
}

TEST(NarrowTypes, I4) {
    for (std::uint16_t bits = 0; bits < 16; ++bits) {
        const auto value = static_cast<float>(bits < 8 ? bits : bits - 16);
        EXPECT_EQ(decodeNarrow(I4, bits), value);
        EXPECT_EQ(encodeNarrow(I4, value + 0.4F), bits);
    }
    EXPECT_EQ(encodeNarrow(I4, 2.5F), 2);
    EXPECT_EQ(encodeNarrow(I4, 1e9F), 7);
    EXPECT_EQ(encodeNarrow(I4, -kInfinity), 8);
    EXPECT_THROW(encodeNarrow(FP32, 1), const char*);
}

} // namespace
} // namespace rocm_ck
