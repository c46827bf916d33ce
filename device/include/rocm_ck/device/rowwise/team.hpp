// The neighbouring threads that share a row, and reductions among them.
#pragma once

#include <rocm_ck/device/streaming/line.hpp>

#include <cstdint>

namespace rocm_ck::device::rowwise {

using namespace streaming;

inline constexpr int kWave = kTargetInfo.wavefront_size;

struct Plus {
    ROCM_CK_DEVICE float operator()(float a, float b) const { return a + b; }
};

/// Passes over NaN.
struct Greater {
    ROCM_CK_DEVICE float operator()(float a, float b) const { return __builtin_fmaxf(a, b); }
    template <class Key>
    ROCM_CK_DEVICE Key operator()(Key a, Key b) const {
        return a > b ? a : b;
    }
};

/// As integers, magnitudes keep their order, and NaN is above them all. The result keeps its sign.
struct GreaterMagnitude {
    ROCM_CK_DEVICE float operator()(float a, float b) const {
        return __builtin_bit_cast(float,
                                  __builtin_rotateright32(Greater{}(signLast(a), signLast(b)), 1));
    }
    ROCM_CK_DEVICE static std::uint32_t signLast(float value) {
        return __builtin_rotateleft32(__builtin_bit_cast(std::uint32_t, value), 1);
    }
};

template <int Width, class Combine>
ROCM_CK_DEVICE float folded(float total, Floats<Width> values, Combine combine) {
#pragma unroll
    for (int i = 0; i < Width; ++i)
        total = combine(total, values[i]);
    return total;
}

/// Gives each run of `lanes` lanes, a power of two up to kWave, the combination of its values.
template <class T, class Combine>
ROCM_CK_DEVICE T reduceLanes(T value, int lanes, Combine combine) {
#pragma nounroll
    for (int step = lanes / 2; step > 0; step /= 2) {
        const int partner = (threadIndex() ^ step) & (kWave - 1);
        if constexpr (sizeof(T) == 8)
            value = combine(
                value, T{shuffle<kWave>(static_cast<std::uint32_t>(value >> 32), partner)} << 32 |
                           shuffle<kWave>(static_cast<std::uint32_t>(value), partner));
        else
            value = combine(value, shuffle<kWave>(value, partner));
    }
    return value;
}

/// 2^shift threads. Those past the last row must still take part in each reduce().
template <int Threads>
class Team {
    static constexpr int kWaves = Threads / kWave;

public:
    static constexpr int kLdsBytes = 2 * kWaves * 4;

    ROCM_CK_DEVICE Team(int shift, char* lds)
        : shift_(shift), lds_(reinterpret_cast<float*>(lds)) {}

    ROCM_CK_DEVICE int shift() const { return shift_; }
    ROCM_CK_DEVICE int size() const { return 1 << shift_; }
    ROCM_CK_DEVICE int member() const { return threadIndex() & (size() - 1); }
    ROCM_CK_DEVICE int row() const {
        return blockIndex() * (Threads >> shift_) + (threadIndex() >> shift_);
    }

    template <class Combine>
    ROCM_CK_DEVICE float reduce(float value, Combine combine) {
        value = reduceLanes(value, smaller(size(), kWave), combine);
        // Two buffers in turn: the next call's barrier comes before this one is written again.
        half_ ^= kWaves;
        if (size() <= kWave)
            return value;
        const int wave = threadIndex() / kWave;
        const int waves = size() / kWave;
        if (threadIndex() % kWave == 0)
            lds_[half_ + wave] = value;
        barrier();
        const float other = lds_[half_ + (wave & -waves) + (threadIndex() & (waves - 1))];
        return reduceLanes(other, waves, combine);
    }

private:
    int shift_;
    float* lds_;
    int half_ = 0;
};
} // namespace rocm_ck::device::rowwise
