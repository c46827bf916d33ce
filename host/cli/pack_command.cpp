#include "catalogue/tuning.hpp"
#include "cli/output.hpp"
#include "cli/pack_commands.hpp"
#include "object/debug_pack.hpp"
#include "object/kernel_keys.hpp"
#include "object/pack_inputs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

namespace rocm_ck::cli {

using namespace host;

pack::WriteOptions writeOptionsFor(const PackSettings& settings) {
    return {settings.level, settings.compact, settings.jobs, showProgress};
}

void printSummary(const pack::PackSummary& summary) {
    printLine(cat(summary.path, ": ", counted(summary.entries, "entry", "entries"), ", ",
                  sizeText(summary.object_bytes), " in ", sizeText(summary.file_bytes)));
    if (summary.beyond_amd_limits)
        printError(cat("warning: AMD's readers will refuse ", summary.path,
                       ": they take at most 4 GiB and 1048576 objects"));
}

int runPack(const PackCall& call) {
    const std::string& debug_pack = call.pack.debug_pack;
    const auto resolved = [](const std::string& path) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    };
    if (!debug_pack.empty() && resolved(debug_pack) == resolved(call.output))
        throw Error(ROCM_CK_INVALID_ARGUMENT, "the pack and its debug pack cannot both be ",
                    call.output);
    const ItemMaker maker({.strip_debug = call.pack.strip_debug && debug_pack.empty()});
    const std::array existing = {identityOf(call.output), identityOf(debug_pack)};
    std::vector<pack::Item> items;
    std::set<std::pair<std::uint64_t, std::string>> timings;
    for (const InputFile& input : listInputFiles(call.inputs)) {
        if (const auto identity = identityOf(input.path);
            identity && std::ranges::count(existing, identity) > 0) {
            // Packing a directory into itself again must not trip over the earlier pack.
            if (File(input.path).head(pack::kMagic.size()).view() == bytesOf(pack::kMagic))
                continue;
            throw Error(ROCM_CK_INVALID_ARGUMENT, "the output would replace the input ",
                        input.path);
        }
        if (input.path.ends_with(kTuningExtension))
            for (const Timing& timing : readTuningFile(input.path))
                timings.emplace(timing.operation_key, timing.str());
        else
            std::ranges::move(maker.fromFile(input), std::back_inserter(items));
    }
    if (items.empty())
        throw Error(ROCM_CK_INVALID_ARGUMENT, "the inputs hold no code object");
    std::vector<pack::Output> outputs{{call.output}};
    for (const auto& [operation, line] : timings)
        outputs[0].keys.push_back({keyOfTimings(operation), line});
    if (!debug_pack.empty())
        setDebugAside({debug_pack}, outputs, items);
    for (const pack::PackSummary& summary :
         pack::writePacks(outputs, std::move(items), writeOptionsFor(call.pack)))
        printSummary(summary);
    return kYes;
}

} // namespace rocm_ck::cli
