#include "object/cuda_target.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <tuple>

namespace rocm_ck::host {
namespace {

constexpr std::array<std::string_view, 3> kFormPrefixes{"sm_", "compute_", "lto_"};
constexpr std::array<std::string_view, 3> kScopeSuffixes{"", "f", "a"};

/// Jetson's and DRIVE's chips, which NVIDIA excepts from the rule for minor versions.
bool isTegra(int number) {
    constexpr std::array<int, 6> kTegra{32, 53, 62, 72, 87, 101};
    return std::ranges::find(kTegra, number) != kTegra.end();
}

std::vector<CudaTarget> rankCudaTargets(const std::vector<std::string>& targets, int gpu) {
    std::vector<CudaTarget> ranked;
    for (const std::string& text : targets)
        if (const std::optional<CudaTarget> target = CudaTarget::parse(text);
            target && target->runsOn(gpu))
            ranked.push_back(*target);
    std::ranges::sort(ranked, [](const CudaTarget& a, const CudaTarget& b) {
        return std::tie(a.form, b.version.number, b.version.scope) <
               std::tie(b.form, a.version.number, a.version.scope);
    });
    return ranked;
}

} // namespace

std::optional<CudaTarget> CudaTarget::parse(std::string_view text) {
    const auto prefix = std::ranges::find_if(
        kFormPrefixes, [&](std::string_view each) { return text.starts_with(each); });
    if (prefix == kFormPrefixes.end())
        return std::nullopt;
    const std::optional<SmVersion> version =
        SmVersion::parse(cat("sm_", text.substr(prefix->size())));
    if (!version)
        return std::nullopt;
    const CudaTarget target{static_cast<Form>(prefix - kFormPrefixes.begin()), *version};
    return target.str() == text ? std::optional(target) : std::nullopt;
}

std::string CudaTarget::str() const {
    return cat(kFormPrefixes[static_cast<std::size_t>(form)], version.number,
               kScopeSuffixes[static_cast<std::size_t>(version.scope)]);
}

std::string CudaTarget::part() const {
    return form == Form::Cubin ? cat("sm_", version.number) : std::string(kPtxPart);
}

bool CudaTarget::runsOn(int gpu) const {
    const auto [number, scope] = version;
    if (number >= gpu || scope == SmVersion::Scope::Exact)
        return number == gpu;
    if (form != Form::Cubin && scope == SmVersion::Scope::Portable)
        return true;
    return number / 10 == gpu / 10 && !isTegra(number);
}

std::vector<std::string> cudaTargetsUsedBy(const std::vector<std::string>& targets, int gpu) {
    std::vector<std::string> used;
    bool served = false;
    for (const CudaTarget& target : rankCudaTargets(targets, gpu)) {
        if (served && target.form != CudaTarget::Form::Lto)
            continue;
        used.push_back(target.str());
        if (target.form == CudaTarget::Form::Lto)
            break;
        // Nothing promises that Tegra runs another chip's code, so what comes next stays too.
        served = !isTegra(gpu) || target.version.number == gpu ||
                 (target.form == CudaTarget::Form::Ptx &&
                  target.version.scope == SmVersion::Scope::Portable);
    }
    return used;
}

} // namespace rocm_ck::host
