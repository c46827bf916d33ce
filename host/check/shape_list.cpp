#include "check/shape_list.hpp"

#include "base/error.hpp"
#include "check/spreadsheet.hpp"

#include <algorithm>
#include <optional>
#include <set>

namespace rocm_ck::host {
namespace {

using Names = std::vector<std::string_view>;
using Shape = std::vector<std::int64_t>;

/// A comma comes late, because it also groups digits.
constexpr std::string_view kSeparators = "\t;|, ";
constexpr std::string_view kDigits = "0123456789";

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

/// Not empty, a rule, a total, or a hint to a spreadsheet or to Markdown.
bool hasContent(std::string_view line) {
    const std::string_view first =
        line.substr(std::min(line.find_first_not_of("\t;|, \""), line.size()));
    return line.find_first_not_of("\t;|, \"-:=\x1a") != std::string_view::npos &&
           !line.starts_with("sep=") && !line.starts_with("```") &&
           first.substr(0, first.find_first_of("\t;|,:\"")) != "total";
}

/// How surely a heading's field names a size: 2 for "k (depth)" or "batch_size", 1 for "b" or
/// "batch dimension", and 0 for anything else, such as "batch_stride".
int likeness(std::string_view field, std::string_view name) {
    field = trim(field.substr(0, field.find_first_of("([")));
    if (field == name)
        return 2;
    if (name != "batch")
        return 0;
    const auto has = [&](std::string_view word) { return field.find(word) != field.npos; };
    if (std::ranges::any_of(Names{"stride", "offset", "id", "index", "time"}, has))
        return 0;
    if (field.starts_with(name))
        return has("size") || has("count") ? 2 : 1;
    return std::ranges::count(Names{"b", "bs", "bsz", "n_batch", "num_batches", "groups"}, field) >
                   0
               ? 1
               : 0;
}

/// A line that could be read in two ways. No heading after it makes it a mere title.
struct Doubt : Malformed {
    using Malformed::Malformed;
};

struct Heading {
    char separator = ',';
    Fields fields;
    std::vector<std::optional<std::size_t>> columns; ///< for each name

    /// Nothing unless the fields name the required sizes.
    static std::optional<Heading> of(Fields fields, char separator, const Names& names,
                                     std::size_t required) {
        Heading heading{separator, std::move(fields), {}};
        std::string_view repeated;
        for (const std::string_view name : names) {
            std::vector<int> scores;
            // Beside an "a", a "b" is the other operand.
            for (const std::string& field : heading.fields)
                scores.push_back(field == "b" && std::ranges::count(heading.fields, "a") > 0
                                     ? 0
                                     : likeness(field, name));
            const auto best = std::ranges::max_element(scores);
            const bool found = best != scores.end() && *best > 0;
            if (!found && heading.columns.size() < required)
                return std::nullopt;
            if (found && std::ranges::count(scores, *best) > 1)
                repeated = name;
            heading.columns.push_back(found ? std::optional<std::size_t>(best - scores.begin())
                                            : std::nullopt);
        }
        if (!repeated.empty())
            throw Doubt("several columns could be ", repeated, ": rename all but one");
        return heading;
    }

    bool isSize(std::size_t column) const { return std::ranges::count(columns, column) > 0; }
};

class ShapeReader {
public:
    ShapeReader(const Names& names, std::size_t required) : names_(names), required_(required) {}

    bool hasHeading() const { return heading_.has_value(); }

    /// Takes one or more lines from `rest`. Nothing if they hold no shape.
    std::optional<Shape> next(std::string_view& rest) {
        const std::string_view text = rest;
        const std::string_view line = takeLine(rest);
        const std::string_view content = line.substr(0, line.find(" #"));
        // A spreadsheet's column of row numbers is called "#".
        const bool numbers_rows = line.starts_with('#') && line.find_first_of("\t;|,") == 1;
        const bool is_comment = trim(line).starts_with('#') && !numbers_rows;
        if (is_comment)
            takeComment(line);
        if (is_comment || !hasContent(content) || takeHeading(text, rest) || numbers_rows)
            return std::nullopt;
        return heading_ ? readRow(*heading_, text, rest) : readInOrder(content);
    }

private:
    bool takeHeading(std::string_view text, std::string_view& rest) {
        for (const char separator : kSeparators) {
            std::string_view after = text;
            const Fields fields = takeRecord(after, separator).value_or(Fields{});
            if (auto heading = Heading::of(fields, separator, names_, required_)) {
                heading_ = std::move(heading);
                rest = after;
                return true;
            }
        }
        return false;
    }

    void takeComment(std::string_view line) {
        if (heading_ && !heading_->isSize(0) && line.find_first_of(kDigits) == 1 &&
            split(line, heading_->separator).size() > required_)
            throw Malformed("it may be a row or a remark: remove the #, or put a space after it");
        // NumPy writes a heading as a comment, and people write MxNxK.
        std::string text(line);
        for (char& each : text)
            if ((each != '_' && (each < 'a' || each > 'z')) ||
                (each == 'x' && std::ranges::count(names_, std::string_view(&each - 1, 1)) > 0))
                each = ' ';
        const Names found = words(text);
        try {
            if (auto heading = Heading::of({found.begin(), found.end()}, ' ', names_, required_))
                remarked_heading_ = std::move(heading);
        } catch (const Doubt&) { // NOLINT(*-empty-catch): prose that names a size twice
        }
    }

    /// In "layer #1" no remark begins, so a row is cut there only if it must be.
    Shape readRow(const Heading& heading, std::string_view text, std::string_view& rest) const {
        try {
            rest = text;
            if (heading.separator != ' ')
                return readColumns(heading, takeRecord(rest, heading.separator, Remarks::Kept));
        } catch (const Malformed&) {
            rest = text;
        }
        return readColumns(heading, takeRecord(rest, heading.separator));
    }

    /// Whether a comment above, read as a heading, would give these fields another meaning.
    bool contradictsRemark(std::size_t width) const {
        if (!remarked_heading_)
            return false;
        std::vector<std::size_t> order;
        for (const std::optional<std::size_t>& column : remarked_heading_->columns)
            if (column && order.size() < width)
                order.push_back(*column);
        const auto [first, last] = std::ranges::minmax(order);
        if (remarked_heading_->fields.size() == width)
            return order.size() != width || !std::ranges::is_sorted(order);
        return last - first + 1 == order.size() && !std::ranges::is_sorted(order);
    }

    Shape readColumns(const Heading& heading, const std::optional<Fields>& record) const {
        if (!record)
            throw Malformed("a quotation mark is never closed");
        const Fields& fields = *record;
        // Between spaces, a name that is missing or has two words moves every size after it.
        bool may_be_shifted = false;
        for (std::size_t i = 0; heading.separator == ' ' && i < fields.size() && !heading.isSize(i);
             ++i)
            may_be_shifted |= fields.size() < heading.fields.size() && parseInteger<int>(fields[i]);
        if (fields.size() > heading.fields.size() || may_be_shifted)
            throw Malformed("it has ", fields.size(), " columns, but the heading has ",
                            heading.fields.size());
        Shape shape;
        for (std::size_t i = 0; i < names_.size(); ++i) {
            const std::size_t column = heading.columns[i].value_or(fields.size());
            const bool is_given = column < fields.size() && !fields[column].empty();
            if (!is_given && i < required_)
                throw Malformed("it has no ", names_[i], "; begin a remark with #");
            shape.push_back(is_given ? parseSize(fields[column]) : 1);
        }
        return shape;
    }

    Shape readInOrder(std::string_view line) const {
        const auto isInLine = [&](char each) {
            return each == ' ' || line.find(each) != line.npos;
        };
        const char separator = isInLine('x') ? 'x' : *std::ranges::find_if(kSeparators, isInLine);
        std::string_view unread = line;
        const Fields fields = takeRecord(unread, separator).value_or(Fields{});
        if (fields.size() < required_ || fields.size() > names_.size() ||
            line.find_first_of(kDigits) == std::string::npos)
            throw Malformed("expected the sizes ", join(names_, ", "), " (at least ", required_,
                            "), or a heading that names them, but found '", line.substr(0, 60),
                            "'");
        Shape shape(names_.size(), 1);
        std::ranges::transform(fields, shape.begin(), parseSize);
        if (contradictsRemark(fields.size()))
            throw Doubt("a comment above names the columns otherwise than ", join(names_, ", "),
                        ": remove the # if the sizes come in that order, and else the comment");
        return shape;
    }

    const Names& names_;
    std::size_t required_;
    std::optional<Heading> heading_;
    std::optional<Heading> remarked_heading_;
};

} // namespace

std::vector<Shape> parseShapeList(std::string_view text, const Names& names, std::size_t required) {
    const std::string plain = plainText(text);
    ShapeReader reader(names, required);
    std::vector<Shape> shapes;
    std::set<Shape> seen;
    std::optional<std::string> title; // the complaint about it, unless a heading follows
    for (std::string_view rest = plain; !rest.empty();) {
        const auto start = plain.end() - static_cast<std::ptrdiff_t>(rest.size());
        try {
            if (std::optional<Shape> shape = reader.next(rest); shape && seen.insert(*shape).second)
                shapes.push_back(std::move(*shape));
        } catch (const Malformed& error) {
            // Sizes among sizes are no title, even if they are wrong.
            const bool is_final =
                reader.hasHeading() || dynamic_cast<const Doubt*>(&error) != nullptr ||
                (!title && !shapes.empty() && kDigits.find(*start) != kDigits.npos);
            if (is_final || !title)
                title =
                    cat("line ", 1 + std::count(plain.begin(), start, '\n'), ": ", error.what());
            if (is_final)
                throw Malformed(*title);
        }
    }
    if (title && !reader.hasHeading())
        throw Malformed(*title);
    if (shapes.empty())
        throw Malformed("it lists no shapes");
    return shapes;
}

} // namespace rocm_ck::host
