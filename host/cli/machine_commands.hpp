// The commands that look at this machine and its kernels.
#pragma once

#include "cli/commands.hpp"

#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::cli {

/// The arguments of these commands; each reads its own.
struct MachineCall {
    std::string output;
    std::string name;
    std::optional<std::string> target;
    std::optional<std::string> device;
    std::optional<std::string> shapes;
    std::optional<std::string> blas;
    std::vector<std::string> families; ///< shared libraries
    std::vector<std::string> paths;
    bool json = false;
};

int runQuery(const MachineCall& call);
int runDevices(const MachineCall& call);
int runCheck(const MachineCall& call);
int runTune(const MachineCall& call);
int runBench(const MachineCall& call);
int runDoctor(const MachineCall& call);
int runReport(const MachineCall& call);

} // namespace rocm_ck::cli
