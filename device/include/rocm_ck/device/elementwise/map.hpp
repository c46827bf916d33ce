// Applies an elementwise op to one workgroup's run of elements, in the order of their indices.
#pragma once

#include <rocm_ck/device/activations.hpp>
#include <rocm_ck/device/streaming/line.hpp>
#include <rocm_ck/ops/elementwise/elementwise_spec.hpp>

#include <cstdint>

namespace rocm_ck::device::elementwise {

using namespace streaming;
using enum detail::elementwise::ElementwiseSlot;
using detail::elementwise::Parameters;

template <ElementwiseOp Op>
ROCM_CK_DEVICE float activation(float x) {
    if constexpr (Op == ElementwiseOp::Relu)
        return x < 0 ? 0 : x;
    else if constexpr (Op == ElementwiseOp::Gelu)
        return gelu(x);
    else if constexpr (Op == ElementwiseOp::FastGelu)
        return x * sigmoid(1.702F * x);
    else if constexpr (Op == ElementwiseOp::Silu || Op == ElementwiseOp::SiluMul)
        return x * sigmoid(x);
    else if constexpr (Op == ElementwiseOp::Sigmoid)
        return sigmoid(x);
    else
        return x;
}

template <ElementwiseSpec Spec>
class Map {
    static constexpr int kThreads = Spec.algorithm.workgroup_size;
    static constexpr int kDepth = Spec.algorithm.vectors;
    static constexpr int kWidth = detail::elementwise::widthOf(Spec);
    static constexpr int kElements = detail::elementwise::elementsPerWorkgroup(Spec);
    static constexpr bool kIsBinary = detail::elementwise::isBinary(Spec.op);
    static constexpr int kTensors = kIsBinary ? 3 : 2;
    using In = Line<Spec.dtype>;
    using Out = Line<Spec.out_dtype>;

public:
    ROCM_CK_DEVICE explicit Map(const Parameters& args) : args_(args) {}

    ROCM_CK_DEVICE void run() const {
        const long_index_t first = long_index_t{blockIndex()} * kElements;
        const long_index_t left = args_.elements - first;
        const auto count = static_cast<int>(left < kElements ? left : kElements);
        if (args_.takes_vectors && count == kElements)
            return move<kWidth, kDepth>(static_cast<std::uint32_t>(first / kWidth + threadIndex()));
#pragma nounroll
        for (int i = threadIndex(); i < count; i += kThreads)
            move<1, 1>(static_cast<std::uint64_t>(first + i));
    }

private:
    ROCM_CK_DEVICE In input(int slot) const { return In::of(args_.tensors[slot], 0, 1); }
    ROCM_CK_DEVICE Out output() const { return Out::of(args_.tensors[kY], 0, 1); }

    /// Does Depth pieces of Width elements, kThreads pieces apart.
    template <int Width, int Depth, class Number>
    ROCM_CK_DEVICE void move(Number first) const {
        Number rest[Depth];
        long_index_t offsets[Depth][kTensors] = {};
#pragma unroll
        for (int n = 0; n < Depth; ++n)
            rest[n] = first + n * kThreads;
        // From the run outwards. What is left at the end is the index in the first dimension.
        auto length = static_cast<Number>(args_.run / Width);
#pragma nounroll
        for (int dimension = args_.rank; dimension >= 0; --dimension) {
            Number places[Depth];
#pragma unroll
            for (int n = 0; n < Depth; ++n)
                places[n] = rest[n];
            if (dimension > 0) {
#pragma unroll
                for (int n = 0; n < Depth; ++n) {
                    rest[n] /= length;
                    places[n] -= rest[n] * length;
                }
                length = static_cast<Number>(args_.lengths[dimension - 1]);
            }
#pragma unroll
            for (int slot = 0; slot < kTensors; ++slot) {
                const long_index_t stride =
                    dimension == args_.rank ? Width : args_.tensors[slot].strides[dimension];
#pragma unroll
                for (int n = 0; n < Depth; ++n)
                    offsets[n][slot] += static_cast<long_index_t>(places[n]) * stride;
            }
        }
        Vector<typename In::Element, Width> x[Depth];
        Vector<typename In::Element, Width> other[Depth] = {};
#pragma unroll
        for (int n = 0; n < Depth; ++n) {
            x[n] = input(kX).template load<Width>(offsets[n][kX]);
            if constexpr (kIsBinary)
                other[n] = input(kOther).template load<Width>(offsets[n][kOther]);
        }
#pragma unroll
        for (int n = 0; n < Depth; ++n) {
            if constexpr (detail::elementwise::movesBits(Spec))
                output().template store<Width>(offsets[n][kY], x[n]);
            else
                output().template write<Width>(
                    offsets[n][kY], compute<Width>(In::template widened<Width>(x[n]),
                                                   In::template widened<Width>(other[n])));
        }
    }

    template <int Width>
    ROCM_CK_DEVICE Floats<Width> compute(Floats<Width> x, Floats<Width> other) const {
        x = mapped<Width>(x, [](float value)
                                 ROCM_CK_DETAIL_INLINE { return activation<Spec.op>(value); });
        if constexpr (Spec.op == ElementwiseOp::Scale)
            return x * args_.scale;
        else if constexpr (Spec.op == ElementwiseOp::Add)
            return x + other;
        else
            return kIsBinary ? x * other : x;
    }

    const Parameters& args_;
};
} // namespace rocm_ck::device::elementwise
