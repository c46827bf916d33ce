// One variant for each dtype, layout, instruction shape and option that the shipped ones lack.
#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;
using enum DataType;
using enum Layout;

constexpr GemmOp kGemm{"A", "B", "C"};

constexpr Signature plain(DataType lhs, DataType rhs, DataType out, Layout a = Row, Layout b = Col,
                          Layout c = Row) {
    return {.tensors = {Tensor{"A", lhs, 2, a}, Tensor{"B", rhs, 2, b}, Tensor{"C", out, 2, c}},
            .ops = {GemmOp{"A", "B", "C", lhs == I8 ? I32 : FP32}}};
}

constexpr Signature kBiasGelu{.dtype = FP16,
                              .ops = {kGemm, AddOp{"C", "bias", "D"}, GeluOp{"D", "E"}}};
constexpr Signature kLongChain{.dtype = BF16,
                               .tensors = {Tensor{"d1", FP32}, Tensor{"G", FP32}},
                               .ops = {kGemm, MulOp{"C", "d0", "D"}, SiluOp{"D", "E"},
                                       AddOp{"d1", "E", "F"}, FastGeluOp{"F", "G"}}};

constexpr GemmAlgorithm small(int depth, Dim3 wave_tile = {}, int k_batch = 1,
                              TilePartitioner partitioner = TilePartitioner::Linear,
                              StoreStrategy store = StoreStrategy::CShuffle) {
    return {{64, 32, depth}, {2, 1, 1}, wave_tile, k_batch, Pipeline::V3, {},
            partitioner,     store,     true,      true,    true};
}

constexpr Signature scaled(Signature signature, std::optional<Quantization> lhs,
                           std::optional<Quantization> rhs) {
    signature.tensors[0].quantize = lhs;
    signature.tensors[1].quantize = rhs;
    return signature;
}

constexpr Signature kGroupedWithBias{
    .dtype = FP16,
    .tensors = {Tensor{"A", FP16, 2, Col}},
    .ops = {GemmOp{"A", "B", "C", FP32, "offsets"}, AddOp{"C", "bias", "D"}}};

/// Four waves along m are what sm_90 needs for wgmma.
constexpr GemmAlgorithm tall(Dim3 tile, int waves_across, Pipeline pipeline, int stages = 0) {
    return {.block_tile = tile,
            .block_waves = {4, waves_across, 1},
            .pipeline = pipeline,
            .pad_m = true,
            .pad_n = true,
            .pad_k = true,
            .lds_stages = stages};
}

constexpr GemmAlgorithm kWavesAlongK{.block_tile = {16, 32, 128},
                                     .block_waves = {1, 1, 4},
                                     .k_batch = 2,
                                     .pipeline = Pipeline::Memory,
                                     .store_strategy = StoreStrategy::Direct2D,
                                     .pad_m = true,
                                     .lds_stages = 3};

constexpr TargetSet kWithWgmma = TargetSet::only(GpuTarget::sm_90, GpuTarget::cpu);
constexpr TargetSet kFew = kWithWgmma | GpuTarget::gfx1100;

constexpr GemmVariant kVariants[] = {
    {"gemm_test_default", kLongChain},
    {"gemm_test_f32", plain(FP32, FP32, FP32), small(16)},
    {"gemm_test_i8", plain(I8, I8, I32), small(64)},
    {"gemm_test_transposed", plain(FP16, FP16, BF16, Col, Row, Col), small(32)},
    {"gemm_test_split_k", kBiasGelu, small(32, {}, 3, TilePartitioner::Direct)},
    {"gemm_test_stream_k", kBiasGelu, small(32, {}, 1, TilePartitioner::StreamK)},
    {"gemm_test_direct_store", plain(FP16, FP16, FP8_OCP),
     small(32, {}, 1, TilePartitioner::SpatiallyLocal, StoreStrategy::Direct2D)},
    {"gemm_test_fnuz_mixed", plain(BF8_FNUZ, FP8_FNUZ, FP32), small(64)},
    {"gemm_test_ocp_mixed", plain(FP8_OCP, BF8_OCP, FP32), small(64)},
    {"gemm_test_ocp_128", plain(BF8_OCP, FP8_OCP, FP32), small(128, {16, 16, 128})},
    {"gemm_test_f16_32x32", plain(FP16, FP16, FP16), small(32, {32, 32, 16})},
    {"gemm_test_bf16_32x32", plain(BF16, BF16, FP32), small(16, {32, 32, 8})},
    {"gemm_test_f32_32x32", plain(FP32, FP32, FP32), small(8, {32, 32, 8})},
    {"gemm_test_i8_32x32", plain(I8, I8, I8), small(32, {32, 32, 16})},
    {"gemm_test_fnuz_32x32", plain(FP8_FNUZ, FP8_FNUZ, FP32), small(32, {32, 32, 32})},
    {"gemm_test_waves_along_k", plain(FP16, FP16, FP32), kWavesAlongK},
    {"gemm_test_grouped_stream_k", kGroupedWithBias, small(32, {}, 1, TilePartitioner::StreamK)},
    {"gemm_test_odd_groups",
     scaled(plain(I8, I4, FP32, Row, Row), Quantization{"a", FP16, 24, 3},
            Quantization{"b", FP32, 40, 1}),
     small(64)},
    {"gemm_test_whole_depth",
     scaled(plain(I8, I8, FP32, Row, Col, Col), Quantization{"a", FP16, kWholeDepth, 3},
            Quantization{"b", FP32, kWholeDepth}),
     small(64, {}, 2), kFew},
    {"gemm_test_odd_zero_points",
     scaled(plain(BF16, I4, FP32), {}, Quantization{"b", FP32, 24, 2, true}), small(32), kFew},
    {"gemm_test_bias_swiglu",
     {.dtype = FP16, .ops = {kGemm, AddOp{"C", "bias", "D"}, SiluOp{"D", "E", true}}},
     small(32, {}, 2),
     kFew},
    {"gemm_test_mx_mixed", scaled(plain(BF8_OCP, FP4, FP32), {}, mxScales("b")), small(128)},
    {"gemm_test_mx_transposed",
     scaled(plain(FP4, FP4, FP32, Col, Row), mxScales("a"), mxScales("b")), small(128)},
    {"gemm_test_wgmma_128", plain(BF16, BF16, FP32, Col, Row),
     tall({64, 192, 64}, 2, Pipeline::V4, 3), kWithWgmma},
    {"gemm_test_wgmma_64", plain(FP16, FP16, FP16, Row, Row, Col),
     tall({128, 96, 32}, 1, Pipeline::V3), kWithWgmma},
    {"gemm_test_wgmma_32", plain(FP16, FP16, FP16), tall({64, 32, 48}, 2, Pipeline::V1),
     kWithWgmma},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
