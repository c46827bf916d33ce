// Atomic operations on 32-bit and 64-bit integers, in global memory or in LDS. Each returns the
// value that was there before, and orders no other access.
#pragma once

#include <rocm_ck/device/primitives/target.hpp>

#include <concepts>
#include <type_traits>

namespace rocm_ck::device {

template <class T>
concept AtomicInteger = std::integral<T> && (sizeof(T) == 4 || sizeof(T) == 8);

#define ROCM_CK_ATOMIC(name, builtin)                                                              \
    template <AtomicInteger T>                                                                     \
    ROCM_CK_DEVICE T name(T* at, std::type_identity_t<T> value) {                                  \
        return builtin(at, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);                        \
    }
ROCM_CK_ATOMIC(fetchAdd, __scoped_atomic_fetch_add)
ROCM_CK_ATOMIC(fetchMin, __scoped_atomic_fetch_min)
ROCM_CK_ATOMIC(fetchMax, __scoped_atomic_fetch_max)
ROCM_CK_ATOMIC(fetchAnd, __scoped_atomic_fetch_and)
ROCM_CK_ATOMIC(fetchOr, __scoped_atomic_fetch_or)
ROCM_CK_ATOMIC(fetchExchange, __scoped_atomic_exchange_n)
#undef ROCM_CK_ATOMIC

/// Stores `value` only if `expected` was there.
template <AtomicInteger T>
ROCM_CK_DEVICE T compareAndSwap(T* at, std::type_identity_t<T> expected,
                                std::type_identity_t<T> value) {
    __scoped_atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
    return expected;
}

} // namespace rocm_ck::device
