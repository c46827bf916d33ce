// Measured kernel times, which outrank the cost model. docs/format.md specifies the text.
#pragma once

#include <rocm_ck/rocm_ck.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::string_view kTuningExtension = ".tuning";

using ProblemValues = std::array<std::int64_t, ROCM_CK_PROBLEM_VALUES>;

struct Timing {
    std::string processor;
    int compute_units = 0;
    std::uint64_t operation_key = 0;
    std::uint64_t fingerprint = 0;
    std::uint64_t nanoseconds = 0;
    ProblemValues problem{};

    /// One line of a table. A pack stores each line under its operation's key.
    static Timing parse(std::string_view line);
    std::string str() const;
};

std::vector<Timing> parseTuningTable(std::string_view text);
std::vector<Timing> readTuningFile(const std::string& path);

/// Nanoseconds by fingerprint, at the measured problem nearest to `problem`. Empty if none is near.
/// Times from a device with the same number of compute units are preferred.
std::map<std::uint64_t, std::uint64_t>
nearestTimings(const std::vector<Timing>& timings, const ProblemValues& problem, int compute_units);

} // namespace rocm_ck::host
