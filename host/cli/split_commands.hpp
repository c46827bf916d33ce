// The commands that take fat binaries, trees and wheels apart.
#pragma once

#include "cli/pack_commands.hpp"

namespace rocm_ck::host {
struct SplitOptions;
struct SplitReport;
} // namespace rocm_ck::host

namespace rocm_ck::cli {

/// What `--link-shim` links in when it is given no path.
inline constexpr std::string_view kUsualShim = "librocm_ck_shim.so.0";

/// The arguments of these commands; each reads its own.
struct SplitCall {
    std::string input;
    std::vector<std::string> inputs;
    std::string output;
    std::string name;
    std::string pack_directory;
    std::string shim;
    std::string keep;
    std::string part;
    std::vector<std::string> exclusions;
    std::vector<std::string> assignments;
    std::vector<std::string> groups;
    bool overlays = false;
    bool drop_signature = false;
    bool dry_run = false;
    bool json = false;
    PackSettings pack;
};

int runSplit(const SplitCall& call);
int runPrune(const SplitCall& call);
int runMerge(const SplitCall& call);

host::SplitOptions splitOptionsFor(const SplitCall& call);
/// The warnings, then what was written, or with `dry_run` where each file would go, then the sizes.
void printSplitReport(const host::SplitReport& report, bool dry_run, bool json);

// For `ls`, `verify` and `doctor`. The first two give nothing unless the path is a directory, a
// wheel or a split file.
std::optional<int> listSplit(const std::string& path, bool json);
std::optional<int> verifySplit(const std::string& path);
int runSplitDoctor(const std::vector<std::string>& paths);

} // namespace rocm_ck::cli
