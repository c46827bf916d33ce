// Prints problems and the reference's results for against_pytorch.py, as one JSON object a line.
#include "check/fmha/trial.hpp"
#include "check/fmha_paged/reference.hpp"

#include <iostream>

using namespace rocm_ck;
using namespace rocm_ck::host::fmha;

namespace {

double valueOf(double value) { return value; }
double valueOf(const Bounded& bounded) { return bounded.value; }

template <class T>
void print(const char* name, const Cube<T>& cube) {
    std::cout << ", \"" << name << "\": [[" << cube.heads << ", " << cube.rows << ", " << cube.cols
              << "]";
    for (const T& element : cube.values) {
        if (valueOf(element) == -kInfinity)
            std::cout << ", -Infinity";
        else
            std::cout << ", " << valueOf(element);
    }
    std::cout << "]";
}

void printCase(const Attention& attention, const SequenceInputs& in) {
    std::cout << R"({"mask": ")" << enumName(attention.mask) << R"(", "left": )"
              << attention.window_left << R"(, "right": )" << attention.window_right
              << R"(, "scale": )" << in.scale << R"(, "keep": )" << double{in.keep_probability}
              << R"(, "softcap": )" << in.softcap;
    Cube<double> sinks(static_cast<int>(in.sinks.size()), 1, 1);
    sinks.values = in.sinks;
    Cube<double> slopes(static_cast<int>(in.slopes.size()), 1, 1);
    slopes.values = in.slopes;
    Cube<double> kept(in.q.heads, in.q.rows, in.k.rows);
    kept.forEach([&](int head, int query, int key) {
        kept(head, query, key) = in.dropoutFactor(head, query, key) > 0 ? 1 : 0;
    });
    const Forward forward = referenceForward(in);
    const Backward backward = referenceBackward(in, forward, referenceRowSums(in, forward, true));
    print("q", in.q);
    print("k", in.k);
    print("v", in.v);
    print("d_out", in.d_out);
    print("bias", in.bias);
    print("slopes", slopes);
    print("sinks", sinks);
    print("kept", kept);
    print("out", forward.out);
    print("lse", forward.lse);
    print("d_q", backward.d_q);
    print("d_k", backward.d_k);
    print("d_v", backward.d_v);
    print("d_bias", backward.d_bias);
    print("d_sinks", backward.d_sinks);
    std::cout << "}\n";
}

void printRotation(int position, int dim, bool interleaved, double theta) {
    std::mt19937_64 random(dim);
    Cube<double> head(1, 1, 40);
    std::ranges::generate(head.values, [&] { return host::randomUnit(random); });
    Cube<double> rotated = head;
    std::ranges::transform(
        host::fmha_paged::referenceRotation(head.values, position, dim, interleaved, theta),
        rotated.values.begin(), &host::Estimate::value);
    std::cout << R"({"position": )" << position << R"(, "dim": )" << dim << R"(, "interleaved": )"
              << interleaved << R"(, "theta": )" << theta;
    print("head", head);
    print("rotated", rotated);
    std::cout << "}\n";
}

} // namespace

int main() {
    std::cout.precision(17);
    std::uint64_t seed = 0;
    for (int combination = 0; combination < 4 * 3 * 2 * 2 * 2; ++combination) {
        Attention options{.mask = static_cast<FmhaMaskType>(combination % 4),
                          .bias_type = static_cast<FmhaBiasType>(combination / 4 % 3),
                          .dropout = {combination / 12 % 2 == 0 ? 0 : 0.3F, ++seed},
                          .mode = FmhaMode::GROUP};
        if (options.mask != FmhaMaskType::NO_MASK && combination % 48 >= 24)
            options.window_left = 3;
        if (options.mask == FmhaMaskType::GENERIC)
            options.window_right = 2;
        options.softcap = combination >= 48 && combination % 5 < 3 ? 1.5F : 0;
        Trial trial(Device::cpu(), options, {{{7, 12}, {11, 5}, {6, 6}}, 4, 2, 8, 5}, seed);
        if (combination >= 48 && combination % 5 > 1)
            trial.addSinks();
        for (const Trial::Sequence& sequence : trial.sequences)
            printCase(options, sequence.inputs);
    }
    for (const bool interleaved : {false, true})
        for (const int dim : {2, 16, 40})
            printRotation(3 * dim, dim, interleaved, 500.0 * dim);
}
