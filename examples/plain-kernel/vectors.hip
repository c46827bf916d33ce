// Kernels without a schema. Written on rocm_ck's primitives they need no SDK, and run on `cpu` too.
#include <rocm_ck/device/primitives.hpp>

using namespace rocm_ck::device;

ROCM_CK_KERNEL void saxpy(float a, const float* x, float* y, int count) {
    const int i = blockIndex() * blockSize() + threadIndex();
    if (i < count)
        y[i] += a * x[i];
}
ROCM_CK_EXPORT_KERNEL(saxpy);

/// For one block of whole waves.
ROCM_CK_KERNEL void total(const float* x, int count, float* result) {
    constexpr int kLanes = kTargetInfo.wavefront_size;
    auto* of_wave = reinterpret_cast<float*>(workgroupMemory<1024 / kLanes * sizeof(float)>());
    float sum = 0;
    for (int i = threadIndex(); i < count; i += blockSize())
        sum += x[i];
    for (int distance = kLanes / 2; distance > 0; distance /= 2)
        sum += shuffle<kLanes>(sum, threadIndex() ^ distance);
    if (threadIndex() % kLanes == 0)
        of_wave[threadIndex() / kLanes] = sum;
    barrier();
    if (threadIndex() != 0)
        return;
    for (int wave = 1; wave < blockSize() / kLanes; ++wave)
        sum += of_wave[wave];
    *result = sum;
}
ROCM_CK_EXPORT_KERNEL(total);
