// Random GEMM specs for property tests. One seed gives the same specs with every compiler.
#pragma once

#include <rocm_ck/gemm_spec.hpp>

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace rocm_ck::test {

class RandomGemm {
public:
    constexpr explicit RandomGemm(std::uint64_t seed) : state_(seed) {}

    template <class T>
    constexpr T pick(std::initializer_list<T> choices) {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return choices.begin()[(state_ >> 33) % choices.size()];
    }

    /// Valid by itself. `names` supplies 12 one-letter tensor names.
    constexpr Signature signature(std::string_view names = "ABCDEFGHIJKL") {
        using enum DataType;
        const auto name = [&](std::size_t index) { return names.substr(index, 1); };
        const DataType lhs = pick({FP32, FP16, FP16, BF16, I8, FP8_FNUZ, FP8_OCP, BF8_OCP, FP4});
        const DataType sibling = isFnuz(lhs) ? BF8_FNUZ : isOcp(lhs) ? pick({BF8_OCP, FP4}) : lhs;
        const DataType rhs = pick({lhs, lhs, sibling, lhs == FP4 ? FP4 : I4});
        Signature result{.dtype = lhs == I8 ? pick({I32, FP32}) : pick({FP32, FP16, BF16})};
        result.tensors[0] = operand(name(0), lhs, name(2));
        result.tensors[1] = operand(name(1), rhs, name(3));
        const bool grouped = pick({false, false, false, true});
        if (grouped && lhs == FP4)
            result.tensors[0].layout = Layout::Row;
        result.ops[0] =
            Op(GemmOp{name(0), name(1), name(7), lhs == I8 ? I32 : pick({FP32, FP32, FP16}),
                      grouped ? name(4) : ""});
        const std::size_t count = pick<std::size_t>({0, 0, 1, 2, 4});
        for (std::size_t i = 0; i < count; ++i)
            result.ops[i + 1] = epilogueOp(name(7 + i), i < 2 ? name(5 + i) : "", name(8 + i));
        result.tensors[2] = {.name = name(7 + count), .layout = pick({Layout::Row, Layout::Col})};
        return result;
    }

    /// Often invalid; try again until makeSpec() takes it.
    constexpr GemmAlgorithm algorithm() {
        using enum Pipeline;
        using enum TilePartitioner;
        const int edge = pick({16, 16, 32});
        const Dim3 tile{edge, edge, pick({1, 4, 8, 16, 16, 32, 32, 64, 128})};
        const Dim3 waves{pick({1, 2}), pick({1, 2, 3}), pick({1, 1, 2})};
        return {{edge * waves.m * pick({1, 2}), edge * waves.n * pick({1, 2}),
                 tile.k * waves.k * pick({1, 2, 3})},
                waves,
                tile,
                pick({1, 1, 3}),
                pick({V1, V3, V4, Memory, Preshuffle}),
                pick({PipelineScheduler::Intrawave, PipelineScheduler::Intrawave,
                      PipelineScheduler::Interwave}),
                pick({Direct, Linear, SpatiallyLocal, StreamK}),
                pick({StoreStrategy::CShuffle, StoreStrategy::Direct2D}),
                pick({false, true, true}),
                pick({false, true, true}),
                pick({false, true, true}),
                pick({false, false, true}),
                pick({0, 0, 0, 3})};
    }

    /// Nothing if the target cannot compute the Signature.
    constexpr Checked<GemmSpec> spec(const Signature& signature, GpuTarget target) {
        Checked<GemmSpec> made =
            tryMakeSpec(signature, defaultAlgorithm(signature, target), target);
        if (!made)
            return made;
        do
            made = tryMakeSpec(signature, algorithm(), target);
        while (!made);
        return made;
    }

private:
    constexpr Tensor operand(std::string_view name, DataType type, std::string_view scale) {
        Tensor tensor{.name = name, .dtype = type, .layout = pick({Layout::Row, Layout::Col})};
        if (type == DataType::FP4 || (isOcp(type) && pick({false, true})))
            tensor.quantize = mxScales(scale);
        else if (type == DataType::I4 || pick({false, false, false, true}))
            tensor.quantize = Quantization{scale, pick({DataType::FP32, DataType::FP16}),
                                           pick({8, 32, 48, 128}), pick({1, 1, 16, 24})};
        return tensor;
    }

    constexpr Op epilogueOp(std::string_view in, std::string_view d_tensor, std::string_view out) {
        if (!d_tensor.empty() && pick({false, true}))
            return pick<Op>({AddOp{in, d_tensor, out}, MulOp{in, d_tensor, out}});
        return pick<Op>({ReluOp{in, out}, GeluOp{in, out}, FastGeluOp{in, out}, SiluOp{in, out},
                         SigmoidOp{in, out}});
    }

    std::uint64_t state_;
};

} // namespace rocm_ck::test
