#include "base/text.hpp"

#include <algorithm>
#include <bit>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kSpace = " \t\r\n\v\f";

} // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (;;) {
        const std::size_t end = text.find(separator);
        pieces.push_back(text.substr(0, end));
        if (end == std::string_view::npos)
            return pieces;
        text.remove_prefix(end + 1);
    }
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> pieces;
    for (text = trim(text); !text.empty(); text = trim(text.substr(pieces.back().size())))
        pieces.push_back(text.substr(0, text.find_first_of(kSpace)));
    return pieces;
}

std::string_view trim(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(kSpace)));
    return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lowerCase(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
    return lower;
}

std::string hex(std::uint64_t value) {
    std::string digits(16, '0');
    for (auto digit = digits.rbegin(); value != 0; ++digit, value >>= 4)
        *digit = "0123456789abcdef"[value & 0xf];
    return digits;
}

std::string printable(std::string_view text) {
    const bool keep_high_bytes = isUtf8(text);
    std::string result;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const auto byte = static_cast<unsigned char>(text[i]);
        const bool after_c2 = i > 0 && text[i - 1] == '\xc2';
        const bool is_c1_control =
            (after_c2 && byte < 0xa0) ||
            (byte == 0xc2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xa0);
        if (byte < 0x20 || byte == 0x7f || (byte > 0x7f && (!keep_high_bytes || is_c1_control)))
            result += "\\x" + hex(byte).substr(14);
        else
            result += text[i];
    }
    return result;
}

bool isUtf8(std::string_view text) {
    constexpr std::uint32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
    for (std::size_t i = 0; i < text.size();) {
        const auto lead = static_cast<unsigned char>(text[i++]);
        const int length = std::countl_one(lead);
        if (length == 0)
            continue;
        if (length == 1 || length > 4)
            return false;
        std::uint32_t code = lead & (0x7fU >> length);
        for (int rest = 1; rest < length; ++rest, ++i) {
            if (i == text.size() || (text[i] & 0xc0) != 0x80)
                return false;
            code = code << 6 | (text[i] & 0x3fU);
        }
        if (code < kSmallest[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
            return false;
    }
    return true;
}

} // namespace rocm_ck::host
