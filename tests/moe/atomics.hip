// Every integer atomic, by all threads at once.
#include <rocm_ck/device/primitives.hpp>
#include <rocm_ck/device/primitives/atomics.hpp>

using namespace rocm_ck::device;

template <class T>
ROCM_CK_DEVICE void contend(T* cells, T own) {
    fetchAdd(&cells[0], own);
    fetchMin(&cells[1], own);
    fetchMax(&cells[2], own);
    fetchAnd(&cells[3], ~(T{1} << (own & 7)));
    fetchOr(&cells[4], T{1} << (own & 7));
    fetchAdd(&cells[6], fetchExchange(&cells[5], own));
    for (T seen = 0, tried = 1; seen != tried;) {
        tried = seen;
        seen = compareAndSwap(&cells[7], tried, tried + 3);
    }
}

/// Thread n brings n - 100, and that times 2^32.
ROCM_CK_KERNEL void atomics(int* narrow, std::int64_t* wide) {
    const int own = blockIndex() * blockSize() + threadIndex() - 100;
    contend(narrow, own);
    contend(wide, own * (std::int64_t{1} << 32));
}
ROCM_CK_EXPORT_KERNEL(atomics);
