#include "split/tree_writer.hpp"

#include "object/split_marker.hpp"
#include "pack/pack.hpp"

#include <unistd.h>

#include <cerrno>
#include <ranges>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

fs::file_status statusOf(const std::string& path) {
    std::error_code absent;
    return fs::symlink_status(path, absent);
}

/// A pack with the entries of both. Returns false if the new one has all that the old one has.
bool writeBridge(const pack::Pack& old, const pack::Pack& fresh, const std::string& path,
                 unsigned threads) {
    std::vector<pack::Item> items;
    const auto add = [&](const pack::Pack& from, const pack::Entry& entry) {
        items.push_back({entry.name, entry.target, from.path(), entry.size,
                         [&from, entry] { return pack::Object{from.read(entry), {}}; }});
    };
    for (const pack::Entry& entry : old.entries())
        if (entry.name.find('#') != std::string::npos && !fresh.find(entry.name, entry.target))
            add(old, entry);
    if (items.empty())
        return false;
    for (const pack::Entry& entry : fresh.entries())
        add(fresh, entry);
    pack::writePacks({{path}}, std::move(items), {.level = 1, .threads = threads});
    return true;
}

} // namespace

std::vector<Overlay> overlaysFor(const Parts& parts, bool one_for_each_gpu) {
    const auto all = std::views::keys(parts.bytes);
    if (!one_for_each_gpu)
        return {{"", {all.begin(), all.end()}}};
    std::vector<Overlay> overlays;
    for (const std::string& part : all)
        if (part == kHostPart || part == kDebugPart)
            overlays.push_back({part + "/", {part}});
    for (const Choice& choice : parts.choices)
        overlays.push_back({choice.name + "/", choice.parts});
    return overlays;
}

TreeWriter::TreeWriter(const std::string& directory, const SplitOptions& options)
    : directory_(directory), options_(options), staging_(std::make_unique<Staging>(directory)) {}

std::string TreeWriter::pathOf(std::string_view name) const { return fs::path(directory_) / name; }

void TreeWriter::planOverlay(const std::vector<Member>& members, const Overlay& overlay) {
    const auto is_left_out = [&](const Member& member) {
        return !overlay.parts.contains(member.part);
    };
    const bool has_host = overlay.parts.contains(std::string(kHostPart));
    const std::set<std::string> emptied = directoriesLeftEmpty(members, is_left_out);
    if (has_host)
        host_prefix_ = overlay.prefix;
    for (const Member& member : members)
        if (!member.isDirectory() && !is_left_out(member)) {
            files_[overlay.prefix + member.name].member = &member;
            for (const std::string& directory : directoriesAbove(overlay.prefix + member.name))
                directories_[directory];
        }
    for (const Member& member : members)
        if (member.isDirectory() &&
            (has_host ? !emptied.contains(member.name)
                      : directories_.contains(overlay.prefix + member.name)))
            directories_[overlay.prefix + member.name] = &member;
}

void TreeWriter::stage(const std::vector<Member>& members) {
    // The names of one file, in the input or across overlays, are hard links to one copy.
    const std::vector<std::vector<std::size_t>> links = hardLinksOf(members);
    std::map<std::size_t, std::vector<Placed*>> by_file;
    for (Placed& placed : std::views::values(files_))
        by_file[links[static_cast<std::size_t>(placed.member - members.data())].front()].push_back(
            &placed);
    const auto values = std::views::values(by_file);
    const std::vector<std::vector<Placed*>> copies(values.begin(), values.end());
    runStep(
        options_, "copying", copies.size(),
        [&](std::size_t i) {
            return copies[i][0]->member->staged.empty() ? copies[i][0]->member->size() : 0;
        },
        [&](std::size_t i) {
            const Member& member = *copies[i][0]->member;
            const std::string first = member.staged.empty() ? staging_->newPath() : member.staged;
            if (member.staged.empty())
                copyNode(member, first);
            if (!member.is_new)
                copyAttributes(member, first);
            for (Placed* placed : copies[i]) {
                placed->staged = placed == copies[i][0] ? first : staging_->newPath();
                if (placed->staged != first && ::link(first.c_str(), placed->staged.c_str()) != 0)
                    throw SystemError("link", pathOf(placed->member->name), errno);
            }
        });
}

/// A link in place of a directory could lead anywhere, even into the input.
void TreeWriter::checkDestinations() const {
    const auto check = [&](const std::string& name, bool is_directory) {
        const fs::file_status status = statusOf(pathOf(name));
        if (fs::exists(status) && fs::is_directory(status) != is_directory)
            refuse(pathOf(name), " is in the way: it ", is_directory ? "is not" : "is",
                   " a directory");
    };
    for (const std::string& name : std::views::keys(directories_))
        check(name, true);
    for (const std::string& name : std::views::keys(files_))
        check(name, false);
}

/// A pack of our name from an earlier run must go, which it may only if it serves nothing that
/// stays.
bool TreeWriter::isStalePack(const std::string& name, std::string_view part,
                             const std::set<std::string>& replaced) const {
    // Anything else is an earlier group's, or has a longer name that only begins like ours.
    const bool surely_ours = isPartName(part) || files_.contains(name);
    std::vector<pack::Entry> entries;
    try {
        entries = pack::Pack::open(pathOf(name))->entries();
    } catch (const pack::PackError&) {
        return surely_ours; // Splitting again is how a damaged pack is repaired.
    }
    for (const pack::Entry& entry : entries) {
        const std::string binary(
            withoutBuild(std::string_view(entry.name).substr(0, entry.name.rfind('#'))));
        if (replaced.contains(binary))
            continue;
        if (!surely_ours)
            return false;
        if (identityOf(pathOf(host_prefix_ + binary)))
            refuse(pathOf(name), " holds the code of ", binary, ": choose another --name");
    }
    return true;
}

std::vector<std::string> TreeWriter::stalePaths(const std::vector<Member>& members,
                                                const Superseded& superseded) const {
    std::set<std::string> names = superseded.names;
    std::set<std::string> replaced;
    for (const Member& member : members)
        replaced.insert(member.name);
    std::vector<std::string> prefixes{""};
    if (!host_prefix_.empty()) {
        // A file may have moved from one overlay to another.
        names.insert(replaced.begin(), replaced.end());
        prefixes.clear();
        for (const std::string& name : listDirectory(directory_))
            if (!isDebris(name) && fs::is_directory(statusOf(pathOf(name))) &&
                (isPartName(name) || directories_.contains(name) || holdsOverlays(directory_)))
                prefixes.push_back(name + "/");
    }
    std::vector<std::string> stale;
    const auto add = [&](const std::string& name) {
        const fs::file_status status = statusOf(pathOf(name));
        const auto is_real = [&](const std::string& above) {
            return fs::is_directory(statusOf(pathOf(above)));
        };
        if (!files_.contains(name) && fs::exists(status) && !fs::is_directory(status) &&
            std::ranges::all_of(directoriesAbove(name), is_real))
            stale.push_back(name);
    };
    for (const std::string& prefix : prefixes) {
        for (const std::string& name : names)
            add(prefix + name);
        for (const std::string& stem : superseded.stems) {
            const std::string start = cat(fileNameOf(stem), "_");
            const std::string directory = prefix + stem.substr(0, stem.rfind('/') + 1);
            for (const std::string& file : listDirectory(pathOf(directory)))
                if (file.starts_with(start) && file.ends_with(kPackExtension) &&
                    isStalePack(directory + file,
                                file.substr(start.size(),
                                            file.size() - start.size() - kPackExtension.size()),
                                replaced))
                    add(directory + file);
        }
    }
    return stale;
}

/// Files cannot all be renamed at once. While host files of two builds are in the output, each pack
/// that they share gives way to one with the code of both.
std::map<std::string, std::string> TreeWriter::stageBridges() {
    std::map<std::string, std::string> bridges;
    for (const auto& [name, placed] : files_) {
        if (placed.member->role != Member::Role::Pack ||
            !fs::is_regular_file(statusOf(pathOf(name))))
            continue;
        try {
            const std::string path = staging_->newPath();
            if (writeBridge(*pack::Pack::open(pathOf(name)), *pack::Pack::open(placed.staged), path,
                            options_.threads()))
                bridges[name] = path;
        } catch (const pack::PackError&) {
            continue; // The old one is damaged, so there is nothing to keep.
        }
    }
    return bridges;
}

void TreeWriter::rename(const std::map<std::string, std::string>& bridges,
                        const std::vector<std::string>& stale) {
    const auto held = Staging::holdSignals();
    std::error_code writing_will_report_it;
    for (const std::string& name : std::views::keys(directories_)) {
        const std::string path = pathOf(name);
        if (::mkdir(path.c_str(), ACCESSPERMS) != 0 && errno != EEXIST)
            throw SystemError("create", path, errno);
        fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, writing_will_report_it);
    }
    const auto is_pack = [](const Placed& placed) {
        return placed.member->role == Member::Role::Pack;
    };
    for (const auto& [name, placed] : files_)
        if (is_pack(placed))
            Staging::publish(bridges.contains(name) ? bridges.at(name) : placed.staged,
                             pathOf(name));
    for (const bool hosts : {false, true})
        for (const auto& [name, placed] : files_)
            if (!is_pack(placed) && hosts == (placed.member->role == Member::Role::Split))
                Staging::publish(placed.staged, pathOf(name));
    for (const std::string& name : std::views::keys(bridges))
        Staging::publish(files_.at(name).staged, pathOf(name));
    for (const std::string& name : stale) {
        if (::unlink(pathOf(name).c_str()) != 0 && errno != ENOENT)
            throw SystemError("remove", pathOf(name), errno);
        const std::set<std::string> above = directoriesAbove(name);
        for (const std::string& directory : std::views::reverse(above))
            if (!directories_.contains(directory))
                ::rmdir(pathOf(directory).c_str());
    }
}

void TreeWriter::publish(const std::vector<Member>& members, const std::vector<Overlay>& overlays,
                         const Superseded& superseded, const TreeNode* root) {
    for (const Overlay& overlay : overlays) {
        planOverlay(members, overlay);
        if (!overlay.prefix.empty())
            directories_[overlay.prefix.substr(0, overlay.prefix.size() - 1)] = root;
    }
    if (root != nullptr && staging_->isFresh() && overlays.front().prefix.empty())
        directories_[""] = root;
    stage(members);

    const DirectoryLock lock(directory_);
    checkDestinations();
    const std::vector<std::string> stale = stalePaths(members, superseded);
    rename(stageBridges(), stale);
    staging_->keepDirectory();
    staging_.reset();
    // Last and innermost first, since a directory may be read-only and writing sets its time.
    for (const auto& [name, node] : std::views::reverse(directories_))
        if (node != nullptr)
            copyAttributes(*node, pathOf(name));
}

} // namespace rocm_ck::host
