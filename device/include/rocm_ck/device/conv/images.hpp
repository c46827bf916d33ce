// What the kernels of convolution, pooling and img2col share.
#pragma once

#include <rocm_ck/device/tile/indexed_source.hpp>
#include <rocm_ck/device/tile/order.hpp>
#include <rocm_ck/ops/conv/geometry.hpp>

namespace rocm_ck::device::conv {

template <DataType Type, std::size_t Rank>
ROCM_CK_DEVICE Stored<Type>* elementsOf(const StridedView<Rank>& tensor, long_index_t offset = 0) {
    const void* const first = tensor.ptr;
    return perLane(static_cast<Stored<Type>*>(const_cast<void*>(first)) + offset);
}

ROCM_CK_DEVICE long_index_t offsetOf(const StridedView<5>& tensor, detail::WindowPosition pixel,
                                     int channel) {
    long_index_t offset = pixel.image * tensor.strides[0] + channel * tensor.strides[1];
    unrolled<3>([&](auto i) { offset += pixel.at[i] * tensor.strides[2 + i]; });
    return offset;
}

/// A lane's place in a LaneShape.
struct OwnLane {
    int channel; ///< among the workgroup's
    int pixel;

    ROCM_CK_DEVICE explicit OwnLane(detail::conv::LaneShape lanes)
        : channel((threadIndex() & ((1 << lanes.shift) - 1)) * lanes.width),
          pixel(threadIndex() >> lanes.shift) {}
};

/// Calls `run(width)` with the lanes' width as a constant.
template <DataType Type, class Run>
ROCM_CK_DEVICE void withWidth(detail::conv::LaneShape lanes, Run run) {
    if (lanes.width > 1)
        run(std::integral_constant<int, 16 / sizeof(Stored<Type>)>{});
    else
        run(std::integral_constant<int, 1>{});
}

} // namespace rocm_ck::device::conv
