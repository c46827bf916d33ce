// A pre-norm transformer block in fp16, from packs, on whichever device is best here. Built with a
// host compiler alone.
//
//   example-transformer-block [BATCH LENGTH HEADS]
#include "reference.hpp"

#include <rocm_ck/attention.hpp>
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host.hpp>
#include <rocm_ck/ops/rowwise/rowwise_spec.hpp>

#include <cstdio>
#include <cstdlib>
#include <deque>

using namespace rocm_ck;

namespace {

constexpr DataType kHalf = DataType::FP16;
constexpr auto kNorm = makeRequest(RowwiseSignature{.dtype = kHalf, .op = RowwiseOp::LayerNorm});
constexpr GemmOp kProduct{"x", "w", "xw"};
constexpr auto kLinear =
    makeRequest(Signature{.dtype = kHalf, .ops = {kProduct, AddOp{"xw", "addend", "y"}}});
constexpr auto kLinearGelu = makeRequest(
    Signature{.dtype = kHalf, .ops = {kProduct, AddOp{"xw", "addend", "z"}, GeluOp{"z", "y"}}});

struct Size {
    index_t batch = 2;
    index_t length = 50;
    index_t heads = 2;

    index_t tokens() const { return batch * length; }
    index_t width() const { return heads * kHeadSize; }
};

/// A row-major matrix on the device.
struct View {
    const std::uint16_t* data;
    index_t rows;
    index_t cols;
};

/// q, k and v are read where the projection left them, side by side in each token's row.
Attention attentionOn(const Size& size, const std::uint16_t* qkv, const std::uint16_t* out) {
    const auto heads = [&](const std::uint16_t* first, int part, long_index_t pitch) {
        return TensorArg{first != nullptr ? first + part * size.width() : nullptr,
                         makeShape(size.batch, size.heads, size.length, kHeadSize),
                         makeStrides(size.length * pitch, kHeadSize, pitch, 1)};
    };
    return {.dtype = kHalf,
            .q = heads(qkv, 0, 3 * size.width()),
            .k = heads(qkv, 1, 3 * size.width()),
            .v = heads(qkv, 2, 3 * size.width()),
            .out = heads(out, 0, size.width()),
            .mask = FmhaMaskType::TOP_LEFT_CAUSAL};
}

/// Asks about every step before any runtime starts or any memory is taken.
bool isAvailable(const Catalog& catalog, Device device, const Size& size) {
    const long_index_t tokens = size.tokens();
    const long_index_t width = size.width();
    const std::pair<const char*, Availability> steps[] = {
        {"norms", catalog.query(device, {kNorm, {tokens, width}})},
        {"q, k, v", catalog.query(device, {kLinear, {tokens, 3 * width, width}})},
        {"attention", queryAttention(catalog, device.name(), attentionOn(size, nullptr, nullptr))},
        {"output", catalog.query(device, {kLinear, {tokens, width, width}})},
        {"MLP up", catalog.query(device, {kLinearGelu, {tokens, 4 * width, width}})},
        {"MLP down", catalog.query(device, {kLinear, {tokens, width, 4 * width}})}};
    bool all = true;
    for (const auto& [step, answer] : steps) {
        std::printf("%-10s %s\n", step, answer ? answer.kernel.c_str() : answer.message().c_str());
        all = all && answer;
    }
    return all;
}

class Block {
public:
    Block(Catalog catalog, Device device) : catalog_(std::move(catalog)), device_(device) {}

    Matrix run(const Matrix& input, const Weights& w, const Size& size) {
        const View x = upload(input);
        const View qkv = linear(kLinear, norm(x, w.norm1, w.norm1_bias), w.qkv, upload(w.qkv_bias));
        const View mixed = allocate(x.rows, x.cols);
        runAttention(catalog_, device_, attentionOn(size, qkv.data, mixed.data)).orThrow();
        const View middle = linear(kLinear, mixed, w.out, x);
        const View hidden =
            linear(kLinearGelu, norm(middle, w.norm2, w.norm2_bias), w.up, upload(w.up_bias));
        const View y = linear(kLinear, hidden, w.down, middle);

        Matrix result{y.rows, y.cols};
        std::vector<std::uint16_t> halves(result.values.size());
        buffers_.back().download(halves).orThrow();
        std::ranges::transform(halves, result.values.begin(),
                               [](std::uint16_t bits) { return decodeNarrow(kHalf, bits); });
        return result;
    }

private:
    View keep(const std::vector<std::uint16_t>& halves, index_t rows, index_t cols) {
        buffers_.push_back(DeviceBuffer::copyOf(device_, halves).value());
        return {static_cast<std::uint16_t*>(buffers_.back().data()), rows, cols};
    }

    /// Full of NaN, so that an element left unwritten is noticed.
    View allocate(index_t rows, index_t cols) {
        return keep(std::vector<std::uint16_t>(long_index_t{rows} * cols, 0xffff), rows, cols);
    }

    View upload(const Matrix& matrix) {
        std::vector<std::uint16_t> halves(matrix.values.size());
        std::ranges::transform(matrix.values, halves.begin(), [](double value) {
            return encodeNarrow(kHalf, static_cast<float>(value));
        });
        return keep(halves, matrix.rows, matrix.cols);
    }

    View norm(View x, const Matrix& weight, const Matrix& bias) {
        const View y = allocate(x.rows, x.cols);
        catalog_.load(device_, {kNorm, {x.rows, x.cols}})
            .value()
            .launch(Arguments(kNorm)
                        .tensor("x", x.data, {x.rows, x.cols})
                        .tensor("weight", upload(weight).data, {x.cols})
                        .tensor("bias", upload(bias).data, {x.cols})
                        .tensor("y", y.data, {y.rows, y.cols})
                        .scalar("epsilon", kEpsilon))
            .orThrow();
        return y;
    }

    /// `addend` is a residual, or a bias of one row, which a stride of 0 repeats.
    View linear(const Request<GemmSpec>& request, View x, const Matrix& weight, View addend) {
        const View w = upload(weight);
        const View y = allocate(x.rows, w.rows);
        catalog_.load(device_, {request, {y.rows, y.cols, x.cols}})
            .value()
            .launch(Arguments(request)
                        .tensor("x", x.data, {x.rows, x.cols})
                        .tensor("w", w.data, {w.cols, w.rows})
                        .tensor("addend", addend.data, {y.rows, y.cols},
                                {addend.rows > 1 ? y.cols : 0, 1})
                        .tensor("y", y.data, {y.rows, y.cols}))
            .orThrow();
        return y;
    }

    Catalog catalog_;
    Device device_;
    std::deque<DeviceBuffer> buffers_;
};

int run(const Size& size) {
    const Catalog catalog;
    const Device device = catalog.bestDevice(kNorm).value();
    if (!isAvailable(catalog, device, size))
        return 1;
    const Weights weights{size.width()};
    const Matrix x = randomMatrix(size.tokens(), size.width(), 1);
    const Matrix actual = Block(catalog, device).run(x, weights, size);
    const Matrix expected = reference::block(x, weights, size.length);

    // Values are rounded to fp16's 11 bits eight times on the way: by each of the seven kernels,
    // and inside attention. These weights neither amplify nor damp an error by much.
    double largest = 0;
    for (const double value : expected.values)
        largest = std::max(largest, std::abs(value));
    const double tolerance = 8 * 0x1p-11 * largest;
    double worst = 0;
    for (std::size_t i = 0; i < actual.values.size() && !std::isnan(worst); ++i)
        worst = std::max(std::abs(actual.values[i] - expected.values[i]), worst);
    std::printf("%d x %d tokens of width %d on %s: %s, off by at most %.2g where %.2g is allowed\n",
                size.batch, size.length, size.width(), device.name().c_str(),
                worst <= tolerance ? "verified" : "FAILED", worst, tolerance);
    return worst <= tolerance ? 0 : 1;
}

/// 0 unless it is a number from 1 to `most`.
index_t sizeFrom(const char* text, long most) {
    char* end = nullptr;
    const long value = std::strtol(text, &end, 10);
    return *end == '\0' && value > 0 && value <= most ? static_cast<index_t>(value) : 0;
}

} // namespace

int main(int argc, char** argv) try {
    Size size;
    if (argc == 4)
        size = {sizeFrom(argv[1], 64), sizeFrom(argv[2], 8192), sizeFrom(argv[3], 64)};
    if ((argc == 1 || argc == 4) && size.tokens() > 0 && size.heads > 0)
        return run(size);
    std::fputs("usage: example-transformer-block [BATCH LENGTH HEADS], from 1 to 64, 8192 and 64\n",
               stderr);
    return 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
