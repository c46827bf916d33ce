// One of many instances of a template, as in a library of small kernels. -DINDEX chooses which.
template <class T, int Unroll, int Taps, int Mode>
__attribute__((global)) void filter(const T* in, const T* weights, T* out, int count, T scale) {
    const int first = static_cast<int>(__builtin_amdgcn_workgroup_id_x() * 256 +
                                       __builtin_amdgcn_workitem_id_x()) *
                      Unroll;
#pragma unroll
    for (int step = 0; step < Unroll; ++step) {
        const int i = first + step;
        if (i + Taps > count)
            return;
        T sum = 0;
        for (int tap = 0; tap < Taps; ++tap)
            sum += in[i + tap] * weights[tap];
        out[i] = Mode == 0 ? sum * scale : (sum > scale ? sum : out[i] / scale);
    }
}

#ifndef INDEX
#define INDEX 0
#endif
#if INDEX % 4 == 0
using Element = float;
#elif INDEX % 4 == 1
using Element = double;
#elif INDEX % 4 == 2
using Element = int;
#else
using Element = _Float16;
#endif

template __attribute__((global)) void
filter<Element, 1 << INDEX / 4 % 5, 3 + 2 * (INDEX / 20 % 5), INDEX / 100>(const Element*,
                                                                           const Element*, Element*,
                                                                           int, Element);
