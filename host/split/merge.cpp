#include "split/merge.hpp"

#include "base/output_file.hpp"
#include "object/elf.hpp"
#include "split/conversion.hpp"
#include "split/device_packs.hpp"
#include "split/placement.hpp"
#include "split/split_check.hpp"
#include "split/splitter.hpp"
#include "split/tree_writer.hpp"

#include <list>
#include <ranges>

namespace rocm_ck::host {
namespace {

using Role = Member::Role;
using Names = std::set<std::string>;

/// One build's version of a host file.
struct Version {
    const Member* file = nullptr;
    HostFileCheck check;

    SplitMarker marker() const { return SplitMarker::parse(check.marker); }
};

/// What a host file may register of one object.
struct Symbols {
    Names kernels;
    Names variables;
};

/// Nothing for code whose symbols cannot be read, such as SPIR-V or PTX.
std::optional<Symbols> symbolsOf(Bytes code) {
    constexpr std::string_view kDescriptor = ".kd";
    if (!hasElfMagic(code) || load<Elf64_Ehdr>(code).e_machine != EM_AMDGPU)
        return std::nullopt;
    Symbols symbols;
    for (const ElfSymbol& symbol : ElfView(code).dynamicSymbols()) {
        if (!symbol.defined() || ELF64_ST_TYPE(symbol.raw.st_info) != STT_OBJECT)
            continue;
        if (symbol.name.ends_with(kDescriptor))
            symbols.kernels.emplace(symbol.name.substr(0, symbol.name.size() - kDescriptor.size()));
        else if (!symbol.name.starts_with("__hip_cuid_"))
            symbols.variables.emplace(symbol.name);
    }
    return symbols;
}

bool mentions(const std::string& path, const std::string& name) {
    const File file(path);
    const std::string wanted = name + '\0';
    std::string window;
    bool found = false;
    file.stream(0, file.size(), [&](Bytes piece) {
        window.erase(0, window.size() - std::min(window.size(), wanted.size())).append(piece);
        found = found || window.find(wanted) != std::string::npos;
    });
    return found;
}

/// Over all of a unit's targets.
std::optional<Symbols> symbolsOfUnit(const Version& version, std::size_t unit) {
    std::optional<Symbols> all;
    for (const FoundObject& object : std::views::values(version.check.found[unit]))
        if (auto symbols = reading(object.pack->path(), [&] {
                return symbolsOf(object.pack->read(object.entry).view());
            })) {
            if (!all)
                all.emplace();
            all->kernels.merge(symbols->kernels);
            all->variables.merge(symbols->variables);
        }
    return all;
}

/// Returns false if there were no symbols to compare.
bool requireSameUnits(const Version& kept, const Version& other) {
    const std::string both =
        cat(kept.file->source, " and ", other.file->source, " are not builds of one source: ");
    if (kept.check.found.size() != other.check.found.size())
        refuse(both, "they have ", kept.check.found.size(), " and ", other.check.found.size(),
               " units");
    bool compared = false;
    for (std::size_t unit = 0; unit < kept.check.found.size(); ++unit) {
        const std::optional<Symbols> first = symbolsOfUnit(kept, unit);
        const std::optional<Symbols> second = symbolsOfUnit(other, unit);
        if (!first || !second)
            continue;
        compared = true;
        std::vector<std::string> unshared;
        std::ranges::set_symmetric_difference(first->kernels, second->kernels,
                                              std::back_inserter(unshared));
        if (!unshared.empty())
            refuse(both, "only one has the kernel ", unshared.front(), " in unit ", unit);
        // A GPU's code may have variables of its own, which no host file knows of.
        std::ranges::set_symmetric_difference(first->variables, second->variables,
                                              std::back_inserter(unshared));
        for (const std::string& name : unshared)
            if (mentions((first->variables.contains(name) ? kept : other).file->source, name))
                refuse(both, "only one has the variable ", name, " in unit ", unit);
    }
    return compared;
}

/// The stem of the packs that a host file has now.
std::string stemOf(const Version& version) {
    const std::string& pack = *version.check.packs.begin();
    for (const Bytes part : version.marker().parts)
        if (const std::string ending = packName("", part); pack.ends_with(ending))
            return pack.substr(0, pack.size() - ending.size());
    refuse(pack, " is not named for its part");
}

class Merger {
public:
    explicit Merger(SplitOptions& options) : options_(options), packs_(options) {}

    void addInput(const std::string& root) {
        if (!nodeAt(root).isDirectory())
            refuse(root, " is not a directory");
        Input& input = inputs_.emplace_back(survey(listSplitTree(root)));
        report_.bytes_before += inputBytes(input.members);
        options_.rules.addStoredIn(input.members);
        Names used_packs;
        for (const Member& member : input.members)
            if (member.role == Role::Split) {
                versions_[member.name].push_back(readVersion(member, input.packs));
                const Names& names = versions_[member.name].back().check.packs;
                used_packs.insert(names.begin(), names.end());
            }
        for (const Member& member : input.members) {
            if (used_packs.contains(member.name))
                noteOrphans(member, input.members);
            else
                addFile(member);
        }
    }

    SplitReport write(const std::string& directory, const TreeNode& root) {
        std::vector<Member>& members = report_.members;
        for (const Member* member : std::views::values(files_))
            members.push_back(*member);
        placeMembers(members, options_.rules, report_.warnings);
        const std::vector<std::vector<std::size_t>> links = hardLinksOf(members);
        std::vector<std::size_t> hosts;
        std::vector<std::string> stems;
        for (std::size_t i = 0; i < members.size(); ++i)
            if (members[i].role == Role::Split && links[i].front() == i) {
                hosts.push_back(i);
                stems.push_back(addBinary(versions_.at(members[i].name)));
            }

        TreeWriter writer(directory, options_);
        std::vector<Member> planned = packs_.plan();
        if (!planned.empty())
            report_.packs = packs_.write(planned, writer.staging(), "");
        for (std::size_t i = 0; i < hosts.size(); ++i) {
            const std::string staged = writer.staging().newPath();
            Names seen_from;
            for (const std::size_t link : links[hosts[i]]) {
                seen_from.insert(relativeTo(members[link].name, stems[i]));
                members[link].staged = staged;
            }
            writeHostFile(members[hosts[i]], packs_.markerOf(i, seen_from));
        }
        addRules(planned, stems, writer.staging());
        addMembers(members, std::move(planned), "choose another --name");
        const Parts& parts = report_.parts = Parts(members, options_.rules);
        locate(report_, directory, options_);
        writer.publish(members, overlaysFor(parts, options_.overlays),
                       {{stems.begin(), stems.end()}, {}}, &root);
        return std::move(report_);
    }

private:
    struct Input {
        explicit Input(std::vector<Member> surveyed)
            : members(std::move(surveyed)), packs(members, std::nullopt) {}

        std::vector<Member> members;
        PackIndex packs;
    };

    Version readVersion(const Member& file, PackIndex& packs) {
        Version version{&file, checkHostFile(file, packs, true)};
        if (version.marker().targets.empty())
            refuse(file.source, " does not record its code: split it again with this rocm-ck");
        if (!version.check.faults.empty())
            refuse(version.check.faults.front());
        if (version.check.packs.empty())
            refuse(file.source, " has none of its packs");
        for (const std::string& name : std::views::values(version.check.missing))
            report_.warnings.push_back(cat(file.source, " lacks its pack ", name));
        for (const std::string& name : version.check.packs)
            if (packs.open(name).pack->kind() == pack::Pack::Kind::Compact)
                options_.packs.compact = true;
        return version;
    }

    /// Such a pack is written anew, from what the host files ask for.
    void noteOrphans(const Member& pack, const std::vector<Member>& members) {
        for (const std::string& entry : pack.unit_names) {
            const std::string binary(
                withoutBuild(std::string_view(entry).substr(0, entry.rfind('#'))));
            const std::string note = cat(pack.source, " has code for ", binary,
                                         ", which is not in its tree; that is left out");
            if (!std::ranges::binary_search(members, binary, {}, &Member::name) &&
                std::ranges::count(report_.warnings, note) == 0)
                report_.warnings.push_back(note);
        }
    }

    void addFile(const Member& member) {
        if (member.name.ends_with(kRulesExtension))
            return;
        const auto [known, is_new] = files_.emplace(member.name, &member);
        const Member& first = *known->second;
        if (is_new || (first.role == Role::Split && member.role == Role::Split) ||
            sameContents(first, member))
            return;
        const bool fat = first.role == Role::Fat || member.role == Role::Fat;
        refuse(first.source, " and ", member.source, " differ, and only one can be ", member.name,
               fat ? ": split each build first" : "");
    }

    /// Returns its stem.
    std::string addBinary(const std::vector<Version>& versions) {
        const Version& kept = versions.front();
        std::vector<std::map<std::string, const FoundObject*>> objects(kept.check.found.size());
        Names builds;
        for (const Version& version : versions) {
            const SplitMarker marker = version.marker();
            if (builds.emplace(marker.name).second && &version != &kept &&
                !requireSameUnits(kept, version))
                report_.warnings.push_back(
                    cat("the kernels of ", version.file->source,
                        " cannot be listed, so only its number of units was compared"));
            for (std::size_t unit = 0; unit < std::min(objects.size(), version.check.found.size());
                 ++unit)
                for (const std::string& target : marker.targetsOf(unit))
                    if (const auto found = version.check.found[unit].find(target);
                        found != version.check.found[unit].end())
                        addObject(objects[unit], found->second);
        }
        DevicePacks::Units units(objects.size());
        for (std::size_t unit = 0; unit < objects.size(); ++unit)
            for (const auto& [target, object] : objects[unit])
                units[unit].push_back(
                    {"", target, object->pack->path(), object->entry.size,
                     [object] { return pack::Object{object->pack->read(object->entry), {}}; }});
        std::string stem = stemOf(kept);
        if (!options_.name.empty())
            stem = stem.substr(0, stem.rfind('/') + 1) + packsNameOf(options_, "");
        const std::string name = builds.size() == 1
                                     ? *builds.begin()
                                     : nameWithBuild(hash64(join(builds, "\n")), kept.file->name);
        packs_.add(stem, name, std::move(units));
        return stem;
    }

    static void addObject(std::map<std::string, const FoundObject*>& unit,
                          const FoundObject& object) {
        const auto [known, is_new] = unit.emplace(object.entry.target, &object);
        const FoundObject& first = *known->second;
        if (!is_new &&
            first.pack->read(first.entry).view() != object.pack->read(object.entry).view())
            refuse(first.pack->path(), " and ", object.pack->path(), " hold different code for ",
                   object.entry.target, " of ", withoutBuild(object.entry.name));
    }

    void writeHostFile(const Member& host, const MarkerContents& marker) {
        copyNode(host, host.staged);
        const std::size_t room = versions_.at(host.name).front().check.marker.size();
        reading(host.source, [&] { replaceMarker(host.staged, encodeMarker(marker, room)); });
        report_.files.push_back({host.name, host.size(), host.outputSize()});
    }

    void addRules(std::vector<Member>& added, const std::vector<std::string>& stems,
                  Staging& staging) {
        const std::string text = options_.rules.fileContents();
        if (text.empty())
            return;
        const std::string stem =
            stems.empty() ? ".kpack/" + packsNameOf(options_, "merged") : stems.front();
        added.push_back(newMember(cat(stem, kRulesExtension), "it records this tree's rules"));
        writeFile(added.back().staged = staging.newPath(), text);
    }

    SplitOptions& options_;
    std::list<Input> inputs_;
    std::map<std::string, const Member*> files_;
    std::map<std::string, std::vector<Version>> versions_;
    DevicePacks packs_;
    SplitReport report_;
};

} // namespace

SplitReport mergeTrees(const std::vector<std::string>& inputs, const std::string& directory,
                       SplitOptions options) {
    Merger merger(options);
    for (const std::string& input : inputs) {
        merger.addInput(input);
        requireApart(input, directory);
    }
    return merger.write(directory, nodeAt(inputs.front()));
}

} // namespace rocm_ck::host
