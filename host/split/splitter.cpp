#include "split/splitter.hpp"

#include "base/output_file.hpp"
#include "split/conversion.hpp"
#include "split/tree_writer.hpp"

#include <unistd.h>

#include <algorithm>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

bool isInside(const std::string& path, const std::string& directory) {
    return (path + "/").starts_with(directory == "/" ? directory : directory + "/");
}

std::string resolved(const std::string& path) {
    std::error_code writing_will_report_it;
    return fs::weakly_canonical(fs::absolute(path), writing_will_report_it);
}

/// Colons separate lists of packs, and @ begins the placeholder.
bool isUnfitForName(char c) { return c == ':' || c == '@' || c == '/'; }

/// A file that the user named must be split, whatever it is called.
void surveyOneFile(SplitReport& report, const TreeNode& node) {
    reading(node.source, [&] { FatFile(node.source).requireSplittable(); });
    report.members = survey({node});
    report.members.front().status.st_nlink = 1;
    report.bytes_before = node.size();
}

/// The rules matter only to a tree that has parts.
void recordRules(SplitReport& report, const std::string& name, const SplitRules& given,
                 const SplitRules& all, Staging* staging) {
    if (given.fileContents().empty() || Parts(report.members, all).choices.empty())
        return;
    std::erase_if(report.members, [&](const Member& member) { return member.name == name; });
    Member file = newMember(name, "it records this tree's rules");
    if (staging != nullptr)
        writeFile(file.staged = staging->newPath(), all.fileContents());
    addMembers(report.members, {file}, "");
}

} // namespace

void requireApart(const std::string& input, const std::string& directory) {
    if (directory.empty())
        refuse("the output directory has no name");
    if (isInside(resolved(directory), realPath(input)) ||
        isInside(realPath(input), resolved(directory)))
        refuse("the output ", directory, " and the input ", input,
               " must not lie within each other");
}

std::string packDirectoryOf(const SplitOptions& options, std::string_view usual) {
    if (options.pack_directory.empty())
        return cat(usual, "/");
    const std::string tidy = (fs::path(options.pack_directory) / "").lexically_normal();
    if (tidy.starts_with('/') || tidy.starts_with("..") ||
        tidy.find_first_of(":@\\") != std::string::npos)
        refuse("--pack-dir '", options.pack_directory,
               "' must be a relative path within the output, without ':', '@' or '\\'");
    return tidy == "." ? "" : tidy;
}

std::string packsNameOf(const SplitOptions& options, std::string_view of_input) {
    if (std::ranges::any_of(options.name, isUnfitForName))
        refuse("the name '", options.name, "' must not contain ':', '@' or '/'");
    std::string name(options.name.empty() ? of_input : options.name);
    std::ranges::replace_if(name, isUnfitForName, '_');
    return name;
}

void locate(SplitReport& report, const std::string& directory, const SplitOptions& options) {
    const auto pathOf = [&](const std::string& name) -> std::string {
        const auto member = std::ranges::lower_bound(report.members, name, {}, &Member::name);
        if (member == report.members.end() || member->name != name)
            return options.debug_pack;
        return fs::path(directory) / (options.overlays ? member->part : "") / name;
    };
    for (RewrittenFile& file : report.files)
        file.path = pathOf(file.path);
    for (pack::PackSummary& pack : report.packs)
        pack.path = pathOf(pack.path);
    std::ranges::sort(report.packs, {}, &pack::PackSummary::path);
}

SplitReport splitInto(const std::string& input, const std::string& directory,
                      SplitOptions options) {
    const TreeNode root = nodeAt(input);
    if (!options.dry_run && (root.isDirectory() || directory.empty()))
        requireApart(input, directory);
    else if (!options.dry_run &&
             identityOf(fs::path(directory) / (options.overlays ? kHostPart : "") / root.name) ==
                 identityOf(input))
        refuse("the output would replace the input ", input);
    if (!options.debug_pack.empty() && isInside(resolved(options.debug_pack), realPath(input)))
        refuse("the debug pack ", options.debug_pack, " would change the input ", input);
    const std::string stem =
        packDirectoryOf(options, ".kpack") +
        packsNameOf(options, root.isDirectory() ? fileNameOf(realPath(input)) : root.name);

    SplitReport report;
    const SplitRules given = options.rules;
    if (root.isDirectory())
        surveyInto(report, listTree(input), options.rules);
    else
        surveyOneFile(report, root);

    std::optional<TreeWriter> writer;
    Staging* staging = options.dry_run ? nullptr : &writer.emplace(directory, options).staging();
    DebugFile debug(options);
    const auto site_of = [&](const Member& member) {
        return Site{stem, relativeTo(member.name, stem), options.shim, ""};
    };
    splitMembers(report, site_of, options, staging, debug.staged());
    const bool has_new_packs = std::ranges::any_of(report.members, &Member::is_new);
    if (!root.isDirectory() && !has_new_packs)
        refuse(input, " holds no device code to split off");
    const std::string rules_name = cat(stem, kRulesExtension);
    recordRules(report, rules_name, given, options.rules, staging);
    const Parts& parts = report.parts = Parts(report.members, options.rules);
    locate(report, directory, options);
    if (!writer)
        return report;

    Superseded superseded{{}, {rules_name}};
    if (has_new_packs)
        superseded.stems.insert(stem);
    for (const Member& member : report.members)
        if (debug.isWritten() &&
            resolved(options.debug_pack) == resolved(fs::path(directory) / member.name))
            refuse("the debug pack ", options.debug_pack, " would replace a file of the output");
    writer->publish(report.members, overlaysFor(parts, options.overlays), superseded,
                    root.isDirectory() ? &root : nullptr);
    debug.publish();
    return report;
}

SplitReport pruneTree(const std::string& input, const std::string& directory,
                      const KeptTargets& keep, SplitOptions options) {
    const TreeNode root = nodeAt(input);
    if (!options.dry_run)
        requireApart(input, directory);
    SplitReport report;
    surveyInto(report, listTree(input), options.rules);
    std::optional<TreeWriter> writer;
    Staging* staging = options.dry_run ? nullptr : &writer.emplace(directory, options).staging();
    const std::set<std::string> dropped = pruneMembers(report, keep, options, staging);
    const Parts& parts = report.parts = Parts(report.members, options.rules);
    locate(report, directory, options);
    if (writer)
        writer->publish(report.members, overlaysFor(parts, false), {{}, dropped}, &root);
    return report;
}

SplitReport pruneFile(const std::string& input, const std::string& output, const KeptTargets& keep,
                      const SplitOptions& options) {
    const TreeNode node = nodeAt(input);
    if (identityOf(output) == identityOf(input))
        refuse("the output would replace the input ", input);
    if (identityOf(output) && !nodeAt(output).isFile())
        throw Error(ROCM_CK_IO_ERROR, "cannot write ", output, ": it is not a regular file");
    Staging staging(options.dry_run ? fs::temp_directory_path().string() : directoryOf(output));
    const std::string staged = staging.newPath();
    const std::set<std::string> left = reading(input, [&] {
        return FatFile(input).writePruned({keep, true, options.drop_signature}, staged);
    });
    SplitReport report;
    report.bytes_before = node.size();
    report.files.push_back(
        {output.empty() ? input : output, node.size(), File(staged).size(), left});
    report.parts.bytes[std::string(kHostPart)] = report.files.back().bytes;
    copyAttributes(node, staged);
    if (!options.dry_run)
        Staging::publish(staged, output);
    return report;
}

SplitReport surveySplitTree(const std::string& input) {
    SplitReport report;
    SplitRules rules;
    surveyInto(report, listSplitTree(input), rules);
    report.parts = Parts(report.members, rules);
    return report;
}

void copyPart(std::vector<Member> members, const std::string& part, const std::string& directory,
              const SplitOptions& options) {
    for (Member& member : members) {
        member.status.st_uid = ::geteuid();
        member.status.st_gid = ::getegid();
    }
    TreeWriter(directory, options).publish(members, {{"", {part}}}, {}, nullptr);
}

} // namespace rocm_ck::host
