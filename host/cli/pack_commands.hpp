// The commands that write and read packs.
#pragma once

#include "cli/commands.hpp"
#include "pack/writer.hpp"

#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::cli {

struct PackSettings {
    std::optional<int> level;
    bool compact = false;
    bool strip_debug = false;
    unsigned jobs = 0;
    std::string debug_pack; ///< empty if there is to be none
};

/// The arguments of these commands; each reads its own.
struct PackCall {
    std::vector<std::string> inputs;
    std::string input;
    std::string output;
    std::string name;
    bool json = false;
    bool sizes = false;
    PackSettings pack;
};

int runPack(const PackCall& call);
int runList(const PackCall& call);
int runExtract(const PackCall& call);
int runVerify(const PackCall& call);
int runBundle(const PackCall& call);

host::pack::WriteOptions writeOptionsFor(const PackSettings& settings);
void printSummary(const host::pack::PackSummary& summary);
/// Reads every byte. Returns the number of entries.
std::size_t verifyPack(const std::string& path);

} // namespace rocm_ck::cli
