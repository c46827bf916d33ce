// What the trials of the row-wise kernels share with those of a mixture of experts.
#pragma once

#include "check/strided_tensor.hpp"

#include <rocm_ck/host.hpp>

namespace rocm_ck::host::rowwise {

using Random = std::mt19937_64;

inline StridedTensor filled(StridedTensor tensor, Random& random, double centre, double radius) {
    for (long_index_t i = 0; i < tensor.size(); ++i)
        tensor.set(i, centre + radius * randomUnit(random));
    return tensor;
}

inline Estimates exactly(const Numbers& values) {
    Estimates exact;
    for (const double value : values)
        exact.push_back({value});
    return exact;
}

inline void append(Estimates& all, const Estimates& more) {
    all.insert(all.end(), more.begin(), more.end());
}

inline void launch(const Kernel& kernel, Device device, const Args& args) {
    kernel.launch(args).orThrow();
    device.synchronize().orThrow();
}

inline std::string firstOf(std::initializer_list<std::string> differences) {
    for (const std::string& difference : differences)
        if (!difference.empty())
            return difference;
    return {};
}

} // namespace rocm_ck::host::rowwise
