// Lists and copies the files of an install tree, as they are.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct TreeNode {
    std::string source; ///< empty for a wheel's member that has not been unpacked
    std::string name;   ///< relative to the tree
    struct stat status{};

    bool isDirectory() const { return S_ISDIR(status.st_mode); }
    bool isFile() const { return S_ISREG(status.st_mode); }
    bool isLink() const { return S_ISLNK(status.st_mode); }
    std::pair<dev_t, ino_t> inode() const { return {status.st_dev, status.st_ino}; }
    std::uint64_t size() const { return isFile() ? static_cast<std::uint64_t>(status.st_size) : 0; }
};

/// The file or directory that a user named, with links followed.
TreeNode nodeAt(const std::string& path);
/// Everything below a directory, sorted so that each directory precedes what it holds. What an
/// interrupted run left is passed over.
std::vector<TreeNode> listTree(const std::string& root);
/// The same for a split tree. If that is laid out as overlays, gives them as if copied together.
std::vector<TreeNode> listSplitTree(const std::string& root);
bool holdsOverlays(const std::string& root);
/// For a/b/c, a and a/b.
std::set<std::string> directoriesAbove(std::string_view name);
bool sameContents(const TreeNode& a, const TreeNode& b);
/// For anything but a directory.
void copyNode(const TreeNode& node, const std::string& path);
/// Mode and times; owner and extended attributes where that is permitted.
void copyAttributes(const TreeNode& node, const std::string& path);

} // namespace rocm_ck::host
