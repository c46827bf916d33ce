// Widens 4-bit and 8-bit operands on their way to a product.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>

#include <cstdint>

namespace rocm_ck::device {

/// Eight values of a 4-bit type, from code `First` on, as bytes of an 8-bit type.
template <DataType From, DataType To, int First>
inline constexpr std::uint64_t kByteCodes = [] {
    std::uint64_t codes = 0;
    for (int i = 0; i < 8; ++i) {
        const float value = decodeNarrow(From, static_cast<std::uint16_t>(First + i));
        const std::uint64_t code = To == DataType::I8
                                       ? static_cast<std::uint8_t>(static_cast<int>(value))
                                       : encodeNarrow(To, value);
        codes |= code << 8 * i;
    }
    return codes;
}();

/// FP8_OCP to 16 bits, two at a time, by way of fp16.
template <DataType To, int Count>
ROCM_CK_DEVICE Vector<std::uint16_t, Count> widenE4m3(Vector<std::uint8_t, Count> run) {
    using Halves = Vector<_Float16, 2>;
    constexpr int kPairs = Count % 4 == 0 ? 2 : 1;
    const auto words = __builtin_bit_cast(Vector<UnsignedOf<16 * kPairs>, Count / 2 / kPairs>, run);
    Vector<std::uint32_t, Count / 2> pairs;
    unrolled<Count / 2>([&](int i) {
        std::uint32_t word = words[i / kPairs];
#if defined(__NVPTX__) && __CUDA_ARCH__ >= 890
        asm("" : "+r"(word)); // or the compiler splits a read from LDS into one for each pair
        const auto halves = __builtin_bit_cast(
            Halves, e4m3PairToHalves(static_cast<std::uint16_t>(word >> i % kPairs * 16)));
#else
        // The same bits in an fp16 are 256 times too small. A carry out of them marks NaN.
        word >>= i % kPairs * 16;
        const std::uint32_t both = (word & 0xff) | (word & 0xff00) << 8;
        const std::uint32_t size = both & 0x007f007f;
        const std::uint32_t nan = (size + 0x00010001) & 0x00800080;
        const auto halves =
            __builtin_bit_cast(Halves, (size | nan) << 7 | (both ^ size) << 8) * Halves{256, 256};
#endif
        if constexpr (To == DataType::FP16)
            pairs[i] = __builtin_bit_cast(std::uint32_t, halves);
        else
            pairs[i] =
                __builtin_bit_cast(std::uint32_t, static_cast<float>(halves[0])) >> 16 |
                (__builtin_bit_cast(std::uint32_t, static_cast<float>(halves[1])) & 0xffff0000);
    });
    return __builtin_bit_cast(Vector<std::uint16_t, Count>, pairs);
}

/// Byte `i` of a run, at the bottom of both halves of a word. The other bytes may hold anything.
template <int Bytes, class Run>
ROCM_CK_DEVICE std::uint32_t twiceByte(Run run, int i) {
#if defined(__NVPTX__)
    if constexpr (Bytes % 4 == 0)
        return __nvvm_prmt(__builtin_bit_cast(Vector<int, Bytes / 4>, run)[i / 4], 0,
                           i % 4 * 0x1111);
#endif
    const std::uint32_t byte = static_cast<std::uint8_t>(run[i]);
    return byte << 16 | byte;
}

/// ptxas makes two instructions of it, unless it is told the one.
ROCM_CK_DEVICE std::uint32_t maskAndFlip(std::uint32_t word, std::uint32_t mask,
                                         std::uint32_t flip) {
#if defined(__NVPTX__)
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(word) : "r"(mask), "r"(flip));
    return word;
#else
    return (word & mask) ^ flip;
#endif
}

/// Exactly, to a type that the target can multiply. `run` holds `Count` elements.
template <DataType From, DataType To, int Count, class Run>
ROCM_CK_DEVICE auto widenOperand(Run run) {
    if constexpr (From == To) {
        return run;
    } else if constexpr (From == DataType::FP8_OCP && kHasHalfConversions && Count % 2 == 0) {
        return widenE4m3<To, Count>(run);
    } else {
        const auto nibble = [&](int i) __attribute__((always_inline)) {
            return static_cast<unsigned>(run[i / 2]) >> i % 2 * 4 & 0xf;
        };
        if constexpr (dataTypeBits(To) == 8) {
            constexpr std::uint64_t kLow = kByteCodes<From, To, 0>;
            constexpr std::uint64_t kHigh = kByteCodes<From, To, 8>;
            Vector<Stored<To>, Count> codes;
            unrolled<Count>([&](auto i) {
                codes[int{i}] =
                    static_cast<Stored<To>>((nibble(i) < 8 ? kLow : kHigh) >> nibble(i) % 8 * 8);
            });
            return codes;
        } else if constexpr (From == DataType::I4 && To == DataType::FP16 && kHasHalfConversions) {
            // Both halves of a byte at once, as the fp16 numbers 1032 + low and 1152 + 16 high.
            using Halves = Vector<_Float16, 2>;
            Vector<std::uint32_t, Count / 2> pairs;
            unrolled<Count / 2>([&](int i) {
                const auto biased = __builtin_bit_cast(
                    Halves, maskAndFlip(twiceByte<Count / 2>(run, i), 0x00f0000f, 0x64806408));
                pairs[i] =
                    __builtin_bit_cast(std::uint32_t, biased* Halves{1, 0.0625} - Halves{1032, 72});
            });
            return __builtin_bit_cast(Vector<std::uint16_t, Count>, pairs);
#if defined(__NVPTX__)
        } else if constexpr (From == DataType::I4 && To == DataType::BF16 && Count % 8 == 0) {
            // Likewise, as the bf16 numbers 136 + low and 136 + high.
            const auto words = __builtin_bit_cast(Vector<std::uint32_t, Count / 8>, run);
            Vector<std::uint32_t, Count / 2> pairs;
            unrolled<Count / 2>([&](int i) {
                const std::uint32_t word = words[i / 4];
                const auto both = static_cast<std::uint32_t>(__nvvm_prmt(
                    static_cast<int>(word), static_cast<int>(word >> 4), 0x4400 + i % 4 * 0x1111));
                pairs[i] = addBf16Pairs(maskAndFlip(both, 0x000f000f, 0x43084308), 0xc308c308);
            });
            return __builtin_bit_cast(Vector<std::uint16_t, Count>, pairs);
#endif
        } else {
            Vector<float, Count> values;
            // From 2^23 on, a float's low bits are a whole number. That saves a conversion.
            if constexpr (From == DataType::I4)
                unrolled<Count>([&](auto i) {
                    values[int{i}] = __builtin_bit_cast(float, nibble(i) ^ 0x4b000008) - 0x800008;
                });
            else
                values = widenVector<From>(run);
            if constexpr (To == DataType::BF16)
                return __builtin_convertvector(
                    __builtin_bit_cast(Vector<std::uint32_t, Count>, values) >> 16,
                    Vector<std::uint16_t, Count>);
            else
                return narrowVector<To>(values);
        }
    }
}

} // namespace rocm_ck::device
