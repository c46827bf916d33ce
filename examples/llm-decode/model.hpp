// A small model of Mixtral's shape, with seeded weights.
#pragma once

#include <rocm_ck/narrow_types.hpp>

#include <cmath>
#include <random>
#include <vector>

inline constexpr int kVocabulary = 320;
inline constexpr int kHidden = 128;
inline constexpr int kLayers = 2;
inline constexpr int kHeads = 4;
inline constexpr int kKeyHeads = 2;
inline constexpr int kHeadSize = 64;
inline constexpr int kExperts = 8;
inline constexpr int kTopk = 2;
inline constexpr int kIntermediate = 192;
inline constexpr float kEpsilon = 1e-5F;
inline constexpr double kTheta = 1e6;

/// Row-major, in bf16.
struct Matrix {
    int rows;
    int cols;
    std::vector<std::uint16_t> bits;

    double at(int row, int col) const {
        return rocm_ck::decodeNarrow(rocm_ck::DataType::BF16,
                                     bits[static_cast<std::size_t>(row) * cols + col]);
    }
};

/// Uniform, so that every standard library gives the same.
inline Matrix randomMatrix(int rows, int cols, double deviation, double mean = 0) {
    static std::mt19937 random(1);
    Matrix matrix{rows, cols, std::vector<std::uint16_t>(static_cast<std::size_t>(rows) * cols)};
    for (std::uint16_t& bits : matrix.bits) {
        const double unit = static_cast<double>(random()) * 0x1p-31 - 1;
        bits = rocm_ck::encodeNarrow(rocm_ck::DataType::BF16,
                                     static_cast<float>(mean + std::sqrt(3) * deviation * unit));
    }
    return matrix;
}

/// A projection has a row for each output, as in PyTorch.
inline Matrix randomProjection(int outputs, int inputs) {
    return randomMatrix(outputs, inputs, 1 / std::sqrt(inputs));
}

struct LayerWeights {
    Matrix attention_norm = randomMatrix(1, kHidden, 0.2, 1);
    Matrix qkv = randomProjection((kHeads + 2 * kKeyHeads) * kHeadSize, kHidden);
    Matrix out = randomProjection(kHidden, kHeads* kHeadSize);
    Matrix experts_norm = randomMatrix(1, kHidden, 0.2, 1);
    Matrix router = randomProjection(kExperts, kHidden);
    Matrix gate_up = randomProjection(kExperts * 2 * kIntermediate, kHidden);
    Matrix down = randomProjection(kExperts * kHidden, kIntermediate);
};

struct Weights {
    Matrix embedding = randomMatrix(kVocabulary, kHidden, 1);
    LayerWeights layers[kLayers];
    Matrix norm = randomMatrix(1, kHidden, 0.2, 1);
    Matrix head = randomProjection(kVocabulary, kHidden);
};
