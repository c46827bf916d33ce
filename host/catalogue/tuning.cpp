#include "catalogue/tuning.hpp"

#include "base/file.hpp"
#include "base/target_id.hpp"
#include "pack/format.hpp"

#include <algorithm>
#include <cmath>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kTableName = "rocm-ck-tuning";
constexpr std::string_view kTableVersion = "1";
constexpr std::uint64_t kMaxTableSize = 64 << 20;
/// Beyond this product of size ratios, a measurement says less than the cost model does.
constexpr double kMaxDistance = 64;
constexpr int kMostNeighbours = 4;
/// How quickly a measurement's weight falls with the logarithm of its distance.
constexpr double kFalloff = 3;
constexpr std::size_t kFixedColumns = 5;

template <class Integer>
Integer number(std::string_view text, int base = 10) {
    const std::optional<Integer> value = parseInteger<Integer>(text, base);
    if (!value || *value < Integer{})
        throw Malformed("'", text.substr(0, 40), "' is not a whole number in base ", base);
    return *value;
}

/// Over the sizes that were measured. Strides and the like that a table leaves out do not count.
double distance(const ProblemValues& measured, const ProblemValues& wanted) {
    double product = 1;
    for (std::size_t i = 0; i < measured.size(); ++i) {
        const auto a = static_cast<double>(measured[i]);
        const auto b = static_cast<double>(std::max<std::int64_t>(wanted[i], 1));
        product *= measured[i] == 0 ? 1 : std::max(a, b) / std::min(a, b);
    }
    return product;
}

} // namespace

Timing Timing::parse(std::string_view line) {
    const std::vector<std::string_view> columns = words(line);
    if (columns.size() <= kFixedColumns || columns.size() > kFixedColumns + ROCM_CK_PROBLEM_VALUES)
        throw Malformed("expected a processor, compute units, operation key, fingerprint, "
                        "nanoseconds and 1 to 16 sizes, but found ",
                        columns.size(), " columns");
    const std::optional<TargetId> target = TargetId::tryParse(columns[0]);
    if (!target)
        throw Malformed("'", columns[0].substr(0, 40), "' is not a processor");
    Timing timing{target->processor,
                  number<int>(columns[1]),
                  number<std::uint64_t>(columns[2], 16),
                  number<std::uint64_t>(columns[3], 16),
                  number<std::uint64_t>(columns[4]),
                  {}};
    for (std::size_t i = kFixedColumns; i < columns.size(); ++i)
        timing.problem[i - kFixedColumns] = number<std::int64_t>(columns[i]);
    return timing;
}

std::string Timing::str() const {
    std::vector<std::int64_t> sizes(problem.begin(), problem.end());
    while (sizes.size() > 1 && sizes.back() == 0)
        sizes.pop_back();
    return cat(processor, " ", compute_units, " ", hex(operation_key), " ", hex(fingerprint), " ",
               nanoseconds, " ", join(sizes, " "));
}

std::vector<Timing> parseTuningTable(std::string_view text) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    std::vector<Timing> timings;
    bool seen_heading = false;
    int line_number = 0;
    for (std::string_view line : split(text, text.find('\n') != text.npos ? '\n' : '\r')) {
        ++line_number;
        // Tables may have been joined, each with its mark and heading.
        line.remove_prefix(line.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
        line = trim(line.substr(0, line.find('#')));
        if (line.empty())
            continue;
        try {
            if (seen_heading && !line.starts_with(kTableName))
                timings.push_back(Timing::parse(line));
            else if (words(line) != std::vector{kTableName, kTableVersion})
                throw Malformed("a table is UTF-8 text that begins with '", kTableName, " ",
                                kTableVersion, "'");
        } catch (const Malformed& error) {
            throw Malformed("line ", line_number, ": ", error.what());
        }
        seen_heading = true;
    }
    if (!seen_heading)
        throw Malformed("it is empty");
    return timings;
}

std::vector<Timing> readTuningFile(const std::string& path) {
    return reading(path, [&] {
        const File file(path);
        return parseTuningTable(
            file.read(0, pack::withinLimit(file.size(), kMaxTableSize, "bytes in a table")).view());
    });
}

std::string tuningTableHeading() {
    return cat(kTableName, " ", kTableVersion,
               "\n# processor, compute units, operation key, fingerprint, nanoseconds, sizes\n");
}

void Measurements::add(const Timing& timing) {
    Point& point = points_[{timing.compute_units, timing.problem}];
    point.problem = timing.problem;
    point.compute_units = timing.compute_units;
    point.nanoseconds.emplace(timing.fingerprint, timing.nanoseconds);
}

std::vector<Measurements::Neighbour> Measurements::near(const ProblemValues& problem,
                                                        int compute_units) const {
    std::vector<Neighbour> neighbours;
    for (const auto& [key, point] : points_)
        if (const double apart = distance(point.problem, problem); apart <= kMaxDistance)
            neighbours.push_back({&point, apart});
    std::ranges::stable_sort(neighbours, {}, [&](const Neighbour& each) {
        return std::pair(each.point->compute_units != compute_units, each.distance);
    });
    const int chosen = neighbours.empty() ? 0 : neighbours[0].point->compute_units;
    std::erase_if(neighbours,
                  [&](const Neighbour& each) { return each.point->compute_units != chosen; });
    return neighbours;
}

std::optional<double> timePerCost(const std::vector<Measurements::Neighbour>& neighbours,
                                  std::uint64_t fingerprint, const CostOfProblem& cost) {
    double sum = 0;
    double weights = 0;
    int used = 0;
    for (const auto& [point, apart] : neighbours) {
        const auto time = point->nanoseconds.find(fingerprint);
        const std::optional<double> estimate =
            time != point->nanoseconds.end() ? cost(point->problem) : std::nullopt;
        if (!estimate)
            continue;
        const double rate =
            static_cast<double>(std::max<std::uint64_t>(time->second, 1)) / *estimate;
        if (apart == 1)
            return rate;
        const double weight = std::pow(std::log(apart), -kFalloff);
        sum += weight * std::log(rate);
        weights += weight;
        if (++used == kMostNeighbours)
            break;
    }
    return used > 0 ? std::optional(std::exp(sum / weights)) : std::nullopt;
}

} // namespace rocm_ck::host
