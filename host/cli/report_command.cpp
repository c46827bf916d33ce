// `report`: the grid in the terminal, or the page in a file.
#include "base/output_file.hpp"
#include "base/text.hpp"
#include "cli/kernels_on_device.hpp"
#include "cli/machine_commands.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"

#include <rocm_ck/host.hpp>

#include <algorithm>

namespace rocm_ck::cli {

using namespace host;

namespace {

char markOf(ReportCell::Kind kind) {
    if (kind == ReportCell::Kind::Absent)
        return '.';
    return kind == ReportCell::Kind::Native ? 'N' : 'g';
}

void printGrid(const Report& report) {
    // One long name, such as a mangled one, should not push every row off the screen.
    constexpr std::size_t kWidest = 48;
    std::size_t width = 0;
    for (const auto& [library, kernels] : report.libraries)
        for (const auto& [name, builds] : kernels)
            width = std::max(width, std::min(printable(name).size() + 4, kWidest));

    // Headings go down in steps, so that a column is two characters wide.
    std::string rails(width, ' ');
    for (const std::string& column : report.columns) {
        printLine(rails + column);
        rails += "| ";
    }
    for (const auto& [library, kernels] : report.libraries) {
        printLine(library);
        for (const auto& [name, builds] : kernels) {
            std::string line = "  " + printable(name);
            if (line.size() >= width) {
                printLine(line);
                line.clear();
            }
            line.resize(width - 1, ' ');
            for (const std::string& column : report.columns)
                line += {' ', markOf(cellOf(builds, column).kind)};
            printLine(line);
        }
    }
    printLine("");
    printLine("N native   g through a generic target   . absent");
    for (const std::string& note : report.notes)
        printLine(note);
    report.sizes.print();
}

} // namespace

int runReport(const MachineCall& call) {
    const Report report = gatherReport(openCatalog(call.families).directories().value());
    if (!call.output.empty())
        writeFile(call.output, reportPage(report));
    else if (!report.libraries.empty())
        printGrid(report);
    for (const std::string& problem : report.problems)
        printError(problem);
    return report.problems.empty() ? kYes : kNo;
}

} // namespace rocm_ck::cli
