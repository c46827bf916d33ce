// Runs installed kernels against references, for `rocm-ck check`.
#pragma once

#include "base/text.hpp"

#include <rocm_ck/host.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

struct CheckOutcome {
    bool passed = false;
    std::string detail; ///< what was run, or the first difference
};

/// Runs trials until one fails. `run` returns a trial's first difference, or nothing.
template <class Trial, class Name, class Run>
CheckOutcome runTrials(const std::vector<Trial>& trials, Name name, Run run) {
    std::vector<std::string> names;
    for (const Trial& trial : trials) {
        names.push_back(name(trial));
        if (const std::string difference = run(trial); !difference.empty())
            return {false, cat(names.back(), ": ", difference)};
    }
    return {true, join(names, " ")};
}

/// May throw Failure.
using CheckKernel = CheckOutcome (*)(const Catalog&, Device, const InstalledKernel&);

/// For any family that has a table.
CheckOutcome checkByTable(const Catalog& catalog, Device device, const InstalledKernel& installed);

/// Asks each folder's `FOLDER::checkFor()`. Null for a family that has no trials of its own.
CheckKernel checkFor(std::string_view family);

} // namespace rocm_ck::host
