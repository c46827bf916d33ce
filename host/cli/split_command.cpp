#include "cli/output.hpp"
#include "cli/split_commands.hpp"
#include "split/splitter.hpp"

namespace rocm_ck::cli {

using namespace host;

int runSplit(const SplitCall& call) {
    const SplitReport report =
        splitInto(call.input, call.output,
                  {call.name, call.shim, call.pack.strip_debug, writeOptionsFor(call.pack)});
    for (const std::string& warning : report.warnings)
        printError("warning: " + warning);
    for (const SplitFile& file : report.files)
        printLine(
            cat(file.path, ": ", sizeText(file.host_bytes), ", from ", sizeText(file.fat_bytes)));
    for (const pack::PackSummary& summary : report.packs)
        printSummary(summary);
    return kYes;
}

} // namespace rocm_ck::cli
