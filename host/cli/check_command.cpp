// Runs installed kernels against their references.
#include "check/checks.hpp"
#include "check/table_tensors.hpp"
#include "cli/kernels_on_device.hpp"
#include "cli/machine_commands.hpp"
#include "cli/output.hpp"

namespace rocm_ck::cli {

using namespace host;

namespace {

struct Tally {
    int passed = 0;
    int failed = 0;
    int skipped = 0;
};

void checkOne(const Catalog& catalog, Device device, const InstalledKernel& kernel, Tally& tally) {
    CheckKernel check = checkFor(kernel.family);
    if (check == nullptr && DeclaredKernel::of(catalog, kernel))
        check = checkByTable;
    if (check == nullptr || kernel.reason != "ok") {
        ++tally.skipped;
        printLine(cat("skip  ", kernel.name, "  ",
                      kernel.message.empty() ? "it has no reference" : kernel.message));
        return;
    }
    CheckOutcome outcome;
    try {
        outcome = check(catalog, device, kernel);
    } catch (const Failure& failure) {
        outcome.detail = failure.what();
    }
    ++(outcome.passed ? tally.passed : tally.failed);
    printLine(cat(outcome.passed ? "ok    " : "FAIL  ", kernel.name, "  ", outcome.detail));
    std::fflush(stdout);
}

} // namespace

int runCheck(const MachineCall& call) {
    const Result<Device> named = Device::parse(call.device.value_or("cpu"));
    if (!named) {
        printError(named.message());
        return kBadUsage;
    }
    const Catalog catalog = openCatalog(call.families);
    const Device device = deviceFor(catalog, call.device, call.name);
    Tally tally;
    for (const InstalledKernel& kernel : kernelsOn(catalog, device, call.name))
        checkOne(catalog, device, kernel, tally);
    if (tally.passed + tally.failed == 0) {
        printError(cat("no kernel was run on ", device.name(), ": ",
                       whyNone(catalog, device, call.name, "none that matches has a reference")));
        return kNo;
    }
    printLine(cat(device.name(), " (", targetOf(catalog, device), "): ", tally.passed, " passed, ",
                  tally.failed, " failed, ", tally.skipped, " skipped"));
    return tally.failed == 0 ? kYes : kNo;
}

} // namespace rocm_ck::cli
