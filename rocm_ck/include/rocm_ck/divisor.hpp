// Division by a number that the host knows, and indices that stand for several dimensions.
#pragma once

#include <rocm_ck/index_t.hpp>

#include <array>
#include <bit>
#include <cstdint>

namespace rocm_ck::detail {

/// Divides numbers from 0 to 2^31 - 1 with a multiplication. Dividing by 0 gives 0.
struct Divisor {
    int value = 1;
    std::uint32_t multiplier = 1U << 31;
    int shift = 0;

    static constexpr Divisor of(long_index_t value) {
        if (value <= 0)
            return {0, 0, 0};
        const auto whole = static_cast<std::uint64_t>(value);
        const auto shift = static_cast<int>(std::bit_width(whole - 1));
        return {static_cast<int>(value),
                static_cast<std::uint32_t>(((std::uint64_t{1} << (31 + shift)) - 1) / whole + 1),
                shift};
    }

    [[gnu::always_inline]] constexpr int divide(int number) const {
        const std::uint64_t doubled = static_cast<std::uint32_t>(number) << 1;
        return static_cast<int>(static_cast<std::uint32_t>(doubled * multiplier >> 32) >> shift);
    }

    /// Returns the remainder, and leaves the quotient in `number`.
    [[gnu::always_inline]] constexpr int take(int& number) const {
        const int whole = number;
        number = divide(whole);
        return whole - number * value;
    }
};

/// An index that runs through several dimensions of a tensor, the last one fastest.
template <std::size_t Rank>
struct Modes {
    int size = 1;
    std::array<Divisor, Rank - 1> inner{}; ///< the lengths of all but the first
    std::array<long_index_t, Rank> strides{};

    template <std::size_t Last = Rank - 1>
    [[gnu::always_inline]] constexpr long_index_t offsetOf(int index) const {
        if constexpr (Last == 0) {
            return index * strides[0];
        } else {
            const long_index_t own = inner[Last - 1].take(index) * strides[Last];
            return own + offsetOf<Last - 1>(index);
        }
    }
};

} // namespace rocm_ck::detail
