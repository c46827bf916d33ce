#include "cli/split_commands.hpp"
#include "split/splitter.hpp"
#include "split/wheel/input_wheel.hpp"
#include "split/wheel/wheels.hpp"

namespace rocm_ck::cli {

using namespace host;

int runPrune(const SplitCall& call) {
    const KeptTargets keep = KeptTargets::parse(call.keep);
    const SplitOptions options = splitOptionsFor(call);
    SplitReport report;
    if (wheel::isWheelPath(call.input))
        report = wheel::pruneWheel(call.input, call.output, keep, options);
    else if (nodeAt(call.input).isDirectory())
        report = pruneTree(call.input, call.output, keep, options);
    else
        report = pruneFile(call.input, call.output, keep, options);
    printSplitReport(report, call.dry_run, call.json);
    return kYes;
}

} // namespace rocm_ck::cli
