// A model of bulk.hpp's primitives. Copies land at once, and a lane that waits lets others run.
#pragma once

#include <rocm_ck/device/primitives/bulk.hpp>

namespace rocm_ck::device {

inline constexpr bool kHasClusters = false;

ROCM_CK_DEVICE void syncWave() { shuffle<32>(0, 0); }

class PhaseBarrier {
public:
    ROCM_CK_DEVICE void start(int arrivals) {
        missing_ = arrivals_ = static_cast<std::int16_t>(arrivals);
        parity_ = 0;
    }

    ROCM_CK_DEVICE void arrive() {
        if (--missing_ > 0)
            return;
        missing_ = arrivals_;
        parity_ ^= 1;
    }

    ROCM_CK_DEVICE void arriveIn(int) { arrive(); }
    /// No other lane runs before this one has made its copies.
    ROCM_CK_DEVICE void arriveExpecting(int) { arrive(); }

    /// Lanes run in turn, so all of a wave see the same here, and stay in step.
    ROCM_CK_DEVICE void wait(int parity) const {
        while (parity_ == parity)
            syncWave();
    }

private:
    std::int16_t arrivals_;
    std::int16_t missing_;
    std::int32_t parity_;
};

/// Calls `move(in_lds, in_tensor)` for each byte of a box. The second is null outside the tensor.
template <class Move>
ROCM_CK_DEVICE void forEachByteOfBox(char* lds, const TensorMap& map, BoxCorner at, Move move) {
    const std::uint64_t row_bytes = std::uint64_t{map.box[0]} * map.element_bytes;
    const auto plane = static_cast<std::uint64_t>(at.plane);
    const auto volume = static_cast<std::uint64_t>(at.volume);
    for (std::uint64_t offset = 0; offset < row_bytes * map.box[1]; ++offset) {
        const std::uint64_t row = static_cast<std::uint64_t>(at.row) + offset / row_bytes;
        const std::uint64_t byte =
            static_cast<std::uint64_t>(at.col) * map.element_bytes + offset % row_bytes;
        const bool is_inside = byte < map.lengths[0] * map.element_bytes && row < map.lengths[1] &&
                               plane < map.lengths[2] && volume < map.lengths[3];
        move(lds + (offset ^ offset / 128 % (row_bytes / 16) * 16),
             is_inside ? static_cast<char*>(const_cast<void*>(map.ptr)) + byte +
                             row * map.strides[0] + plane * map.strides[1] + volume * map.strides[2]
                       : nullptr);
    }
}

ROCM_CK_DEVICE void loadBox(void* lds, const TensorMap& map, BoxCorner at, PhaseBarrier&) {
    forEachByteOfBox(static_cast<char*>(lds), map, at,
                     [](char* to, const char* from) { *to = from != nullptr ? *from : '\0'; });
}

ROCM_CK_DEVICE void storeBox(void* lds, TensorMap map, BoxCorner at) {
    map.lengths[0] = (map.lengths[0] * map.element_bytes + 15) / 16 * 16 / map.element_bytes;
    forEachByteOfBox(static_cast<char*>(lds), map, at, [](const char* from, char* to) {
        if (to != nullptr)
            *to = *from;
    });
}

ROCM_CK_DEVICE void addBox(void* lds, const TensorMap& map, BoxCorner at) {
    forEachByteOfBox(static_cast<char*>(lds), map, at, [](const char* from, char* to) {
        if (to != nullptr && reinterpret_cast<std::uintptr_t>(to) % sizeof(float) == 0)
            atomicAddOne(reinterpret_cast<float*>(to), *reinterpret_cast<const float*>(from));
    });
}

// Without clusters, nothing calls these two.
ROCM_CK_DEVICE void loadBoxForPair(void* lds, const TensorMap& map, BoxCorner at, PhaseBarrier&);
ROCM_CK_DEVICE void storeIn(int rank, void* lds, Vector<int, 4> words);

ROCM_CK_DEVICE void prefetchBox(const TensorMap&, BoxCorner) {}
ROCM_CK_DEVICE void prefetchMap(const TensorMap&) {}
ROCM_CK_DEVICE void commitStores() {}
template <int Pending>
ROCM_CK_DEVICE void awaitStores() {}
ROCM_CK_DEVICE void fenceForBulk() {}

/// Turns only make a GPU faster.
template <int Threads>
struct Turn {
    ROCM_CK_DEVICE static void await(int) {}
    ROCM_CK_DEVICE static void passTo(int) {}
};

ROCM_CK_DEVICE void clusterBarrier() { barrier(); }
template <int Count, bool Grows>
ROCM_CK_DEVICE void setRegisters() {}
ROCM_CK_DEVICE float settled(float value) { return value; }
ROCM_CK_DEVICE void awaitEarlierKernels() {}

} // namespace rocm_ck::device
