// What `split`, `prune` and `merge` print while they run, and when they are done.
#include "cli/output.hpp"
#include "cli/split_commands.hpp"
#include "split/split_options.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

#include <chrono>

namespace rocm_ck::cli {

using namespace host;
using Json = nlohmann::ordered_json;

namespace {

/// A terminal gets one line that changes. A log gets a line now and then, if the run is long.
void showStep(std::string_view step, std::uint64_t done, std::uint64_t total) {
    using namespace std::chrono_literals;
    static const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
    static auto shown = std::chrono::steady_clock::now();
    const auto now = std::chrono::steady_clock::now();
    if (is_terminal && done == total)
        std::fputs("\r\033[K", stderr);
    if (done == total || now - shown < (is_terminal ? 100ms : 5000ms))
        return;
    shown = now;
    const std::string text = printable(cat(step, ": ", done * 100 / total, "%"));
    std::fputs((is_terminal ? cat("\r\033[K", text, "\r") : cat("rocm-ck: ", text, "\n")).c_str(),
               stderr);
}

std::uint64_t hostBytes(const Parts& parts) { return parts.bytes.at(std::string(kHostPart)); }

std::uint64_t bytesAfter(const SplitReport& report) {
    std::uint64_t sum = 0;
    for (const auto& [part, bytes] : report.parts.bytes)
        sum += bytes;
    return sum;
}

Json describeRewritten(const std::vector<RewrittenFile>& files) {
    Json list = Json::array();
    for (const RewrittenFile& file : files) {
        list.push_back({{"path", file.path}, {"bytes", file.bytes}});
        if (file.bytes_before != 0)
            list.back()["bytes_before"] = file.bytes_before;
        if (!file.targets.empty())
            list.back()["targets"] = file.targets;
    }
    return list;
}

/// A dry run does not know how large packs and host files will be.
Json describe(const SplitReport& report, bool dry_run) {
    const Parts& parts = report.parts;
    Json result{
        {"bytes_before", report.bytes_before}, {"parts", Json::array()}, {"gpus", Json::array()}};
    if (!dry_run) {
        result["bytes_after"] = bytesAfter(report);
        result["host_bytes"] = hostBytes(parts);
    }
    for (const auto& [part, bytes] : parts.bytes) {
        result["parts"].push_back({{"name", part}});
        if (!dry_run)
            result["parts"].back()["bytes"] = bytes;
    }
    for (const Choice& choice : parts.choices) {
        Json gpu{{"name", choice.name},
                 {"parts", choice.parts},
                 {"also_serves", choice.also_serves},
                 {"bytes_before", report.bytes_before}};
        if (!dry_run) {
            gpu["device_bytes"] = parts.bytesOf(choice.parts);
            gpu["bytes_after"] = hostBytes(parts) + parts.bytesOf(choice.parts);
        }
        result["gpus"].push_back(std::move(gpu));
    }
    result["rewritten"] = describeRewritten(report.files);
    result["wheels"] = describeRewritten(report.wheels);
    result["packs"] = Json::array();
    for (const pack::PackSummary& pack : report.packs)
        result["packs"].push_back(
            {{"path", pack.path}, {"entries", pack.entries}, {"bytes", pack.file_bytes}});
    result["warnings"] = report.warnings;
    for (const Member& member : report.members)
        if (dry_run && !member.isDirectory())
            result["files"].push_back(
                {{"path", member.name}, {"part", member.part}, {"why", member.why}});
    return result;
}

void printPlacement(const SplitReport& report) {
    std::vector<std::vector<std::string>> rows{{"PART", "FILE", "WHY"}};
    for (const Member& member : report.members)
        if (!member.isDirectory())
            rows.push_back({member.part, member.name, member.why});
    printTable(rows);
}

void printSizes(const SplitReport& report) {
    const Parts& parts = report.parts;
    std::vector<std::vector<std::string>> rows{
        {"GPU", "BEFORE", "AFTER", "HOST", "DEVICE", "PARTS"}};
    for (const Choice& choice : parts.choices)
        rows.push_back({choice.name, sizeText(report.bytes_before),
                        sizeText(hostBytes(parts) + parts.bytesOf(choice.parts)),
                        sizeText(hostBytes(parts)), sizeText(parts.bytesOf(choice.parts)),
                        join(choice.parts, ", ")});
    if (!report.is_pruned && rows.size() > 1)
        printTable(rows);
    else if (!report.members.empty())
        printLine(cat("in all: ", sizeText(bytesAfter(report)), ", from ",
                      sizeText(report.bytes_before)));
}

} // namespace

SplitOptions splitOptionsFor(const SplitCall& call) {
    SplitOptions options;
    options.name = call.name;
    options.pack_directory = call.pack_directory;
    options.shim = call.shim;
    options.debug_pack = call.pack.debug_pack;
    options.strip_debug = call.pack.strip_debug;
    options.drop_signature = call.drop_signature;
    options.overlays = call.overlays;
    options.dry_run = call.dry_run;
    options.packs = writeOptionsFor(call.pack);
    options.progress = showStep;
    for (const std::string& group : call.groups)
        options.rules.group(group);
    for (const std::string& pattern : call.exclusions)
        options.rules.exclude(pattern);
    for (const std::string& assignment : call.assignments)
        options.rules.assign(assignment);
    return options;
}

void printSplitReport(const SplitReport& report, bool dry_run, bool json) {
    for (const std::string& warning : report.warnings)
        printError("warning: " + warning);
    if (json) {
        printJson(describe(report, dry_run));
        return;
    }
    if (dry_run && !report.members.empty()) {
        printPlacement(report);
        return;
    }
    for (const RewrittenFile& file : report.files)
        printLine(cat(file.path, ": ", sizeText(file.bytes), ", from ", sizeText(file.bytes_before),
                      file.targets.empty() ? "" : ", with ", join(file.targets, ", ")));
    for (const pack::PackSummary& summary : report.packs)
        printSummary(summary);
    for (const RewrittenFile& wheel : report.wheels)
        printLine(cat(wheel.path, ": ", sizeText(wheel.bytes)));
    printSizes(report);
}

} // namespace rocm_ck::cli
