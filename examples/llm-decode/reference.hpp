// The model in double precision, one token of one sequence at a time.
#pragma once

#include "model.hpp"

#include <algorithm>
#include <array>
#include <numeric>

using Row = std::vector<double>;
/// A token's experts in each layer.
using Choices = std::array<std::array<int, kTopk>, kLayers>;

class Reference {
public:
    explicit Reference(const Weights& weights) : weights_(&weights) {}

    /// The most by which a router preferred an expert that was not chosen to one that was.
    double regret() const { return regret_; }

    /// The logits of the token after this one. Where two experts are almost level, rounding may
    /// decide, so this follows the device's choices and notes how good they were.
    Row next(int token, const Choices& choices) {
        Row x(kHidden);
        for (int i = 0; i < kHidden; ++i)
            x[i] = weights_->embedding.at(token, i);
        for (int number = 0; number < kLayers; ++number) {
            const LayerWeights& layer = weights_->layers[number];
            const Row qkv = project(layer.qkv, norm(x, layer.attention_norm));
            add(x, project(layer.out, attend(qkv, history_[number])));
            add(x, mix(norm(x, layer.experts_norm), layer, choices[number]));
        }
        return project(weights_->head, norm(x, weights_->norm));
    }

private:
    static void add(Row& sum, const Row& more, double factor = 1) {
        for (std::size_t i = 0; i < sum.size(); ++i)
            sum[i] += factor * more[i];
    }

    static Row norm(Row x, const Matrix& weight) {
        const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
        for (int i = 0; i < kHidden; ++i)
            x[i] *= weight.at(0, i) / std::sqrt(squares / kHidden + kEpsilon);
        return x;
    }

    /// By one of `parts` matrices that lie below each other.
    static Row project(const Matrix& weight, const Row& x, int part = 0, int parts = 1) {
        const int rows = weight.rows / parts;
        Row y(rows);
        for (int row = 0; row < rows; ++row)
            for (int i = 0; i < weight.cols; ++i)
                y[row] += weight.at(part * rows + row, i) * x[i];
        return y;
    }

    /// `history` has the rotated q, k and v of each earlier token.
    static Row attend(Row qkv, std::vector<Row>& history) {
        constexpr int kHalf = kHeadSize / 2;
        for (int head = 0; head < kHeads + kKeyHeads; ++head)
            for (int i = 0; i < kHalf; ++i) {
                const double angle =
                    static_cast<double>(history.size()) * std::pow(kTheta, -1.0 * i / kHalf);
                double& a = qkv[head * kHeadSize + i];
                double& b = qkv[head * kHeadSize + kHalf + i];
                std::tie(a, b) = std::pair(a * std::cos(angle) - b * std::sin(angle),
                                           a * std::sin(angle) + b * std::cos(angle));
            }
        history.push_back(qkv);
        Row out;
        for (int head = 0; head < kHeads; ++head) {
            const int key = (kHeads + head / (kHeads / kKeyHeads)) * kHeadSize;
            const double* query = &qkv[head * kHeadSize];
            Row sum(kHeadSize);
            double total = 0;
            for (const Row& earlier : history) {
                const double score =
                    std::inner_product(query, query + kHeadSize, &earlier[key], 0.0);
                const double share = std::exp(score / std::sqrt(kHeadSize));
                const double* value = &earlier[key + kKeyHeads * kHeadSize];
                add(sum, {value, value + kHeadSize}, share);
                total += share;
            }
            for (const double each : sum)
                out.push_back(each / total);
        }
        return out;
    }

    Row mix(const Row& x, const LayerWeights& layer, const std::array<int, kTopk>& chosen) {
        const Row logits = project(layer.router, x);
        Row best = logits;
        std::ranges::sort(best, std::greater{});
        double total = 0;
        for (const int expert : chosen)
            total += std::exp(logits.at(expert));
        Row y(kHidden);
        for (int rank = 0; const int expert : chosen) {
            regret_ = std::max(regret_, std::abs(best[rank++] - logits[expert]));
            Row inner = project(layer.gate_up, x, expert, kExperts);
            for (int i = 0; i < kIntermediate; ++i)
                inner[i] *= inner[kIntermediate + i] / (1 + std::exp(-inner[i]));
            add(y, project(layer.down, inner, expert, kExperts), std::exp(logits[expert]) / total);
        }
        return y;
    }

    const Weights* weights_;
    std::vector<Row> history_[kLayers];
    double regret_ = 0;
};
