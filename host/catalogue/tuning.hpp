// Measured kernel times, which outrank the cost model. docs/format.md specifies the text.
#pragma once

#include <rocm_ck/rocm_ck.h>

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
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

/// What a table begins with.
std::string tuningTableHeading();

/// One operation's times on one processor, by problem.
class Measurements {
public:
    struct Point {
        ProblemValues problem{};
        int compute_units = 0;
        std::map<std::uint64_t, std::uint64_t> nanoseconds; ///< by fingerprint
    };
    struct Neighbour {
        const Point* point;
        double distance; ///< the product of the ratios between its sizes and those wanted
    };

    /// Of two times for one kernel and problem, the first counts.
    void add(const Timing& timing);
    /// The problems that are near enough to tell something, the nearest first. All are from one
    /// kind of device: one with this many compute units, if there is one.
    std::vector<Neighbour> near(const ProblemValues& problem, int compute_units) const;

private:
    std::map<std::pair<int, ProblemValues>, Point> points_;
};

/// Nothing for a problem that the kernel cannot run.
using CostOfProblem = std::function<std::optional<double>(const ProblemValues&)>;

/// Nanoseconds for each unit of a kernel's cost, as measured around a problem. The cost model knows
/// how tiles fit the sizes, which changes abruptly; measurements tell the rest, which does not.
/// Nothing if the kernel was not measured there.
std::optional<double> timePerCost(const std::vector<Measurements::Neighbour>& neighbours,
                                  std::uint64_t fingerprint, const CostOfProblem& cost);

} // namespace rocm_ck::host
