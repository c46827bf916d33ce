// From a question to one verified kernel, or to what stood in the way. Querying and loading both go
// through here, which is why they agree.
#pragma once

#include "catalogue/families.hpp"
#include "catalogue/pack_finder.hpp"
#include "catalogue/question.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct Candidate {
    std::shared_ptr<pack::Pack> pack;
    std::string entry;
    std::string entry_target;
    TargetId code_target;
    Fit fit;
    std::string kernel; ///< empty if the entry itself was named, until it has been verified
    std::uint64_t fingerprint = 0;
    KnownSpec spec; ///< empty for a plain kernel

    std::shared_ptr<const Image> image; ///< set once it has been verified
    const KernelInfo* info = nullptr;   ///< in the image

    std::string str() const;
};

/// Why something that might have served did not.
struct Obstacle {
    Error error;
    std::string pack = {}; ///< empty if it is about none in particular
    std::string code_target = {};
};

/// explainMiss() puts it into words.
struct NotFound : std::exception {
    explicit NotFound(std::vector<Obstacle> found) : obstacles(std::move(found)) {}
    std::vector<Obstacle> obstacles;
};

/// Not thread-safe.
class Search {
public:
    /// `finder` and `families` must outlive it.
    Search(PackFinder& finder, const Survey& survey, Destination destination, Subject subject,
           const FamilyList& families);

    /// The best kernel for the workload. Throws NotFound.
    const Candidate& choose(const Workload& workload);
    /// The best copy of every kernel that choose() might pick. Throws NotFound if there is none.
    std::vector<const Candidate*> chooseAll();

    /// What an answer with this kernel takes for granted.
    std::vector<std::string> assumptions(const Candidate& chosen) const;
    const std::vector<std::string>& ignoredTables() const { return ignored_tables_; }
    /// False if the system kept something from it, which another search may get to see.
    bool sawEverything() const;

private:
    void addFrom(const std::shared_ptr<pack::Pack>& pack);
    void addTimings(const std::vector<Timing>& timings);
    void consider(Candidate candidate, const std::optional<Descriptor>& descriptor);
    std::vector<Candidate*> rank(const Workload& workload, std::vector<Obstacle>& obstacles);
    std::string refusalOf(const Candidate& candidate, const ProblemValues& problem,
                          std::int64_t workspace_limit) const;
    std::optional<double> costOf(const Candidate& candidate, const ProblemValues& problem) const;
    void sortBySpeed(std::vector<Candidate*>& candidates, const ProblemValues& problem) const;
    void verify(Candidate& candidate);
    bool verifies(Candidate& candidate, std::vector<Obstacle>& obstacles);

    PackFinder* finder_;
    Destination destination_;
    Subject subject_;
    const FamilyList* families_;
    std::vector<Candidate> candidates_;
    Measurements measurements_;
    std::vector<Obstacle> obstacles_; ///< kernels that were found but can serve no workload
    std::vector<std::string> ignored_tables_;
};

} // namespace rocm_ck::host
