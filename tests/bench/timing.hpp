#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

template <class Work>
double nanosecondsOf(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
        .count();
}

/// Per call of `work(i)`, in the fastest of several rounds: other load only ever adds time.
template <class Work>
double nanosecondsPerCall(int calls, Work work) {
    double best = std::numeric_limits<double>::max();
    for (int round = 0; round < 15; ++round)
        best = std::min(best, nanosecondsOf([&] {
                            for (int i = 0; i < calls; ++i)
                                work(i);
                        }));
    return best / calls;
}
