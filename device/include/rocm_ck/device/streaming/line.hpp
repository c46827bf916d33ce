// Elements at even steps in global memory, moved one at a time or as aligned vectors.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/device/primitives.hpp>

#include <cstdint>
#include <type_traits>

/// For lambdas. One that stayed a function would push its captures into scratch memory.
#define ROCM_CK_DETAIL_INLINE __attribute__((always_inline))

namespace rocm_ck::device::streaming {

template <int Width>
using Floats = Vector<float, Width>;

template <int Width>
using Count = std::integral_constant<int, Width>;

template <int Width, class Function>
ROCM_CK_DEVICE Floats<Width> mapped(Floats<Width> values, Function function) {
#pragma unroll
    for (int i = 0; i < Width; ++i)
        values[i] = function(values[i]);
    return values;
}

/// A Width above 1 needs a step of 1, and an index for which fits() holds.
template <DataType Type>
struct Line {
    using Element = Stored<Type>;

    Element* data;
    long_index_t step;

    template <class Tensor>
    ROCM_CK_DEVICE static Line of(const Tensor& tensor, long_index_t offset, long_index_t step) {
        const void* const first = tensor.ptr;
        return {perLane(static_cast<Element*>(const_cast<void*>(first))) + offset, step};
    }
    ROCM_CK_DEVICE static Line row(const StridedView<2>& matrix, long_index_t number) {
        return of(matrix, number * matrix.strides[0], matrix.strides[1]);
    }
    ROCM_CK_DEVICE static Line whole(const StridedView<2>& vector) {
        return of(vector, 0, vector.strides[0]);
    }

    ROCM_CK_DEVICE unsigned addressBits() const {
        return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(data));
    }

    template <int Width>
    ROCM_CK_DEVICE bool fits(int index = 0) const {
        constexpr unsigned kSize = sizeof(Element);
        constexpr unsigned kAlignment = smaller(16, Width * kSize);
        return step == 1 && (addressBits() + index * kSize) % kAlignment == 0;
    }

    template <int Width>
    ROCM_CK_DEVICE Vector<Element, Width> load(long_index_t index) const {
        return loadVector<Width>(data + (Width == 1 ? index * step : index));
    }

    /// With a step of 1, from any index. It reads aligned pairs, and the ends that they leave.
    template <int Width>
    ROCM_CK_DEVICE Vector<Element, Width> loadUnaligned(int index) const {
        const Element* from = data + index;
        Vector<Element, Width> elements;
        const auto loadPairs = [&](auto first) ROCM_CK_DETAIL_INLINE {
            unrolled<Width / 2 - first>([&](int i) {
                const auto pair = loadVector<2>(from + first + 2 * i);
                elements[first + 2 * i] = pair[0];
                elements[first + 2 * i + 1] = pair[1];
            });
        };
        if (fits<2>(index)) {
            loadPairs(Count<0>{});
        } else {
            elements[0] = from[0];
            elements[Width - 1] = from[Width - 1];
            loadPairs(Count<1>{});
        }
        return elements;
    }

    template <int Width>
    ROCM_CK_DEVICE void store(long_index_t index, Vector<Element, Width> elements) const {
        storeVector<Width>(data + (Width == 1 ? index * step : index), elements);
    }

    template <int Width>
    ROCM_CK_DEVICE static Floats<Width> widened(Vector<Element, Width> elements) {
        if constexpr (Width == 1)
            return widen<Type>(elements[0]);
        else
            return widenVector<Type>(elements);
    }

    template <int Width>
    ROCM_CK_DEVICE static Vector<Element, Width> narrowed(Floats<Width> values) {
        if constexpr (Width == 1)
            return narrow<Type>(values[0]);
        else
            return narrowVector<Type>(values);
    }

    template <int Width>
    ROCM_CK_DEVICE Floats<Width> read(long_index_t index) const {
        return widened<Width>(load<Width>(index));
    }

    template <int Width>
    ROCM_CK_DEVICE void write(long_index_t index, Floats<Width> values) const {
        store<Width>(index, narrowed<Width>(values));
    }
};

} // namespace rocm_ck::device::streaming
