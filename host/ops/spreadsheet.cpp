#include "ops/spreadsheet.hpp"

#include "base/error.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>

namespace rocm_ck::host {
namespace {

void replaceAll(std::string& text, std::string_view from, std::string_view to) {
    std::string result;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = text.find(from, done)) != std::string::npos;
         done = at + from.size())
        result.append(text, done, at - done).append(to);
    text = result.append(text, done);
}

std::string fromUtf16(std::string bytes) {
    std::string text(2 * bytes.size(), '\0');
    char* in = bytes.data();
    char* out = text.data();
    std::size_t in_left = bytes.size();
    std::size_t out_left = text.size();
    iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) != -1) {
        ::iconv(converter, &in, &in_left, &out, &out_left);
        ::iconv_close(converter);
    }
    if (in_left > 0)
        throw Malformed("it cannot be read as UTF-16: save it as UTF-8");
    return text.substr(0, text.size() - out_left);
}

/// Reads one record of at most `most_lines` lines, and leaves `rest` alone if there is none.
std::optional<Fields> parseRecord(std::string_view& rest, char separator, char quote, bool strict,
                                  int most_lines) {
    struct Record {
        Fields fields;
        bool complete = false;
    } record;
    const auto onField = [](void* field, std::size_t size, void* into) {
        static_cast<Record*>(into)->fields.emplace_back(trim({static_cast<char*>(field), size}));
    };
    const auto onEnd = [](int, void* into) { static_cast<Record*>(into)->complete = true; };
    csv_parser parser{};
    ::csv_init(&parser, CSV_REPALL_NL | (strict ? CSV_STRICT : 0));
    ::csv_set_delim(&parser, static_cast<unsigned char>(separator));
    ::csv_set_quote(&parser, static_cast<unsigned char>(quote));
    std::string_view after = rest;
    for (bool sound = true; sound && !record.complete && most_lines-- > 0;) {
        std::string line = cat(takeLine(after), "\n");
        if (separator == ' ')
            std::ranges::replace(line, '\t', ' ');
        sound =
            ::csv_parse(&parser, line.data(), line.size(), onField, onEnd, &record) == line.size();
    }
    ::csv_free(&parser);
    if (!record.complete)
        return std::nullopt;
    rest = after;
    if (separator == ' ')
        std::erase(record.fields, "");
    while (!record.fields.empty() && record.fields.back().empty())
        record.fields.pop_back();
    return std::move(record.fields);
}

} // namespace

std::string plainText(std::string_view bytes) {
    std::string text(bytes);
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        text = fromUtf16(text);
    if (text.find('\0') != std::string::npos)
        throw Malformed("it is not UTF-8 text: save it as CSV");
    for (const auto& [from, to] : {std::pair("\r\n", "\n"),
                                   {"\r", "\n"},
                                   {"\ufeff", ""},
                                   {"\u00a0", " "},
                                   {"\u202f", " "},
                                   {"\u00d7", "x"},
                                   // A spreadsheet's errors are not comments.
                                   {"#DIV/0!", "DIV/0!"},
                                   {"#N/A", "N/A"},
                                   {"#NAME?", "NAME?"},
                                   {"#REF!", "REF!"},
                                   {"#VALUE!", "VALUE!"}})
        replaceAll(text, from, to);
    return lowerCase(text);
}

std::string_view takeLine(std::string_view& rest) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    return line;
}

std::optional<Fields> takeRecord(std::string_view& rest, char separator) {
    constexpr int kMostLines = 100;
    if (auto fields = parseRecord(rest, separator, '"', true, kMostLines))
        return fields;
    // People also type 5" tile, and "big" layer. Such marks must never swallow the next row.
    if (auto fields = parseRecord(rest, separator, '"', false, 1))
        return fields;
    if (std::ranges::count(rest.substr(0, rest.find('\n')), '"') % 2 == 0)
        return parseRecord(rest, separator, '\0', false, 1);
    return std::nullopt;
}

} // namespace rocm_ck::host
