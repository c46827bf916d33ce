#include "split/parts.hpp"

#include "split/placement.hpp"

#include <algorithm>
#include <ranges>

namespace rocm_ck::host {
namespace {

using Names = std::set<std::string>;
/// The alternatives that a runtime chooses among: each target, with the part that holds it.
using Unit = std::map<std::string, std::string>;

bool isDevicePart(std::string_view part) { return part != kHostPart && part != kDebugPart; }

std::set<Unit> unitsOf(const std::vector<Member>& members) {
    std::set<Unit> units;
    std::map<std::pair<std::string, std::string>, Unit> packed; // by directory and entry name
    for (const Member& member : members) {
        for (const std::string& gpu : member.gpus)
            units.insert(Unit{{gpu, member.part}});
        for (std::size_t i = 0; member.gpus.empty() && i < member.unit_names.size(); ++i)
            for (const std::string& target : member.units[i])
                packed[{directoryOf(member.name), member.unit_names[i]}][target] = member.part;
    }
    for (const Unit& unit : std::views::values(packed))
        units.insert(unit);
    return units;
}

Names needsOf(const std::string& gpu, const std::set<Unit>& units) {
    Names parts;
    for (const Unit& unit : units) {
        const auto keys = std::views::keys(unit);
        for (const std::string& target : targetsUsedBy({keys.begin(), keys.end()}, {gpu, {}}))
            if (isDevicePart(unit.at(target)))
                parts.insert(unit.at(target));
    }
    return parts;
}

void followLinks(Names& parts, const std::set<std::pair<std::string, std::string>>& links) {
    for (std::size_t before = 0; before != parts.size();) {
        before = parts.size();
        for (const auto& [from, to] : links)
            if (parts.contains(from))
                parts.insert(to);
    }
}

/// gfx90a comes before gfx942, and both before gfx1030.
auto sortKey(const std::string& name) {
    const std::size_t digit = std::min(name.find_first_of("0123456789"), name.size());
    return std::tuple(name.substr(0, digit), name.size(), name);
}

} // namespace

Parts::Parts(const std::vector<Member>& members, const SplitRules& rules) {
    const std::vector<std::vector<std::size_t>> hard_links = hardLinksOf(members);
    std::set<std::pair<std::string, std::string>> links;
    for (std::size_t i = 0; i < members.size(); ++i) {
        const Member& member = members[i];
        const std::size_t first = hard_links[i].front();
        bytes[member.part] +=
            first != i && members[first].part == member.part ? 0 : member.outputSize();
        if (!member.linked_part.empty())
            links.emplace(member.part, member.linked_part);
    }
    std::erase_if(links, [&](const auto& link) { return !bytes.contains(link.second); });

    const GpuNames names = gpuNamesFor(members);
    const std::set<Unit> units = unitsOf(members);
    Names gpus = names.processors();
    for (const std::string& part : deviceParts())
        if (TargetId::tryParse(part) && names.membersOf(part).empty() &&
            !rules.groups().contains(part) && !part.ends_with("-generic"))
            gpus.insert(part);
    for (const std::string& gpu : gpus) {
        Names parts = needsOf(gpu, units);
        if (bytes.contains(gpu))
            parts.insert(gpu);
        followLinks(parts, links);
        if (!parts.empty())
            by_gpu[gpu] = std::move(parts);
    }

    for (const std::string& part : deviceParts()) {
        const auto group = rules.groups().find(part);
        if (group == rules.groups().end() && !names.membersOf(part).empty())
            continue;
        Choice& choice = choices.emplace_back(Choice{part, {part}, {}});
        if (part.ends_with("-generic"))
            choice.parts.merge(needsOf(part, units));
        for (const std::string& gpu : group != rules.groups().end() ? group->second : Names{part})
            if (const auto needs = by_gpu.find(gpu); needs != by_gpu.end())
                choice.parts.insert(needs->second.begin(), needs->second.end());
        followLinks(choice.parts, links);
    }
    std::vector<Choice> added;
    for (const auto& [gpu, needs] : by_gpu) {
        if (bytes.contains(gpu))
            continue;
        Choice* smallest = nullptr;
        for (Choice& choice : choices)
            if ((needs.contains(choice.name) || rules.groupOf(gpu) == choice.name) &&
                std::ranges::includes(choice.parts, needs) &&
                (smallest == nullptr || choice.parts.size() < smallest->parts.size()))
                smallest = &choice;
        if (smallest != nullptr)
            smallest->also_serves.insert(gpu);
        else
            added.push_back({gpu, needs, {}});
    }
    choices.insert(choices.end(), added.begin(), added.end());
    std::ranges::sort(choices, {}, [](const Choice& choice) { return sortKey(choice.name); });
}

std::vector<std::string> Parts::deviceParts() const {
    std::vector<std::string> parts;
    std::ranges::copy_if(std::views::keys(bytes), std::back_inserter(parts), isDevicePart);
    std::ranges::sort(parts, {}, sortKey);
    return parts;
}

std::set<std::string> Parts::dependenciesOf(const std::string& part) const {
    const auto choice = std::ranges::find(choices, part, &Choice::name);
    Names others = choice != choices.end() ? choice->parts : Names();
    others.erase(part);
    return others;
}

std::uint64_t Parts::bytesOf(const std::set<std::string>& parts) const {
    std::uint64_t sum = 0;
    for (const std::string& part : parts)
        sum += bytes.at(part);
    return sum;
}

} // namespace rocm_ck::host
