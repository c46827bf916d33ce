#include <rocm_ck/device/primitives.hpp>

using namespace rocm_ck::device;

/// Each block counts its threads, one after another.
ROCM_CK_KERNEL void count_threads(int* counts) {
    ++counts[blockIndex()];
    barrier();
}
ROCM_CK_EXPORT_KERNEL(count_threads);
