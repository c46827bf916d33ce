// Lists and copies the files of an install tree, as they are.
#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

namespace rocm_ck::host {

struct TreeNode {
    std::string source;
    std::string name; ///< relative to the tree
    struct stat status{};

    bool isDirectory() const { return S_ISDIR(status.st_mode); }
    bool isFile() const { return S_ISREG(status.st_mode); }
};

/// The file or directory that a user named, with links followed.
TreeNode nodeAt(const std::string& path);
/// Everything below a directory, sorted so that each directory precedes what it holds.
std::vector<TreeNode> listTree(const std::string& root);
/// For anything but a directory.
void copyNode(const TreeNode& node, const std::string& path);
/// Mode and times; owner and extended attributes where that is permitted.
void copyAttributes(const TreeNode& node, const std::string& path);

} // namespace rocm_ck::host
