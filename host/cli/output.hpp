// How the commands print: results to stdout, progress and errors to stderr.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace rocm_ck::cli {

/// Escapes control characters, so text from files stays on its line.
void printLine(std::string_view text);
void printError(std::string_view text);
void printJson(const nlohmann::ordered_json& value);
/// Aligns columns. The first row is the heading.
void printTable(const std::vector<std::vector<std::string>>& rows);
/// Does nothing unless stderr is a terminal.
void showProgress(std::uint64_t done_bytes, std::uint64_t total_bytes);

std::string sizeText(std::uint64_t bytes);
/// "1 entry", "2 entries".
std::string counted(std::uint64_t count, std::string_view one, std::string_view many);
/// Quoted if a shell would need that.
std::string shellWord(std::string_view text);

} // namespace rocm_ck::cli
