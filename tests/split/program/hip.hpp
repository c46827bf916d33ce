// The little of HIP that the test program uses. HIP's own headers take seconds to compile.
#pragma once

struct dim3 {
    unsigned x, y, z;
    dim3(unsigned width = 1) : x(width), y(1), z(1) {}
};

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
int __hipPushCallConfiguration(dim3 grid, dim3 block, unsigned long lds = 0,
                               void* stream = nullptr);
int hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, unsigned long lds,
                    void* stream);
int hipGetLastError();
int hipMalloc(void** memory, unsigned long size);
int hipMemcpy(void* to, const void* from, unsigned long size, int kind);
int printf(const char* format, ...);
}
// NOLINTEND(bugprone-reserved-identifier)
