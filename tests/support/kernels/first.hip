extern "C" __attribute__((global)) void first(char small, int* out, int value) {
    *out = small + value;
}
extern "C" __attribute__((global)) void nothing() {}
