// Rebuilds a split binary's bundles, with the code for this machine's GPUs only.
#pragma once

#include "base/target_id.hpp"
#include "split/shim/lazy_pages.hpp"
#include "split/shim/split_binary.hpp"

#include <map>
#include <mutex>

namespace rocm_ck::host {

/// Thread-safe. One for each loaded binary.
class Supplier {
public:
    explicit Supplier(const void* marker);

    /// A plain bundle that starts on a page, and lasts as long as this object. What cannot be found
    /// is reported and left out, so that HIP gives its ordinary error.
    const void* bundleFor(std::uint64_t unit);
    /// The same for a binary of which nothing can be found.
    static const void* emptyBundle();

    struct Gpu {
        TargetId id;
        bool expected = true; ///< to be used, so that it is worth saying if it has no code
    };

private:
    std::unique_ptr<Pages> build(std::uint64_t unit, std::size_t size);
    void openPacks();

    SplitBinary binary_;
    std::vector<Gpu> gpus_;
    bool gpus_are_final_ = false;
    std::mutex mutex_;
    std::map<std::uint64_t, std::unique_ptr<Pages>> built_;
    std::unique_ptr<LazyPages> lazy_; ///< null if bundles are built when they are registered
};

} // namespace rocm_ck::host
