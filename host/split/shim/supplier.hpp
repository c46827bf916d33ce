// Rebuilds a split translation unit's bundle, with the code for this machine's GPUs only.
#pragma once

#include "compat/split_finder.hpp"
#include "split/wrapper.hpp"

#include <map>
#include <mutex>
#include <set>

namespace rocm_ck::host {

/// A plain bundle that starts on a page, as one in a fat binary does.
class BundleImage {
public:
    explicit BundleImage(const std::map<std::string, Buffer>& code_by_target);
    ~BundleImage();
    BundleImage(const BundleImage&) = delete;
    BundleImage& operator=(const BundleImage&) = delete;

    const void* data() const { return data_; }

private:
    char* data_ = nullptr;
    std::size_t size_ = 0;
};

/// Thread-safe.
class Supplier {
public:
    /// What cannot be found is reported and left out, so that HIP gives its ordinary error.
    std::unique_ptr<BundleImage> bundleFor(const Wrapper& wrapper);

private:
    class Search;

    void reportOnce(const std::string& message);

    SplitFinder finder_;
    std::mutex mutex_;
    std::set<std::string> reported_;
};

} // namespace rocm_ck::host
