// The commands of `rocm-ck`. Each returns its exit status, or throws what went wrong.
#pragma once

#include "pack/writer.hpp"

#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::cli {

inline constexpr int kYes = 0;
inline constexpr int kNo = 1;
inline constexpr int kBadUsage = 2;

struct PackSettings {
    std::optional<int> level;
    bool compact = false;
    bool strip_debug = false;
    unsigned jobs = 0;
};

/// Every command's arguments; each reads its own.
struct Invocation {
    std::vector<std::string> inputs;
    std::string input;
    std::string output;
    std::string name;
    std::string shim;
    std::string keep;
    std::optional<std::string> target;
    std::optional<std::string> device;
    std::optional<std::string> shapes;
    bool json = false;
    PackSettings pack;
};

int runPack(const Invocation& call);
int runList(const Invocation& call);
int runExtract(const Invocation& call);
int runVerify(const Invocation& call);
int runBundle(const Invocation& call);
int runSplit(const Invocation& call);
int runPrune(const Invocation& call);
int runQuery(const Invocation& call);
int runDevices(const Invocation& call);
int runCheck(const Invocation& call);
int runTune(const Invocation& call);
int runDoctor(const Invocation& call);
int runReport(const Invocation& call);

host::pack::WriteOptions writeOptionsFor(const PackSettings& settings);
void printSummary(const host::pack::PackSummary& summary);
/// Reads every byte. Returns the number of entries.
std::size_t verifyPack(const std::string& path);

} // namespace rocm_ck::cli
