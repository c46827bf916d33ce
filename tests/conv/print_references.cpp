// Prints random problems with what the references make of them, as a line of JSON each.
#include "random_trials.hpp"

#include <cmath>
#include <cstdio>

using namespace rocm_ck;
using namespace rocm_ck::host;

namespace {

std::mt19937_64 random_numbers(1);

void print(const char* key, const Numbers& values) {
    std::printf(", \"%s\": [", key);
    for (const char* separator = ""; const double value : values) {
        if (std::isfinite(value))
            std::printf("%s%.17g", separator, value);
        else
            std::printf("%s%s", separator,
                        std::isnan(value) ? "NaN" : (value > 0 ? "Infinity" : "-Infinity"));
        separator = ", ";
    }
    std::printf("]");
}

void printValues(const char* key, const Estimates& estimates) {
    Numbers values;
    for (const Estimate& estimate : estimates)
        values.push_back(estimate.value);
    print(key, values);
}

Numbers printRandom(const char* key, int count) {
    Numbers values;
    for (int i = 0; i < count; ++i)
        values.push_back(randomUnit(random_numbers));
    print(key, values);
    return values;
}

void begin(const char* kind, const conv::Layer& layer) {
    const conv::Sliding& sliding = layer.sliding;
    std::printf(
        "{\"kind\": \"%s\", \"n\": %d, \"groups\": %d, \"c\": %d, \"k\": %d, \"ceil_mode\": %d",
        kind, layer.n, layer.groups, layer.c, layer.k, int{sliding.ceil_mode});
    for (const auto& [key, axes] : {std::pair("image", sliding.image),
                                    {"window", sliding.window},
                                    {"stride", sliding.stride},
                                    {"pad", sliding.pad},
                                    {"pad_end", sliding.pad_end},
                                    {"dilation", sliding.dilation},
                                    {"output", sliding.output()}})
        print(key, Numbers(axes.begin(), axes.end()));
}

void printConvolution(const conv::Trial& trial) {
    const auto& [n, groups, c, k, sliding] = trial.layer;
    const int windows = conv::volumeOf(sliding.output());
    begin("conv", trial.layer);
    const Numbers x = printRandom("x", n * groups * c * conv::volumeOf(sliding.image));
    const Numbers w = printRandom("w", groups * k * c * conv::volumeOf(sliding.window));
    const Numbers dy = printRandom("dy", n * groups * k * windows);
    const Numbers bias = printRandom("bias", groups * k);
    Estimates y = convolve(ConvDirection::Forward, trial.layer, x, w, {});
    printValues("y", y);
    printValues("dx", convolve(ConvDirection::BackwardData, trial.layer, {}, w, dy));
    printValues("dw", convolve(ConvDirection::BackwardWeight, trial.layer, x, {}, dy));
    for (int i = 0; i < std::ssize(y); ++i)
        detail::at(y, i) =
            conv::finish(detail::at(y, i), detail::at(bias, i / windows % (groups * k)),
                         detail::at(dy, i), trial.activation, -0.25, 2);
    printValues("finished", y);
    printValues("columns", conv::img2col(sliding, x));
    std::printf(", \"activation\": \"%s\"}\n", enumName(trial.activation));
}

void printPooling(conv::Trial trial, PoolOp op) {
    conv::Sliding& sliding = trial.layer.sliding;
    if (op == PoolOp::Average) // PyTorch has no dilation for it, and wants a whole window of pixels
        for (std::size_t i = 0; i < 3; ++i) {
            sliding.dilation[i] = 1;
            sliding.image[i] = std::max(sliding.image[i], sliding.window[i]);
        }
    begin(enumName(op), trial.layer);
    const Numbers special = {NAN, kInfinity, -kInfinity};
    Numbers x(
        static_cast<std::size_t>(trial.layer.n * trial.layer.c * conv::volumeOf(sliding.image)));
    for (double& value : x) {
        const std::size_t which = random_numbers() % 30;
        value =
            which < special.size() ? special[which] : std::round(3 * randomUnit(random_numbers));
    }
    print("x", x);
    const conv::Pooled pooled = conv::pool(op, sliding, trial.counts_padding, x);
    printValues("y", pooled.values);
    printValues("indices", pooled.indices);
    std::printf(", \"count_include_pad\": %d}\n", int{trial.counts_padding});
}

void printContraction(const contraction::Trial& trial) {
    const auto& [a, b, c] = trial.labels;
    std::printf("{\"kind\": \"einsum\", \"equation\": \"%s,%s->%s\"", a.c_str(), b.c_str(),
                c.c_str());
    const auto operand = [&](const char* key, const char* shape_key, const std::string& labels) {
        Numbers shape;
        int count = 1;
        for (const char label : labels)
            count *= static_cast<int>(shape.emplace_back(trial.lengths.at(label)));
        print(shape_key, shape);
        return printRandom(key, count);
    };
    const Numbers lhs = operand("a", "a_shape", a);
    printValues(
        "c", contraction::contract(trial.labels, trial.lengths, lhs, operand("b", "b_shape", b)));
    std::printf("}\n");
}

} // namespace

int main() {
    test::RandomTrials random(2);
    for (int i = 0; i < 40; ++i) {
        printConvolution(random.convolution(i % 4 == 0, false));
        printPooling(random.windows(true), PoolOp::Max);
        printPooling(random.windows(true), PoolOp::Average);
        printContraction(random.contraction(false));
    }
    printContraction({{"iimk", "jl", "mj"}, {{'i', 3}, {'m', 5}, {'k', 2}, {'j', 4}, {'l', 3}}});
}
