#include "split/gpu_names.hpp"

#include "base/target_id.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kAmd = "gfx";
constexpr std::string_view kDigits = "0123456789";

/// The target table has only those that rocm_ck has kernels for.
constexpr std::array kNvidiaProcessors{"sm_70", "sm_75",  "sm_80",  "sm_86",  "sm_87",  "sm_89",
                                       "sm_90", "sm_100", "sm_103", "sm_110", "sm_120", "sm_121"};

std::string_view leading(std::string_view text, std::string_view letters) {
    return text.substr(0, text.find_first_not_of(letters));
}

std::string_view wordAt(std::string_view text) {
    return leading(text, "0123456789abcdefghijklmnopqrstuvwxyz");
}

} // namespace

bool isInFamily(std::string_view processor, std::string_view family) {
    const std::size_t fixed = family.find_last_not_of('x') + 1;
    return family.starts_with(kAmd) && fixed > kAmd.size() && fixed < family.size() &&
           processor.size() == family.size() && processor.starts_with(family.substr(0, fixed)) &&
           !processor.ends_with('x');
}

GpuNames::GpuNames(std::set<std::string> with_code)
    : with_code_(std::move(with_code)),
      processors_(kNvidiaProcessors.begin(), kNvidiaProcessors.end()) {
    std::set<std::string> all = with_code_;
    for (const TargetInfo& info : detail::kTargets)
        all.insert(info.name);
    for (const std::string& name : all)
        if (TargetId::tryParse(name))
            (name.ends_with("-generic") ? generics_ : processors_).insert(name);
}

std::set<std::string> GpuNames::membersOf(std::string_view name) const {
    std::set<std::string> members;
    for (const std::string& processor : processors_)
        if (isInFamily(processor, name))
            members.insert(processor);
    return members;
}

GpuNames::Mention GpuNames::readAmdName(std::string_view text) const {
    std::string dashed(text);
    std::ranges::replace(dashed, '_', '-');
    for (const std::string& generic : generics_)
        if (dashed.starts_with(generic))
            return {generic};
    const std::string_view word = wordAt(text);
    if (!membersOf(word).empty())
        return {std::string(word)};
    constexpr std::size_t kShortest = 6;
    constexpr std::size_t kLongestCount = 3;
    for (const std::size_t length : {kShortest + 1, kShortest}) {
        const std::string processor(word.substr(0, length));
        const std::string_view count = word.substr(processor.size());
        if (processors_.contains(processor) && count.size() <= kLongestCount &&
            leading(count, "0123456789abcdef") == count)
            return {processor};
    }
    return {std::string(word), false};
}

std::vector<GpuNames::Mention> GpuNames::mentionsIn(std::string_view file_name) const {
    const std::string lower = lowerCase(file_name);
    std::vector<Mention> mentions;
    for (std::size_t at = 0; at < lower.size(); ++at) {
        const std::string_view text = std::string_view(lower).substr(at);
        if (text.starts_with(kAmd) && !leading(text.substr(kAmd.size()), kDigits).empty()) {
            mentions.push_back(readAmdName(text));
        } else if (text.starts_with("sm") && (at == 0 || wordAt(lower.substr(at - 1, 1)).empty())) {
            const std::string name =
                cat("sm_", leading(text.substr(text.starts_with("sm_") ? 3 : 2), kDigits));
            if (with_code_.contains(name))
                mentions.push_back({name});
        }
    }
    return mentions;
}

} // namespace rocm_ck::host
