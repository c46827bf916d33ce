// Text as spreadsheets and editors save it, and its records, which libcsv reads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

/// Without the empty ones at the end.
using Fields = std::vector<std::string>;

/// From UTF-8 or marked UTF-16: in lower case, with plain spaces and line ends. Throws Malformed.
std::string plainText(std::string_view bytes);

std::string_view takeLine(std::string_view& rest);
/// Whether " #" outside quotation marks ends a record, or is text.
enum class Remarks : std::uint8_t { Dropped, Kept };

/// A quoted field may hold line breaks. A space as `separator` stands for any run of white space.
/// Nothing if a quotation mark is never closed.
std::optional<Fields> takeRecord(std::string_view& rest, char separator,
                                 Remarks remarks = Remarks::Dropped);

} // namespace rocm_ck::host
