// Finds out, without running it, whether a host file has its own code.
#pragma once

#include "compat/split_finder.hpp"
#include "split/survey.hpp"

#include <map>

namespace rocm_ck::host {

/// Opens each pack once, by the name that it will have beside the host files.
class PackIndex {
public:
    /// A name that is not among `members` is looked for under `root`, if there is one.
    PackIndex(const std::vector<Member>& members, std::optional<std::string> root);

    struct Opened {
        std::unique_ptr<pack::Pack> pack; ///< null if it is missing or damaged
        std::string damage;
        /// By the binary's name, then with the number of their unit.
        std::map<std::string, std::vector<std::pair<std::size_t, pack::Entry>>, std::less<>>
            entries;
    };
    const Opened& open(const std::string& name);
    const std::set<std::string>& targets() const { return targets_; }

private:
    std::map<std::string, std::string> sources_;
    std::optional<std::string> root_;
    std::set<std::string> targets_;
    std::map<std::string, Opened> opened_;
};

struct FoundObject {
    const pack::Pack* pack = nullptr;
    pack::Entry entry;
};

struct HostFileCheck {
    std::string marker; ///< its bytes
    /// By unit, the code that is there, under the targets that it is filed for.
    std::vector<std::map<std::string, FoundObject>> found;
    std::set<std::string> packs; ///< the names of those that hold it
    std::map<std::string, std::string>
        missing;                     ///< the name of each pack that is not there, by part
    std::vector<std::string> faults; ///< another build's code, or damage
};

/// `host` must have the role Split. `thorough` reads every object, and not only the packs' indexes.
HostFileCheck checkHostFile(const Member& host, PackIndex& packs, bool thorough);

} // namespace rocm_ck::host
