// From a question to one verified kernel, or to the best explanation of why there is none.
// Querying and loading both go through here, which is why they agree.
#pragma once

#include "base/hash.hpp"
#include "base/target_id.hpp"
#include "catalogue/families.hpp"
#include "catalogue/shelf.hpp"
#include "catalogue/tuning.hpp"
#include "object/code_object.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

/// Where a kernel is to run.
struct Destination {
    TargetId target;
    int compute_units = 0;   ///< 0 if unknown
    int runtime_version = 0; ///< of HIP or the CUDA driver; 0 until it has been started
};

/// Which kernels are wanted.
struct Subject {
    std::string name; ///< empty if asked by operation
    std::string family;
    std::uint64_t operation_key = 0;
    std::uint64_t fingerprint = 0;

    auto operator<=>(const Subject&) const = default;
    std::string str() const;
};

struct Workload {
    std::optional<ProblemValues> problem;
    std::int64_t workspace_limit = 0;
};

/// A code object that has been read and found sound.
struct Image {
    Buffer bytes;
    ContentHash hash;
    CodeObject object;
};

struct Candidate {
    std::shared_ptr<pack::Pack> pack;
    std::string entry;
    std::string entry_target;
    TargetId code_target;
    Fit fit;
    std::string kernel; ///< empty if the entry itself was named
    std::uint64_t fingerprint = 0;
    KnownSpec spec; ///< empty for a plain kernel

    std::shared_ptr<const Image> image; ///< set once it has been verified
    const KernelInfo* info = nullptr;   ///< in the image; null for an entry of several kernels

    std::string str() const;
};

/// A miss, with the package that would help if there is one.
class Miss : public Error {
public:
    Miss(const Error& error, std::string package) : Error(error), package_(std::move(package)) {}
    const std::string& package() const { return package_; }

private:
    std::string package_;
};

/// Not thread-safe.
class Search {
public:
    Search(Survey survey, Destination destination, Subject subject, const FamilyList& families,
           std::string package_prefix);

    /// The best kernel for the workload. Throws Miss.
    const Candidate& choose(const Workload& workload);
    /// The best copy of every kernel that choose() might pick. Throws Miss if there is none.
    std::vector<const Candidate*> chooseAll();
    /// What an answer with this kernel takes for granted; empty if nothing.
    std::string assumptions(const Candidate& chosen) const;

private:
    void addFrom(const std::shared_ptr<pack::Pack>& pack);
    void addTimings(const std::vector<Timing>& timings);
    void consider(Candidate candidate, const std::optional<Descriptor>& descriptor);
    std::vector<Candidate*> rank(const Workload& workload, std::vector<Error>& obstacles);
    std::string refusalOf(const Candidate& candidate, const ProblemValues& problem,
                          std::int64_t workspace_limit) const;
    std::optional<double> costOf(const Candidate& candidate, const ProblemValues& problem) const;
    void sortBySpeed(std::vector<Candidate*>& candidates, const ProblemValues& problem) const;
    void verify(Candidate& candidate);

    Survey survey_;
    Destination destination_;
    Subject subject_;
    const FamilyList* families_;
    std::string package_prefix_;
    std::vector<Candidate> candidates_;
    Measurements measurements_;
    std::vector<Error> obstacles_; ///< kernels that were found but can serve no workload
};

} // namespace rocm_ck::host
