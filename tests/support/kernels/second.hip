extern "C" __attribute__((global)) void second(int* out) { *out = 2; }
