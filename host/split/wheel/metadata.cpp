#include "split/wheel/metadata.hpp"

// The older calls take a few kilobytes from the static library, and the newer ones all of it.
#define OPENSSL_API_COMPAT 10101
#include <openssl/sha.h>

#include <algorithm>
#include <array>

namespace rocm_ck::host::wheel {
namespace {

constexpr std::string_view kExtension = ".whl";

/// The N of the glibc 2.N that a tag stands for, if it is a manylinux tag.
std::optional<int> glibcOf(std::string_view tag) {
    const std::vector<std::string_view> pieces = split(tag, '_');
    const std::map<std::string_view, int> old{
        {"manylinux1", 5}, {"manylinux2010", 12}, {"manylinux2014", 17}};
    if (old.contains(pieces[0]))
        return old.at(pieces[0]);
    return pieces.size() > 3 && pieces[0] == "manylinux" && pieces[1] == "2"
               ? parseInteger<int>(pieces[2])
               : std::nullopt;
}

bool hasKey(std::string_view field, std::string_view key) {
    return lowerCase(field.substr(0, field.find(':'))) == lowerCase(key);
}

} // namespace

FileName FileName::parse(std::string_view text) {
    const std::vector<std::string_view> pieces =
        split(text.substr(0, text.size() - kExtension.size()), '-');
    const std::size_t count = pieces.size();
    if (!text.ends_with(kExtension) || (count != 5 && count != 6) ||
        std::ranges::count(pieces, "") > 0)
        throw Malformed("its name is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl");
    const auto at = [&](std::size_t i) { return std::string(pieces[i]); };
    return {at(0), at(1), count == 6 ? at(2) : "", at(count - 3), at(count - 2), at(count - 1)};
}

std::string FileName::str() const {
    return cat(distribution, "-", version, build.empty() ? "" : "-", build, "-", python, "-", abi,
               "-", platform, kExtension);
}

std::vector<std::string> FileName::tags() const {
    std::vector<std::string> tags;
    for (const std::string_view one_python : split(python, '.'))
        for (const std::string_view one_abi : split(abi, '.'))
            for (const std::string_view one_platform : split(platform, '.'))
                tags.push_back(cat(one_python, "-", one_abi, "-", one_platform));
    return tags;
}

void FileName::requireGlibc(int minor, std::string_view machine) {
    std::vector<std::string> raised;
    for (const std::string_view tag : split(platform, '.')) {
        const bool too_old = tag == "any" || glibcOf(tag).value_or(minor) < minor;
        std::string fit = too_old ? cat("manylinux_2_", minor, "_", machine) : std::string(tag);
        if (std::ranges::count(raised, fit) == 0)
            raised.push_back(std::move(fit));
    }
    platform = join(raised, ".");
}

std::string normalised(std::string_view name, char separator) {
    std::string result;
    for (const char c : lowerCase(name))
        if (c != '-' && c != '_' && c != '.')
            result += c;
        else if (!result.ends_with(separator))
            result += separator;
    return result;
}

Headers::Headers(Bytes text) {
    if (text.substr(0, text.find('\n')).ends_with('\r'))
        newline_ = "\r\n";
    while (!text.empty() && !text.starts_with('\n') && !text.starts_with("\r\n")) {
        const Bytes line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
        if (fields_.empty() || (line[0] != ' ' && line[0] != '\t'))
            fields_.emplace_back();
        fields_.back() += cat(line, line.ends_with('\n') ? "" : newline_);
        text.remove_prefix(line.size());
    }
    rest_ = text;
}

std::vector<std::string> Headers::all(std::string_view key) const {
    std::vector<std::string> values;
    for (const std::string_view field : fields_)
        if (hasKey(field, key))
            values.emplace_back(trim(field.substr(field.find(':') + 1)));
    return values;
}

std::string Headers::first(std::string_view key) const {
    const std::vector<std::string> values = all(key);
    return values.empty() ? "" : values.front();
}

void Headers::add(std::string_view key, std::string_view value) {
    fields_.push_back(cat(key, ": ", value, newline_));
}

void Headers::replace(std::string_view key, const std::vector<std::string>& values) {
    const auto matches = [&](const std::string& field) { return hasKey(field, key); };
    auto place = std::ranges::find_if(fields_, matches) - fields_.begin();
    std::erase_if(fields_, matches);
    for (const std::string& value : values)
        fields_.insert(fields_.begin() + place++, cat(key, ": ", value, newline_));
}

std::string Headers::str() const { return join(fields_, "") + rest_; }

struct Sha256::State : SHA256_CTX {};

Sha256::Sha256() : state_(std::make_unique<State>()) { SHA256_Init(state_.get()); }
Sha256::~Sha256() = default;

void Sha256::add(Bytes bytes) { SHA256_Update(state_.get(), bytes.data(), bytes.size()); }

std::string Sha256::text() {
    constexpr std::string_view kBase64Url =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    std::array<std::uint8_t, SHA256_DIGEST_LENGTH + 1> digest{};
    SHA256_Final(digest.data(), state_.get());
    std::string text = "sha256=";
    for (std::size_t bit = 0; bit < 8 * SHA256_DIGEST_LENGTH; bit += 6)
        text += kBase64Url[(digest[bit / 8] << 8 | digest[bit / 8 + 1]) >> (10 - bit % 8) & 63];
    return text;
}

std::string recordLine(std::string_view name, std::string_view hash, std::string_view size) {
    const bool plain = name.find_first_of(",\"") == std::string_view::npos;
    return cat(plain ? std::string(name) : cat("\"", join(split(name, '"'), "\"\""), "\""), ",",
               hash, ",", size, "\n");
}

} // namespace rocm_ck::host::wheel
