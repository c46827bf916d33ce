#include "split/tree.hpp"

#include "split/rules.hpp"
#include "split/staging.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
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
        if (isDebris(fileNameOf(next->path().native())))
            continue;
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

/// Inside the kernel: a kernel database has gigabytes.
void copyFile(const std::string& from, const std::string& to) {
    const FileDescriptor in(::open(from.c_str(), O_RDONLY | O_CLOEXEC));
    if (!in)
        throw SystemError("open", from, errno);
    const FileDescriptor out(::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!out)
        throw SystemError("copy", from, errno);
    constexpr std::size_t kPiece = 64 << 20;
    while (const ssize_t copied = ::sendfile(out.get(), in.get(), nullptr, kPiece))
        if (copied < 0 && errno != EINTR)
            throw SystemError("copy", from, errno);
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

bool holdsOverlays(const std::string& root) {
    std::error_code absent;
    if (!fs::is_directory(root + "/host", absent))
        return false;
    // A group may have any name, but then the host has the rules that say so.
    bool only_parts = true;
    for (const std::string& name : listDirectory(root))
        if (fs::is_directory(fs::path(root) / name, absent) && !isDebris(name))
            only_parts =
                only_parts && (name == kHostPart || name == kDebugPart || isPartName(name));
    return only_parts || std::ranges::any_of(listTree(root + "/host"), [](const TreeNode& node) {
               return node.name.ends_with(kRulesExtension);
           });
}

std::vector<TreeNode> listSplitTree(const std::string& root) {
    std::vector<TreeNode> nodes = listTree(root);
    if (!holdsOverlays(root))
        return nodes;
    std::map<std::string, TreeNode> by_name;
    for (TreeNode& node : nodes) {
        const std::size_t slash = node.name.find('/');
        if (slash == std::string::npos && node.isDirectory())
            continue;
        node.name.erase(0, slash + 1);
        if (const auto [known, is_new] = by_name.emplace(node.name, node);
            !is_new && !sameContents(known->second, node))
            refuse(known->second.source, " and ", node.source,
                   " differ, and are one file in an install");
    }
    nodes.clear();
    for (auto& [name, node] : by_name)
        nodes.push_back(std::move(node));
    return nodes;
}

std::set<std::string> directoriesAbove(std::string_view name) {
    std::set<std::string> directories;
    for (std::size_t end = name.find('/'); end != std::string::npos; end = name.find('/', end + 1))
        directories.emplace(name.substr(0, end));
    return directories;
}

bool sameContents(const TreeNode& a, const TreeNode& b) {
    if ((a.status.st_mode & S_IFMT) != (b.status.st_mode & S_IFMT))
        return false;
    if (a.isLink())
        return fs::read_symlink(a.source) == fs::read_symlink(b.source);
    if (!a.isFile() || a.inode() == b.inode())
        return true;
    const File first(a.source);
    const File second(b.source);
    constexpr std::uint64_t kPiece = 1 << 20;
    bool same = first.size() == second.size();
    for (std::uint64_t at = 0; same && at < first.size(); at += kPiece) {
        const std::uint64_t size = std::min(kPiece, first.size() - at);
        same = first.read(at, size).view() == second.read(at, size).view();
    }
    return same;
}

void copyNode(const TreeNode& node, const std::string& path) {
    if (node.isFile()) {
        copyFile(node.source, path);
    } else if (node.isLink()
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
