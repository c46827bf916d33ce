#include "split/device_packs.hpp"

#include "compat/split_finder.hpp"
#include "object/debug_pack.hpp"
#include "split/feature_settings.hpp"

#include <ranges>

namespace rocm_ck::host {
namespace {

using Names = std::set<std::string>;

/// AMD's loader settles on the first of a device's targets that any pack lists, and fails if that
/// pack lacks the unit. If `own`, a unit's targets, would meet that fate on `device` though one of
/// them runs there, returns that one and a target to file it under as well.
std::optional<std::pair<std::string, std::string>>
aliasFor(const TargetId& device, const std::vector<std::string>& own, const Names& filed,
         const std::function<bool(const std::string&)>& is_listed) {
    std::vector<std::string> candidates = candidatesFor(device.str());
    if (!device.generic().empty())
        std::ranges::move(
            candidatesFor(TargetId{std::string(device.generic()), device.features}.str()),
            std::back_inserter(candidates));
    const auto first = std::ranges::find_if(candidates, is_listed);
    if (first == candidates.end() || filed.contains(*first))
        return std::nullopt;
    for (const std::string& target : targetsUsedBy(own, device)) {
        std::optional<TargetId> code = TargetId::tryParse(target);
        std::optional<TargetId> alias = TargetId::tryParse(*first);
        if (!code || !alias)
            continue;
        alias->features.merge(code->features);
        if (!filed.contains(alias->str()))
            return std::pair(target, alias->str());
    }
    return std::nullopt;
}

} // namespace

std::string packName(std::string_view stem, std::string_view part) {
    return cat(stem, "_", part, kPackExtension);
}

std::string nameWithBuild(std::uint64_t build, std::string_view path) {
    const std::string digits = hex(build);
    return cat(std::string(kBuildDigits - digits.size(), '0'), digits, "/", path);
}

std::string DevicePacks::partFor(std::string_view target) const {
    return options_.rules.groupOf(partOf(target));
}

void DevicePacks::addItem(const Binary& binary, pack::Item item) {
    const std::pair key(binary.stem, partFor(item.target));
    item.output = static_cast<std::size_t>(std::ranges::find(packs_, key) - packs_.begin());
    if (item.output == packs_.size())
        packs_.push_back(key);
    items_.push_back(std::move(item));
}

std::size_t DevicePacks::add(const std::string& stem, const std::string& name, Units units) {
    Binary& binary =
        binaries_.emplace_back(Binary{stem, name, std::move(units), {}, items_.size()});
    for (std::size_t unit = 0; unit < binary.units.size(); ++unit)
        for (pack::Item& item : binary.units[unit]) {
            item.name = cat(name, "#", unit);
            binary.parts.insert(partFor(item.target));
            addItem(binary, item);
        }
    return binaries_.size() - 1;
}

void DevicePacks::addAliases() {
    std::map<std::string, Names> listed; // by stem
    std::map<std::string, Names> filed;  // by entry name
    for (const pack::Item& item : items_) {
        listed[packs_[item.output].first].insert(item.target);
        filed[item.name].insert(item.target);
    }
    const auto aliasUnit = [&](const Binary& binary, const std::vector<pack::Item>& unit,
                               const TargetId& device) {
        std::vector<std::string> own;
        std::ranges::transform(unit, std::back_inserter(own), &pack::Item::target);
        const auto alias = aliasFor(device, own, filed[unit.front().name], [&](auto& target) {
            return listed[binary.stem].contains(target) && binary.parts.contains(partFor(target));
        });
        if (!alias)
            return;
        pack::Item item = *std::ranges::find(unit, alias->first, &pack::Item::target);
        item.target = alias->second;
        listed[binary.stem].insert(item.target);
        filed[item.name].insert(item.target);
        addItem(binary, std::move(item));
    };
    // An alias may list a new target, which then hides another unit's code.
    for (std::size_t before = 0; std::exchange(before, items_.size()) != items_.size();)
        for (const Binary& binary : binaries_) {
            Names processors;
            for (const std::string& target : listed[binary.stem])
                if (target.starts_with("gfx") && TargetId::tryParse(target))
                    processors.insert(partOf(target));
            for (const std::string& processor : processors)
                for (const TargetId& device : everySettingOf({processor, {}}))
                    for (const std::vector<pack::Item>& unit : binary.units)
                        if (!unit.empty())
                            aliasUnit(binary, unit, device);
        }
}

std::vector<Member> DevicePacks::plan() {
    addAliases();
    std::vector<std::map<std::string, std::vector<std::string>>> entries(packs_.size());
    for (const pack::Item& item : items_)
        entries[item.output][item.name].push_back(item.target);
    std::vector<Member> planned;
    for (const auto& [stem, part] : packs_) {
        Member pack = newMember(packName(stem, part), "it is a new pack");
        pack.role = Member::Role::Pack;
        // Nothing says which GPU needs an entry that is not understood.
        pack.part = part == "other" ? kHostPart : part;
        for (auto& [name, targets] : entries[planned.size()]) {
            pack.unit_names.push_back(name);
            pack.units.push_back(std::move(targets));
        }
        planned.push_back(std::move(pack));
    }
    return planned;
}

std::vector<pack::PackSummary> DevicePacks::write(std::vector<Member>& planned, Staging& staging,
                                                  const std::string& debug_pack) {
    std::vector<pack::Output> outputs(planned.size());
    for (std::size_t i = 0; i < planned.size(); ++i) {
        outputs[i].path = planned[i].staged = staging.newPath();
        outputs[i].stored = !options_.packs.level && !options_.packs.compact &&
                            isMappedPart(partOf(planned[i].units.front().front()));
    }
    std::vector<pack::Item> items = items_;
    if (!debug_pack.empty())
        setDebugAside(std::vector(outputs.size(), debug_pack), outputs, items);
    // Hashing on the way in saves reading, and perhaps expanding, every bundle a second time.
    recorded_.resize(items_.size());
    for (std::size_t i = 0; i < items_.size(); ++i)
        items[i].load = [load = std::move(items[i].load), &recorded = recorded_[i]] {
            pack::Object object = load();
            recorded = {object.bytes.size(), hash64(object.bytes.view())};
            return object;
        };
    pack::WriteOptions writing = options_.packs;
    writing.progress = [&](auto done, auto total) { options_.progress("packing", done, total); };
    std::vector<pack::PackSummary> summaries = pack::writePacks(outputs, std::move(items), writing);
    outputs.resize(planned.size());
    // A compact pack's writer does that itself.
    if (!writing.compact)
        readBack(outputs);
    for (std::size_t i = 0; i < planned.size(); ++i)
        summaries[i].path = planned[i].name;
    return summaries;
}

void DevicePacks::readBack(const std::vector<pack::Output>& outputs) const {
    std::vector<std::unique_ptr<pack::Pack>> packs;
    packs.reserve(outputs.size());
    for (const pack::Output& output : outputs)
        packs.push_back(pack::Pack::open(output.path));
    constexpr std::uint64_t kBudget = 64 << 20;
    runInOrder(
        items_.size() + packs.size(), options_.threads(), kBudget,
        [&](std::size_t i) { return i < items_.size() ? items_[i].size : 0; },
        [&](std::size_t i) {
            if (i >= items_.size()) {
                packs[i - items_.size()]->verifyLayout();
                return true;
            }
            const pack::Item& item = items_[i];
            const pack::Pack& from = *packs[item.output];
            const std::optional<pack::Entry> entry = from.find(item.name, item.target);
            return entry && hash64(from.read(*entry).view()) == recorded_[i].hash;
        },
        [&](std::size_t i, bool intact) {
            if (!intact)
                throw Error(ROCM_CK_IO_ERROR, items_[i].name, " for ", items_[i].target,
                            " did not come back from its pack");
            options_.progress("checking", i + 1, items_.size() + packs.size());
        });
}

MarkerContents DevicePacks::markerOf(std::size_t number, const Names& stems) const {
    const Binary& binary = binaries_[number];
    MarkerContents contents;
    contents.name = binary.name;
    std::size_t next = binary.first_item;
    for (const std::vector<pack::Item>& unit : binary.units) {
        auto& objects = contents.units.emplace_back();
        for (const pack::Item& item : unit) {
            objects[item.target] = recorded_[next++];
            contents.parts[item.target] = partFor(item.target);
        }
    }
    // The placeholder would lead AMD's loader to packs that hold only other binaries' code, and
    // never to a group's.
    const bool by_placeholder = std::ranges::all_of(packs_, [&](const auto& pack) {
        return pack.first != binary.stem || (binary.parts.contains(pack.second) &&
                                             !options_.rules.groups().contains(pack.second));
    });
    const Names parts = by_placeholder || binary.parts.empty()
                            ? Names{std::string(kTargetPlaceholder)}
                            : binary.parts;
    // Nearest first: a deeper link's path leads out of the tree from a shallower one.
    std::vector<std::string> nearest(stems.begin(), stems.end());
    std::ranges::stable_sort(nearest, {}, [](const std::string& stem) { return stem.size(); });
    for (const std::string& stem : nearest)
        for (const std::string& part : parts)
            contents.search_paths.push_back(packName(stem, part));
    return contents;
}

} // namespace rocm_ck::host
