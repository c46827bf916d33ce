// A catalog: searches, loads, and remembers its answers. Misses are never remembered, so a pack
// that is installed while a program runs is found.
#pragma once

#include "api/kernel.hpp"
#include "catalogue/explain.hpp"
#include "catalogue/inventory.hpp"

#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

namespace rocm_ck::host {

struct Found {
    std::string kernel;
    std::string code_target;
    std::string pack;
    std::vector<std::string> assumptions;
    std::vector<std::string> ignored_tables;
};

} // namespace rocm_ck::host

struct rocm_ck_catalog {
public:
    explicit rocm_ck_catalog(const rocm_ck_catalog_options& options);

    const std::vector<std::string>& directories() const { return finder_.directories(); }
    const rocm_ck::host::FamilyList& families() const { return families_; }
    std::vector<rocm_ck::host::InventoryItem> inventory();

    rocm_ck::host::Found query(const rocm_ck::host::Destination& destination,
                               const rocm_ck_request& request);
    rocm_ck_device bestDevice(const rocm_ck_request& request);
    rocm_ck_kernel* load(rocm_ck_device device, const rocm_ck_request& request);
    /// Null for a miss, which it spends no time explaining.
    rocm_ck_kernel* tryLoad(rocm_ck_device device, const rocm_ck_request& request);
    void preload(rocm_ck_device device, const rocm_ck_request& request);
    void release();

private:
    using Search = rocm_ck::host::Search;
    using SearchKey = std::tuple<std::string, int, int, std::string, std::uint64_t, std::uint64_t>;
    using KernelKey = std::tuple<int, int, rocm_ck::host::ContentHash, std::string, std::uint64_t>;

    struct BytesHash {
        using is_transparent = void;
        std::size_t operator()(rocm_ck::host::Bytes bytes) const {
            return rocm_ck::host::hash64(bytes);
        }
    };

    rocm_ck_kernel* load(rocm_ck_device device, const rocm_ck_request& request, bool may_miss);
    /// These two need `search_mutex_`.
    template <class Use>
    auto withSearch(const rocm_ck::host::Destination& destination, const rocm_ck_request& request,
                    Use use);
    rocm_ck_kernel* loadChosen(rocm_ck_device device, const rocm_ck::host::Candidate& chosen);

    std::string package_prefix_;
    rocm_ck::host::FamilyList families_;

    std::mutex search_mutex_;
    rocm_ck::host::PackFinder finder_;
    std::map<SearchKey, Search> searches_;
    std::map<KernelKey, std::unique_ptr<rocm_ck_kernel>> kernels_;

    /// From a request's bytes to its kernel. Taken after `search_mutex_`, if both are.
    std::shared_mutex answers_mutex_;
    std::unordered_map<std::string, rocm_ck_kernel*, BytesHash, std::equal_to<>> answers_;
};

namespace rocm_ck::host {

ProblemValues problemValues(const std::int64_t* values, std::size_t count);

} // namespace rocm_ck::host
