#include "split/conversion.hpp"

#include "base/hash.hpp"
#include "split/device_packs.hpp"
#include "split/placement.hpp"

#include <filesystem>

namespace rocm_ck::host {
namespace {

using Role = Member::Role;

/// Whether it is the first name of a file that no rule says to leave as it is.
bool mayRewrite(const std::vector<Member>& members, const std::vector<std::size_t>& links,
                std::size_t i) {
    return links.front() == i &&
           std::ranges::none_of(links, [&](std::size_t link) { return members[link].excluded; });
}

void requireSound(const Member& member) {
    if (!member.fault.empty())
        throw Error(ROCM_CK_INVALID_CODE_OBJECT, member.source, ": ", member.fault,
                    " (--exclude leaves a file as it is)");
}

/// A hash of all of a binary's device code. Stripped code counts as another build, so one entry
/// name never stands for two contents.
std::uint64_t buildOf(const FatFile& fat, std::size_t units, const SplitOptions& options) {
    std::vector<std::uint64_t> hashes(units);
    runStep(
        options, "reading", units, [&](std::size_t unit) { return fat.rangeOf(unit).size; },
        [&](std::size_t unit) {
            StreamHash hash;
            fat.file().stream(fat.rangeOf(unit).offset, fat.rangeOf(unit).size,
                              [&](Bytes piece) { hash.add(piece); });
            hashes[unit] = hash.value();
        });
    const bool stripped = options.strip_debug || !options.debug_pack.empty();
    return hash64(bytesOfArray(hashes), stripped ? 1 : 0);
}

class Splitter {
public:
    Splitter(SplitReport& report, const std::function<Site(const Member&)>& site_of,
             const SplitOptions& options)
        : report_(report), members_(report.members), links_(hardLinksOf(members_)),
          site_of_(site_of), options_(options), packs_(options),
          maker_({.strip_debug = options.strip_debug && options.debug_pack.empty(),
                  .index_kernels = false}) {}

    void run(Staging* staging, const std::string& debug_pack) {
        for (std::size_t i = 0; i < members_.size(); ++i)
            if (mayRewrite(members_, links_[i], i) && shouldSplit(i))
                reading(members_[i].source, [&] { add(i, staging != nullptr); });
        std::vector<Member> planned = packs_.plan();
        // On a copy first, so that a name that collides is refused before the work.
        constexpr std::string_view kRemedy = "choose another --name";
        std::vector<Member> trial = members_;
        addMembers(trial, planned, kRemedy);
        if (staging != nullptr && !planned.empty())
            report_.packs = packs_.write(planned, *staging, debug_pack);
        if (staging != nullptr)
            writeHostFiles(*staging);
        addMembers(members_, std::move(planned), kRemedy);
    }

private:
    struct Binary {
        std::size_t member = 0;
        FileIdentity identity;
    };

    bool shouldSplit(std::size_t i) {
        const Member& member = members_[i];
        if (member.role == Role::Unlinked)
            report_.warnings.push_back(member.source + " keeps its device code: it is not linked");
        else if (member.role != Role::Fat && !member.fault.empty())
            report_.warnings.push_back(cat(member.source, " is copied as it is: ", member.fault));
        if (member.role != Role::Fat || std::ranges::any_of(links_[i], [&](auto link) {
                return members_[link].part != kHostPart;
            }))
            return false;
        requireSound(member);
        return true;
    }

    void add(std::size_t i, bool for_real) {
        Member& member = members_[i];
        const FatFile fat(member.source);
        try {
            fat.requireSplittable();
            site_of_(member);
        } catch (const Malformed& error) {
            member.why = cat("it keeps its device code: ", error.what());
            report_.warnings.push_back(
                cat(member.source, " keeps its device code: ", error.what()));
            return;
        }
        DevicePacks::Units units(member.units.size());
        for (std::size_t unit = 0; unit < units.size(); ++unit)
            units[unit] = fat.items(unit, "", maker_);
        const std::uint64_t build = for_real ? buildOf(fat, units.size(), options_) : 0;
        packs_.add(site_of_(member).stem, nameWithBuild(build, member.name), std::move(units));
        binaries_.push_back({i, fat.file().identity()});
        for (const std::size_t link : links_[i]) {
            members_[link].role = Role::Split;
            members_[link].why =
                "it is split: its code for " + join(member.targets(), ", ") + " goes into packs";
        }
    }

    void writeHostFiles(Staging& staging) {
        runStep(
            options_, "writing host files", binaries_.size(),
            [&](std::size_t i) { return binaries_[i].identity.size; },
            [&](std::size_t i) {
                const Member& member = members_[binaries_[i].member];
                const std::string path = staging.newPath();
                std::set<std::string> stems;
                for (const std::size_t link : links_[binaries_[i].member]) {
                    stems.insert(site_of_(members_[link]).from_file);
                    members_[link].staged = path;
                }
                const Site site = site_of_(member);
                MarkerContents marker = packs_.markerOf(i, stems);
                marker.install = site.install;
                reading(member.source, [&] {
                    const FatFile fat(member.source);
                    fat.writeHost({encodeMarker(marker, fat.markerCapacity()), site.shim,
                                   options_.drop_signature},
                                  path);
                });
                if (identityOf(member.source) != binaries_[i].identity)
                    throw Error(ROCM_CK_IO_ERROR, member.source,
                                " changed while it was being read");
            });
        for (const Binary& binary : binaries_) {
            const Member& member = members_[binary.member];
            report_.files.push_back({member.name, member.size(), member.outputSize()});
        }
    }

    SplitReport& report_;
    std::vector<Member>& members_;
    std::vector<std::vector<std::size_t>> links_;
    const std::function<Site(const Member&)>& site_of_;
    const SplitOptions& options_;
    DevicePacks packs_;
    ItemMaker maker_;
    std::vector<Binary> binaries_; ///< by their numbers in `packs_`
};

/// The parts whose files stay. Refuses a GPU that would be left with nothing.
std::set<std::string> partsToKeep(const std::vector<Member>& members, const KeptTargets& keep,
                                  const SplitRules& rules) {
    const Parts parts(members, rules);
    std::set<std::string> kept{std::string(kHostPart), std::string(kDebugPart)};
    if (keep.spirv)
        kept.insert("amdgcnspirv");
    std::set<std::string> present;
    UnitTargets units;
    for (const Member& member : members) {
        for (const std::string& target : member.targets())
            present.insert(partOf(target));
        present.insert(member.gpus.begin(), member.gpus.end());
        units.insert(units.end(), member.units.begin(), member.units.end());
    }
    for (const TargetId& gpu : keep.gpus) {
        std::set<std::string> needs = parts.dependenciesOf(gpu.processor);
        if (const auto known = parts.by_gpu.find(gpu.processor); known != parts.by_gpu.end())
            needs = known->second;
        else if (parts.bytes.contains(gpu.processor))
            needs.insert(gpu.processor);
        if (needs.empty() && !present.empty() && partsFor(gpu, units).empty())
            refuse("there is no code for ", gpu.str(), ", only for ", join(present, ", "));
        kept.merge(needs);
    }
    return kept;
}

bool shouldPrune(const Member& member, const KeptTargets& keep,
                 std::vector<std::string>& warnings) {
    if (member.role == Role::Fat)
        requireSound(member);
    if (!member.fault.empty()) {
        warnings.push_back(cat(member.source, " is copied as it is: ", member.fault));
        return false;
    }
    // One GPU's own file stays as it is, and so does a bundle that would be left empty.
    const auto has_code = [&](const TargetId& gpu) { return !partsFor(gpu, member.units).empty(); };
    return member.part == kHostPart && (member.role == Role::Fat || member.role == Role::Unlinked ||
                                        (member.kind.role == FileKind::Role::Bundles &&
                                         std::ranges::any_of(keep.gpus, has_code)));
}

} // namespace

std::string relativeTo(const std::string& file, const std::string& name) {
    return std::filesystem::path("/" + name).lexically_relative(directoryOf("/" + file));
}

void surveyInto(SplitReport& report, const std::vector<TreeNode>& nodes, SplitRules& rules) {
    const auto warnIfUnused = [&](std::string_view option, const std::string& pattern) {
        if (std::ranges::none_of(nodes,
                                 [&](auto& node) { return matchesPattern(pattern, node.name); }))
            report.warnings.push_back(cat(option, " '", pattern, "' matches no file"));
    };
    for (const std::string& pattern : rules.exclusions())
        warnIfUnused("--exclude", pattern);
    for (const SplitRules::Assignment& assignment : rules.assignments())
        warnIfUnused("--assign", assignment.pattern);
    report.members = survey(nodes);
    report.bytes_before = inputBytes(report.members);
    rules.addStoredIn(report.members);
    placeMembers(report.members, rules, report.warnings);
}

void splitMembers(SplitReport& report, const std::function<Site(const Member&)>& site_of,
                  const SplitOptions& options, Staging* staging, const std::string& debug_pack) {
    Splitter(report, site_of, options).run(staging, debug_pack);
}

std::set<std::string> pruneMembers(SplitReport& report, const KeptTargets& keep,
                                   const SplitOptions& options, Staging* staging) {
    std::vector<Member>& members = report.members;
    report.is_pruned = true;
    const std::set<std::string> kept = partsToKeep(members, keep, options.rules);
    const auto leaves = [&](const Member& member) { return !kept.contains(member.part); };
    std::set<std::string> dropped = directoriesLeftEmpty(members, leaves);
    for (const Member& member : members)
        if (leaves(member))
            dropped.insert(member.name);
    std::erase_if(members, [&](const Member& member) { return dropped.contains(member.name); });

    const std::vector<std::vector<std::size_t>> links = hardLinksOf(members);
    std::vector<std::size_t> binaries;
    for (std::size_t i = 0; i < members.size(); ++i)
        if (mayRewrite(members, links[i], i) && shouldPrune(members[i], keep, report.warnings))
            binaries.push_back(i);
    if (staging == nullptr)
        return dropped;
    report.files.resize(binaries.size());
    runStep(
        options, "pruning", binaries.size(),
        [&](std::size_t i) { return members[binaries[i]].size(); },
        [&](std::size_t i) {
            const Member& member = members[binaries[i]];
            const std::string path = staging->newPath();
            const std::set<std::string> left = reading(member.source, [&] {
                return FatFile(member.source)
                    .writePruned({keep, false, options.drop_signature}, path);
            });
            for (const std::size_t link : links[binaries[i]])
                members[link].staged = path;
            report.files[i] = {member.name, member.size(), member.outputSize(), left};
        });
    for (const RewrittenFile& file : report.files)
        if (file.targets.empty())
            report.warnings.push_back(file.path + " has no code for any GPU that is kept");
    return dropped;
}

DebugFile::DebugFile(const SplitOptions& options) : path_(options.debug_pack) {
    if (path_.empty() || options.dry_run)
        return;
    if (identityOf(path_) && !nodeAt(path_).isFile())
        throw Error(ROCM_CK_IO_ERROR, "cannot write ", path_, ": it is not a regular file");
    staged_ = staging_.emplace(directoryOf(path_)).newPath();
}

void DebugFile::publish() {
    if (isWritten())
        Staging::publish(staged_, path_);
    staging_.reset();
}

} // namespace rocm_ck::host
