#include "api/catalog.hpp"

#include "api/devices.hpp"
#include "base/environment.hpp"
#include "base/uncancellable.hpp"
#include "base/unwinder.hpp"
#include "ops/builtin_families.hpp"

#include <dlfcn.h>

#include <algorithm>

using namespace rocm_ck::host;

namespace {

/// A server sees ever new problem sizes, and must not grow for ever.
constexpr std::size_t kMaxRememberedAnswers = 1 << 16;

std::string findOwnDirectory() noexcept {
    Dl_info library{};
    if (::dladdr(reinterpret_cast<void*>(findOwnDirectory), &library) == 0)
        return {};
    const std::string path = realPath(library.dli_fname);
    return path.empty() ? path : directoryOf(path) + "/rocm_ck";
}

/// Never destroyed, because exit handlers may open catalogs.
const std::string& ownDirectory() {
    static const auto* const directory = new std::string(findOwnDirectory());
    return *directory;
}

// The library's path may be relative, and the program may change directory.
[[gnu::constructor]] void findOwnDirectoryOnLoading() { ownDirectory(); }

std::string_view orEmpty(const char* text) { return text != nullptr ? text : ""; }

std::vector<std::string> searchOrder(const rocm_ck_catalog_options& options) {
    std::vector<std::string_view> named = split(environmentOrEmpty("ROCM_CK_PATH"), ':');
    for (const char* const* next = options.directories; next != nullptr && *next != nullptr; ++next)
        named.emplace_back(*next);
    named.emplace_back(ownDirectory());
    std::vector<std::string> order;
    for (const std::string_view directory : named) {
        // An empty element is not the current directory: packs are code.
        std::string path = directory.empty() ? "" : realPath(std::string(directory));
        if (path.empty())
            path = directory;
        if (!path.empty() && std::ranges::find(order, path) == order.end())
            order.push_back(std::move(path));
    }
    return order;
}

Subject subjectOf(const rocm_ck_request& request) {
    if (orEmpty(request.name).empty() == (request.operation_key == 0))
        throw Error(ROCM_CK_INVALID_ARGUMENT, "a request needs either a name or an operation key");
    return {std::string(orEmpty(request.name)), std::string(orEmpty(request.family)),
            request.operation_key, request.fingerprint};
}

Workload workloadOf(const rocm_ck_request& request) {
    if (request.problem == nullptr)
        return {};
    return {problemValues(request.problem, request.problem_size), request.workspace_limit};
}

/// Everything that decides a request's answer, as bytes. Only a long name makes it allocate.
class AnswerKey {
public:
    AnswerKey(rocm_ck_device device, const rocm_ck_request& request) {
        const std::uint64_t values = request.problem != nullptr ? request.problem_size + 1 : 0;
        add(bytesOf(device));
        add(bytesOf(std::array{request.operation_key, request.fingerprint,
                               static_cast<std::uint64_t>(request.workspace_limit), values}));
        if (request.problem != nullptr && request.problem_size <= ROCM_CK_PROBLEM_VALUES)
            add({reinterpret_cast<const char*>(request.problem), 8 * request.problem_size});
        const std::string_view name = orEmpty(request.name);
        if (size_ + name.size() <= short_.size())
            add(name);
        else
            long_ = cat(Bytes(short_.data(), size_), name);
    }

    Bytes bytes() const { return long_.empty() ? Bytes(short_.data(), size_) : long_; }

private:
    void add(Bytes piece) { size_ += piece.copy(short_.data() + size_, piece.size()); }

    std::array<char, 256> short_{};
    std::size_t size_ = 0;
    std::string long_;
};

} // namespace

ProblemValues rocm_ck::host::problemValues(const std::int64_t* values, std::size_t count) {
    ProblemValues problem{};
    if (count > problem.size())
        throw Error(ROCM_CK_INVALID_ARGUMENT, "a problem has at most ", problem.size(),
                    " values, not ", count);
    std::copy_n(values, count, problem.begin());
    return problem;
}

rocm_ck_catalog::rocm_ck_catalog(const rocm_ck_catalog_options& options)
    : package_prefix_(orEmpty(options.package)),
      finder_(searchOrder(options), std::string(orEmpty(options.name))) {
    for (const auto* next = options.families; next != nullptr && *next != nullptr; ++next) {
        if ((*next)->abi < 1 || (*next)->abi > ROCM_CK_FAMILY_ABI)
            throw Error(ROCM_CK_INVALID_ARGUMENT, "a family was built for a newer librocm_ck");
        families_.push_back(*next);
    }
    if (!families_.empty())
        prepareForForeignExceptions();
    std::ranges::copy(builtinFamilies(), std::back_inserter(families_));
}

std::vector<InventoryItem> rocm_ck_catalog::inventory() {
    const Uncancellable scope;
    const std::scoped_lock lock(search_mutex_);
    return takeInventory(finder_.survey(nullptr), families_);
}

template <class Use>
auto rocm_ck_catalog::withSearch(const Destination& destination, const rocm_ck_request& request,
                                 Use use) {
    const Subject subject = subjectOf(request);
    const SearchKey key{destination.target.str(),    destination.compute_units,
                        destination.runtime_version, subject.name,
                        subject.operation_key,       subject.fingerprint};
    if (const auto known = searches_.find(key); known != searches_.end())
        try {
            return use(known->second);
        } catch (const NotFound&) {
            logDebug("looking again, in case the packs have changed");
        }
    const Survey survey = finder_.survey(&destination.target);
    try {
        Search fresh(finder_, survey, destination, subject, families_);
        auto result = use(fresh);
        if (fresh.sawEverything())
            searches_.insert_or_assign(key, std::move(fresh));
        return result;
    } catch (const NotFound& failure) {
        throw explainMiss(
            {finder_, survey, families_, package_prefix_, destination.target, subject},
            failure.obstacles);
    }
}

Found rocm_ck_catalog::query(const Destination& destination, const rocm_ck_request& request) {
    const Uncancellable scope;
    const std::scoped_lock lock(search_mutex_);
    return withSearch(destination, request, [&](Search& search) {
        const Candidate& chosen = search.choose(workloadOf(request));
        return Found{chosen.kernel, chosen.entry_target, chosen.pack->path(),
                     search.assumptions(chosen), search.ignoredTables()};
    });
}

rocm_ck_device rocm_ck_catalog::bestDevice(const rocm_ck_request& request) {
    const Uncancellable scope;
    std::vector<rocm_ck_device> devices = usableGpus();
    if (devices.empty())
        devices.push_back({ROCM_CK_BACKEND_CPU, 0});
    std::vector<std::string> misses;
    rocm_ck_status first_status = ROCM_CK_OK;
    for (const rocm_ck_device device : devices)
        try {
            query(destinationOf(device), request);
            return device;
        } catch (const Miss& miss) {
            first_status = misses.empty() ? miss.status() : first_status;
            if (std::ranges::find(misses, miss.what()) == misses.end())
                misses.emplace_back(miss.what());
        }
    throw Error(first_status, join(misses, ". "));
}

rocm_ck_kernel* rocm_ck_catalog::loadChosen(rocm_ck_device device, const Candidate& chosen) {
    std::unique_ptr<rocm_ck_kernel>& kernel = kernels_[{
        device.backend, device.ordinal, chosen.image->hash, chosen.info->name, chosen.fingerprint}];
    if (!kernel)
        kernel = std::make_unique<rocm_ck_kernel>(chosen, backendOf(device), device.ordinal);
    reading(chosen.str(), [&] { kernel->load(chosen.image); });
    return kernel.get();
}

rocm_ck_kernel* rocm_ck_catalog::load(rocm_ck_device device, const rocm_ck_request& request) {
    return load(device, request, false);
}

rocm_ck_kernel* rocm_ck_catalog::tryLoad(rocm_ck_device device, const rocm_ck_request& request) {
    return load(device, request, true);
}

rocm_ck_kernel* rocm_ck_catalog::load(rocm_ck_device device, const rocm_ck_request& request,
                                      bool may_miss) {
    const AnswerKey key(device, request);
    {
        const std::shared_lock lock(answers_mutex_);
        if (const auto known = answers_.find(key.bytes()); known != answers_.end())
            return known->second;
    }
    const Uncancellable scope;
    const Destination destination = destinationOf(device);
    const std::scoped_lock lock(search_mutex_);
    rocm_ck_kernel* kernel =
        withSearch(destination, request, [&](Search& search) -> rocm_ck_kernel* {
            try {
                return loadChosen(device, search.choose(workloadOf(request)));
            } catch (const NotFound&) {
                if (may_miss)
                    return nullptr;
                throw;
            }
        });
    if (kernel == nullptr)
        return nullptr;
    const std::scoped_lock remembering(answers_mutex_);
    if (answers_.size() >= kMaxRememberedAnswers)
        answers_.clear();
    answers_.emplace(key.bytes(), kernel);
    return kernel;
}

void rocm_ck_catalog::preload(rocm_ck_device device, const rocm_ck_request& request) {
    const Uncancellable scope;
    const Destination destination = destinationOf(device);
    const std::scoped_lock lock(search_mutex_);
    withSearch(destination, request, [&](Search& search) {
        for (const Candidate* chosen : search.chooseAll())
            loadChosen(device, *chosen);
        return true;
    });
}

void rocm_ck_catalog::release() {
    const Uncancellable scope;
    const std::scoped_lock lock(search_mutex_);
    const std::scoped_lock forgetting(answers_mutex_);
    answers_.clear();
    searches_.clear();
    finder_.forget();
    for (const auto& [key, kernel] : kernels_)
        if (kernel)
            kernel->release();
    unloadUnusedModules();
}
