// The report as one HTML page, with no script and nothing to fetch.
#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/report.hpp"

namespace rocm_ck::cli {

using host::cat;

namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Installed kernels</title>
<style>
:root { color-scheme: light dark; --page: #fff; --line: #d0d7de; --native: #d3f0dc; --generic: #fdeec2; }
@media (prefers-color-scheme: dark) {
  :root { --page: #15181c; --line: #3a414a; --native: #1c4029; --generic: #4a3c12; }
}
body { font: 14px/1.4 system-ui, sans-serif; margin: 24px; background: var(--page); }
h1 { font-size: 22px; } h2 { font-size: 17px; margin-top: 28px; }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums; }
th, td { border: 1px solid var(--line); padding: 4px 7px; text-align: left; }
td { white-space: nowrap; }
.scroll { overflow: auto; max-height: 85vh; }
.grid th { position: sticky; background: var(--page); }
.grid thead th { top: 0; vertical-align: bottom; }
.grid thead span { writing-mode: vertical-rl; rotate: 180deg; white-space: nowrap; }
.grid tbody th { left: 0; font-family: monospace; min-width: 26ch; max-width: 48ch; overflow-wrap: anywhere; }
.native { background: var(--native); } .generic { background: var(--generic); }
.absent { color: gray; text-align: center; }
.key { padding: 2px 8px; border: 1px solid var(--line); }
td.number { text-align: right; }
td.name { font-family: monospace; white-space: normal; overflow-wrap: anywhere; }
td div + div { border-top: 1px dotted gray; margin-top: 3px; padding-top: 3px; }
</style>
<h1>Installed kernels</h1>
<p><span class="key native">native</span> <span class="key generic">through a generic target</span>
<span class="key absent">&ndash; absent</span></p>
<p>A cell gives the target that the code was built for, the size of its code object (which other
kernels may share), vector and scalar registers, and LDS.</p>
)";

/// Everything that comes from a pack or a path goes through here.
std::string escaped(std::string_view text) {
    std::string result;
    for (const char letter : host::printable(text))
        if (std::string_view("<>&\"'").find(letter) != std::string_view::npos)
            result += cat("&#", static_cast<int>(letter), ";");
        else
            result += letter;
    return result;
}

std::string buildText(const std::string& target, const KernelBuild& build) {
    std::string text = cat("<div><b>", escaped(target), "</b><br>", sizeText(build.object_bytes));
    if (target.starts_with("gfx"))
        text += cat("<br>", build.vector_registers, " v, ", build.scalar_registers, " s<br>LDS ",
                    sizeText(build.lds_bytes));
    else if (target.starts_with("sm_")) // PTX has no registers yet
        text += cat("<br>", build.vector_registers > 0 ? cat(build.vector_registers, " v") : "PTX",
                    "<br>LDS ", sizeText(build.lds_bytes));
    if (build.scratch_bytes > 0)
        text += cat("<br>scratch ", sizeText(build.scratch_bytes));
    return text + "</div>";
}

std::string cellText(const ReportCell& cell) {
    if (cell.kind == ReportCell::Kind::Absent)
        return "<td class=\"absent\">&ndash;</td>";
    std::string text =
        cat("<td class=\"", cell.kind == ReportCell::Kind::Native ? "native" : "generic", "\">");
    for (const auto& [target, build] : *cell.builds)
        text += buildText(target, build);
    return text + "</td>";
}

std::string gridText(const std::map<std::string, BuildsByProcessor>& kernels,
                     const std::vector<std::string>& columns) {
    std::string text = R"(<div class="scroll"><table class="grid"><thead><tr><th>Kernel</th>)";
    for (const std::string& column : columns)
        text += cat("<th scope=\"col\"><span>", escaped(column), "</span></th>");
    text += "</tr></thead><tbody>\n";
    for (const auto& [name, builds] : kernels) {
        text += cat("<tr><th scope=\"row\">", escaped(name), "</th>");
        for (const std::string& column : columns)
            text += cellText(cellOf(builds, column));
        text += "</tr>\n";
    }
    return text + "</tbody></table></div>\n";
}

constexpr std::string_view kNumber = "</td><td class=\"number\">";

std::string packsText(const Report& report) {
    std::string text = "<h2>Packs</h2>\n<table><tr><th>File</th><th>Targets</th><th>Objects</th>"
                       "<th>On disk</th><th>Unpacked</th>";
    for (const Sizes::Use& use : report.sizes.uses())
        text += cat("<th>", use.title, "</th>");
    text += "</tr>\n";
    for (const ReportPack& pack : report.packs) {
        text += cat("<tr><td>", escaped(pack.path), "</td><td>", escaped(pack.targets), kNumber,
                    pack.objects, kNumber, sizeText(pack.file_bytes), kNumber,
                    sizeText(pack.object_bytes));
        for (const Sizes::Use& use : pack.sizes.uses())
            text += cat(kNumber, sizeText(use.bytes));
        text += "</td></tr>\n";
    }
    return text + "</table>\n";
}

std::string largestKernelsText(const Sizes& sizes) {
    if (sizes.largestKernels().empty())
        return "";
    std::string text =
        "<h2>Largest kernels</h2>\n<table><tr><th>Target</th><th>Code</th><th>Kernel</th></tr>\n";
    for (const Sizes::Kernel& kernel : sizes.largestKernels())
        text += cat("<tr><td>", escaped(kernel.target), kNumber, sizeText(kernel.bytes),
                    "</td><td class=\"name\">", escaped(kernel.name), "</td></tr>\n");
    return text + "</table>\n";
}

} // namespace

std::string reportPage(const Report& report) {
    std::string page(kHead);
    for (const std::string& note : report.notes)
        page += cat("<p>", escaped(note), ".</p>\n");
    if (!report.problems.empty())
        page += "<h2>Problems</h2>\n";
    for (const std::string& problem : report.problems)
        page += cat("<p>", escaped(problem), "</p>\n");
    for (const auto& [library, kernels] : report.libraries)
        page += cat("<h2>", escaped(library), ": ", counted(kernels.size(), "kernel", "kernels"),
                    "</h2>\n", gridText(kernels, report.columns));
    return page + packsText(report) + largestKernelsText(report.sizes) + "</html>\n";
}

} // namespace rocm_ck::cli
