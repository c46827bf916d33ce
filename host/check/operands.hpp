// For the checks of families whose kernels multiply, and each take only some problems.
#pragma once

#include "check/checks.hpp"
#include "check/strided_tensor.hpp"

#include <optional>

namespace rocm_ck::host {

/// Fills it from -1 to 1, without the subnormals that some matrix instructions flush. Returns what
/// it then holds.
Numbers fillOperand(StridedTensor& tensor, std::mt19937_64& random);

/// Gives the kernel its workspace, and waits. False if the arguments are sound, but this kernel is
/// not for their problem. Throws Failure for any other refusal.
bool launchIfTaken(const Catalog& catalog, Device device, const InstalledKernel& installed,
                   Args args);

/// As runTrials(), where `run` returns nothing for a trial that the kernel does not take.
template <class Trial, class Run>
CheckOutcome runTakenTrials(const std::vector<Trial>& trials, Run run) {
    std::vector<std::string> names;
    for (const Trial& trial : trials)
        if (const std::optional<std::string> difference = run(trial)) {
            names.push_back(trial.str());
            if (!difference->empty())
                return {false, cat(names.back(), ": ", *difference)};
        }
    return {!names.empty(), names.empty() ? "it takes none of its trials" : join(names, " ")};
}

} // namespace rocm_ck::host
