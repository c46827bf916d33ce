// `ls`, `verify` and `doctor`, for split files, trees and wheels.
#include "backend/kfd.hpp"
#include "backend/nvidia_gpus.hpp"
#include "base/environment.hpp"
#include "cli/output.hpp"
#include "cli/split_commands.hpp"
#include "split/split_check.hpp"
#include "split/split_result.hpp"
#include "split/target_list.hpp"

#include <nlohmann/json.hpp>

#include <ranges>

namespace rocm_ck::cli {

using namespace host;
using Json = nlohmann::ordered_json;

namespace {

using VisitHost = std::function<void(const Member&, const HostFileCheck&)>;

/// Returns how many there are.
std::size_t forEachHostFile(SplitResult& result, bool thorough, const VisitHost& visit) {
    PackIndex packs(result.contents.members, result.root);
    std::size_t count = 0;
    for (const Member& member : result.contents.members)
        if (member.role == Member::Role::Split) {
            ++count;
            try {
                visit(member, checkHostFile(member, packs, thorough));
            } catch (const Error& error) {
                result.faults.emplace_back(error.what());
            }
        }
    return count;
}

std::set<std::string> installedTargets(const HostFileCheck& check) {
    std::set<std::string> targets;
    for (const auto& unit : check.found)
        for (const std::string& target : std::views::keys(unit))
            targets.insert(target);
    return targets;
}

Json describeHostFile(const Member& host, const HostFileCheck& check, const SplitResult& result) {
    const SplitMarker marker = SplitMarker::parse(check.marker);
    Json file{{"path", result.in_own_words(host.source)},
              {"name", marker.name},
              {"search_paths", marker.search_paths},
              {"targets", installedTargets(check)},
              {"missing", check.missing},
              {"faults", Json::array()}};
    for (const std::string& fault : check.faults)
        file["faults"].push_back(result.in_own_words(fault));
    return file;
}

void printProblems(const Json& file) {
    for (const auto& [part, pack] : file["missing"].items())
        printLine(cat("not installed: ", part, " (", pack.get<std::string>(), ")"));
    for (const Json& fault : file["faults"])
        printError(fault.get<std::string>());
}

void listFile(SplitResult& result, bool json) {
    forEachHostFile(result, false, [&](const Member& host, const HostFileCheck& check) {
        Json listing{{"format", "split"}, {"entries", Json::array()}};
        listing.update(describeHostFile(host, check, result));
        std::vector<std::vector<std::string>> rows{{"TARGET", "SIZE", "NAME"}};
        for (const auto& unit : check.found)
            for (const auto& [target, object] : unit) {
                listing["entries"].push_back({{"name", object.entry.name},
                                              {"target", target},
                                              {"size", object.entry.size},
                                              {"pack", object.pack->path()}});
                rows.push_back({target, cat(object.entry.size), object.entry.name});
            }
        if (json) {
            printJson(listing);
            return;
        }
        printTable(rows);
        printProblems(listing);
    });
}

Json describeTree(SplitResult& result) {
    const Parts& parts = result.contents.parts;
    Json listing{{"format", "tree"},
                 {"parts", Json::array()},
                 {"gpus", Json::array()},
                 {"host_files", Json::array()}};
    for (const auto& [part, bytes] : parts.bytes) {
        const auto files =
            std::ranges::count_if(result.contents.members, [&, &name = part](const Member& member) {
                return !member.isDirectory() && member.part == name;
            });
        listing["parts"].push_back({{"name", part}, {"files", files}, {"bytes", bytes}});
    }
    for (const Choice& choice : parts.choices)
        listing["gpus"].push_back(
            {{"name", choice.name}, {"parts", choice.parts}, {"also_serves", choice.also_serves}});
    forEachHostFile(result, false, [&](const Member& host, const HostFileCheck& check) {
        listing["host_files"].push_back(describeHostFile(host, check, result));
    });
    return listing;
}

void printTree(const Json& listing) {
    std::vector<std::vector<std::string>> rows{{"PART", "FILES", "SIZE"}};
    for (const Json& part : listing["parts"])
        rows.push_back({part["name"], cat(part["files"].get<int>()), sizeText(part["bytes"])});
    printTable(rows);
    for (const Json& file : listing["host_files"]) {
        const std::vector<std::string> targets = file["targets"];
        printLine(cat(file["path"].get<std::string>(), ": split, with ",
                      targets.empty() ? "no code" : "code for ", join(targets, ", ")));
        printProblems(file);
    }
}

bool printFaults(const SplitResult& result) {
    for (const std::string& fault : result.faults)
        printError(result.in_own_words(fault));
    return result.faults.empty();
}

bool verifyResult(const std::string& path, SplitResult& result) {
    std::size_t packs = 0;
    for (const Member& member : result.contents.members)
        try {
            const bool is_pack =
                member.role == Member::Role::Pack || member.role == Member::Role::DebugPack;
            if (is_pack || (member.isFile() && member.name.ends_with(kPackExtension))) {
                ++packs;
                if (member.source.empty())
                    refuse(member.name, " is not a pack");
                verifyPack(member.source);
            } else if (member.role == Member::Role::Program && !member.fault.empty()) {
                printError(result.in_own_words(
                    cat("warning: ", member.source, " cannot be read: ", member.fault)));
            }
        } catch (const Error& error) {
            result.faults.emplace_back(error.what());
        }
    std::set<std::string> absent;
    std::vector<std::string> without_code;
    bool any_code = false;
    const std::size_t hosts =
        forEachHostFile(result, true, [&](const Member& host, const HostFileCheck& check) {
            result.faults.insert(result.faults.end(), check.faults.begin(), check.faults.end());
            any_code = any_code || !check.packs.empty();
            for (const auto& [part, pack] : check.missing) {
                absent.insert(part);
                if (result.must_be_whole)
                    result.faults.push_back(cat(host.source, " has no code for ", part, ": ",
                                                fileNameOf(pack), " is missing"));
            }
            if (check.packs.empty() && check.faults.empty())
                without_code.push_back(host.source + " has none of its packs");
        });
    // One GPU's install may hold a library that was built only for others.
    for (const std::string& text : without_code)
        if (!any_code)
            result.faults.push_back(text);
        else
            printError(result.in_own_words("warning: " + text));
    if (!printFaults(result))
        return false;
    printLine(cat(path, ": ok, ", counted(hosts, "split file", "split files"),
                  result.is_file ? "" : " and " + counted(packs, "pack", "packs"),
                  absent.empty() ? "" : "; not installed: ", join(absent, ", ")));
    return true;
}

/// As the shim sees them.
std::set<std::string> gpusOfMachine() {
    const std::vector<std::string> named =
        splitTargetList(std::string(environmentOrEmpty("ROCM_CK_SHIM_TARGETS")));
    std::set<std::string> gpus(named.begin(), named.end());
    if (!named.empty())
        return gpus;
    for (const KfdGpu& gpu : readKfdTopology().visible)
        gpus.insert(gpu.processor);
    for (const NvidiaGpu& gpu : findNvidiaGpus().visible)
        if (gpu.processor != kUnknownNvidiaProcessor)
            gpus.insert(gpu.processor);
    return gpus;
}

/// What is wrong for one GPU, and how to fix it. Empty if nothing is, and nothing if the file was
/// not built for it.
std::optional<std::string> diagnose(const HostFileCheck& check, const TargetId& gpu) {
    const SplitMarker marker = SplitMarker::parse(check.marker);
    std::set<std::string> wanted;
    bool served = false;
    for (std::size_t unit = 0; unit < std::max<std::size_t>(check.found.size(), 1); ++unit) {
        std::vector<std::string> there;
        if (unit < check.found.size())
            std::ranges::copy(std::views::keys(check.found[unit]), std::back_inserter(there));
        const bool has_code = !targetsUsedBy(there, gpu).empty();
        served = served || has_code;
        const std::vector<std::string> built =
            marker.targets.empty()
                ? std::vector<std::string>(marker.processors.begin(), marker.processors.end())
                : marker.targetsOf(unit);
        for (const std::string& target :
             has_code ? std::vector<std::string>() : targetsUsedBy(built, gpu))
            wanted.emplace(marker.parts.empty() ? target : marker.parts[marker.columnOf(target)]);
    }
    // Without a table, a unit that has no code may never have had any.
    std::erase_if(wanted, [&](const std::string& part) {
        return marker.table.empty() && served && !check.missing.contains(part);
    });
    if (wanted.empty())
        return served ? std::optional<std::string>("") : std::nullopt;
    std::vector<std::string> causes;
    causes.reserve(wanted.size());
    for (const std::string& part : wanted)
        causes.push_back(check.missing.contains(part)
                             ? check.missing.at(part) + " is missing"
                             : cat("its pack for ", part, " is not usable"));
    const std::string command = marker.installCommand(gpu.processor);
    return cat(join(causes, "; "), ". Fix: ",
               command.empty()
                   ? cat("install the part for ", join(wanted, " and "), " from the same build")
                   : command);
}

} // namespace

std::optional<int> listSplit(const std::string& path, bool json) {
    int status = kYes;
    Json trees = Json::array();
    const bool handled = forEachSplitResult(path, [&](SplitResult& result) {
        if (result.is_file)
            listFile(result, json);
        else
            trees.push_back(describeTree(result));
        if (!printFaults(result))
            status = kNo;
    });
    if (json && !trees.empty())
        printJson(trees.size() == 1 ? trees.front() : trees);
    else
        std::ranges::for_each(trees, printTree);
    return handled ? std::optional(status) : std::nullopt;
}

std::optional<int> verifySplit(const std::string& path) {
    bool sound = true;
    const bool handled = forEachSplitResult(
        path, [&](SplitResult& result) { sound = verifyResult(path, result) && sound; });
    return handled ? std::optional(sound ? kYes : kNo) : std::nullopt;
}

int runSplitDoctor(const std::vector<std::string>& paths) {
    const std::set<std::string> gpus = gpusOfMachine();
    if (gpus.empty())
        printLine("note: no GPU is listed here, so any pack will do; ROCM_CK_SHIM_TARGETS names "
                  "GPUs to check for");
    bool healthy = true;
    const auto examine = [&](SplitResult& result) {
        const auto problem = [&](const std::string& text) {
            printLine("problem: " + result.in_own_words(text));
            healthy = false;
        };
        const std::size_t hosts =
            forEachHostFile(result, true, [&](const Member& host, const HostFileCheck& check) {
                for (const std::string& fault : check.faults)
                    problem(fault + ". Fix: install the host and its parts from one build");
                bool built_for_any = false;
                for (const std::string& gpu : gpus) {
                    const std::optional<std::string> trouble =
                        diagnose(check, TargetId::parse(gpu));
                    built_for_any = built_for_any || trouble;
                    if (trouble && trouble->empty())
                        printLine(result.in_own_words(
                            cat("ok: ", host.source, " has its code for ", gpu)));
                    else if (trouble)
                        problem(cat(host.source, " has no code for ", gpu, ": ", *trouble));
                }
                if (!gpus.empty() && !built_for_any)
                    problem(cat(host.source, " has no code for ", join(gpus, " or "),
                                ": it was built for ",
                                join(SplitMarker::parse(check.marker).processors, ", ")));
                else if (gpus.empty() && check.packs.empty() && check.faults.empty())
                    problem(host.source +
                            " has none of its packs. Fix: install the part for your GPU");
            });
        std::ranges::for_each(result.faults, problem);
        if (hosts == 0)
            printLine("note: there is no split file");
    };
    for (const std::string& path : paths)
        if (!forEachSplitResult(path, examine))
            refuse(path, " is not a split file, a tree or a wheel");
    return healthy ? kYes : kNo;
}

} // namespace rocm_ck::cli
