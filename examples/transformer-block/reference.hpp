// The block's weights, and the block itself in double precision.
#pragma once

#include <rocm_ck/narrow_types.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

inline constexpr int kHeadSize = 64;
inline constexpr float kEpsilon = 1e-5F;

/// Row-major.
struct Matrix {
    int rows;
    int cols;
    std::vector<double> values = std::vector<double>(static_cast<std::size_t>(rows) * cols);

    double& at(int row, int col) { return values[static_cast<std::size_t>(row) * cols + col]; }
    double at(int row, int col) const { return values[static_cast<std::size_t>(row) * cols + col]; }
};

/// Every value is exact in fp16.
inline Matrix randomMatrix(int rows, int cols, double deviation, double mean = 0) {
    using namespace rocm_ck;
    static std::mt19937 random(1);
    std::normal_distribution normal(mean, deviation);
    Matrix matrix{rows, cols};
    for (double& value : matrix.values)
        value = decodeNarrow(DataType::FP16,
                             encodeNarrow(DataType::FP16, static_cast<float>(normal(random))));
    return matrix;
}

/// A projection has a row for each output.
inline Matrix randomProjection(int outputs, int inputs) {
    return randomMatrix(outputs, inputs, 1 / std::sqrt(inputs));
}

struct Weights {
    int width;
    Matrix norm1 = randomMatrix(1, width, 0.2, 1);
    Matrix norm1_bias = randomMatrix(1, width, 0.2);
    Matrix qkv = randomProjection(3 * width, width);
    Matrix qkv_bias = randomMatrix(1, 3 * width, 0.2);
    Matrix out = randomProjection(width, width);
    Matrix norm2 = randomMatrix(1, width, 0.2, 1);
    Matrix norm2_bias = randomMatrix(1, width, 0.2);
    Matrix up = randomProjection(4 * width, width);
    Matrix up_bias = randomMatrix(1, 4 * width, 0.2);
    Matrix down = randomProjection(width, 4 * width);
};

namespace reference {

inline Matrix layerNorm(Matrix x, const Matrix& weight, const Matrix& bias) {
    for (int row = 0; row < x.rows; ++row) {
        double mean = 0;
        double variance = 0;
        for (int col = 0; col < x.cols; ++col)
            mean += x.at(row, col) / x.cols;
        for (int col = 0; col < x.cols; ++col)
            variance += std::pow(x.at(row, col) - mean, 2) / x.cols;
        for (int col = 0; col < x.cols; ++col)
            x.at(row, col) =
                (x.at(row, col) - mean) / std::sqrt(variance + kEpsilon) * weight.at(0, col) +
                bias.at(0, col);
    }
    return x;
}

/// `addend` is a bias of one row, or a residual.
inline Matrix linear(const Matrix& x, const Matrix& weight, const Matrix& addend) {
    Matrix y{x.rows, weight.rows};
    for (int row = 0; row < y.rows; ++row)
        for (int col = 0; col < y.cols; ++col) {
            y.at(row, col) = addend.at(row % addend.rows, col);
            for (int i = 0; i < x.cols; ++i)
                y.at(row, col) += x.at(row, i) * weight.at(col, i);
        }
    return y;
}

inline Matrix causalAttention(const Matrix& qkv, int length) {
    const int width = qkv.cols / 3;
    Matrix y{qkv.rows, width};
    for (int query = 0; query < y.rows; ++query)
        for (int head = 0; head < width; head += kHeadSize) {
            double total = 0;
            for (int key = query - query % length; key <= query; ++key) {
                double score = 0;
                for (int i = head; i < head + kHeadSize; ++i)
                    score += qkv.at(query, i) * qkv.at(key, width + i);
                const double share = std::exp(score / std::sqrt(kHeadSize));
                total += share;
                for (int i = head; i < head + kHeadSize; ++i)
                    y.at(query, i) += share * qkv.at(key, 2 * width + i);
            }
            for (int i = head; i < head + kHeadSize; ++i)
                y.at(query, i) /= total;
        }
    return y;
}

/// `x` has a row for each token of each sequence of `length` tokens.
inline Matrix block(const Matrix& x, const Weights& w, int length) {
    const Matrix qkv = linear(layerNorm(x, w.norm1, w.norm1_bias), w.qkv, w.qkv_bias);
    const Matrix middle = linear(causalAttention(qkv, length), w.out, x);
    Matrix hidden = linear(layerNorm(middle, w.norm2, w.norm2_bias), w.up, w.up_bias);
    for (double& value : hidden.values)
        value *= std::erfc(-value / std::numbers::sqrt2) / 2;
    return linear(hidden, w.down, middle);
}

} // namespace reference
