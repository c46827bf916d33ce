#include <hip/hip_runtime.h>

extern "C" __global__ void fill(float* out, float value, int count) {
    const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < count)
        out[i] = value * static_cast<float>(i);
}
