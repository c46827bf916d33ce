#include "support.hpp"

#include <rocm_ck/ops/fmha_bwd/convert_dq_api.hpp>
#include <rocm_ck/ops/fmha_bwd/dqdkdv_api.hpp>
#include <rocm_ck/ops/fmha_bwd/ograd_dot_o_api.hpp>
#include <rocm_ck/spec_json.hpp>

namespace rocm_ck::test {
namespace {

using enum DataType;
using enum FmhaMode;

FmhaBwdDQDKDVSpec gradients(FmhaMode mode, FmhaBwdDQDKDVAlgorithm algorithm) {
    algorithm.pad_hdim_q = 8;
    const auto made = tryMakeSpec(FmhaBwdDQDKDVConfig{{FP16, 128, 128, mode}, algorithm});
    EXPECT_TRUE(made) << made.message();
    return made.value;
}

TEST(FmhaBwd, SlotCounts) {
    const auto counts = [](FmhaMode mode, FmhaBwdDQDKDVAlgorithm algorithm) {
        const FmhaBwdDQDKDVSpec spec = gradients(mode, algorithm);
        return std::pair(fmha_bwd_dqdkdv_slots::requiredTensors(spec),
                         fmha_bwd_dqdkdv_slots::requiredScalars(spec));
    };
    EXPECT_EQ(counts(BATCH, {}), std::pair(9, 4));
    EXPECT_EQ(counts(BATCH, {FmhaBiasType::ALIBI}), std::pair(10, 4));
    EXPECT_EQ(counts(BATCH, {FmhaBiasType::ELEMENTWISE, true}), std::pair(11, 4));
    EXPECT_EQ(counts(BATCH, {.has_dropout = true}), std::pair(12, 8));
    EXPECT_EQ(counts(GROUP, {.mask_type = FmhaMaskType::GENERIC}), std::pair(16, 11));
    EXPECT_EQ(counts(BATCH, {.is_deterministic = true}), std::pair(17, 12));
    EXPECT_EQ(counts(GROUP, {.is_deterministic = true}), std::pair(18, 4));

    constexpr auto convert = makeSpec(FmhaBwdConvertDQConfig{{BF16, 64, GROUP}});
    EXPECT_EQ(fmha_bwd_convert_dq_slots::requiredTensors(convert), 8);
    EXPECT_EQ(fmha_bwd_convert_dq_slots::nsplitsSlot(convert), 6);
    EXPECT_EQ(convert.block_size, 256);
}

TEST(FmhaBwd, Tiles) {
    const auto tile = [](int hdim) {
        const auto tiles = tryGetTileConfig(hdim, hdim, BF16, GpuTarget::gfx90a).value;
        return std::array{tiles.bm0, tiles.bn0, tiles.bk4, tiles.rm2, tiles.rn2};
    };
    EXPECT_EQ(tile(32), (std::array{32, 128, 64, 2, 2}));
    EXPECT_EQ(tile(64), (std::array{32, 128, 32, 1, 4}));
    EXPECT_EQ(tile(96), (std::array{32, 128, 32, 2, 2}));
    EXPECT_EQ(tile(128), (std::array{16, 128, 32, 1, 4}));
    EXPECT_EQ(tile(256), (std::array{16, 64, 32, 1, 4}));
    EXPECT_EQ(getTileConfig(64, 64, FP16, GpuTarget::gfx942).block_size(GpuTarget::gfx942), 256);
    EXPECT_TRUE(refused(tryGetTileConfig(64, 64, FP16, GpuTarget::gfx950), "(gfx950)"));
    EXPECT_EQ(gradients(BATCH, {}).block_per_cu, 1);
}

TEST(FmhaBwd, EncodesAndPrints) {
    const FmhaBwdDQDKDVSpec causal = gradients(GROUP, {.mask_type = FmhaMaskType::TOP_LEFT_CAUSAL});
    EXPECT_EQ(decodeSpec<FmhaBwdDQDKDVSpec>(encodeSpec(causal).bytes()).value, causal);
    EXPECT_NE(operationKey(causal), operationKey(gradients(GROUP, {})));
    EXPECT_NE(to_json(causal).find(R"("mask_type": "TOP_LEFT_CAUSAL")"), std::string::npos);
    EXPECT_TRUE(refused(tryMakeSpec(FmhaBwdConvertDQConfig{{FP16, 100, BATCH}}), "256} (100)"));
}

TEST(FmhaBwdDeathTest, Grids) {
    EXPECT_EQ(ograd_dot_o_grid_size(2, 3, 65, 64), (GridDim{2, 3, 2}));
    EXPECT_EQ(convert_dq_grid_size(1, 1, 0), (GridDim{0, 1, 1}));
    EXPECT_DEATH(dqdkdv_grid_size(1, 1, -1, 64), "seqlen_k must be non-negative");
    EXPECT_DEATH(dqdkdv_grid_size(1, 1, 1, 0), "block_n0 must be positive");
}

TEST(FmhaBwdDeathTest, ValidateArgs) {
    namespace slots = fmha_bwd_dqdkdv_slots;
    const FmhaBwdDQDKDVSpec spec = gradients(BATCH, {.is_deterministic = true});
    Args args{};
    for (int slot = slots::Q; slot <= slots::DV; ++slot)
        detail::at(args.tensors, slot).ptr = &args;
    EXPECT_DEATH(validateArgs(args, spec), R"(SCALE \(slot 1\) is zero)");
    args.scalars[slots::SCALE].f32 = 1;
    args.scalars[slots::NHEAD_RATIO_QK].i32 = 1;
    EXPECT_DEATH(validateArgs(args, spec), R"(BATCH_SIZE \(slot 11\) must be positive)");
    args.scalars[slots::BATCH_SIZE].i32 = 1;
    EXPECT_DEATH(validateArgs(args, spec), R"("NSPLITS" \(slot 16\) has null pointer)");
    args.tensors[slots::NSPLITS].ptr = &args;
    validateArgs(args, spec);

    EXPECT_DEATH(validateArgs(args, makeSpec(FmhaBwdOGradDotOConfig{{FP16, 64, BATCH}, {}})),
                 R"(P_UNDROP \(slot 0\) is zero)");
    args.tensors[2].ptr = nullptr;
    EXPECT_DEATH(validateArgs(args, makeSpec(FmhaBwdConvertDQConfig{{FP16, 64, BATCH}})),
                 R"("NSPLITS" \(slot 2\))");
}

} // namespace
} // namespace rocm_ck::test
