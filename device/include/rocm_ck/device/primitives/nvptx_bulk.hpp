// sm_90's tensor memory accelerator, mbarriers and clusters. See bulk.hpp.
#pragma once

#include <rocm_ck/device/primitives/bulk.hpp>

namespace rocm_ck::device {

inline constexpr bool kHasClusters = true;

class PhaseBarrier {
public:
    ROCM_CK_DEVICE void start(int arrivals) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals));
    }

    ROCM_CK_DEVICE void arrive() {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
    }

    /// At the same barrier of a workgroup of the cluster.
    ROCM_CK_DEVICE void arriveIn(int rank) {
        asm volatile("{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
                     " mbarrier.arrive.shared::cluster.b64 _, [far]; }" ::"r"(address()),
                     "r"(rank)
                     : "memory");
    }

    ROCM_CK_DEVICE void arriveExpecting(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                     "r"(bytes)
                     : "memory");
    }

    ROCM_CK_DEVICE void wait(int parity) const {
        asm volatile("{ .reg .pred done; again:"
                     " mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                     " @!done bra again; }" ::"r"(address()),
                     "r"(parity)
                     : "memory");
    }

    ROCM_CK_DEVICE std::uint32_t address() const { return ldsAddress(&state_); }

private:
    std::uint64_t state_;
};

#define ROCM_CK_LOAD_BOX                                                                           \
    "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
#define ROCM_CK_BOX_OPERANDS                                                                       \
    "r"(ldsAddress(lds)), "l"(&map), "r"(at.col), "r"(at.row), "r"(at.plane), "r"(at.volume)

ROCM_CK_DEVICE void loadBox(void* lds, const TensorMap& map, BoxCorner at, PhaseBarrier& landed) {
    asm volatile(ROCM_CK_LOAD_BOX " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::ROCM_CK_BOX_OPERANDS,
                 "r"(landed.address())
                 : "memory");
}

ROCM_CK_DEVICE void loadBoxForPair(void* lds, const TensorMap& map, BoxCorner at,
                                   PhaseBarrier& landed) {
    asm volatile(
        ROCM_CK_LOAD_BOX
        ".multicast::cluster [%0], [%1, {%2, %3, %4, %5}], [%6], 3;" ::ROCM_CK_BOX_OPERANDS,
        "r"(landed.address())
        : "memory");
}

ROCM_CK_DEVICE void storeBox(const void* lds, const TensorMap& map, BoxCorner at) {
    asm volatile("cp.async.bulk.tensor.4d.global.shared::cta.bulk_group"
                 " [%1, {%2, %3, %4, %5}], [%0];" ::ROCM_CK_BOX_OPERANDS
                 : "memory");
}

ROCM_CK_DEVICE void addBox(const void* lds, const TensorMap& map, BoxCorner at) {
    asm volatile("cp.reduce.async.bulk.tensor.4d.global.shared::cta.add.bulk_group"
                 " [%1, {%2, %3, %4, %5}], [%0];" ::ROCM_CK_BOX_OPERANDS
                 : "memory");
}

ROCM_CK_DEVICE void prefetchBox(const TensorMap& map, BoxCorner at) {
    asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, %2, %3, %4}];" ::"l"(&map),
                 "r"(at.col), "r"(at.row), "r"(at.plane), "r"(at.volume));
}

#undef ROCM_CK_LOAD_BOX
#undef ROCM_CK_BOX_OPERANDS

ROCM_CK_DEVICE void prefetchMap(const TensorMap& map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

ROCM_CK_DEVICE void commitStores() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
template <int Pending>
ROCM_CK_DEVICE void awaitStores() {
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

ROCM_CK_DEVICE void fenceForBulk() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
ROCM_CK_DEVICE void syncWave() { asm volatile("bar.warp.sync 0xffffffff;" ::: "memory"); }

/// Named barrier 1 + `group` is the one that a group waits at. `Threads` are those of two groups.
template <int Threads>
struct Turn {
    ROCM_CK_DEVICE static void await(int group) {
        asm volatile("bar.sync %0, %1;" ::"r"(1 + group), "n"(Threads) : "memory");
    }
    ROCM_CK_DEVICE static void passTo(int group) {
        asm volatile("bar.arrive %0, %1;" ::"r"(1 + group), "n"(Threads) : "memory");
    }
};

ROCM_CK_DEVICE void clusterBarrier() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

ROCM_CK_DEVICE void storeIn(int rank, void* lds, Vector<int, 4> words) {
    asm volatile("{ .reg .b32 far; mapa.shared::cluster.u32 far, %0, %1;"
                 " st.shared::cluster.v4.b32 [far], {%2, %3, %4, %5}; }" ::"r"(ldsAddress(lds)),
                 "r"(rank), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
}

template <int Count, bool Grows>
ROCM_CK_DEVICE void setRegisters() {
    if constexpr (Grows)
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
    else
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

ROCM_CK_DEVICE float settled(float value) {
    asm volatile("" : "+f"(value));
    return value;
}

ROCM_CK_DEVICE void awaitEarlierKernels() {
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
}

} // namespace rocm_ck::device
