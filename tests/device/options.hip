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
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
