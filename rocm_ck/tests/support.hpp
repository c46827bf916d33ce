// Starting points that several schema tests change one thing of.
#pragma once

#include <rocm_ck/gemm_spec.hpp>

#include <gtest/gtest.h>

#include <string_view>

namespace rocm_ck::test {

inline constexpr GemmOp kGemm{"A", "B", "C"};
inline constexpr Signature kHalf{.dtype = DataType::FP16, .ops = {kGemm}};
inline constexpr Signature kLinear{
    .dtype = DataType::FP16,
    .ops = {GemmOp{"x", "w", "xw"}, AddOp{"xw", "bias", "z"}, ReluOp{"z", "y"}}};
inline constexpr GemmAlgorithm kTiles{{128, 128, 32}, {2, 2, 1}, {16, 16, 16}};

/// For a Verdict or a Checked value.
template <class Answer>
testing::AssertionResult refused(const Answer& answer, std::string_view text) {
    if (!answer && answer.message().find(text) != std::string_view::npos)
        return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is \"" << answer.message() << '"';
}

} // namespace rocm_ck::test
