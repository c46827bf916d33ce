#include "split/splitter.hpp"

#include "object/split_marker.hpp"
#include "pack/pack.hpp"
#include "split/device_packs.hpp"
#include "split/marker_writer.hpp"
#include "split/tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPackDirectory = ".kpack";
constexpr std::string_view kPackExtension = ".kpack";

template <class... Pieces>
[[noreturn]] void refuse(const Pieces&... pieces) {
    throw Error(ROCM_CK_INVALID_ARGUMENT, pieces...);
}

bool isInside(const std::string& path, const std::string& directory) {
    return (path + "/").starts_with(directory == "/" ? directory : directory + "/");
}

class Splitter {
public:
    Splitter(const std::string& input, const std::string& directory, const SplitOptions& options)
        : root_(nodeAt(input)), directory_(directory), options_(options),
          packs_(options.strip_debug) {
        if (directory.empty())
            refuse("the output directory has no name");
        const std::string real_input = realPath(input);
        std::error_code writing_will_report_it;
        const std::string real_output =
            fs::weakly_canonical(fs::absolute(directory), writing_will_report_it);
        if (root_.isDirectory() &&
            (isInside(real_output, real_input) || isInside(real_input, real_output)))
            refuse("the output ", directory, " and the input ", input,
                   " must not lie within each other");
        if (!root_.isDirectory() && identityOf(pathOf(root_.name)) == identityOf(input))
            refuse("the output would replace the input ", input);
        nodes_ = root_.isDirectory() ? listTree(input) : std::vector{root_};
        chooseName(root_.isDirectory() ? fileNameOf(real_input) : root_.name);
    }

    SplitReport run() {
        const bool is_new = !identityOf(directory_);
        {
            Staging staging(directory_);
            stageNodes(staging);
            if (packs_.labels().empty())
                refuse(root_.source, " holds no device code to split off");
            checkDestinations();
            const std::vector<std::string> earlier = earlierPacks();
            report_.packs = packs_.write(staging, options_.packs);
            publish(earlier);
        }
        // Last and innermost first, since a directory may be read-only and writing sets its time.
        for (std::size_t i = nodes_.size(); i-- > 0;)
            if (nodes_[i].isDirectory())
                copyAttributes(nodes_[i], pathOf(nodes_[i].name));
        if (is_new && root_.isDirectory())
            copyAttributes(root_, directory_);
        std::ranges::sort(report_.packs, {}, &pack::PackSummary::path);
        return std::move(report_);
    }

private:
    std::string pathOf(std::string_view name) const { return fs::path(directory_) / name; }

    std::string packName(std::string_view label) const {
        return cat(kPackDirectory, "/", name_, "_", label, kPackExtension);
    }

    void chooseName(std::string_view of_input) {
        // Colons separate lists of packs, and @ begins the placeholder.
        const auto unfit = [](char c) { return c == ':' || c == '@' || c == '/'; };
        if (std::ranges::any_of(options_.name, unfit))
            refuse("the name '", options_.name, "' must not contain ':', '@' or '/'");
        name_ = options_.name.empty() ? of_input : options_.name;
        std::ranges::replace_if(name_, unfit, '_');
    }

    /// In a tree, whatever is not a linked fat binary is just another file.
    bool shouldSplit(const TreeNode& node) {
        if (!root_.isDirectory())
            return true;
        if (!node.isFile())
            return false;
        try {
            const FileKind::Role role = recognise(File(node.source)).role;
            if (role == FileKind::Role::Unlinked)
                report_.warnings.push_back(node.source +
                                           " keeps its device code: it is not linked");
            return role == FileKind::Role::Fat;
        } catch (const Malformed& error) {
            report_.warnings.push_back(cat(node.source, " is copied as it is: ", error.what()));
        }
        return false;
    }

    /// Hard links may lie at different depths, and each must find the packs.
    std::vector<std::string> searchPaths(const std::vector<std::size_t>& links) const {
        std::set<std::string> paths;
        for (const std::size_t link : links) {
            std::string up;
            for (auto depth = std::ranges::count(nodes_[link].name, '/'); depth > 0; --depth)
                up += "../";
            paths.insert(up + packName(kTargetPlaceholder));
        }
        // Nearest first: a deeper link's path leads out of the tree from a shallower one.
        return {paths.rbegin(), paths.rend()};
    }

    void stageFile(const std::vector<std::size_t>& links, const std::string& path) {
        const TreeNode& node = nodes_[links.front()];
        if (!shouldSplit(node)) {
            copyNode(node, path);
            return;
        }
        reading(node.source, [&] {
            const FatFile fat(node.source);
            MarkerContents marker{node.name, searchPaths(links), "", {}, {}};
            for (const std::vector<std::string>& unit : fat.targets())
                for (const std::string& target : unit)
                    marker.parts[target] = partOf(target);
            fat.writeHost({encodeMarker(marker, fat.markerCapacity()), options_.shim}, path);
            packs_.add(fat, node.name);
            report_.files.push_back({pathOf(node.name), fat.file().size(), File(path).size()});
        });
    }

    void stageNodes(Staging& staging) {
        const auto inodeOf = [&](std::size_t i) {
            return std::pair(nodes_[i].status.st_dev, nodes_[i].status.st_ino);
        };
        std::map<std::pair<dev_t, ino_t>, std::vector<std::size_t>> links;
        for (std::size_t i = 0; i < nodes_.size(); ++i)
            links[inodeOf(i)].push_back(i);
        staged_.resize(nodes_.size());
        for (std::size_t i = 0; i < nodes_.size(); ++i) {
            if (nodes_[i].isDirectory())
                continue;
            staged_[i] = staging.newPath();
            const std::vector<std::size_t>& same = links[inodeOf(i)];
            if (same.front() == i) {
                stageFile(same, staged_[i]);
                copyAttributes(nodes_[i], staged_[i]);
            } else if (::link(staged_[same.front()].c_str(), staged_[i].c_str()) != 0) {
                throw SystemError("link", pathOf(nodes_[i].name), errno);
            }
        }
    }

    /// A link in place of a directory could lead anywhere, even into the input.
    void checkDestination(std::string_view name, bool is_directory) const {
        std::error_code absent;
        const fs::file_status status = fs::symlink_status(pathOf(name), absent);
        if (fs::exists(status) && fs::is_directory(status) != is_directory)
            refuse(pathOf(name), " is in the way: it ", is_directory ? "is not" : "is",
                   " a directory");
    }

    void checkDestinations() const {
        checkDestination(kPackDirectory, true);
        for (const std::string& label : packs_.labels())
            checkDestination(packName(label), false);
        for (const TreeNode& node : nodes_) {
            checkDestination(node.name, node.isDirectory());
            if (node.name == kPackDirectory && !node.isDirectory())
                refuse(node.source, " is in the way of the packs: it is not a directory");
            if (isOurPack(node.name))
                refuse(node.source, " is named like the new packs: choose another --name");
        }
    }

    bool isOurPack(std::string_view name) const {
        const std::string prefix = cat(kPackDirectory, "/", name_, "_");
        if (!name.starts_with(prefix) || !name.ends_with(kPackExtension))
            return false;
        name.remove_prefix(prefix.size());
        name.remove_suffix(kPackExtension.size());
        return isPackLabel(name);
    }

    /// Packs of this name from an earlier run. They would serve old code to the new binaries, so
    /// they must go, which they may only if those are all that they serve.
    std::vector<std::string> earlierPacks() const {
        std::set<std::string> replaced;
        for (const TreeNode& node : nodes_)
            replaced.insert(node.name);
        std::vector<std::string> paths;
        for (const std::string& file : listDirectory(pathOf(kPackDirectory))) {
            const std::string name = cat(kPackDirectory, "/", file);
            if (!isOurPack(name))
                continue;
            paths.push_back(pathOf(name));
            std::vector<pack::Entry> entries;
            try {
                entries = pack::Pack::open(paths.back())->entries();
            } catch (const pack::PackError&) {
                continue; // Splitting again is how a damaged pack is repaired.
            }
            for (const pack::Entry& entry : entries) {
                const std::string binary = entry.name.substr(0, entry.name.rfind('#'));
                if (!replaced.contains(binary) && identityOf(pathOf(binary)))
                    refuse(paths.back(), " holds the code of ", binary, ": choose another --name");
            }
        }
        return paths;
    }

    void makeDirectory(std::string_view name) const {
        const std::string path = pathOf(name);
        if (::mkdir(path.c_str(), ACCESSPERMS) != 0 && errno != EEXIST)
            throw SystemError("create", path, errno);
        std::error_code writing_will_report_it;
        fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, writing_will_report_it);
    }

    void publish(std::vector<std::string> stale) {
        makeDirectory(kPackDirectory);
        for (std::size_t i = 0; i < report_.packs.size(); ++i) {
            const std::string path = pathOf(packName(packs_.labels()[i]));
            Staging::publish(std::exchange(report_.packs[i].path, path), path);
            std::erase(stale, path);
        }
        for (const std::string& path : stale)
            if (::unlink(path.c_str()) != 0)
                throw SystemError("remove", path, errno);
        for (std::size_t i = 0; i < nodes_.size(); ++i)
            if (nodes_[i].isDirectory())
                makeDirectory(nodes_[i].name);
            else
                Staging::publish(staged_[i], pathOf(nodes_[i].name));
    }

    TreeNode root_;
    std::string directory_;
    const SplitOptions& options_;
    std::string name_;
    std::vector<TreeNode> nodes_;
    std::vector<std::string> staged_; ///< by node
    DevicePacks packs_;
    SplitReport report_;
};

} // namespace

SplitReport splitInto(const std::string& input, const std::string& directory,
                      const SplitOptions& options) {
    return Splitter(input, directory, options).run();
}

} // namespace rocm_ck::host
