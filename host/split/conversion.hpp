// Splits or prunes the members of any container. New files are staged; where they end up is for
// the container to say.
#pragma once

#include "split/split_options.hpp"
#include "split/staging.hpp"

namespace rocm_ck::host {

/// Where one binary's packs go.
struct Site {
    std::string stem;      ///< of the packs' names in the container
    std::string from_file; ///< the same, from the binary's directory once both are installed
    std::string shim;      ///< the library to link in, if any
    std::string install;   ///< the command that installs a GPU's part, if that is known
};

/// The path from the directory of one name to another name.
std::string relativeTo(const std::string& file, const std::string& name);

/// Takes on the rules that the members hold, and places each. Fills in the report's members.
void surveyInto(SplitReport& report, const std::vector<TreeNode>& nodes, SplitRules& rules);

/// Stages a host file for each fat binary that is the host's, and adds the packs. With no `staging`
/// it only says what it would do. Debug information goes to `debug_pack`, if that has a name.
void splitMembers(SplitReport& report, const std::function<Site(const Member&)>& site_of,
                  const SplitOptions& options, Staging* staging, const std::string& debug_pack);

/// Stages a smaller copy of each binary, and takes out the other GPUs' files. Returns their names.
std::set<std::string> pruneMembers(SplitReport& report, const KeptTargets& keep,
                                   const SplitOptions& options, Staging* staging);

/// The debug pack, which may lie anywhere, while it is being written.
class DebugFile {
public:
    explicit DebugFile(const SplitOptions& options);

    /// Empty if there is to be none.
    const std::string& staged() const { return staged_; }
    bool isWritten() const { return !staged_.empty() && identityOf(staged_); }
    void publish();

private:
    std::string path_;
    std::optional<Staging> staging_;
    std::string staged_;
};

} // namespace rocm_ck::host
