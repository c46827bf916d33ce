// A stand-in HIP runtime that runs nothing, records what it is asked, and notes every breach of the
// real runtime's contract. It starts on the first call, from these variables:
//
//   HIP_STUB_DEVICES      target IDs, comma-separated
//   HIP_STUB_VERSION      as hipRuntimeGetVersion gives it
//   HIP_STUB_THROWS       the message of an exception for hipInit to throw
//   HIP_VISIBLE_DEVICES   one index
#pragma once

#include <mutex>
#include <string>
#include <vector>

struct HipStub {
    struct Load {
        int device;
        std::string target;
    };
    struct Launch {
        int device;
        std::string symbol;
        std::vector<unsigned> shape; ///< grid, block, LDS
        void* stream;
        std::string parameters;
    };

    std::mutex mutex;
    int calls = 0;
    std::vector<Load> loads;
    std::vector<Launch> launches;
    int unloads = 0;
    std::vector<std::string> breaches;
    int pending_error = 0;

    bool capturing = false;
    int next_load_error = 0;
};

extern "C" HipStub* hipStub();
