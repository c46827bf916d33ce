// copyAsync() for four bytes, if kHasAsyncCopy.
#pragma once

#include <rocm_ck/device/primitives/target.hpp>

namespace rocm_ck::device {

ROCM_CK_DEVICE void copyWordAsync(float* lds, const float* global) {
#if defined(__NVPTX__)
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(ldsAddress(lds)), "l"(global));
#else
    *lds = *global;
#endif
}

} // namespace rocm_ck::device
