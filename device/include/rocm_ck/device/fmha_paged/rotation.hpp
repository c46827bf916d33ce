// Moves all heads of one token, rotating their first elements by its position.
#pragma once

#include <rocm_ck/device/fmha_paged/batch.hpp>
#include <rocm_ck/device/primitives/trigonometry.hpp>
#include <rocm_ck/ops/fmha_paged/rotation.hpp>

namespace rocm_ck::device::fmha {

using detail::fmha::kRotaryThreads;
using detail::fmha::Rotation;

template <DataType From, DataType To>
struct HeadMove {
    Rows<const Stored<From>> from; ///< a row for each head
    Rows<Stored<To>> to;
    int heads;
    int cols;
    StridedView<1> scales{}; ///< to divide each head by
};

template <class T>
ROCM_CK_DEVICE Rows<T> headsOf(const StridedView<2>& tensor, int token) {
    return {elementsOf<T>(tensor) + token * tensor.strides[0], tensor.strides[1]};
}

/// All threads of a workgroup make one together.
class Rotator {
public:
    static constexpr int kLdsBytes = detail::fmha::kMaxRotaryDim / 2 * sizeof(SineCosine);

    /// `dim` is the rotation's, or 0 to rotate nothing.
    ROCM_CK_DEVICE Rotator(const Rotation& rotation, int dim, int position, char* lds)
        : angles_(reinterpret_cast<SineCosine*>(lds)), dim_(dim),
          interleaved_(rotation.interleaved) {
#pragma nounroll
        for (int pair = threadIndex(); pair < dim / 2; pair += kRotaryThreads)
            angles_[pair] = angleOf(rotation, position, pair);
        barrier();
    }

    /// A thread reads both partners before it writes either, so this may be in place.
    template <DataType From, DataType To>
    ROCM_CK_DEVICE void move(const HeadMove<From, To>& move) const {
        if (dim_ % (2 * kRun) == 0 && hasWholeRuns(move.from, move.cols) &&
            hasWholeRuns(move.to, move.cols))
            moveRuns<kRun>(move);
        else
            moveRuns<1>(move);
    }

private:
    static constexpr int kRun = 8;

    /// In fp32, the angle at position 100,000 would be off by a hundredth.
    ROCM_CK_DEVICE static SineCosine angleOf(const Rotation& rotation, int position, int pair) {
        if (rotation.cosines.ptr != nullptr) {
            const int row = clamped(position, 0, rotation.table_rows - 1);
            const auto of = [&](const StridedView<1>& table) __attribute__((always_inline)) {
                return perLane(elementsOf<float>(table) + row * table.strides[0])[pair];
            };
            return {of(rotation.sines), of(rotation.cosines)};
        }
        double angle = position;
        auto power =
            __builtin_bit_cast(double, perLane(__builtin_bit_cast(long_index_t, rotation.ratio)));
        for (int rest = pair; rest != 0; rest /= 2, power *= power)
            angle *= rest % 2 != 0 ? power : 1;
        return sineCosine(angle);
    }

    template <class T>
    ROCM_CK_DEVICE static bool hasWholeRuns(Rows<T> rows, int cols) {
        const auto address = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(rows.first));
        return (address / sizeof(T) | static_cast<unsigned>(rows.stride | cols)) % kRun == 0;
    }

    /// A thread takes two runs at a time, which hold each other's partners or their own.
    template <int Run, DataType From, DataType To>
    ROCM_CK_DEVICE void moveRuns(const HeadMove<From, To>& move) const {
        const int per_head = (move.cols + 2 * Run - 1) / (2 * Run);
#pragma nounroll
        for (int index = threadIndex(); index < move.heads * per_head; index += kRotaryThreads) {
            const int head = index / per_head;
            const int pair = index % per_head * Run;
            const bool rotates = 2 * pair < dim_;
            const bool halves = rotates && !interleaved_;
            const int first = halves ? pair : 2 * pair;
            const int second = smaller(first + (halves ? dim_ / 2 : Run), move.cols - Run);
            const Vector<Stored<From>, Run> given[] = {loadVector<Run>(move.from[head] + first),
                                                       loadVector<Run>(move.from[head] + second)};
            Vector<float, Run> runs[] = {widenVector<From>(given[0]), widenVector<From>(given[1])};
            if (rotates)
                rotate<Run>(runs, pair);
            const float scale = From == To ? 1 : elementOr(move.scales, head, 1.F);
            unrolled<2>([&](int i) {
                auto result = narrowVector<To, Run>(runs[i] / scale);
                if constexpr (From == To)
                    result = rotates ? result : given[i];
                storeVector<Run>(move.to[head] + (i == 0 ? first : second), result);
            });
        }
    }

    template <int Run>
    ROCM_CK_DEVICE void rotate(Vector<float, Run> (&runs)[2], int first_pair) const {
        const auto turn = [&](int pair, int a, int b) __attribute__((always_inline)) {
            const auto [sine, cosine] = angles_[first_pair + pair];
            const float x = runs[a / Run][a % Run];
            const float y = runs[b / Run][b % Run];
            runs[a / Run][a % Run] = x * cosine - y * sine;
            runs[b / Run][b % Run] = y * cosine + x * sine;
        };
        if (interleaved_)
            unrolled<Run>([&](int i) { turn(i, 2 * i, 2 * i + 1); });
        else
            unrolled<Run>([&](int i) { turn(i, i, Run + i); });
    }

    SineCosine* angles_;
    int dim_;
    bool interleaved_;
};

} // namespace rocm_ck::device::fmha
