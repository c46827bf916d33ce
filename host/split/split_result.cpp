#include "split/split_result.hpp"

#include "split/conversion.hpp"
#include "split/splitter.hpp"
#include "split/wheel/input_wheel.hpp"

#include <list>

namespace rocm_ck::host {
namespace {

using Visit = std::function<void(SplitResult&)>;

/// The same for a host wheel and its device wheels.
std::string releaseOf(std::string_view file) {
    const std::size_t dash = std::min(file.find('-'), file.size());
    const std::string project = wheel::normalised(file.substr(0, dash));
    return cat(project.substr(0, project.rfind(wheel::kDeviceInfix)), file.substr(dash));
}

void checkRecord(const wheel::InputWheel& wheel, std::vector<std::string>& faults) {
    const std::string name = wheel.infoDirectory() + "RECORD";
    const std::string text = reading(wheel.file().path(), [&] { return wheel.text(name); });
    std::set<std::string_view> lines;
    for (const std::string_view line : split(text, '\n'))
        lines.insert(trim(line));
    for (const zip::Entry& entry : wheel.entries())
        if (!entry.name.starts_with(name) &&
            !lines.contains(
                trim(wheel::recordLine(entry.name, wheel.hashOf(entry), cat(entry.size)))))
            faults.push_back(
                cat(wheel.file().path(), ": ", entry.name, " is not as its RECORD says"));
}

void visitRelease(const std::vector<std::string>& paths, bool must_be_whole, const Visit& visit) {
    Staging staging(std::filesystem::temp_directory_path());
    SplitResult result;
    std::list<wheel::InputWheel> wheels;
    std::map<std::string, TreeNode> installed;
    for (const std::string& path : paths) {
        wheel::InputWheel& wheel = wheels.emplace_back(path);
        for (TreeNode& node : wheel.unpack(staging, {})) {
            node.name = wheel.installedName(node.name);
            if (!installed.emplace(node.name, node).second && node.isFile())
                result.faults.push_back(cat(path, ": another wheel also has ",
                                            node.name.substr(node.name.find('/') + 1)));
        }
        checkRecord(wheel, result.faults);
    }
    std::vector<TreeNode> nodes;
    nodes.reserve(installed.size());
    for (const auto& [name, node] : installed)
        nodes.push_back(node);
    SplitRules rules;
    surveyInto(result.contents, nodes, rules);
    result.contents.parts = Parts(result.contents.members, rules);
    result.must_be_whole = must_be_whole;
    result.in_own_words = [&](std::string message) {
        for (const wheel::InputWheel& wheel : wheels)
            message = wheel.inOwnWords(std::move(message));
        return message;
    };
    visit(result);
}

std::map<std::string, std::vector<std::string>> releasesIn(const std::string& directory) {
    std::map<std::string, std::vector<std::string>> releases;
    for (const std::string& file : listDirectory(directory))
        if (const std::string path = std::filesystem::path(directory) / file;
            wheel::isWheelPath(path))
            releases[releaseOf(file)].push_back(path);
    return releases;
}

bool isSplitFile(const std::string& path) {
    try {
        return recognise(File(path)).role == FileKind::Role::Split;
    } catch (const Malformed&) {
        return false;
    }
}

} // namespace

bool forEachSplitResult(const std::string& path, const Visit& visit) {
    TreeNode node = nodeAt(path);
    SplitResult result;
    if (wheel::isWheelPath(path)) {
        visitRelease(releasesIn(directoryOf(path))[releaseOf(node.name)], false, visit);
        return true;
    }
    if (node.isDirectory()) {
        const auto releases = releasesIn(path);
        for (const auto& [name, paths] : releases)
            visitRelease(paths, true, visit);
        result.contents = surveySplitTree(path);
        result.root = path;
        result.must_be_whole = holdsOverlays(path);
        const auto is_split = [](const Member& member) {
            return member.role == Member::Role::Split || member.role == Member::Role::Pack;
        };
        if (releases.empty() || std::ranges::any_of(result.contents.members, is_split))
            visit(result);
        return true;
    }
    if (!isSplitFile(path))
        return false;
    node.name = realPath(path);
    result.contents.members = survey({node});
    result.root.emplace("/");
    result.is_file = true;
    visit(result);
    return true;
}

} // namespace rocm_ck::host
