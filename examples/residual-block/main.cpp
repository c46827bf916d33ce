// A residual block in channels-last fp16, forward and backward, on whichever device is best here:
//
//   h = relu(conv(x, w1) + b1)        y = x + conv(h, w2) + b2
//
//   example-residual-block [BATCH CHANNELS EDGE]
#include "reference.hpp"

#include <rocm_ck/convolution.hpp>
#include <rocm_ck/narrow_types.hpp>
#include <rocm_ck/operators.hpp>
#include <rocm_ck/ops/conv/conv_spec.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>

using namespace rocm_ck;

namespace {

constexpr DataType kHalf = DataType::FP16;

/// A tensor that owns its memory on the device.
class OwnedTensor : public TypedTensor {
public:
    OwnedTensor(Device device, const TypedTensor& shape, std::size_t elements)
        : TypedTensor(shape), elements_(elements),
          memory_(DeviceBuffer::allocate(device, elements * (dtype == kHalf ? 2 : 4)).value()) {
        data = memory_.data();
    }

    void randomize(std::mt19937& random, float deviation) const {
        std::normal_distribution<float> normal(0, deviation);
        std::vector<std::uint16_t> halves(elements_);
        for (std::uint16_t& half : halves)
            half = encodeNarrow(kHalf, normal(random));
        memory_.upload(halves).orThrow();
    }

    Floats values() const {
        Floats floats(elements_);
        std::vector<std::uint16_t> halves(dtype == kHalf ? elements_ : 0);
        (dtype == kHalf ? memory_.download(halves) : memory_.download(floats)).orThrow();
        for (std::size_t i = 0; i < halves.size(); ++i)
            floats[i] = decodeNarrow(kHalf, halves[i]);
        return floats;
    }

private:
    std::size_t elements_;
    DeviceBuffer memory_;
};

/// [n, c, h, w], with the channels of a pixel side by side.
TypedTensor channelsLast(std::int64_t n, std::int64_t c, std::int64_t edge) {
    return {nullptr, kHalf, {n, c, edge, edge}, {edge * edge * c, 1, edge * c, c}};
}

struct Block {
    Catalog catalog;
    Device device;
    Size size;
    ConvGeometry same_size = {.padding = {1}};

    OwnedTensor x = images(), h = images(), y = images();
    OwnedTensor dx = images(), dh = images(), dy = images();
    OwnedTensor w1 = filter(), w2 = filter(), dw1 = filter(), dw2 = filter();
    OwnedTensor b1 = bias(kHalf), b2 = bias(kHalf);
    OwnedTensor db1 = bias(DataType::FP32), db2 = bias(DataType::FP32);

    OwnedTensor images() const {
        return {device, channelsLast(size.batch, size.channels, size.edge), size.elements()};
    }
    OwnedTensor filter() const {
        return {device, channelsLast(size.channels, size.channels, 3), size.weights()};
    }
    OwnedTensor bias(DataType dtype) const {
        return {device,
                {nullptr, dtype, {size.channels}, {1}},
                static_cast<std::size_t>(size.channels)};
    }

    void forward() const {
        runConv(catalog, device,
                {x, w1, h, same_size, {.bias = b1, .activation = ConvActivation::Relu}})
            .orThrow();
        runConv(catalog, device, {h, w2, y, same_size, {.bias = b2, .residual = x}}).orThrow();
    }

    /// The gradients of the ReLU and of the shortcut are fused into those of the data.
    void backward() const {
        runConvBackwardData(catalog, device, {dy, w2, dh, same_size, {.relu_output = h}}).orThrow();
        runConvBackwardData(catalog, device, {dh, w1, dx, same_size, {.residual = dy}}).orThrow();
        parameterGradients(h, dy, dw2, db2);
        parameterGradients(x, dh, dw1, db1);
    }

    void parameterGradients(const TypedTensor& input, const TypedTensor& gradient,
                            const TypedTensor& dw, const TypedTensor& db) const {
        runConvBackwardWeight(catalog, device, {input, gradient, dw, same_size}).orThrow();
        const TypedTensor by_channel{
            gradient.data, kHalf, {size.channels, size.pixels()}, {1, size.channels}};
        runReduce(catalog, device, {ReduceOp::Sum, by_channel, db}).orThrow();
    }
};

bool agrees(const char* name, const OwnedTensor& tensor, const Floats& expected) {
    constexpr double kRounding = 0x1p-10; // twice that of fp16
    const Floats actual = tensor.values();
    double error = 0;
    double norm = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
        error += std::pow(actual[i] - expected[i], 2);
        norm += std::pow(expected[i], 2);
    }
    std::printf("%-4s relative error %.1e\n", name, error > 0 ? std::sqrt(error / norm) : error);
    return error <= norm * kRounding * kRounding;
}

/// Each layer is compared on the inputs that the device gave it.
bool verify(const Block& block) {
    const Size& size = block.size;
    const Floats x = block.x.values(), h = block.h.values(), dy = block.dy.values();
    Floats hidden = layer(size, x, block.w1.values(), block.b1.values(), Floats(x.size()));
    Gradients second = gradients(size, h, block.w2.values(), dy);
    Gradients first = gradients(size, x, block.w1.values(), block.dh.values());
    for (std::size_t i = 0; i < x.size(); ++i) {
        hidden[i] = std::fmax(hidden[i], 0.0F);
        second.x[i] = h[i] > 0 ? second.x[i] : 0;
        first.x[i] += dy[i];
    }
    bool all = agrees("h", block.h, hidden);
    all &= agrees("y", block.y, layer(size, h, block.w2.values(), block.b2.values(), x));
    all &= agrees("dh", block.dh, second.x);
    all &= agrees("dw2", block.dw2, second.w);
    all &= agrees("db2", block.db2, second.bias);
    all &= agrees("dx", block.dx, first.x);
    all &= agrees("dw1", block.dw1, first.w);
    return agrees("db1", block.db1, first.bias) && all;
}

int run(const Size& size) {
    const Catalog catalog;
    const Block block{catalog, catalog.bestDevice(requestLike(ConvFwdSpec{kHalf})).value(), size};
    std::mt19937 random(1);
    for (const OwnedTensor* tensor : {&block.x, &block.dy, &block.b1, &block.b2})
        tensor->randomize(random, 1);
    for (const OwnedTensor* tensor : {&block.w1, &block.w2})
        tensor->randomize(random, 1 / std::sqrt(9.0F * static_cast<float>(size.channels)));
    block.forward();
    block.backward();
    block.device.synchronize().orThrow();
    const bool is_right = verify(block);
    std::printf("%s on %s\n", is_right ? "verified" : "WRONG", block.device.name().c_str());
    return is_right ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) {
    const auto number = [&](int i) {
        char* end = nullptr;
        const long value = std::strtol(argv[i], &end, 10);
        return *end == '\0' && value > 0 && value <= 128 ? static_cast<int>(value) : 0;
    };
    const Size size = argc == 4 ? Size{number(1), number(2), number(3)} : Size{};
    if ((argc != 1 && argc != 4) || size.elements() == 0) {
        std::fprintf(stderr,
                     "usage: example-residual-block [BATCH CHANNELS EDGE], each from 1 to 128\n");
        return 2;
    }
    try {
        return run(size);
    } catch (const Failure& failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        return 1;
    }
}
