#include "ops/shape_list.hpp"

#include "base/error.hpp"

#include <iconv.h>

#include <algorithm>
#include <optional>
#include <set>

namespace rocm_ck::host {
namespace {

using Fields = std::vector<std::string>;
using Shape = std::vector<std::int64_t>;

/// A comma comes late, because it also groups digits. A space stands for any run of white space.
constexpr std::string_view kSeparators = "\t;|, ";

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

Fields splitFields(std::string_view line, char separator) {
    Fields fields(1);
    bool quoted = false;
    char previous = separator;
    for (const char letter : line) {
        if (letter == '"' && (quoted || previous == '"' || trim(fields.back()).empty()))
            quoted = !quoted;
        else if (quoted || (letter != separator && (separator != ' ' || letter != '\t')))
            fields.back() += letter;
        else if (separator != ' ' || !fields.back().empty())
            fields.emplace_back();
        previous = letter;
    }
    for (std::string& field : fields)
        field = std::string(trim(field));
    while (!fields.empty() && fields.back().empty())
        fields.pop_back();
    return fields;
}

/// 4.096e+03, as NumPy writes it. Not 4.10e+03, which a spreadsheet may have rounded.
std::string withoutExponent(std::string_view text) {
    const std::size_t mark = text.find("e+");
    if (mark == std::string_view::npos)
        return std::string(text);
    const auto exponent = parseInteger<std::uint8_t>(text.substr(mark + 2));
    if (!exponent || text[1] != '.' || mark < 2U + *exponent ||
        text.find_first_not_of('0', 2U + *exponent) != mark)
        return std::string(text);
    return cat(text[0], text.substr(2, *exponent));
}

/// Takes 4096, 4096.0, 4,096, 4 096 and 4'096. Not 4.096, which may be either of two numbers.
std::int64_t parseSize(std::string_view field) {
    const std::string plain = withoutExponent(field);
    std::string_view text = plain;
    if (const std::size_t mark = text.find_last_of(".,");
        mark != std::string_view::npos && text.size() - mark <= 3 &&
        text.find_first_not_of('0', mark + 1) == std::string_view::npos)
        text = text.substr(0, mark);
    std::string digits;
    for (std::size_t i = 0; i < text.size(); ++i)
        if (i == 0 || (text.size() - i) % 4 != 0 ||
            std::string_view(", '_").find(text[i]) == std::string_view::npos)
            digits += text[i];
    // A zero in front is what remains of 1,024 after splitting it at the comma.
    const std::optional<std::int32_t> size = parseInteger<std::int32_t>(digits);
    if (!size || *size < 1 || digits[0] == '0')
        throw Malformed(
            "'", field.substr(0, 40),
            "' is not a size: write a whole number from 1 to 2147483647 in plain digits");
    return *size;
}

class ShapeReader {
public:
    ShapeReader(const std::vector<std::string_view>& names, std::size_t required)
        : names_(names), required_(required) {}

    /// True if the line is a heading, which then rules the lines after it.
    bool takeHeading(std::string_view line) {
        for (const char separator : kSeparators) {
            const Fields fields = splitFields(line, separator);
            std::vector<std::optional<std::size_t>> columns;
            columns.reserve(names_.size());
            for (const std::string_view name : names_)
                columns.push_back(columnOf(name, fields));
            if (std::count(columns.begin(), columns.begin() + static_cast<long>(required_),
                           std::nullopt) > 0)
                continue;
            columns_ = std::move(columns);
            separator_ = separator;
            heading_width_ = fields.size();
            return true;
        }
        return false;
    }

    Shape read(std::string_view line) const {
        return columns_.empty() ? readInOrder(line) : readColumns(line);
    }

private:
    /// "k (depth)" is k, and "batch_size" is batch.
    static std::optional<std::size_t> columnOf(std::string_view name, const Fields& fields) {
        const auto found = std::ranges::find_if(fields, [&](std::string_view field) {
            return name.size() > 1 ? field.starts_with(name)
                                   : trim(field.substr(0, field.find_first_of("(["))) == name;
        });
        return found != fields.end() ? std::optional<std::size_t>(found - fields.begin())
                                     : std::nullopt;
    }

    Shape readColumns(std::string_view line) const {
        const Fields fields = splitFields(line, separator_);
        if (fields.size() > heading_width_)
            throw Malformed("it has ", fields.size(), " columns, but the heading has ",
                            heading_width_);
        Shape shape;
        for (std::size_t i = 0; i < names_.size(); ++i) {
            const std::size_t column = columns_[i].value_or(fields.size());
            const bool is_given = column < fields.size() && !fields[column].empty();
            if (!is_given && i < required_)
                throw Malformed("it has no ", names_[i], "; begin a remark with #");
            shape.push_back(is_given ? parseSize(fields[column]) : 1);
        }
        return shape;
    }

    Shape readInOrder(std::string_view line) const {
        std::string text(line);
        const bool is_product = text.find('x') != std::string::npos;
        const auto* const separator = std::ranges::find_if(
            kSeparators, [&](char each) { return each == ' ' || text.find(each) != text.npos; });
        const Fields fields = splitFields(text, is_product ? 'x' : *separator);
        if (fields.size() < required_ || fields.size() > names_.size() ||
            text.find_first_of("0123456789") == std::string::npos)
            throw Malformed("expected the sizes ", join(names_, ", "), " (at least ", required_,
                            "), or a heading that names them, but found '", line.substr(0, 60),
                            "'");
        Shape shape(names_.size(), 1);
        std::ranges::transform(fields, shape.begin(), parseSize);
        return shape;
    }

    const std::vector<std::string_view>& names_;
    std::size_t required_;
    std::vector<std::optional<std::size_t>> columns_; ///< for each name; empty without a heading
    char separator_ = ',';
    std::size_t heading_width_ = 0;
};

struct Line {
    int number;
    std::string text;
};

bool isTotal(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of("\t;|, \""), line.size()));
    return line.substr(0, line.find_first_of("\t;|,:\"")) == "total";
}

/// NumPy writes a heading as a comment. One that gives another order must not be overlooked.
void refuseHiddenHeading(std::string first_line, const std::vector<std::string_view>& names) {
    if (!first_line.starts_with('#'))
        return;
    std::ranges::replace_if(
        first_line,
        [](char each) { return each == '#' || kSeparators.find(each) != std::string_view::npos; },
        ' ');
    const std::vector<std::string_view> found = words(first_line);
    const auto isName = [&](std::string_view word) { return std::ranges::count(names, word) > 0; };
    if (found.size() > 1 && std::ranges::all_of(found, isName) &&
        std::ranges::mismatch(found, names).in1 != found.end())
        throw Malformed("line 1: remove the # if the sizes come in this order, and else the line");
}

/// Without comments, rules, totals and empty rows. A quoted field may hold line breaks.
std::vector<Line> linesOf(std::string_view text) {
    std::vector<Line> lines{{1, {}}};
    int number = 1;
    bool quoted = false;
    bool in_comment = false;
    char previous = ' ';
    for (const char letter : text) {
        in_comment =
            letter != '\n' &&
            (in_comment || (letter == '#' && !quoted && (previous == ' ' || previous == '\n')));
        const bool starts_field = previous == '\n' || previous == '"' ||
                                  kSeparators.find(previous) != std::string_view::npos;
        if (letter == '"' && !in_comment)
            quoted = !quoted && starts_field;
        number += letter == '\n' ? 1 : 0;
        if (letter == '\n' && !quoted)
            lines.push_back({number, {}});
        else if (!in_comment)
            lines.back().text += letter;
        previous = letter;
    }
    if (quoted)
        throw Malformed("line ", lines.back().number, ": a quotation mark is never closed");
    std::erase_if(lines, [](const Line& line) {
        return line.text.find_first_not_of("\t;|, \"-:=\x1a") == std::string::npos ||
               line.text.starts_with("sep=") || line.text.starts_with("```") || isTotal(line.text);
    });
    return lines;
}

} // namespace

std::vector<Shape> parseShapeList(std::string_view text, const std::vector<std::string_view>& names,
                                  std::size_t required) {
    const std::string plain = plainText(text);
    refuseHiddenHeading(plain.substr(0, plain.find('\n')), names);
    const std::vector<Line> lines = linesOf(plain);
    ShapeReader reader(names, required);
    // Above a heading, whatever is not a shape is a title.
    const auto heading = std::ranges::find_if(lines, [&](const Line& line) {
        return ShapeReader(names, required).takeHeading(line.text);
    });
    std::vector<Shape> shapes;
    std::set<Shape> seen;
    for (auto line = lines.begin(); line != lines.end(); ++line)
        try {
            if (reader.takeHeading(line->text))
                continue;
            if (Shape shape = reader.read(line->text); seen.insert(shape).second)
                shapes.push_back(std::move(shape));
        } catch (const Malformed& error) {
            if (heading == lines.end() || line > heading)
                throw Malformed("line ", line->number, ": ", error.what());
        }
    if (shapes.empty())
        throw Malformed("it lists no shapes");
    return shapes;
}

} // namespace rocm_ck::host
