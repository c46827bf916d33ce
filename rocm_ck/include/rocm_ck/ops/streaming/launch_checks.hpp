// Checks the tensors of a launch whose kernel takes any strides.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/ops/streaming/spec.hpp>

#include <cstdint>

namespace rocm_ck::detail::streaming {

struct ShapeText {
    const Shape& lengths;
    int rank;
};

constexpr void describe(Verdict& verdict, const ShapeText& shape) {
    for (int i = 0; i < shape.rank; ++i) {
        verdict.append(i > 0 ? "x" : "");
        verdict.append(at(shape.lengths, i));
    }
}

/// Out of line, or the library would hold a copy of the checks for each tensor of each family.
class TensorChecks {
public:
    TensorChecks(const Args& args, Rules rules) : args_(args), rules_(rules) {}

    bool unbatched() const {
        return args_.batch_count == 0 || args_.batch_count == 1 ||
               rules_.reject("this operator takes no batch count: make the batch part of the shape",
                             args_.batch_count);
    }

    [[gnu::noinline]] bool input(int slot, const char* name, DataType dtype, int rank,
                                 const Shape& lengths) const {
        const TensorArg& tensor = at(args_.tensors, slot);
        for (int i = 0; i < kMaxRank; ++i) {
            const index_t length = at(tensor.lengths, i);
            if (length < 0)
                return rules_.reject("a length is negative", "'", name, "' has ", length);
            if (i < rank && length != at(lengths, i))
                return rules_.reject("a tensor has the wrong shape", "'", name, "' is ",
                                     ShapeText{tensor.lengths, rank}, ", not ",
                                     ShapeText{lengths, rank});
            if (i >= rank && length > 1)
                return rules_.reject("a tensor has too many dimensions", "'", name, "' is ",
                                     ShapeText{tensor.lengths, i + 1}, ", but its rank is ", rank);
        }
        const auto address = reinterpret_cast<std::uintptr_t>(tensor.ptr);
        return (address & static_cast<std::uintptr_t>(bytesOf(dtype) - 1)) == 0 ||
               rules_.reject("a pointer is not aligned to its element type", "'", name, "' is ",
                             dtype);
    }

    [[gnu::noinline]] bool output(int slot, const char* name, DataType dtype, int rank,
                                  const Shape& lengths) const {
        if (!input(slot, name, dtype, rank, lengths))
            return false;
        for (int i = 0; i < rank; ++i)
            if (at(lengths, i) == 0)
                return true;
        // Each stride must step over all that the smaller ones reach. A double cannot overflow.
        const TensorArg& tensor = at(args_.tensors, slot);
        for (std::size_t i = 0; i < kMaxRank; ++i) {
            if (tensor.lengths[i] <= 1)
                continue;
            const double step = magnitude(tensor.strides[i]);
            double reach = 0;
            for (std::size_t j = 0; j < kMaxRank; ++j)
                if (j != i && tensor.lengths[j] > 1 && magnitude(tensor.strides[j]) <= step)
                    reach += magnitude(tensor.strides[j]) * (tensor.lengths[j] - 1);
            if (step <= reach)
                return rules_.reject("an output overlaps itself", "'", name, "' is ",
                                     ShapeText{lengths, rank}, ", and dimension ", i,
                                     " has stride ", tensor.strides[i]);
        }
        return true;
    }

private:
    static double magnitude(long_index_t stride) {
        return stride < 0 ? -static_cast<double>(stride) : static_cast<double>(stride);
    }

    const Args& args_;
    Rules rules_;
};

} // namespace rocm_ck::detail::streaming
