#include "split/tree.hpp"

#include "base/output_file.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

void addChildren(const std::string& directory, const std::string& prefix,
                 std::vector<TreeNode>& nodes) {
    std::error_code error;
    for (fs::directory_iterator next(directory, error); !error && next != fs::directory_iterator();
         next.increment(error)) {
        TreeNode node{next->path(), cat(prefix, fileNameOf(next->path().native()))};
        if (::lstat(node.source.c_str(), &node.status) != 0)
            throw SystemError("read", node.source, errno);
        nodes.push_back(node);
        if (node.isDirectory())
            addChildren(node.source, node.name + "/", nodes);
    }
    if (error)
        throw SystemError("list", directory, error.value());
}

void copyExtendedAttributes(const std::string& from, const std::string& to) {
    constexpr std::size_t kKernelLimit = 64 << 10;
    Buffer names(kKernelLimit);
    Buffer value(kKernelLimit);
    const ssize_t listed = ::listxattr(from.c_str(), names.data(), names.size());
    for (ssize_t at = 0; at < listed;) {
        const char* name = names.data() + at;
        const ssize_t size = ::getxattr(from.c_str(), name, value.data(), value.size());
        if (size >= 0)
            ::setxattr(to.c_str(), name, value.data(), static_cast<std::size_t>(size), 0);
        at += static_cast<ssize_t>(std::strlen(name)) + 1;
    }
}

} // namespace

TreeNode nodeAt(const std::string& path) {
    TreeNode node{path, std::string(fileNameOf(path))};
    if (::stat(path.c_str(), &node.status) != 0)
        throw SystemError("open", path, errno);
    return node;
}

std::vector<TreeNode> listTree(const std::string& root) {
    std::vector<TreeNode> nodes;
    addChildren(root, "", nodes);
    std::ranges::sort(nodes, {}, &TreeNode::name);
    return nodes;
}

void copyNode(const TreeNode& node, const std::string& path) {
    if (node.isFile()) {
        const File file(node.source);
        OutputFile out(path);
        reading(node.source,
                [&] { file.stream(0, file.size(), [&](Bytes piece) { out.write(piece); }); });
        out.commit(OutputFile::Durability::None);
    } else if (S_ISLNK(node.status.st_mode)
                   ? ::symlink(fs::read_symlink(node.source).c_str(), path.c_str()) != 0
                   : ::mknod(path.c_str(), node.status.st_mode, node.status.st_rdev) != 0) {
        throw SystemError("copy", node.source, errno);
    }
}

void copyAttributes(const TreeNode& node, const std::string& path) {
    const struct stat& status = node.status;
    mode_t mode = status.st_mode & ALLPERMS;
    // A copy that belongs to someone else must not run with that user's rights.
    if (::lchown(path.c_str(), status.st_uid, status.st_gid) != 0 && node.isFile())
        mode &= ~static_cast<mode_t>(S_ISUID | S_ISGID);
    if (!S_ISLNK(status.st_mode)) {
        copyExtendedAttributes(node.source, path);
        if (::chmod(path.c_str(), mode) != 0)
            throw SystemError("set the mode of the copy of", node.source, errno);
    }
    const std::array times{status.st_atim, status.st_mtim};
    if (::utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0)
        throw SystemError("set the time of the copy of", node.source, errno);
}

} // namespace rocm_ck::host
