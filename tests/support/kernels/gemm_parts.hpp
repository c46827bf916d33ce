// GEMMs for the tests of the loader, which then do not change with the shipped ones.
#pragma once

#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::test {

constexpr Signature product(DataType operands, DataType output) {
    return {.dtype = operands, .tensors = {Tensor{"C", output}}, .ops = {GemmOp{"A", "B", "C"}}};
}

constexpr Signature productWithBiasAndRelu(DataType dtype) {
    return {.dtype = dtype,
            .ops = {GemmOp{"A", "B", "AB"}, AddOp{"AB", "bias", "sum"}, ReluOp{"sum", "C"}}};
}

/// For sizes that the tile divides.
inline constexpr GemmAlgorithm kLarge{.block_tile = {128, 128, 32},
                                      .block_waves = {2, 4, 1},
                                      .pipeline = Pipeline::V4,
                                      .tile_partitioner = TilePartitioner::SpatiallyLocal};

/// For any size, stride and alignment.
constexpr GemmAlgorithm padded(int depth) {
    return {.block_tile = {64, 64, depth},
            .block_waves = {2, 2, 1},
            .pipeline = Pipeline::V3,
            .pad_m = true,
            .pad_n = true,
            .pad_k = true};
}

} // namespace rocm_ck::test
