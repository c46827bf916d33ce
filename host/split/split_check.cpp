#include "split/split_check.hpp"

#include "split/gpu_names.hpp"

#include <filesystem>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;

class Checker {
public:
    Checker(const Member& host, PackIndex& packs, bool thorough, HostFileCheck& check)
        : host_(host), packs_(packs), thorough_(thorough), check_(check),
          marker_(SplitMarker::parse(check.marker)) {}

    void run() {
        check_.found.resize(marker_.recordedUnits());
        const std::vector<Bytes>& expected =
            marker_.parts.empty() ? marker_.processors : marker_.parts;
        for (const Bytes part : std::set(expected.begin(), expected.end()))
            checkPart(std::string(part), true);
        // Older markers, and AMD's, do not list all their packs.
        if (marker_.parts.empty()) {
            std::set<std::string> others = GpuNames().processors();
            others.insert(packs_.targets().begin(), packs_.targets().end());
            for (const std::string& name : others)
                checkPart(name, false);
        }
    }

private:
    void checkPart(const std::string& part, bool expected) {
        std::vector<std::string> names;
        for (const std::string& path : packPaths(marker_, host_.name, {part}))
            names.push_back(fs::path(path).lexically_normal());
        for (const std::string& name : names) {
            const PackIndex::Opened& opened = packs_.open(name);
            if (!opened.damage.empty())
                addFault(cat(host_.source, " has no usable code for ", part, ": ", opened.damage));
            else if (opened.pack &&
                     (!take(name, opened) || (expected && !isComplete(part, opened))))
                addFault(anotherBuild(opened.pack->path(), host_.source));
            if (opened.pack || !opened.damage.empty())
                return;
        }
        if (expected && !names.empty())
            check_.missing[part] = names.front();
    }

    void addFault(const std::string& text) {
        if (std::ranges::count(check_.faults, text) == 0)
            check_.faults.push_back(text);
    }

    /// False if an object is not what the marker records.
    bool take(const std::string& name, const PackIndex::Opened& opened) {
        const auto entries = opened.entries.find(marker_.name);
        if (entries == opened.entries.end() || !check_.packs.insert(name).second)
            return true;
        bool all_own = true;
        for (const auto& [unit, entry] : entries->second) {
            try {
                if (thorough_ &&
                    marker_.ownerOf(unit, entry.target, opened.pack->read(entry).view()).empty()) {
                    all_own = false;
                    continue;
                }
            } catch (const pack::PackError& error) {
                addFault(cat(host_.source, " has no usable code for ", entry.target, ": ",
                             error.what()));
                continue;
            }
            check_.found.resize(std::max(check_.found.size(), unit + 1));
            check_.found[unit][entry.target] = {opened.pack.get(), entry};
        }
        return all_own;
    }

    bool isComplete(const std::string& part, const PackIndex::Opened& opened) const {
        for (std::size_t unit = 0; unit < marker_.recordedUnits(); ++unit)
            for (const std::string& target : marker_.targetsOf(unit))
                if (marker_.parts[marker_.columnOf(target)] == part &&
                    !opened.pack->find(marker_.entryName(unit), target))
                    return false;
        return opened.entries.contains(marker_.name);
    }

    const Member& host_;
    PackIndex& packs_;
    bool thorough_;
    HostFileCheck& check_;
    SplitMarker marker_;
};

} // namespace

PackIndex::PackIndex(const std::vector<Member>& members, std::optional<std::string> root)
    : root_(std::move(root)) {
    for (const Member& member : members) {
        if (member.isFile() && !member.source.empty())
            sources_[member.name] = member.source;
        if (member.role == Member::Role::Pack)
            targets_.merge(member.targets());
    }
}

const PackIndex::Opened& PackIndex::open(const std::string& name) {
    const auto [known, is_new] = opened_.try_emplace(name);
    Opened& opened = known->second;
    std::string path = sources_.contains(name) ? sources_[name] : "";
    if (path.empty() && root_)
        path = fs::path(*root_) / name;
    if (!is_new || path.empty() || !exists(path))
        return opened;
    try {
        std::unique_ptr<pack::Pack> pack = pack::Pack::open(path);
        for (pack::Entry& entry : pack->entries()) {
            const std::size_t mark = entry.name.rfind('#');
            const auto unit =
                parseInteger<std::size_t>(std::string_view(entry.name).substr(mark + 1));
            if (mark != std::string::npos && unit && *unit < pack::kMaxEntries)
                opened.entries[entry.name.substr(0, mark)].emplace_back(*unit, entry);
        }
        opened.pack = std::move(pack);
    } catch (const pack::PackError& error) {
        opened.damage = error.what();
    }
    return opened;
}

HostFileCheck checkHostFile(const Member& host, PackIndex& packs, bool thorough) {
    HostFileCheck check;
    reading(host.source, [&] {
        check.marker = readMarker(File(host.source)).value_or("");
        Checker(host, packs, thorough, check).run();
    });
    return check;
}

} // namespace rocm_ck::host
