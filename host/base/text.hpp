// Small string helpers. librocm_ck uses these rather than a formatting library, to stay small.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rocm_ck::host {

template <class Piece>
void appendPiece(std::string& text, const Piece& piece) {
    if constexpr (std::is_arithmetic_v<Piece> && !std::is_same_v<Piece, char>)
        text += std::to_string(piece);
    else
        text += piece;
}

template <class... Pieces>
std::string cat(const Pieces&... pieces) {
    std::string text;
    (appendPiece(text, pieces), ...);
    return text;
}

template <class Range>
std::string join(const Range& pieces, std::string_view separator) {
    std::string text;
    std::string_view between;
    for (const auto& piece : pieces) {
        text += between;
        appendPiece(text, piece);
        between = separator;
    }
    return text;
}

/// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The pieces between runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string_view trim(std::string_view text);
std::string lowerCase(std::string_view text);
std::string hex(std::uint64_t value);

/// Escapes control characters, so that a name from a file cannot break a line or drive a terminal.
std::string printable(std::string_view text);
bool isUtf8(std::string_view text);

/// Nothing unless all of `text` is a number that fits.
template <class Integer>
std::optional<Integer> parseInteger(std::string_view text, int base = 10) {
    Integer value{};
    const char* const begin = text.data();
    const char* const end = begin + text.size();
    const auto [stop, error] = std::from_chars(begin, end, value, base);
    return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

} // namespace rocm_ck::host
