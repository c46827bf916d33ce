// A small GEMM for each matrix instruction of one GPU, and attention, which also reduces across
// lanes.
#include <rocm_ck/device/fmha/dqdkdv.hpp>
#include <rocm_ck/device/fmha/forward.hpp>
#include <rocm_ck/device/fmha/presets.hpp>
#include <rocm_ck/device/gemm/presets.hpp>

using namespace rocm_ck;
using namespace rocm_ck::presets;

/// A block of one wave across, and two instructions each way. A wave tile of zeros is the native
/// one.
constexpr GemmVariant lanes(std::string_view name, const Signature& signature, Dim3 wave_tile = {},
                            TargetSet targets = TargetSet::anywhere()) {
    const int edge = wave_tile.m == 32 ? 64 : 32;
    const int depth = dataTypeBits(signature.tensors[0].dtype.value_or(FP16)) <= 8 ? 128 : 32;
    return {name,
            signature,
            {.block_tile = {edge, edge, depth},
             .block_waves = {2, 1, 1},
             .wave_tile = wave_tile,
             .pipeline = Pipeline::V3,
             .pad_m = true,
             .pad_n = true,
             .pad_k = true},
            targets};
}

constexpr Signature mx(DataType lhs, DataType rhs) {
    return scaled(product(lhs, rhs, FP32), mxScales("A_scale"), mxScales("B_scale"));
}

constexpr TargetSet kGfx950 = GpuTarget::gfx950;

constexpr GemmVariant kGemms[] = {
    lanes("gemm_lanes_f16", product(FP16)),
#if !defined(FIRST_ONLY)
    lanes("gemm_lanes_f16_k16", product(FP16), {16, 16, 16}, kGfx950),
    lanes("gemm_lanes_f16_32x8", product(FP16), {32, 32, 8}),
    lanes("gemm_lanes_f16_32x16", product(FP16), {32, 32, 16}, kGfx950),
    lanes("gemm_lanes_bf16", product(BF16)),
    lanes("gemm_lanes_bf16_32x16", product(BF16), {32, 32, 16}),
    lanes("gemm_lanes_f32", product(FP32), {16, 16, 4}),
    lanes("gemm_lanes_f32_32x4", product(FP32), {32, 32, 4}),
    lanes("gemm_lanes_i8", product(I8, I8, I32)),
    lanes("gemm_lanes_i8_32x16", product(I8, I8, I32), {32, 32, 16}),
    lanes("gemm_lanes_fnuz", product(FP8_FNUZ, BF8_FNUZ, FP32)),
    lanes("gemm_lanes_fnuz_32x16", product(BF8_FNUZ, FP8_FNUZ, FP32), {32, 32, 16},
          GpuTarget::gfx942),
    lanes("gemm_lanes_ocp", product(FP8_OCP, BF8_OCP, FP32)),
    lanes("gemm_lanes_ocp_k128", product(BF8_OCP, FP8_OCP, FP32), {16, 16, 128},
          GpuTarget::gfx1250),
    lanes("gemm_lanes_mxfp8_fp4", mx(FP8_OCP, FP4), {16, 16, 128}),
    lanes("gemm_lanes_mxfp4", mx(FP4, FP4), {16, 16, 128}),
    lanes("gemm_lanes_transposed", laidOut(product(BF16), Layout::Col, Layout::Row), {}, kGfx950),
    {"gemm_lanes_two_stages",
     laidOut(product(FP16), Layout::Row, Layout::Row),
     {.block_tile = {32, 128, 32},
      .block_waves = {2, 1, 1},
      .pipeline = Pipeline::V4,
      .pad_m = true,
      .pad_n = true,
      .pad_k = true},
     kGfx950},
    {"gemm_lanes_direct",
     int4Weights(FP16, true),
     {.block_tile = {16, 32, 256},
      .block_waves = {1, 1, 2},
      .pipeline = Pipeline::NoLds,
      .store_strategy = StoreStrategy::Direct2D,
      .pad_m = true,
      .pad_n = true}},
    // gfx11's operands are longer than a run of preshuffled weights.
    {"gemm_lanes_direct_preshuffled",
     product(FP16),
     {.block_tile = {16, 32, 64},
      .block_waves = {1, 1, 2},
      .pipeline = Pipeline::Preshuffle,
      .store_strategy = StoreStrategy::Direct2D,
      .pad_m = true,
      .pad_n = true}},
#endif
};
ROCM_CK_EXPORT_VARIANTS(kGemms);

#if !defined(FIRST_ONLY)
constexpr Variant<FmhaFwdSpec> kForward[] = {{"fmha_fwd_lanes_f16", forward(FP16, 64)}};
ROCM_CK_EXPORT_VARIANTS(kForward);
constexpr Variant<FmhaBwdDQDKDVSpec> kBackward[] = {
    {"fmha_bwd_dqdkdv_lanes_f16", backward(FP16, 64)}};
ROCM_CK_EXPORT_VARIANTS(kBackward);
#endif
