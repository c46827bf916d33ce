#include "cli/output.hpp"

#include "base/text.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <array>

namespace rocm_ck::cli {
namespace {

int shown_percent = -1;

/// A failure to write to stderr has nowhere to be reported, and must not change the exit status.
void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

void clearProgress() {
    if (shown_percent >= 0)
        tell("\r\033[K");
    shown_percent = -1;
}

} // namespace

void printLine(std::string_view text) {
    clearProgress();
    fmt::print("{}\n", host::printable(text));
}

void printError(std::string_view text) {
    clearProgress();
    std::fflush(stdout);
    tell(fmt::format("rocm-ck: {}\n", host::printable(text)));
}

void printJson(const nlohmann::ordered_json& value) {
    fmt::print("{}\n", value.dump(2, ' ', true, nlohmann::json::error_handler_t::replace));
}

void printTable(const std::vector<std::vector<std::string>>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const auto& row : rows)
        for (std::size_t i = 0; i + 1 < row.size(); ++i)
            widths[i] = std::max(widths[i], host::printable(row[i]).size() + 2);
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i)
            line += fmt::format("{:<{}}", host::printable(row[i]), widths[i]);
        printLine(line);
    }
}

void showProgress(std::uint64_t done_bytes, std::uint64_t total_bytes) {
    static const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
    const auto percent =
        static_cast<int>(done_bytes * 100 / std::max<std::uint64_t>(total_bytes, 1));
    if (!is_terminal || percent == shown_percent)
        return;
    shown_percent = percent;
    tell(fmt::format("\rpacking {}: {}%", sizeText(total_bytes), percent));
}

std::string sizeText(std::uint64_t bytes) {
    if (bytes < 1024)
        return fmt::format("{} B", bytes);
    constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
    double amount = static_cast<double>(bytes) / 1024;
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit)
        amount /= 1024;
    return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string shellWord(std::string_view text) {
    const auto is_plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("_-./+:,").find(letter) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_plain))
        return std::string(text);
    return "'" + host::join(host::split(text, '\''), "'\\''") + "'";
}

} // namespace rocm_ck::cli
