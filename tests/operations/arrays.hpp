// Packed tensors on the best device, for testing whole operations.
#pragma once

#include "check/test_tensor.hpp"
#include "three_steps.hpp"

#include <rocm_ck/host_family.hpp>
#include <rocm_ck/operators.hpp>

#include <gmock/gmock.h>

#include <functional>
#include <numeric>

namespace rocm_ck::test {

using enum DataType;
using Numbers = std::vector<double>;
using Lengths = std::vector<std::int64_t>;

inline const Catalog& catalog() {
    static const Catalog shared({.families = {&familyOf<ThreeStepSpec>()}});
    return shared;
}

inline Device device() { return catalog().bestDevice("gemm_f16_small").value(); }

class Array : public TypedTensor {
public:
    /// `values` repeat until it is full. Without any, it holds NaN.
    Array(DataType type, const Lengths& shape, const Numbers& values = {})
        : TypedTensor{nullptr, type, shape, Lengths(shape.size(), 1)},
          count_(std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{})),
          memory_(type, count_, 0) {
        for (std::size_t i = shape.size(); i-- > 1;)
            strides[i - 1] = strides[i] * shape[i];
        for (std::int64_t i = 0; i < count_ && !values.empty(); ++i)
            memory_.set(i, values[static_cast<std::size_t>(i) % values.size()]);
        data = memory_.upload(device());
    }

    TypedTensor transposed() const {
        TypedTensor view = *this;
        std::swap(view.lengths.end()[-1], view.lengths.end()[-2]);
        std::swap(view.strides.end()[-1], view.strides.end()[-2]);
        return view;
    }

    TensorArg arg() const {
        TensorArg plain{data, {}, {}};
        std::ranges::copy(lengths, plain.lengths.begin());
        std::ranges::copy(strides, plain.strides.begin());
        return plain;
    }

    Numbers values() {
        device().synchronize().orThrow();
        memory_.download();
        Numbers all;
        for (std::int64_t i = 0; i < count_; ++i)
            all.push_back(memory_.get(i));
        return all;
    }

private:
    std::int64_t count_;
    host::TestTensor memory_;
};

MATCHER(Succeeds, "") {
    *result_listener << arg.message();
    return static_cast<bool>(arg);
}

MATCHER_P(IsRefused, words, "") {
    *result_listener << arg.reason() << ": " << arg.message();
    return arg.code() == ROCM_CK_INVALID_ARGUMENT && arg.message().find(words) != std::string::npos;
}

} // namespace rocm_ck::test
