// Finds a split binary's CUDA code for this machine's GPUs, without starting CUDA.
#pragma once

#include "split/shim/split_binary.hpp"

#include <map>

namespace rocm_ck::host {

class CudaSupplier {
public:
    explicit CudaSupplier(const void* marker);

    /// A fat binary that lasts as long as the process, or null if the unit has no code here.
    const void* codeFor(std::uint64_t unit);
    /// After the last unit: one line for each GPU that did not get the code that was built for it.
    void reportMisses() const;

private:
    struct Gpu {
        std::string processor;
        bool visible = true;
        bool served = false; ///< some unit has code for it
        bool lost = false;   ///< some unit should have, and has none
        std::vector<PackProblem> problems = {};
    };

    struct Source {
        SplitFinder::Packs packs;
        std::vector<PackProblem> problems;
    };

    /// Where one target's code is: in a mapped pack, or else in `copy`.
    struct Code {
        Bytes mapped;
        Buffer copy;
    };
    using CodeByTarget = std::map<std::string, Code>;

    static std::vector<Gpu> findGpus();
    void serve(Gpu& gpu, std::uint64_t unit, CodeByTarget& code);
    bool fetch(Gpu& gpu, std::uint64_t unit, const std::string& target, CodeByTarget& code);

    SplitBinary binary_;
    std::vector<Gpu> gpus_;
    bool only_ptx_;
    std::map<std::string, Source> sources_; ///< by part
};

} // namespace rocm_ck::host
