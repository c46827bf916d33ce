#include "catalogue/search.hpp"

#include "base/environment.hpp"
#include "object/kernel_keys.hpp"
#include "object/runtime_versions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace rocm_ck::host {
namespace {

/// Code object v5 needs HIP 5.2, which is the oldest that librocm_ck works with anyway.
constexpr int kVersionThatEveryHipLoads = 5;
constexpr std::size_t kMostRefusalsShown = 3;
constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();

/// How many of the features that code pins differ from what devices are usually set to.
int unusualFeatures(const TargetId& code) {
    const bool usual_xnack = environmentOrEmpty("HSA_XNACK") == "1";
    return static_cast<int>(std::ranges::count_if(code.features, [&](const auto& feature) {
        return feature.second != (feature.first == "xnack" ? usual_xnack : true);
    }));
}

const KernelInfo& findKernel(const Image& image, const Candidate& candidate) {
    const std::vector<KernelInfo>& kernels = image.object.kernels;
    if (candidate.kernel.empty() && kernels.size() == 1)
        return kernels[0];
    if (candidate.kernel.empty())
        throw Error(ROCM_CK_INVALID_ARGUMENT, "entry ", candidate.str(), " holds ", kernels.size(),
                    " kernels: ask for one by its own name",
                    kernels.empty() ? "" : cat(", such as '", kernels[0].name, "'"));
    for (auto [each, end] = image.kernels_by_name.equal_range(candidate.kernel); each != end;
         ++each)
        if (const std::optional<Descriptor>& descriptor = each->second->descriptor;
            (descriptor ? descriptor->header.fingerprint : 0) == candidate.fingerprint)
            return *each->second;
    throw Malformed("the object does not hold the kernel that the index lists");
}

bool hasFusedMultiplyAdd() {
#if defined(__x86_64__)
    __builtin_cpu_init();
    return static_cast<bool>(__builtin_cpu_supports("fma"));
#else
    return true;
#endif
}

void requireRuntime(const Candidate& candidate, const CodeObject& object,
                    const Destination& destination) {
    const TargetId& code = candidate.code_target;
    if (code.processor == "cpu" && object.version >= 1 && !hasFusedMultiplyAdd())
        throw Error(ROCM_CK_FEATURE_MISMATCH, candidate.str(),
                    " needs a processor with fused multiply-add; build with ROCM_CK_CPU_FMA=OFF");
    const int needed = oldestRuntimeFor(code, object.version);
    if (destination.runtime_version == 0 || destination.runtime_version >= needed)
        return;
    throw Error(ROCM_CK_RUNTIME_TOO_OLD, "runtime too old: ", candidate.str(),
                code.isNvidia() ? "" : cat(" is code object v", object.version, " and"), " needs ",
                runtimeName(code, needed), ", but this is ",
                runtimeName(code, destination.runtime_version),
                code.isNvidia() ? "; upgrade the driver, or build with an older ROCM_CK_PTXAS"
                                : "; upgrade HIP, or build with ROCM_CK_TARGETS=" +
                                      destination.target.processor);
}

} // namespace

std::string Candidate::str() const {
    return cat("'", kernel.empty() ? entry : kernel, "' for ", entry_target, " in ", pack->path());
}

Search::Search(PackFinder& finder, const Survey& survey, Destination destination, Subject subject,
               const FamilyList& families)
    : finder_(&finder), destination_(std::move(destination)), subject_(std::move(subject)),
      families_(&families) {
    for (const std::string& path : survey.tuning_files)
        try {
            if (subject_.name.empty())
                addTimings(finder.table(path));
        } catch (const Error& error) {
            logDebug("skipped: ", error.what());
            ignored_tables_.emplace_back(error.what());
        }
    for (const FoundPack& found : survey.packs) {
        // A stray file that names no processor, and is seen to be no pack, is never the reason.
        if (found.failure && (!found.processor.empty() || found.error_number != 0))
            obstacles_.push_back({*found.failure, found.path});
        try {
            if (found.pack)
                pack::readingPart(pack::PackError::Part::Layout, found.path,
                                  [&] { addFrom(found.pack); });
        } catch (const Error& error) {
            obstacles_.push_back({error, found.path});
        }
    }
    std::ranges::stable_sort(candidates_, {}, [](const Candidate& candidate) {
        return std::pair(candidate.fit.rank(), unusualFeatures(candidate.code_target));
    });
}

bool Search::sawEverything() const {
    return std::ranges::none_of(obstacles_, [](const Obstacle& obstacle) {
        return obstacle.error.status() == ROCM_CK_IO_ERROR;
    });
}

void Search::addTimings(const std::vector<Timing>& timings) {
    for (const Timing& timing : timings)
        if (timing.processor == destination_.target.processor &&
            timing.operation_key == subject_.operation_key)
            measurements_.add(timing);
}

void Search::addFrom(const std::shared_ptr<pack::Pack>& pack) {
    const bool by_name = !subject_.name.empty();
    const auto candidateAt = [&](const std::string& entry, const std::string& target) {
        Candidate candidate;
        candidate.pack = pack;
        candidate.entry = entry;
        candidate.entry_target = target;
        return candidate;
    };
    const std::vector<pack::KeyRecord> records =
        pack->findKey(by_name ? keyOfName(subject_.name) : keyOfOperation(subject_.operation_key));
    for (const pack::KeyRecord& record : records) {
        Candidate candidate = candidateAt(record.name, record.target);
        std::optional<Descriptor> descriptor;
        if (!record.value.empty() || !by_name)
            descriptor = Descriptor::parse(record.value);
        candidate.kernel = descriptor ? descriptor->name : subject_.name;
        candidate.fingerprint = descriptor ? descriptor->header.fingerprint : 0;
        if (by_name || subject_.fingerprint == 0 || subject_.fingerprint == candidate.fingerprint)
            consider(std::move(candidate), descriptor);
    }
    if (by_name) {
        for (const pack::Entry& entry : pack->find(subject_.name))
            consider(candidateAt(entry.name, entry.target), std::nullopt);
        return;
    }
    for (const pack::KeyRecord& record : pack->findKey(keyOfTimings(subject_.operation_key)))
        addTimings({Timing::parse(record.value)});
}

void Search::consider(Candidate candidate, const std::optional<Descriptor>& descriptor) {
    candidate.code_target = TargetId::tryParse(candidate.entry_target).value_or(TargetId{"?", {}});
    candidate.fit = fitOf(candidate.code_target, destination_.target);
    if (candidate.fit.kind == Fit::Kind::OtherProcessor)
        return;
    try {
        if (!candidate.fit.runs())
            throw Error(ROCM_CK_FEATURE_MISMATCH, "there is only ", candidate.str(),
                        "; build with ROCM_CK_TARGETS=", destination_.target.processor);
        if (descriptor)
            candidate.spec = understand(*families_, *descriptor);
        candidates_.push_back(std::move(candidate));
    } catch (const Error& error) {
        logDebug("skipped: ", error.what());
        obstacles_.push_back({error, candidate.pack->path()});
    }
}

void Search::verify(Candidate& candidate) {
    reading(candidate.str(), [&] {
        std::shared_ptr<const Image> image =
            finder_->image(candidate.pack, candidate.entry, candidate.entry_target);
        const std::optional<TargetId> built_for = TargetId::tryParse(image->object.target);
        if (!built_for || !fitOf(*built_for, destination_.target).runs())
            throw Malformed("it is really code for ", image->object.target);
        requireRuntime(candidate, image->object, destination_);
        const KernelInfo& kernel = findKernel(*image, candidate);
        if (kernel.descriptor && !candidate.spec.decoded) {
            candidate.spec = understand(*families_, *kernel.descriptor);
            candidate.fingerprint = kernel.descriptor->header.fingerprint;
        }
        candidate.kernel = kernel.name;
        candidate.info = &kernel;
        candidate.image = std::move(image);
    });
}

bool Search::verifies(Candidate& candidate, std::vector<Obstacle>& obstacles) {
    try {
        if (!candidate.image)
            verify(candidate);
        return true;
    } catch (const Error& error) {
        logDebug("skipped: ", error.what());
        obstacles.push_back({error, candidate.pack->path(), candidate.entry_target});
        // The pack that took its place may well have this kernel, which is better than the next.
        if (candidate.pack->file().changedSinceOpened())
            throw NotFound(obstacles);
        return false;
    }
}

/// Empty if the kernel can run the problem.
std::string Search::refusalOf(const Candidate& candidate, const ProblemValues& problem,
                              std::int64_t workspace_limit) const {
    const KnownSpec& spec = candidate.spec;
    FamilyMessage message{};
    rocm_ck_plan plan{};
    if (spec.family->plan_problem(spec.decoded.get(), problem.data(), destination_.compute_units,
                                  &plan, message.data()) != ROCM_CK_OK)
        return cat(candidate.kernel, ": ", message.data());
    if (plan.workspace_bytes > workspace_limit)
        return cat(candidate.kernel, ": it needs ", plan.workspace_bytes,
                   " bytes of workspace, and the limit is ", workspace_limit);
    return {};
}

/// Nothing if the kernel cannot run the problem, which a table may wrongly claim.
std::optional<double> Search::costOf(const Candidate& candidate,
                                     const ProblemValues& problem) const {
    if (!refusalOf(candidate, problem, kNoLimit).empty())
        return std::nullopt;
    const KnownSpec& spec = candidate.spec;
    const double cost = spec.family->cost(spec.decoded.get(), problem.data(),
                                          destination_.target.processor.c_str());
    // A family without a model may price everything at nothing.
    return cost > 0 ? cost : 1;
}

void Search::sortBySpeed(std::vector<Candidate*>& candidates, const ProblemValues& problem) const {
    constexpr double kUnknown = std::numeric_limits<double>::infinity();
    struct Estimate {
        bool has_better_copy;
        double nanoseconds;
        double cost;
        auto operator<=>(const Estimate&) const = default;
    };
    const auto neighbours = measurements_.near(problem, destination_.compute_units);
    std::map<const Candidate*, Estimate> estimates;
    std::map<std::string_view, Fit> best_fit;
    std::pair fastest(kUnknown, kUnknown); // its time, and its time for each unit of cost
    for (const Candidate* candidate : candidates) {
        const auto costAt = [&](const ProblemValues& sizes) { return costOf(*candidate, sizes); };
        const double cost = costAt(problem).value_or(kUnknown);
        const double rate =
            timePerCost(neighbours, candidate->fingerprint, costAt).value_or(kUnknown);
        const Fit& best = best_fit.emplace(candidate->kernel, candidate->fit).first->second;
        estimates[candidate] = {best.rank() < candidate->fit.rank(), rate * cost, cost};
        fastest = std::min(fastest, std::pair(rate * cost, rate));
    }
    for (const Candidate* candidate : candidates) {
        Estimate& estimate = estimates[candidate];
        // A table of ragged sizes has no time for an unpadded kernel, and must not count against
        // it.
        if (estimate.nanoseconds == kUnknown && !neighbours.empty() &&
            !costOf(*candidate, neighbours[0].point->problem))
            estimate.nanoseconds = fastest.second * estimate.cost;
        const auto rounded = [](double value) { return std::llround(std::min(value, 1e18)); };
        logDebug(candidate->str(), " has estimated cost ", rounded(estimate.cost),
                 estimate.nanoseconds == kUnknown
                     ? ""
                     : cat(", and by measurement ", rounded(estimate.nanoseconds), " ns"));
    }
    // Equal estimates keep the candidates' own order, which is by how well their targets fit.
    std::ranges::stable_sort(candidates, [&](const Candidate* a, const Candidate* b) {
        return estimates[a] < estimates[b];
    });
}

std::vector<Candidate*> Search::rank(const Workload& workload, std::vector<Obstacle>& obstacles) {
    const bool pinned = !subject_.name.empty() || subject_.fingerprint != 0;
    std::vector<Candidate*> able;
    std::vector<Candidate*> without_spec;
    std::vector<std::string> refusals;
    for (Candidate& candidate : candidates_) {
        // Only its object tells whether an entry's kernel has a spec that the problem must fit.
        if (workload.problem && candidate.kernel.empty() && !verifies(candidate, obstacles))
            continue;
        if (!workload.problem || !candidate.spec.decoded) {
            without_spec.push_back(&candidate);
        } else if (std::string refusal = refusalOf(candidate, *workload.problem,
                                                   pinned ? kNoLimit : workload.workspace_limit);
                   refusal.empty()) {
            able.push_back(&candidate);
        } else {
            logDebug(candidate.str(), " cannot run the problem: ", refusal);
            if (std::ranges::count(refusals, refusal) == 0 && refusals.size() < kMostRefusalsShown)
                refusals.push_back(std::move(refusal));
        }
    }
    if (!refusals.empty())
        obstacles.push_back(
            {Error(ROCM_CK_UNSUPPORTED_PROBLEM, "no installed kernel fits the problem. ",
                   join(refusals, "; "))});
    if (workload.problem)
        sortBySpeed(able, *workload.problem);
    able.insert(able.begin(), without_spec.begin(), without_spec.end());
    return able;
}

const Candidate& Search::choose(const Workload& workload) {
    std::vector<Obstacle> obstacles = obstacles_;
    for (Candidate* candidate : rank(workload, obstacles))
        if (verifies(*candidate, obstacles)) {
            logDebug("chose ", candidate->str());
            return *candidate;
        }
    throw NotFound(std::move(obstacles));
}

std::vector<const Candidate*> Search::chooseAll() {
    std::vector<Obstacle> obstacles = obstacles_;
    std::vector<const Candidate*> chosen;
    std::set<std::uint64_t> fingerprints;
    for (Candidate& candidate : candidates_)
        if (!fingerprints.contains(candidate.fingerprint) &&
            (chosen.empty() || !candidate.kernel.empty()) && verifies(candidate, obstacles)) {
            fingerprints.insert(candidate.fingerprint);
            chosen.push_back(&candidate);
        }
    if (chosen.empty())
        throw NotFound(std::move(obstacles));
    return chosen;
}

std::vector<std::string> Search::assumptions(const Candidate& chosen) const {
    std::vector<std::string> assumed;
    if (chosen.fit.assumed > 0)
        assumed.push_back(cat("the device's features match ", chosen.entry_target));
    else if (std::ranges::any_of(candidates_,
                                 [](const auto& other) { return other.fit.assumed > 0; }))
        assumed.emplace_back("the device's features match none of the copies that pin them");
    const int version = chosen.image->object.version;
    const int needed = oldestRuntimeFor(chosen.code_target, version);
    if (destination_.runtime_version == 0 && destination_.target.isNvidia())
        assumed.push_back(cat("the driver is for CUDA ", cudaVersionName(needed), " or later"));
    else if (destination_.runtime_version == 0 && version > kVersionThatEveryHipLoads)
        assumed.push_back(cat("HIP is ", hipVersionName(needed), " or later"));
    return assumed;
}

} // namespace rocm_ck::host
