// What the user says about where files go. A split tree keeps these in a file beside its packs, so
// that packaging and merging it later agree with the run that made it.
#pragma once

#include "split/survey.hpp"

#include <map>

namespace rocm_ck::host {

inline constexpr std::string_view kRulesExtension = ".split-rules";

/// A shell pattern, in which `*` also matches `/`, against a path or any directory above it. One
/// without `/` is also tried on each name in the path.
bool matchesPattern(const std::string& pattern, std::string_view path);

class SplitRules {
public:
    struct Assignment {
        std::string pattern;
        std::string part;
    };

    void exclude(const std::string& pattern);
    /// PATTERN=PART
    void assign(const std::string& text);
    /// NAME=IDS, or a family such as gfx110X.
    void group(const std::string& text);
    /// Adds the rules that a tree holds. Those that are here already come first.
    void addStoredIn(const std::vector<Member>& members);

    const std::vector<std::string>& exclusions() const { return exclusions_; }
    const std::vector<Assignment>& assignments() const { return assignments_; }
    const std::map<std::string, std::set<std::string>>& groups() const { return groups_; }
    /// The name of the group that holds a part, or else the part's own.
    std::string groupOf(const std::string& part) const;
    /// Empty if there are no rules.
    std::string fileContents() const;

private:
    bool addLine(std::string_view verb, const std::string& text);

    std::vector<std::string> exclusions_;
    std::vector<Assignment> assignments_;
    std::map<std::string, std::set<std::string>> groups_;
    std::vector<std::string> lines_;
};

} // namespace rocm_ck::host
