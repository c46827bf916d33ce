// The commands that take fat binaries apart.
#pragma once

#include "cli/pack_commands.hpp"

namespace rocm_ck::cli {

/// The arguments of these commands; each reads its own.
struct SplitCall {
    std::string input;
    std::string output;
    std::string name;
    std::string shim;
    std::string keep;
    PackSettings pack;
};

int runSplit(const SplitCall& call);
int runPrune(const SplitCall& call);

} // namespace rocm_ck::cli
