// Gathers one kernel's or entry's code for every installed target into an offload bundle.
#include "base/output_file.hpp"
#include "catalogue/pack_finder.hpp"
#include "cli/output.hpp"
#include "cli/pack_commands.hpp"
#include "object/bundle.hpp"
#include "object/kernel_keys.hpp"

#include <rocm_ck/host.hpp>

#include <algorithm>

namespace rocm_ck::cli {

using namespace host;

namespace {

using CodeByTarget = std::map<std::string, Buffer>;

void gather(const pack::Pack& from, const std::string& name, CodeByTarget& code) {
    std::vector<pack::Entry> entries = from.find(name);
    for (const pack::KeyRecord& record : from.findKey(keyOfName(name)))
        if (std::optional<pack::Entry> entry = from.find(record.name, record.target))
            entries.push_back(std::move(*entry));
    // Only HIP loads bundles.
    for (const pack::Entry& entry : entries)
        if (entry.target != "cpu" && !TargetId{entry.target, {}}.isNvidia() &&
            !code.contains(entry.target))
            code.emplace(entry.target, from.read(entry));
}

/// A bundle may not both pin a feature and leave it open for one processor. The code that leaves
/// more open serves more devices, so that stays.
void dropConflicts(CodeByTarget& code) {
    std::vector<TargetId> kept;
    std::vector<TargetId> all;
    for (const auto& [target, bytes] : code)
        if (const std::optional<TargetId> id = TargetId::tryParse(target))
            all.push_back(*id);
    std::ranges::stable_sort(all, {}, [](const TargetId& id) { return id.features.size(); });
    for (const TargetId& id : all) {
        const auto conflicts = [&](const TargetId& other) {
            return other.processor == id.processor &&
                   !std::ranges::equal(
                       other.features, id.features,
                       [](const auto& a, const auto& b) { return a.first == b.first; });
        };
        if (const auto other = std::ranges::find_if(kept, conflicts); other != kept.end()) {
            printError(
                cat("left out ", id.str(), ", which cannot share a bundle with ", other->str()));
            code.erase(id.str());
        } else {
            kept.push_back(id);
        }
    }
}

} // namespace

int runBundle(const PackCall& call) {
    PackFinder finder(Catalog().directories().value(), "");
    CodeByTarget code;
    for (const FoundPack& found : finder.survey(nullptr).packs)
        if (found.failure)
            printError(cat("skipped: ", found.failure->what()));
        else
            gather(*found.pack, call.name, code);
    if (code.empty())
        throw Error(ROCM_CK_NO_KERNEL, "no pack in ", join(finder.directories(), ", "),
                    " has AMD GPU code named '", call.name, "'");
    dropConflicts(code);

    // Older runtimes take the first entry that fits, so generic code goes last.
    std::vector<std::string> targets;
    for (const auto& [target, bytes] : code)
        targets.push_back(target);
    std::ranges::stable_sort(targets, {}, [](const std::string& target) {
        return target.find("-generic") != std::string::npos || !target.starts_with("gfx");
    });
    std::vector<BundleEntry> entries{{std::string(kHostBundleId), 0, 0}};
    for (const std::string& target : targets)
        entries.push_back({bundleIdFor(target), 0, code[target].size()});
    OutputFile file(call.output);
    file.write(layOutBundle(entries));
    for (std::size_t i = 0; i < targets.size(); ++i) {
        file.padTo(entries[i + 1].offset);
        file.write(code[targets[i]].view());
    }
    file.commit();
    printLine(cat(call.output, ": ", join(targets, ", ")));
    return kYes;
}

} // namespace rocm_ck::cli
