// The neighbouring threads that share a row, and reductions among them.
#pragma once

#include <rocm_ck/device/streaming/line.hpp>

#include <cstdint>

namespace rocm_ck::device::rowwise {

using namespace streaming;

inline constexpr int kWave = kTargetInfo.wavefront_size;

struct Plus {
    template <class Number>
    ROCM_CK_DEVICE Number operator()(Number a, Number b) const {
        return a + b;
    }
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

template <int Width>
ROCM_CK_DEVICE float sumInPairs(Floats<Width> values) {
    if constexpr (Width == 1)
        return values[0];
    else if constexpr (Width == 2)
        return values[0] + values[1];
    else
        return sumInPairs<Width / 2>(slice<0, Width / 2>(values) +
                                     slice<Width / 2, Width / 2>(values));
}

/// Exact for equal values, and never overflows. Only the result is a double, which keeps GPUs that
/// are slow at those from feeling it.
template <DataType Type, int Width>
ROCM_CK_DEVICE double wideSum(Floats<Width> values) {
    const float sum = sumInPairs<Width>(values);
    if constexpr (Type == DataType::FP16 || Width == 1)
        return sum;
    const bool fits = __builtin_isfinite(sum);
    return (fits ? sum : sumInPairs<Width>(values * (1.0F / Width))) * (fits ? 1.0 : Width);
}

/// Gives each run of `lanes` lanes, a power of two up to kWave, the combination of its values.
template <class T, class Combine>
ROCM_CK_DEVICE T reduceLanes(T value, int lanes, Combine combine) {
    if constexpr (kIsTunedAmd)
        return reduceByXor<kWave>(value, lanes, combine);
#pragma nounroll
    for (int step = lanes / 2; step > 0; step /= 2) {
        const int partner = (threadIndex() ^ step) & (kWave - 1);
        if constexpr (sizeof(T) == 8) {
            const auto own = __builtin_bit_cast(Vector<int, 2>, value);
            const Vector<int, 2> other{shuffle<kWave>(int{own[0]}, partner),
                                       shuffle<kWave>(int{own[1]}, partner)};
            value = combine(value, __builtin_bit_cast(T, other));
        } else {
            value = combine(value, shuffle<kWave>(value, partner));
        }
    }
    return value;
}

/// 2^shift threads. Those past the last row must still take part in each reduce().
template <int Threads>
class Team {
    static constexpr int kWaves = Threads / kWave;

public:
    static constexpr int kLdsBytes = 2 * kWaves * 8;

    ROCM_CK_DEVICE Team(int shift, char* lds) : shift_(shift), lds_(lds) {}

    ROCM_CK_DEVICE int shift() const { return shift_; }
    ROCM_CK_DEVICE int size() const { return 1 << shift_; }
    ROCM_CK_DEVICE int member() const { return threadIndex() & (size() - 1); }
    ROCM_CK_DEVICE int row() const {
        return blockIndex() * (Threads >> shift_) + (threadIndex() >> shift_);
    }

    template <class Number, class Combine>
    ROCM_CK_DEVICE Number reduce(Number value, Combine combine) {
        value = reduceLanes(value, smaller(size(), kWave), combine);
        // Two buffers in turn: the next call's barrier comes before this one is written again.
        half_ ^= kLdsBytes / 2;
        if (size() <= kWave)
            return value;
        const int wave = threadIndex() / kWave;
        const int waves = size() / kWave;
        auto* of_waves = reinterpret_cast<Number*>(lds_ + half_);
        if (threadIndex() % kWave == 0)
            of_waves[wave] = value;
        barrier();
        const Number other = of_waves[(wave & -waves) + (threadIndex() & (waves - 1))];
        return reduceLanes(other, waves, combine);
    }

private:
    int shift_;
    char* lds_;
    int half_ = 0;
};
} // namespace rocm_ck::device::rowwise
