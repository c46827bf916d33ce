// A HIP runtime with one gfx942 that does nothing, so that only librocm_ck's own cost is timed.
#include <cstring>

extern "C" {

int hipGetDeviceCount(int* count) {
    *count = 1;
    return 0;
}

int hipGetDevice(int* device) {
    *device = 0;
    return 0;
}

int hipRuntimeGetVersion(int* version) {
    *version = 70000000;
    return 0;
}

int hipGetDeviceProperties(char* properties, int) {
    std::memcpy(properties + 396, "gfx942", sizeof "gfx942");
    return 0;
}

int hipSetDevice(int) { return 0; }
int hipModuleLoadData(void**, const void*) { return 0; }
int hipModuleUnload(void*) { return 0; }
int hipModuleGetFunction(void**, void*, const char*) { return 0; }
int hipModuleLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                          unsigned, void*, void**, void**) {
    return 0;
}
}
