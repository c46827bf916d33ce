// Dropout's random numbers. Each depends only on the seed, the offset and its own position, so
// forward and backward draw the same ones on every target, whatever their tiles.
#pragma once

#include <cstdint>

namespace rocm_ck::detail::fmha {

/// The numbers of one head of one sequence. Changing them changes the kernels' contracts.
class DropoutStream {
public:
    constexpr DropoutStream(std::uint64_t seed, std::uint64_t offset, int sequence, int head)
        : key_(mix64(mix64(mix64(seed) + offset) +
                     (std::uint64_t{static_cast<std::uint32_t>(sequence)} << 32U |
                      static_cast<std::uint32_t>(head)))) {}

    /// The inner hashes are shared by a row or a column, which leaves one for each element.
    constexpr std::uint32_t draw(int query, int key) const {
        return mix32(
            mix32(static_cast<std::uint32_t>(query) ^ static_cast<std::uint32_t>(key_)) +
            mix32(~static_cast<std::uint32_t>(key) ^ static_cast<std::uint32_t>(key_ >> 32U)));
    }

    static constexpr bool keeps(std::uint32_t drawn, float keep_probability) {
        return drawn >> 8U < static_cast<std::uint32_t>(keep_probability * 0x1p24F);
    }

    /// What RANDVAL receives.
    static constexpr std::uint8_t topByte(std::uint32_t drawn) {
        return static_cast<std::uint8_t>(drawn >> 24U);
    }

private:
    /// SplitMix64's step.
    static constexpr std::uint64_t mix64(std::uint64_t x) {
        x += 0x9e3779b97f4a7c15;
        x = (x ^ x >> 30U) * 0xbf58476d1ce4e5b9;
        x = (x ^ x >> 27U) * 0x94d049bb133111eb;
        return x ^ x >> 31U;
    }

    /// MurmurHash3's finaliser.
    static constexpr std::uint32_t mix32(std::uint32_t x) {
        x = (x ^ x >> 16U) * 0x85ebca6bU;
        x = (x ^ x >> 13U) * 0xc2b2ae35U;
        return x ^ x >> 16U;
    }

    std::uint64_t key_;
};

} // namespace rocm_ck::detail::fmha
