// Runs installed kernels against their references.
#include "base/target_id.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "ops/checks.hpp"

#include <set>

namespace rocm_ck::cli {

using namespace host;

namespace {

struct Tally {
    int passed = 0;
    int failed = 0;
    int skipped = 0;
};

Device chooseDevice(const Catalog& catalog, const std::vector<InstalledKernel>& kernels,
                    const std::string& pattern) {
    Result<Device> best = catalog.bestDevice(pattern.empty() ? "gemm" : pattern);
    std::set<std::string> tried;
    for (std::size_t i = 0; !best && i < kernels.size(); ++i)
        if (tried.insert(kernels[i].name).second)
            best = catalog.bestDevice(kernels[i].name);
    return best.value();
}

void checkOne(const Catalog& catalog, Device device, const InstalledKernel& kernel, Tally& tally) {
    const CheckKernel check = checkFor(kernel.family);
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

int runCheck(const Invocation& call) {
    const Result<Device> named = Device::parse(call.device.value_or("cpu"));
    if (!named) {
        printError(named.message());
        return kBadUsage;
    }
    const Catalog catalog;
    std::vector<InstalledKernel> kernels = catalog.list().value();
    std::erase_if(kernels, [&](const InstalledKernel& kernel) {
        return kernel.name.empty() || kernel.name.find(call.name) == std::string::npos;
    });
    const Device device = call.device ? named.value() : chooseDevice(catalog, kernels, call.name);
    // This starts the runtime, so that the answers below are final.
    device.synchronize().orThrow();
    const Availability probe = catalog.query(device, call.name.empty() ? "gemm" : call.name);
    const TargetId target = TargetId::tryParse(probe.target).value_or(TargetId{});

    Tally tally;
    std::set<std::string> seen;
    for (const InstalledKernel& kernel : kernels) {
        const std::optional<TargetId> code = TargetId::tryParse(kernel.code_target);
        if (!code || !fitOf(*code, target).runs())
            continue;
        // Of several copies, check the one that programs get. If none loads, that is a failure.
        const Availability answer = catalog.query(device, kernel.name);
        const bool is_used =
            !answer || (answer.pack == kernel.pack && answer.code_target == kernel.code_target);
        if (is_used && seen.insert(kernel.name).second)
            checkOne(catalog, device, kernel, tally);
    }
    if (tally.passed + tally.failed == 0) {
        printError(cat("no kernel was run on ", device.name(), ": ",
                       probe ? "none that matches has a reference" : probe.message()));
        return kNo;
    }
    printLine(cat(device.name(), " (", probe.target, "): ", tally.passed, " passed, ", tally.failed,
                  " failed, ", tally.skipped, " skipped"));
    return tally.failed == 0 ? kYes : kNo;
}

} // namespace rocm_ck::cli
