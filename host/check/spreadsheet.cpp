#include "check/spreadsheet.hpp"

#include "base/error.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <utility>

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

class RecordParser {
public:
    explicit RecordParser(char separator) : separator_(separator) {
        ::csv_init(&parser_, CSV_STRICT | CSV_REPALL_NL);
        ::csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    }
    ~RecordParser() { ::csv_free(&parser_); }
    RecordParser(const RecordParser&) = delete;
    RecordParser& operator=(const RecordParser&) = delete;

    /// True if the record ends with this line.
    bool add(std::string_view text) {
        std::string line = cat(text, "\n");
        if (separator_ == ' ')
            std::ranges::replace(line, '\t', ' ');
        // People type 5" tile and "big" layer. libcsv's lenient mode would join fields there, so
        // the rest of such a field goes round it.
        for (std::size_t at = 0; (at += ::csv_parse(&parser_, &line[at], line.size() - at, onField,
                                                    onEnd, this)) < line.size();) {
            tail_ = line.substr(at, line.find_first_of(cat(separator_, '\n'), at) - at);
            at += std::max<std::size_t>(tail_.size(), 1);
        }
        return complete_;
    }

    Fields fields;

private:
    static void onField(void* text, std::size_t size, void* self) {
        auto& record = *static_cast<RecordParser*>(self);
        const std::string field =
            cat(std::string_view(static_cast<char*>(text), size), std::exchange(record.tail_, {}));
        if (record.separator_ != ' ' || !field.empty())
            record.fields.emplace_back(trim(field));
    }
    static void onEnd(int, void* self) { static_cast<RecordParser*>(self)->complete_ = true; }

    csv_parser parser_{};
    char separator_;
    std::string tail_;
    bool complete_ = false;
};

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

std::optional<Fields> takeRecord(std::string_view& rest, char separator, Remarks remarks) {
    constexpr int kMostLines = 100;
    RecordParser record(separator);
    for (int lines = 0; lines < kMostLines && !rest.empty(); ++lines) {
        std::string_view line = takeLine(rest);
        // Where a remark may begin, see whether the record can end.
        for (std::size_t end = 0; end != std::string_view::npos;
             line.remove_prefix(std::min(end, line.size() - 1) + 1)) {
            end = remarks == Remarks::Dropped ? line.find(" #") : std::string_view::npos;
            if (!record.add(line.substr(0, end)))
                continue;
            while (!record.fields.empty() && record.fields.back().empty())
                record.fields.pop_back();
            return std::move(record.fields);
        }
    }
    return std::nullopt;
}

} // namespace rocm_ck::host
