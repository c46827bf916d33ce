#include "catalogue/search.hpp"

#include "base/environment.hpp"
#include "catalogue/explain.hpp"
#include "object/kernel_keys.hpp"

#include <algorithm>
#include <limits>
#include <set>

namespace rocm_ck::host {
namespace {

/// Code object v5 needs HIP 5.2, which is the oldest that librocm_ck works with anyway.
constexpr int kVersionThatEveryHipLoads = 5;

/// How many of the features that code pins differ from what devices are usually set to.
int unusualFeatures(const TargetId& code) {
    const bool usual_xnack = environmentOrEmpty("HSA_XNACK") == "1";
    return static_cast<int>(std::ranges::count_if(code.features, [&](const auto& feature) {
        return feature.second != (feature.first == "xnack" ? usual_xnack : true);
    }));
}

std::shared_ptr<const Image> readImage(const Candidate& candidate) {
    const std::optional<pack::Entry> entry =
        candidate.pack->find(candidate.entry, candidate.entry_target);
    if (!entry)
        throw Malformed("the index lists it, but the pack does not hold it");
    auto image = std::make_shared<Image>();
    image->bytes = candidate.pack->read(*entry);
    image->hash = hash128(image->bytes.view());
    image->object = inspectCodeObject(image->bytes.view());
    return image;
}

const KernelInfo* findKernel(const CodeObject& object, const Candidate& candidate) {
    if (candidate.kernel.empty())
        return object.kernels.size() == 1 ? object.kernels.data() : nullptr;
    for (const KernelInfo& kernel : object.kernels)
        if (kernel.name == candidate.kernel &&
            (kernel.descriptor ? kernel.descriptor->header.fingerprint : 0) ==
                candidate.fingerprint)
            return &kernel;
    throw Malformed("the object does not hold the kernel that the index lists");
}

void requireRuntime(const Candidate& candidate, const CodeObject& object, const Place& place) {
    if (place.runtime_version == 0)
        return;
    if (place.target.isNvidia()) {
        if (place.runtime_version < object.version)
            throw Error(ROCM_CK_RUNTIME_TOO_OLD, "runtime too old: ", candidate.str(),
                        " needs a driver for CUDA ", cudaVersionName(object.version),
                        ", but this one is for ", cudaVersionName(place.runtime_version),
                        "; upgrade the driver, or build with an older ROCM_CK_PTXAS");
    } else if (const int needed = oldestHipFor(candidate.code_target, object.version);
               place.runtime_version < needed) {
        throw Error(ROCM_CK_RUNTIME_TOO_OLD, "runtime too old: ", candidate.str(),
                    " is code object v", object.version, " and needs HIP ", hipVersionName(needed),
                    ", but this is HIP ", hipVersionName(place.runtime_version),
                    "; upgrade HIP, or build with ROCM_CK_TARGETS=", place.target.processor);
    }
}

} // namespace

std::string Subject::str() const {
    if (!name.empty())
        return cat("'", name, "'");
    return fingerprint != 0 ? cat("the ", family, " spec ", hex(fingerprint))
                            : cat("this ", family, " operation");
}

std::string Candidate::str() const {
    return cat("'", kernel.empty() ? entry : kernel, "' for ", entry_target, " in ", pack->path());
}

Search::Search(Survey survey, Place place, Subject subject, const FamilyList& families,
               std::string package_prefix)
    : survey_(std::move(survey)), place_(std::move(place)), subject_(std::move(subject)),
      families_(&families), package_prefix_(std::move(package_prefix)) {
    for (const std::string& path : survey_.tuning_files)
        try {
            addTimings(subject_.name.empty() ? readTuningFile(path) : std::vector<Timing>{});
        } catch (const Error& error) {
            logDebug("skipped: ", error.what());
        }
    for (const ShelvedPack& shelved : survey_.packs) {
        std::optional<Error> failure = shelved.failure;
        try {
            if (shelved.pack)
                pack::readingPart(pack::PackError::Part::Layout, shelved.path,
                                  [&] { addFrom(shelved.pack); });
        } catch (const Error& error) {
            failure = error;
        }
        // A stray file that names no processor is never the reason for a miss.
        if (failure && (shelved.pack || !shelved.processor.empty()))
            obstacles_.push_back(*failure);
    }
    std::ranges::stable_sort(candidates_, {}, [](const Candidate& candidate) {
        return std::pair(candidate.fit.rank(), unusualFeatures(candidate.code_target));
    });
}

void Search::addTimings(const std::vector<Timing>& timings) {
    for (const Timing& timing : timings)
        if (timing.processor == place_.target.processor &&
            timing.operation_key == subject_.operation_key)
            timings_.push_back(timing);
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
    candidate.fit = fitOf(candidate.code_target, place_.target);
    if (candidate.fit.kind == Fit::Kind::OtherProcessor)
        return;
    try {
        if (!candidate.fit.runs())
            throw Error(ROCM_CK_FEATURE_MISMATCH, "there is only ", candidate.str(),
                        "; build with ROCM_CK_TARGETS=", place_.target.processor);
        if (descriptor)
            candidate.spec = understand(*families_, *descriptor);
        candidates_.push_back(std::move(candidate));
    } catch (const Error& error) {
        logDebug("skipped: ", error.what());
        obstacles_.push_back(error);
    }
}

void Search::verify(Candidate& candidate) {
    if (candidate.image)
        return;
    const auto sibling = std::ranges::find_if(candidates_, [&](const Candidate& other) {
        return other.image && other.pack == candidate.pack && other.entry == candidate.entry &&
               other.entry_target == candidate.entry_target;
    });
    std::shared_ptr<const Image> image;
    reading(candidate.str(), [&] {
        image = sibling != candidates_.end() ? sibling->image : readImage(candidate);
        const std::optional<TargetId> built_for = TargetId::tryParse(image->object.target);
        if (!built_for || !fitOf(*built_for, place_.target).runs())
            throw Malformed("it is really code for ", image->object.target);
        candidate.info = findKernel(image->object, candidate);
    });
    requireRuntime(candidate, image->object, place_);
    if (candidate.info != nullptr && candidate.info->descriptor && !candidate.spec.decoded)
        candidate.spec = understand(*families_, *candidate.info->descriptor);
    candidate.image = std::move(image);
}

std::vector<Candidate*> Search::rank(const Workload& workload, std::vector<Error>& obstacles) {
    constexpr auto kUnmeasured = std::numeric_limits<std::uint64_t>::max();
    const ProblemValues problem = workload.problem.value_or(ProblemValues{});
    const auto measured = nearestTimings(timings_, problem, place_.compute_units);
    const bool pinned = !subject_.name.empty() || subject_.fingerprint != 0;

    // Equal keys keep the candidates' own order, which is by how well their targets fit.
    std::multimap<std::tuple<bool, std::uint64_t, double>, Candidate*> ranked;
    std::map<std::string_view, Fit> best_fit;
    std::vector<std::string> refusals;
    for (Candidate& candidate : candidates_) {
        const KnownSpec& spec = candidate.spec;
        if (!workload.problem || !spec.decoded) {
            ranked.emplace(std::tuple(false, kUnmeasured, 0), &candidate);
            continue;
        }
        FamilyMessage message{};
        rocm_ck_plan plan{};
        std::string refusal;
        if (spec.family->plan_problem(spec.decoded.get(), problem.data(), place_.compute_units,
                                      &plan, message.data()) != ROCM_CK_OK)
            refusal = message.data();
        else if (!pinned && plan.workspace_bytes > workload.workspace_limit)
            refusal = cat("it needs ", plan.workspace_bytes,
                          " bytes of workspace, and the limit is ", workload.workspace_limit);
        if (!refusal.empty()) {
            logDebug(candidate.str(), " cannot run the problem: ", refusal);
            refusals.push_back(cat(candidate.kernel, ": ", refusal));
            continue;
        }
        const bool has_better_copy =
            best_fit.emplace(candidate.kernel, candidate.fit).first->second.rank() <
            candidate.fit.rank();
        const auto time = measured.find(candidate.fingerprint);
        const double cost =
            spec.family->cost(spec.decoded.get(), problem.data(), place_.target.processor.c_str());
        logDebug(candidate.str(), " has estimated cost ",
                 static_cast<std::int64_t>(std::min(cost, 1e18)),
                 time != measured.end() ? cat(" and measured ", time->second, " ns") : "");
        ranked.emplace(
            std::tuple(has_better_copy, time != measured.end() ? time->second : kUnmeasured, cost),
            &candidate);
    }
    if (!refusals.empty()) {
        refusals.resize(std::min<std::size_t>(refusals.size(), 3));
        obstacles.emplace_back(ROCM_CK_UNSUPPORTED_PROBLEM,
                               "no installed kernel fits the problem. ", join(refusals, "; "));
    }
    std::vector<Candidate*> order;
    order.reserve(ranked.size());
    for (const auto& [key, candidate] : ranked)
        order.push_back(candidate);
    return order;
}

const Candidate& Search::choose(const Workload& workload) {
    std::vector<Error> obstacles = obstacles_;
    for (Candidate* candidate : rank(workload, obstacles))
        try {
            verify(*candidate);
            logDebug("chose ", candidate->str());
            return *candidate;
        } catch (const Error& error) {
            logDebug("skipped: ", error.what());
            obstacles.push_back(error);
        }
    throw explainMiss(survey_, place_, subject_, obstacles, package_prefix_);
}

std::vector<const Candidate*> Search::chooseAll() {
    choose({});
    std::vector<const Candidate*> chosen;
    std::set<std::uint64_t> fingerprints;
    for (Candidate& candidate : candidates_)
        try {
            if (fingerprints.contains(candidate.fingerprint))
                continue;
            verify(candidate);
            fingerprints.insert(candidate.fingerprint);
            chosen.push_back(&candidate);
        } catch (const Error& error) {
            logDebug("skipped: ", error.what());
        }
    return chosen;
}

std::string Search::assumptions(const Candidate& chosen) const {
    std::vector<std::string> assumed;
    if (chosen.fit.assumed > 0)
        assumed.push_back(cat("the device's features match ", chosen.entry_target));
    else if (std::ranges::any_of(candidates_,
                                 [](const auto& other) { return other.fit.assumed > 0; }))
        assumed.emplace_back("the device's features match none of the copies that pin them");
    const int version = chosen.image->object.version;
    if (place_.runtime_version == 0 && place_.target.isNvidia())
        assumed.push_back(cat("the driver is for CUDA ", cudaVersionName(version), " or later"));
    else if (place_.runtime_version == 0 && version > kVersionThatEveryHipLoads)
        assumed.push_back(
            cat("HIP is ", hipVersionName(oldestHipFor(chosen.code_target, version)), " or later"));
    return join(assumed, " and that ");
}

} // namespace rocm_ck::host
