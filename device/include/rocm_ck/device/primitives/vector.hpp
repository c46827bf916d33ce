// Short vectors that live in registers, and move with one instruction.
#pragma once

#include <rocm_ck/device/primitives/target.hpp>

#include <utility>

namespace rocm_ck::device {

template <class T, int Count>
using Vector __attribute__((ext_vector_type(Count), may_alias)) = T;

/// Carries an access's alignment in its type. The optimiser can lose a mere assumption about the
/// pointer, and then moves single bytes.
template <class Value>
struct __attribute__((packed, may_alias, aligned(sizeof(Value) < 16 ? sizeof(Value) : 16)))
InMemory {
    Value value;
};

/// `from` is aligned to the vector's size, or to 16 bytes if that is less.
template <int Count, class T>
ROCM_CK_DEVICE Vector<T, Count> loadVector(const T* from) {
    return reinterpret_cast<const InMemory<Vector<T, Count>>*>(from)->value;
}

template <int Count, class T>
ROCM_CK_DEVICE void storeVector(T* to, Vector<T, Count> vector) {
    reinterpret_cast<InMemory<Vector<T, Count>>*>(to)->value = vector;
}

constexpr int smaller(int a, int b) { return a < b ? a : b; }
constexpr int larger(int a, int b) { return a > b ? a : b; }

/// The most elements, in a power of two, that fit 16 bytes and divide `extent`.
template <class T>
constexpr int vectorLength(int extent) {
    return smaller(16 / sizeof(T), extent & -extent);
}

template <class Body, int... I>
ROCM_CK_DEVICE void unrolledOver(Body& body, std::integer_sequence<int, I...>) {
    if constexpr (sizeof...(I) > 0) [[clang::always_inline]]
        (body(std::integral_constant<int, I>{}), ...);
}

/// A loop whose index is a constant, so that it can index registers and be a template argument.
template <int Count, class Body>
ROCM_CK_DEVICE void unrolled(Body&& body) {
    unrolledOver(body, std::make_integer_sequence<int, Count>{});
}

/// Adds to `Count` neighbours in global memory, aligned as for storeVector(). Each is atomic.
template <int Count>
ROCM_CK_DEVICE void atomicAdd(float* to, Vector<float, Count> values) {
#if defined(__NVPTX__)
    if constexpr (Count % 4 == 0)
        return unrolled<Count / 4>([&](auto i) {
            atomicAddFour(to + 4 * i, values[4 * i], values[4 * i + 1], values[4 * i + 2],
                          values[4 * i + 3]);
        });
    else if constexpr (Count == 2)
        return atomicAddTwo(to, values[0], values[1]);
#endif
    unrolled<Count>([&](auto i) { atomicAddOne(to + i, values[int{i}]); });
}

/// `Count` elements of a vector, from `First` on.
template <int First, int Count, class T, int Whole>
ROCM_CK_DEVICE Vector<T, Count> slice(Vector<T, Whole> whole) {
    return [&]<int... I>(std::integer_sequence<int, I...>) __attribute__((always_inline)) {
        return __builtin_shufflevector(whole, whole, (First + I)...);
    }(std::make_integer_sequence<int, Count>{});
}

} // namespace rocm_ck::device
