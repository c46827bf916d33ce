// y = relu(x w + bias) in fp16, on whichever device is best here. Built with a host compiler alone.
//
//   example-gemm [M N K]   runs it and checks the result
//   example-gemm --gpus    lists the GPUs that this binary can serve with the installed packs
#include <rocm_ck/gemm_spec.hpp>
#include <rocm_ck/host.hpp>
#include <rocm_ck/narrow_types.hpp>

#include <cmath>
#include <cstdio>
#include <filesystem>
#include <random>

using namespace rocm_ck;

namespace {

constexpr auto kLinear = makeRequest(Signature{
    .dtype = DataType::FP16,
    .ops = {GemmOp{.lhs = "x", .rhs = "w", .out = "xw"},
            AddOp{.lhs = "xw", .rhs = "bias", .out = "z"}, ReluOp{.in = "z", .out = "y"}}});

using Halves = std::vector<std::uint16_t>;

Halves randomHalves(long_index_t count) {
    static std::mt19937 random(1);
    Halves values(count);
    for (std::uint16_t& value : values)
        value = encodeNarrow(DataType::FP16, std::uniform_real_distribution(-1.0F, 1.0F)(random));
    return values;
}

double at(const Halves& values, long_index_t index) {
    return decodeNarrow(DataType::FP16, values[index]);
}

/// Compares with double precision. Each of the K fp32 additions may lose one unit in 2^23, and the
/// result is rounded to fp16's 11 bits.
long countWrong(const GemmProblem& size, const Halves& x, const Halves& w, const Halves& bias,
                const Halves& y) {
    long wrong = 0;
    for (long_index_t row = 0; row < size.m; ++row)
        for (long_index_t col = 0; col < size.n; ++col) {
            double sum = at(bias, col);
            double magnitude = std::abs(sum);
            for (long_index_t i = 0; i < size.k; ++i) {
                const double term = at(x, row * size.k + i) * at(w, col * size.k + i);
                sum += term;
                magnitude += std::abs(term);
            }
            const double expected = std::max(sum, 0.0);
            const double summing = static_cast<double>(size.k + 1) * 0x1p-23 * magnitude;
            const double tolerance = summing + (expected + summing) * 0x1p-11 + 0x1p-25;
            wrong += std::abs(at(y, row * size.n + col) - expected) <= tolerance ? 0 : 1;
        }
    return wrong;
}

int run(const Catalog& catalog, index_t m, index_t n, index_t k) {
    const GemmProblem size{.m = m, .n = n, .k = k};
    const Device device = catalog.bestDevice({kLinear, size}).value();
    const Kernel kernel = catalog.load(device, {kLinear, size}).value();

    const Halves x = randomHalves(size.m * k);
    const Halves w = randomHalves(size.n * k);
    const Halves bias = randomHalves(n);
    Halves y(size.m * n, 0xffff); // NaN, so that an element left unwritten is noticed
    const DeviceBuffer x_buffer = DeviceBuffer::copyOf(device, x).value();
    const DeviceBuffer w_buffer = DeviceBuffer::copyOf(device, w).value();
    const DeviceBuffer bias_buffer = DeviceBuffer::copyOf(device, bias).value();
    const DeviceBuffer y_buffer = DeviceBuffer::copyOf(device, y).value();

    kernel
        .launch(Arguments(kLinear)
                    .tensor("x", x_buffer.data(), {m, k})
                    .tensor("w", w_buffer.data(), {k, n})
                    .tensor("bias", bias_buffer.data(), {m, n}, {0, 1}) // one row for all
                    .tensor("y", y_buffer.data(), {m, n}))
        .orThrow();
    y_buffer.download(y).orThrow();

    const long wrong = countWrong(size, x, w, bias, y);
    std::printf("%dx%dx%d on %s (%s) with %s: %s, %ld of %zu elements wrong\n", m, n, k,
                device.name().c_str(), catalog.query(device, kLinear).target.c_str(), kernel.name(),
                wrong == 0 ? "verified" : "FAILED", wrong, y.size());
    return wrong == 0 ? 0 : 1;
}

void listGpus(const Catalog& catalog) {
    (TargetSet::all() | GpuTarget::cpu).for_each([&](GpuTarget target) {
        const Availability answer = catalog.query(gpuTargetName(target), kLinear);
        if (answer)
            std::printf("%-8s available: %3ju KiB of %s code\n", gpuTargetName(target),
                        (std::filesystem::file_size(answer.pack) + 1023) / 1024,
                        answer.code_target.c_str());
        else
            std::printf("%-8s %s\n", gpuTargetName(target), answer.message().c_str());
    });
}

/// -1 unless it is a size.
index_t sizeFrom(const char* text) {
    char* end = nullptr;
    const long value = std::strtol(text, &end, 10);
    return end != text && *end == '\0' && value >= 0 && value <= 1 << 20
               ? static_cast<index_t>(value)
               : -1;
}

} // namespace

int main(int argc, char** argv) try {
    const Catalog catalog;
    if (argc == 1)
        return run(catalog, 256, 256, 128) | run(catalog, 100, 72, 50);
    if (argc == 2 && std::string_view(argv[1]) == "--gpus") {
        listGpus(catalog);
        return 0;
    }
    if (argc == 4 && (sizeFrom(argv[1]) | sizeFrom(argv[2]) | sizeFrom(argv[3])) >= 0)
        return run(catalog, sizeFrom(argv[1]), sizeFrom(argv[2]), sizeFrom(argv[3]));
    std::fputs("usage: example-gemm [M N K | --gpus], with sizes up to 1048576\n", stderr);
    return 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
