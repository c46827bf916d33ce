// Gets loads under way early.
//
//   prefetchLine()   asks the L2 cache for the 128 bytes around an address, if kHasPrefetch
//   issueLoads()     keeps the compiler from delaying earlier loads to save registers
#pragma once

#include <rocm_ck/device/primitives/target.hpp>

namespace rocm_ck::device {

#if defined(__NVPTX__)
inline constexpr bool kHasPrefetch = true;
ROCM_CK_DEVICE void prefetchLine(const void* global) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
}
ROCM_CK_DEVICE void issueLoads() { asm volatile("bar.warp.sync -1;" ::: "memory"); }
#else
inline constexpr bool kHasPrefetch = false;
ROCM_CK_DEVICE void prefetchLine(const void*) {}
ROCM_CK_DEVICE void issueLoads() {
#if defined(__AMDGCN__)
    __builtin_amdgcn_sched_barrier(0x7); // only arithmetic may cross
#endif
}
#endif

} // namespace rocm_ck::device
