#include <rocm_ck/ops/gemm/preshuffle.hpp>

#include <gtest/gtest.h>

#include <limits>
#include <vector>

namespace rocm_ck {
namespace {

using enum DataType;
using Bytes = std::vector<std::byte>;

constexpr std::byte kStale{0xee};
constexpr index_t kLongest = std::numeric_limits<index_t>::max();

static_assert(tryPreshuffledWeightBytes(FP16, 8, 16).value == 256);
static_assert(tryPreshuffledWeightBytes(FP16, 9, 17).value == 1024);
static_assert(tryPreshuffledWeightBytes(I4, 33, 1).value == 512);
static_assert(tryPreshuffledWeightBytes(FP16, 1 << 16, 1 << 16).value == std::size_t{1} << 33);
static_assert(tryPreshuffledScaleBytes(FP32, 17, 3).value == 384);

/// Never zero, so that it differs from padding, and with no short period.
Bytes pattern(int size) {
    Bytes bytes;
    for (int i = 0; i < size; ++i)
        bytes.push_back(static_cast<std::byte>(1 + i * 7 % 251));
    return bytes;
}

void expectRefusal(const Verdict& verdict, std::string_view words) {
    EXPECT_NE(verdict.message().find(words), std::string_view::npos)
        << "'" << verdict.message() << "' lacks '" << words << "'";
}

void expectWeightLayout(DataType dtype, int k, int n, int stride) {
    SCOPED_TRACE(testing::Message() << enumName(dtype) << " " << k << "x" << n << " by " << stride);
    const int bits = dataTypeBits(dtype);
    const int column_bytes = (k * bits + 7) / 8;
    const int pieces = (column_bytes + 15) / 16;
    const Bytes source = pattern((n - 1) * stride * bits / 8 + column_bytes);
    Bytes expected(static_cast<std::size_t>((n + 15) / 16 * 16 * pieces * 16));
    for (int column = 0; column < n; ++column)
        for (int b = 0; b < column_bytes; ++b)
            detail::at(expected,
                       ((column / 16 * pieces + b / 16) * 16 + column % 16) * 16 + b % 16) =
                detail::at(source, column * stride * bits / 8 + b) &
                (8 * (b + 1) > k * bits ? std::byte{0x0f} : std::byte{0xff});

    Bytes shuffled(tryPreshuffledWeightBytes(dtype, k, n).value, kStale);
    EXPECT_EQ(preshuffleWeights(dtype, k, n, stride, source, shuffled).message(), "");
    EXPECT_EQ(shuffled, expected);
}

TEST(Preshuffle, WeightsLieWhereTheManualSays) {
    for (const DataType dtype : {FP32, BF16, FP8_OCP, I4, FP4})
        for (const int k : {0, 1, 31, 32, 70})
            for (const int n : {1, 16, 37})
                for (const int gap : {0, 6})
                    expectWeightLayout(dtype, k, n, k + k % 2 + gap);
}

TEST(Preshuffle, ScalesLieWhereTheManualSays) {
    constexpr int kBlocks = 19;
    constexpr int kGroups = 5;
    for (const DataType dtype : {FP32, FP16, E8M0})
        for (const auto& [by_block, by_group] : {std::pair{5, 1}, {1, 19}, {2, 41}, {0, 1}}) {
            const int size = dataTypeBits(dtype) / 8;
            const Bytes source =
                pattern(((kBlocks - 1) * by_block + (kGroups - 1) * by_group + 1) * size);
            Bytes expected(static_cast<std::size_t>(32 * kGroups * size));
            for (int r = 0; r < kBlocks; ++r)
                for (int g = 0; g < kGroups; ++g)
                    for (int b = 0; b < size; ++b)
                        detail::at(expected, ((r / 16 * kGroups + g) * 16 + r % 16) * size + b) =
                            detail::at(source, (r * by_block + g * by_group) * size + b);

            Bytes shuffled(tryPreshuffledScaleBytes(dtype, kBlocks, kGroups).value, kStale);
            EXPECT_TRUE(
                preshuffleScales(dtype, kBlocks, kGroups, by_block, by_group, source, shuffled));
            EXPECT_EQ(shuffled, expected) << enumName(dtype) << " " << by_block << " " << by_group;
        }
}

TEST(Preshuffle, TakesEmptyTensors) {
    EXPECT_TRUE(preshuffleWeights(FP16, 8, 0, 8, {}, {}));
    EXPECT_TRUE(preshuffleWeights(FP16, 0, 8, 32, {}, {}));
    EXPECT_TRUE(preshuffleScales(FP32, 8, 0, 1, 8, {}, {}));
}

TEST(Preshuffle, RefusesBadWeightsAndWritesNothing) {
    const Bytes source = pattern(32);
    Bytes out(256, kStale);
    expectRefusal(preshuffleWeights(FP16, -1, 2, 8, source, out), "negative (-1 and 2)");
    expectRefusal(preshuffleWeights(DataType{200}, 8, 2, 8, source, out), "not declared (200)");
    expectRefusal(preshuffleWeights(FP64, kLongest, kLongest, kLongest, source, out), "too large");
    expectRefusal(preshuffleWeights(FP16, 8, 2, -8, source, out), "stride is negative");
    expectRefusal(preshuffleWeights(FP16, 8, 2, long_index_t{1} << 62, source, out), "too large");
    expectRefusal(preshuffleWeights(FP16, 8, 2, 7, source, out), "less than K (7 and 8)");
    expectRefusal(preshuffleWeights(I4, 7, 2, 7, source, out), "even stride (7)");
    expectRefusal(preshuffleWeights(FP16, 8, 2, 9, source, out), "too small for its lengths and "
                                                                 "strides (32 bytes, not 34)");
    expectRefusal(preshuffleWeights(FP16, 9, 1, 9, source, out), "(256 bytes, not 512)");
    expectRefusal(preshuffleWeights(FP16, 8, 2, 8, std::span(out).last(32), out), "overlap");
    EXPECT_EQ(out, Bytes(256, kStale));
}

TEST(Preshuffle, RefusesBadScalesAndWritesNothing) {
    const Bytes source = pattern(16);
    Bytes out(128, kStale);
    expectRefusal(preshuffleScales(I4, 2, 2, 2, 1, source, out), "whole bytes (I4)");
    expectRefusal(preshuffleScales(FP32, 2, -2, 2, 1, source, out), "negative (2 and -2)");
    expectRefusal(preshuffleScales(FP32, kLongest, kLongest, 0, 0, source, out), "too large");
    expectRefusal(preshuffleScales(FP32, 2, 2, 2, -1, source, out), "stride is negative");
    expectRefusal(preshuffleScales(FP32, 2, 2, 3, 1, source, out), "(16 bytes, not 20)");
    expectRefusal(preshuffleScales(FP32, 2, 1, 2, 1, source, out), "(128 bytes, not 64)");
    expectRefusal(preshuffleScales(FP32, 2, 2, 2, 1, out, out), "overlap");
    EXPECT_EQ(out, Bytes(128, kStale));
}

} // namespace
} // namespace rocm_ck
