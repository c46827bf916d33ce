// The wording of misses, and the remedies that they suggest.
#pragma once

#include "catalogue/search.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host {

/// A miss, with the package that would help if there is one.
class Miss : public Error {
public:
    Miss(const Error& error, std::string package) : Error(error), package_(std::move(package)) {}
    const std::string& package() const { return package_; }

    std::optional<Obstacle> sound_entry; ///< if the name is that of an entry of several kernels

private:
    std::string package_;
};

/// Everything about a search that failed.
struct Inquiry {
    PackFinder& finder;
    const Survey& survey;
    const FamilyList& families;
    std::string_view package_prefix; ///< the catalog's own; may be empty
    const TargetId& target;
    const Subject& subject;
};

/// The most useful of the things that went wrong; without any, why nothing was found.
Miss explainMiss(const Inquiry& inquiry, const std::vector<Obstacle>& obstacles);

} // namespace rocm_ck::host
