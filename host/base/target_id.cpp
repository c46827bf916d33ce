#include "base/target_id.hpp"

#include "base/error.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::size_t kMaxIdLength = 200;

/// Processors that are known only as members of a generic target.
constexpr std::pair<std::string_view, std::string_view> kServedOnlyByGeneric[] = {
    {"gfx1170", "gfx11-7-generic"},
    {"gfx1171", "gfx11-7-generic"},
    {"gfx1172", "gfx11-7-generic"},
    {"gfx1251", "gfx12-5-generic"},
    {"gfx1310", "gfx13-generic"}};

bool isWord(std::string_view text) {
    return !text.empty() &&
           text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == std::string::npos;
}

std::string_view withoutTriple(std::string_view id) {
    for (const std::string_view end : {"amdhsa-unknown-", "amdhsa--", "amdhsa-"})
        if (const std::size_t at = id.find(end); at != std::string_view::npos)
            return id.substr(at + end.size());
    return id;
}

/// Returns what is wrong, or nothing.
std::string parseInto(TargetId& id, std::string_view pasted) {
    if (pasted.size() > kMaxIdLength)
        return cat("it is longer than ", kMaxIdLength, " characters");
    const std::string text = lowerCase(trim(pasted));
    const std::vector<std::string_view> parts = split(withoutTriple(text), ':');
    // Code for sm_90a runs on exactly the GPUs that sm_90 names.
    id.processor = parts[0] == "sm_90a" ? "sm_90" : parts[0];
    const bool numbered = (id.processor.starts_with("gfx") || id.processor.starts_with("sm_")) &&
                          id.processor.find_first_of("0123456789") == 3;
    if (!isWord(id.processor) || id.processor.ends_with('-') ||
        !(numbered || id.processor == "cpu"))
        return "it must begin with a processor, such as gfx942, gfx11-generic, sm_90 or cpu";
    for (std::size_t i = 1; i < parts.size(); ++i) {
        const std::string_view part = parts[i];
        if (part.empty())
            return "it has an empty feature";
        const std::string_view name = part.substr(0, part.size() - 1);
        if ((part.back() != '+' && part.back() != '-') || !isWord(name))
            return cat("feature '", part, "' must be a name followed by + or -");
        if (!id.features.emplace(name, part.back() == '+').second)
            return cat("feature ", name, " is given twice");
    }
    return {};
}

std::string unsupportedFeature(const TargetId& id) {
    const TargetInfo* info = id.info();
    for (const auto& [name, on] : id.features) {
        using enum TargetInfo::Features;
        if (name != "xnack" && name != "sramecc")
            return cat("feature ", name, " is unknown: there are only sramecc and xnack");
        if (info != nullptr && info->features != XnackSramecc &&
            (info->features == None || name != "xnack"))
            return cat(id.processor, " has no feature ", name);
    }
    return {};
}

} // namespace

std::optional<SmVersion> SmVersion::parse(std::string_view processor) {
    if (!processor.starts_with("sm_"))
        return std::nullopt;
    const Scope scope = processor.ends_with('a')   ? Scope::Exact
                        : processor.ends_with('f') ? Scope::Family
                                                   : Scope::Portable;
    processor.remove_suffix(scope == Scope::Portable ? 0 : 1);
    const auto number = parseInteger<std::uint16_t>(processor.substr(3));
    return number && *number >= 10 ? std::optional(SmVersion{*number, scope}) : std::nullopt;
}

TargetId TargetId::parse(std::string_view text) {
    TargetId id;
    std::string cause = parseInto(id, text);
    if (cause.empty())
        cause = unsupportedFeature(id);
    if (!cause.empty())
        throw Error(ROCM_CK_INVALID_TARGET, "'", text.substr(0, kMaxIdLength),
                    "' is not a valid target ID: ", cause);
    return id;
}

std::optional<TargetId> TargetId::tryParse(std::string_view text) {
    TargetId id;
    return parseInto(id, text).empty() ? std::optional(id) : std::nullopt;
}

std::string TargetId::str() const {
    std::string text = processor;
    for (const auto& [name, on] : features)
        text += cat(":", name, on ? "+" : "-");
    return text;
}

const TargetInfo* TargetId::info() const {
    const std::optional<GpuTarget> target = findTarget(processor);
    return target ? &targetInfo(*target) : nullptr;
}

std::string_view TargetId::generic() const {
    if (const TargetInfo* known = info())
        return known->generic;
    for (const auto& [member, generic] : kServedOnlyByGeneric)
        if (member == processor)
            return generic;
    return "";
}

Fit fitOf(const TargetId& code, const TargetId& device) {
    Fit fit;
    fit.generic = code.processor != device.processor;
    if (fit.generic && code.processor != device.generic())
        return fit;
    fit.kind = Fit::Kind::Runs;
    for (const auto& [name, on] : code.features) {
        const auto setting = device.features.find(name);
        if (setting == device.features.end())
            ++fit.assumed;
        else if (setting->second == on)
            ++fit.confirmed;
        else
            fit.kind = Fit::Kind::OtherFeatures;
    }
    return fit;
}

} // namespace rocm_ck::host
