// Which parts each GPU needs. Overlays, extras and packages' dependencies all follow from this.
#pragma once

#include "split/rules.hpp"

namespace rocm_ck::host {

/// What a user installs beside the host: one overlay, or one package with its dependencies.
struct Choice {
    std::string name;
    std::set<std::string> parts;
    std::set<std::string>
        also_serves; ///< GPUs that need nothing more, and have no choice of their own
};

struct Parts {
    Parts() = default;
    /// `members` must have been placed.
    Parts(const std::vector<Member>& members, const SplitRules& rules);

    /// Of the host, and of each other part that has files.
    std::map<std::string, std::uint64_t> bytes{{std::string(kHostPart), 0}};
    std::map<std::string, std::set<std::string>> by_gpu; ///< each GPU that anything serves
    /// In the order of their numbers. A family's part has none: each of its members has.
    std::vector<Choice> choices;

    /// Without the host's and the debug part.
    std::vector<std::string> deviceParts() const;
    /// The other parts that are installed with this one.
    std::set<std::string> dependenciesOf(const std::string& part) const;
    std::uint64_t bytesOf(const std::set<std::string>& parts) const;
};

} // namespace rocm_ck::host
