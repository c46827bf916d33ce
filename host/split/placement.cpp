#include "split/placement.hpp"

#include "object/split_marker.hpp"

#include <algorithm>
#include <filesystem>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;
using Role = Member::Role;
using Names = std::set<std::string>;

bool isOneOf(std::string_view word, std::string_view list) {
    return std::ranges::count(words(list), lowerCase(word)) > 0;
}

/// Documentation, and what builds or imports read, whichever GPU the machine has.
bool isForPeople(std::string_view path) {
    std::vector<std::string_view> names = split(path, '/');
    std::vector<std::string_view> pieces = split(names.back(), '.');
    names.pop_back();
    if (pieces.size() > 2 && isOneOf(pieces.back(), "gz xz bz2 zst in"))
        pieces.pop_back();
    const std::string_view first_word = pieces[0].substr(0, pieces[0].find_first_of("-_"));
    return isOneOf(first_word, "readme license licence copying notice changelog") ||
           (pieces.size() > 1 &&
            isOneOf(pieces.back(), "md rst html htm pdf png svg h hh hpp hxx cuh inc inl c cc cpp "
                                   "cxx cu hip cl s asm bc ll py pyc pyi pyx pxd sh cmake pc")) ||
           std::ranges::any_of(names, [](std::string_view directory) {
               return directory.ends_with(".dist-info") ||
                      isOneOf(directory, "doc docs man licenses include examples samples cmake");
           });
}

/// What a path says. With no `name`, the file stays with the host.
struct Verdict {
    std::string name;
    std::string why;
};

class Placer {
public:
    Placer(std::vector<Member>& members, const SplitRules& rules, std::vector<std::string>& notes)
        : members_(members), rules_(rules), notes_(notes), names_(gpuNamesFor(members)) {
        for (const Member& member : members_)
            if (isOneOf(fileNameOf(member.name), "bin lib lib64 include share __init__.py"))
                prefixes_.insert(directoryOf(member.name));
    }

    void run() {
        for (Member& member : members_)
            if (!member.isDirectory() && !member.isLink() && !placeByRule(member))
                placeFile(member);
        keepLinkedLibraries();
        for (Member& member : members_)
            if (member.isLink())
                placeLink(member, 0);
        for (const auto& [name, count] : unknown_)
            notes_.push_back(cat(name, " is no GPU or family that is known, so ", count,
                                 count == 1 ? " file stays" : " files stay",
                                 " with the host; --assign places them"));
    }

private:
    void keep(Member& member, std::string why) {
        member.part = kHostPart;
        member.gpus.clear();
        member.why = std::move(why);
    }

    Names gpusOf(const std::string& name) const {
        if (const auto group = rules_.groups().find(name); group != rules_.groups().end()) {
            Names all = names_.membersOf(name);
            all.insert(group->second.begin(), group->second.end());
            return all;
        }
        const Names family = names_.membersOf(name);
        return family.empty() ? Names{name} : family;
    }

    /// To a processor, a family or a group.
    void give(Member& member, const std::string& name, std::string why) {
        if (name.empty() || name == kHostPart) {
            keep(member, std::move(why));
            return;
        }
        member.gpus = gpusOf(name);
        const Names groups = groupsOf(member.gpus);
        member.part =
            groups.size() == 1 && !member.gpus.contains(*groups.begin()) ? *groups.begin() : name;
        member.why = std::move(why);
    }

    Names groupsOf(const Names& parts) const {
        Names groups;
        for (const std::string& part : parts)
            groups.insert(rules_.groupOf(part));
        return groups;
    }

    bool placeByRule(Member& member) {
        for (const std::string& pattern : rules_.exclusions())
            if (matchesPattern(pattern, member.name)) {
                member.excluded = true;
                keep(member, "--exclude " + pattern);
                return true;
            }
        for (const auto& [pattern, part] : rules_.assignments())
            if (matchesPattern(pattern, member.name)) {
                give(member, part, cat("--assign ", pattern, "=", part));
                return true;
            }
        return false;
    }

    /// Whether everything that `inner` names runs on, or is built for, GPUs of `outer`.
    bool covers(const std::string& outer, const std::string& inner) const {
        const Names family = names_.membersOf(outer);
        const auto runsGeneric = [&](const std::string& gpu) {
            return TargetId{gpu, {}}.generic() == inner;
        };
        return outer == inner || std::ranges::includes(family, gpusOf(inner)) ||
               std::ranges::any_of(family, runsGeneric);
    }

    Verdict readPath(const std::string& path, std::string* unknown = nullptr) const {
        Verdict verdict{"", "its path names no GPU"};
        std::size_t end = 0;
        for (const std::string_view name : split(path, '/')) {
            end += name.size() + 1;
            // A whole install or package that is named for a GPU holds the host's files too.
            if (prefixes_.contains(path.substr(0, end - 1)))
                continue;
            for (const GpuNames::Mention& mention : names_.mentionsIn(name)) {
                if (!mention.known && unknown != nullptr)
                    *unknown = mention.name;
                if (!mention.known)
                    return {"", cat(mention.name, " is no GPU or family that is known")};
                if (verdict.name.empty() || covers(mention.name, verdict.name))
                    verdict = {mention.name, cat(end > path.size() ? "its name" : "its directory",
                                                 " says ", mention.name)};
                else if (!covers(verdict.name, mention.name))
                    return {"", cat("its path names both ", verdict.name, " and ", mention.name)};
            }
        }
        return verdict;
    }

    void placeByPath(Member& member) {
        std::string unknown;
        const Verdict verdict = readPath(member.name, &unknown);
        if (isForPeople(member.name) && (!verdict.name.empty() || !unknown.empty())) {
            keep(member, "it is documentation or source");
            return;
        }
        give(member, verdict.name, verdict.why);
        if (!unknown.empty())
            ++unknown_[unknown];
    }

    static Names partsOf(const Member& member) {
        Names parts;
        for (const std::string& target : member.targets())
            parts.insert(partOf(target));
        return parts;
    }

    bool coversAll(const std::string& outer, const Names& parts) const {
        return !outer.empty() && std::ranges::all_of(parts, [&](const std::string& part) {
            return covers(outer, part);
        });
    }

    void placeCode(Member& member) {
        const Names parts = partsOf(member);
        const Names groups = groupsOf(parts);
        const std::string why = "it holds code for " + join(member.targets(), ", ");
        const Verdict path = readPath(member.name);
        const auto isProcessor = [](const std::string& part) {
            return TargetId::tryParse(part).has_value();
        };
        if (parts.empty()) {
            placeByPath(member);
        } else if (coversAll(path.name, parts)) {
            give(member, path.name, parts == Names{path.name} ? why : cat(why, ", and ", path.why));
        } else if (groups.size() == 1 && std::ranges::all_of(parts, isProcessor)) {
            member.part = *groups.begin();
            member.gpus = parts;
            member.why = why;
            if (!path.name.empty() && rules_.groupOf(path.name) != member.part)
                notes_.push_back(
                    cat(member.name, " goes to ", member.part, ": ", why, ", though ", path.why));
        } else {
            keep(member, why);
        }
    }

    /// One that holds a single part's code, or else says in its name what it is a pack for.
    void placePack(Member& member) {
        const Names groups = groupsOf(partsOf(member));
        const std::string stem = fs::path(member.name).stem();
        std::string part =
            groups.size() == 1 ? *groups.begin() : lowerCase(stem.substr(stem.rfind('_') + 1));
        const bool has_label =
            stem.find('_') != std::string::npos && member.name.ends_with(kPackExtension) &&
            !part.empty() &&
            part.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
        if ((groups.size() != 1 && !has_label) || part == "other" || part == "all" ||
            part == kDebugPart)
            part = kHostPart;
        member.part = part;
        member.why = "it is a pack for " + join(member.targets(), ", ");
    }

    /// MIOpen has a library for each GPU, and opens the right one by name.
    void placeLibrary(Member& member) {
        const std::string_view file = fileNameOf(member.name);
        const bool is_library = (file.ends_with(".so") || file.find(".so.") != std::string::npos) &&
                                file.find(".cpython-") == std::string::npos &&
                                file.find(".abi3.") == std::string::npos;
        const Verdict path = readPath(member.name);
        if (is_library && coversAll(path.name, partsOf(member)))
            give(member, path.name, "it is a library for one GPU: " + path.why);
        else
            keep(member, member.role == Role::Fat ? "it is a fat binary" : "it is for the host");
    }

    void placeFile(Member& member) {
        switch (member.role) {
        case Role::Data:
            if (member.name.ends_with(kRulesExtension))
                keep(member, "it records this tree's rules");
            else
                placeByPath(member);
            break;
        case Role::Code: placeCode(member); break;
        case Role::Pack: placePack(member); break;
        case Role::Program:
        case Role::Fat: placeLibrary(member); break;
        case Role::Split: keep(member, "it is split already"); break;
        case Role::Unlinked: keep(member, "it is not linked"); break;
        case Role::DebugPack:
            member.part = kDebugPart;
            member.why = "it is a debug pack";
            break;
        }
    }

    /// Without such a library, the file that needs it would not load on any other GPU.
    void keepLinkedLibraries() {
        const auto isMoved = [](const Member& member) {
            return member.why.starts_with("it is a library for one GPU");
        };
        if (std::ranges::none_of(members_, isMoved))
            return;
        Names needed;
        for (const Member& member : members_)
            if (member.part == kHostPart && member.role != Role::Data && !member.source.empty())
                try {
                    for (std::string& name : readDynamicStrings(File(member.source)).needed)
                        needed.insert(name.substr(0, name.find(".so")));
                } catch (const Malformed&) {
                    continue; // It is not an ELF file.
                }
        for (Member& member : members_) {
            const std::string file(fileNameOf(member.name));
            if (isMoved(member) && needed.contains(file.substr(0, file.find(".so"))))
                keep(member, "a host file is linked with it");
        }
    }

    /// What a link points to, if that is in the tree.
    Member* targetOf(const Member& link) const {
        const std::string root =
            realPath(link.source.substr(0, link.source.size() - link.name.size()) + ".");
        const fs::path target =
            (fs::path(link.source).parent_path() / fs::read_symlink(link.source) / "")
                .parent_path();
        const std::string directory =
            identityOf(target.parent_path()) ? realPath(target.parent_path()) : "";
        const std::string name =
            (directory / target.filename()).lexically_normal().lexically_relative(root);
        const auto found = std::ranges::lower_bound(members_, name, {}, &Member::name);
        return found != members_.end() && found->name == name ? &*found : nullptr;
    }

    void placeLink(Member& link, int depth) {
        constexpr int kMaxDepth = 40;
        if (!link.why.empty() || depth > kMaxDepth)
            return;
        Member* target = targetOf(link);
        Member directory;
        if (target != nullptr && target->isLink()) {
            placeLink(*target, depth + 1);
        } else if (target != nullptr && target->isDirectory()) {
            give(directory, isForPeople(target->name + "/") ? "" : readPath(target->name).name, "");
            target = &directory;
        }
        const bool leads_to_gpu = target != nullptr && target->part != kHostPart;
        if (link.why.empty() && !placeByRule(link)) {
            placeByPath(link);
            if (link.part == kHostPart && leads_to_gpu) {
                link.part = target->part;
                link.gpus = target->gpus;
                link.why = "it is a link to a file of that part";
            } else if (target != nullptr && !leads_to_gpu && target->role != Role::Data &&
                       target->role != Role::Code) {
                keep(link, "it is a link to a host file");
            }
        }
        if (leads_to_gpu && link.part != kHostPart && link.part != target->part)
            link.linked_part = target->part;
    }

    std::vector<Member>& members_;
    const SplitRules& rules_;
    std::vector<std::string>& notes_;
    GpuNames names_;
    Names prefixes_;
    std::map<std::string, std::size_t> unknown_; ///< how many files have each such name
};

} // namespace

GpuNames gpuNamesFor(const std::vector<Member>& members) {
    Names with_code;
    for (const Member& member : members)
        for (const std::string& target : member.targets())
            with_code.insert(partOf(target));
    return GpuNames(std::move(with_code));
}

void placeMembers(std::vector<Member>& members, const SplitRules& rules,
                  std::vector<std::string>& notes) {
    Placer(members, rules, notes).run();
}

} // namespace rocm_ck::host
