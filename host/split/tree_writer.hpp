// Writes members out as a tree, or as overlays. At every moment, each host file in the output has
// its own code in the packs there.
#pragma once

#include "split/split_options.hpp"
#include "split/staging.hpp"

namespace rocm_ck::host {

/// One copy of the tree's layout in the output.
struct Overlay {
    std::string prefix; ///< empty, or a directory's name and a slash
    std::set<std::string> parts;
};

std::vector<Overlay> overlaysFor(const Parts& parts, bool one_for_each_gpu);

/// What an earlier run may have left in the output, and that this one supersedes.
struct Superseded {
    std::set<std::string> stems; ///< of packs
    std::set<std::string> names;
};

class TreeWriter {
public:
    TreeWriter(const std::string& directory, const SplitOptions& options);

    Staging& staging() { return *staging_; }
    /// Nothing in the directory changes until everything has been staged. A new directory, and each
    /// overlay, takes the attributes of `root`, if there is one.
    void publish(const std::vector<Member>& members, const std::vector<Overlay>& overlays,
                 const Superseded& superseded, const TreeNode* root);

private:
    struct Placed {
        const Member* member = nullptr;
        std::string staged;
    };

    std::string pathOf(std::string_view name) const;
    void planOverlay(const std::vector<Member>& members, const Overlay& overlay);
    void stage(const std::vector<Member>& members);
    void checkDestinations() const;
    std::vector<std::string> stalePaths(const std::vector<Member>& members,
                                        const Superseded& superseded) const;
    bool isStalePack(const std::string& name, std::string_view part,
                     const std::set<std::string>& replaced) const;
    std::map<std::string, std::string> stageBridges();
    void rename(const std::map<std::string, std::string>& bridges,
                const std::vector<std::string>& stale);

    std::string directory_;
    const SplitOptions& options_;
    std::unique_ptr<Staging> staging_;
    std::string host_prefix_;
    std::map<std::string, Placed> files_;                ///< by name in the output
    std::map<std::string, const TreeNode*> directories_; ///< null for one that is not in the input
};

} // namespace rocm_ck::host
