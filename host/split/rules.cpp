#include "split/rules.hpp"

#include "split/gpu_names.hpp"
#include "split/target_list.hpp"

#include <fnmatch.h>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kFirstLine = "# rocm-ck split rules 1";
constexpr std::uint64_t kMaxFileSize = 1 << 20;

/// It will be the end of a package's name.
bool isGroupName(const std::string& name) {
    const std::set<std::string> taken{"host", "debug", "all", "dev", "devel", "device"};
    return !name.empty() && std::isalpha(static_cast<unsigned char>(name[0])) != 0 &&
           !name.ends_with('-') && !taken.contains(name) &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

std::string tidyPattern(std::string_view pattern) {
    while (pattern.starts_with("./"))
        pattern.remove_prefix(2);
    while (pattern.ends_with('/'))
        pattern.remove_suffix(1);
    return std::string(pattern);
}

} // namespace

bool matchesPattern(const std::string& pattern, std::string_view path) {
    const auto matches = [&](std::string_view text) {
        return ::fnmatch(pattern.c_str(), std::string(text).c_str(), FNM_LEADING_DIR) == 0;
    };
    return matches(path) || (pattern.find('/') == std::string::npos &&
                             std::ranges::any_of(split(path, '/'), matches));
}

bool SplitRules::addLine(std::string_view verb, const std::string& text) {
    if (text.find('\n') != std::string::npos)
        refuse("--", verb, " '", text, "' must be one line");
    const std::string line = cat(verb, " ", text);
    const bool is_new = std::ranges::find(lines_, line) == lines_.end();
    if (is_new)
        lines_.push_back(line);
    return is_new;
}

void SplitRules::exclude(const std::string& pattern) {
    if (addLine("exclude", pattern))
        exclusions_.push_back(tidyPattern(pattern));
}

void SplitRules::assign(const std::string& text) {
    const std::size_t equals = text.rfind('=');
    if (equals == std::string::npos || equals == 0)
        refuse("--assign '", text, "' must be PATTERN=PART");
    const std::string part = lowerCase(text.substr(equals + 1));
    if (part != kHostPart && !isPartName(part) && !groups_.contains(part) &&
        GpuNames().membersOf(part).empty())
        refuse("--assign '", text, "': ", part, " is not host, a processor, a family or a group");
    if (addLine("assign", text))
        assignments_.push_back({tidyPattern(text.substr(0, equals)), part});
}

void SplitRules::group(const std::string& text) {
    if (!addLine("group", text))
        return;
    const std::size_t equals = text.find('=');
    const std::string name = lowerCase(text.substr(0, equals));
    if (!isGroupName(name) || (isPartName(name) && !name.ends_with('x')))
        refuse("--group '", text, "' needs a name of its own, of letters, digits and -");
    const GpuNames names;
    std::set<std::string> members;
    for (const std::string& id :
         splitTargetList(equals == std::string::npos ? name : text.substr(equals + 1))) {
        std::set<std::string> named = names.membersOf(lowerCase(id));
        if (named.empty() && (equals == std::string::npos || lowerCase(id).ends_with('x')))
            refuse("--group '", text, "': ", id,
                   " is no family that is known, such as gfx110X; list its GPUs as NAME=IDS");
        if (named.empty())
            named.insert(TargetId::parse(id).processor);
        members.merge(named);
    }
    if (members.empty())
        refuse("--group '", text, "' has no GPUs");
    for (const std::string& member : members)
        if (const std::string other = groupOf(member); other != member && other != name)
            refuse(member, " is in two groups: ", other, " and ", name);
    groups_[name].merge(members);
}

void SplitRules::addStoredIn(const std::vector<Member>& members) {
    for (const Member& member : members) {
        if (!member.isFile() || member.source.empty() || !member.name.ends_with(kRulesExtension))
            continue;
        const Buffer text = File(member.source).head(kMaxFileSize);
        const std::vector<std::string_view> lines = split(text.view(), '\n');
        for (std::size_t i = 1; trim(lines[0]) == kFirstLine && i < lines.size(); ++i) {
            std::string_view line = lines[i];
            line.remove_suffix(line.ends_with('\r') ? 1 : 0);
            const std::string_view verb = line.substr(0, line.find(' '));
            const std::string rest(line.substr(std::min(line.size(), verb.size() + 1)));
            if (verb == "exclude")
                exclude(rest);
            else if (verb == "assign")
                assign(rest);
            else if (verb == "group")
                group(rest);
            else if (!trim(line).empty() && !line.starts_with('#'))
                refuse(member.source, ", line ", i + 1, ": '", verb, "' is not a rule");
        }
    }
}

std::string SplitRules::groupOf(const std::string& part) const {
    for (const auto& [name, members] : groups_)
        if (members.contains(part))
            return name;
    return part;
}

std::string SplitRules::fileContents() const {
    return lines_.empty() ? "" : cat(kFirstLine, "\n", join(lines_, "\n"), "\n");
}

} // namespace rocm_ck::host
