#include "compat/split_finder.hpp"

#include "base/environment.hpp"

#include <algorithm>
#include <cerrno>
#include <mutex>

namespace rocm_ck::host {
namespace {

using Outcome = SplitLookup::Outcome;

std::vector<std::string> pathList(const char* variable) {
    std::vector<std::string> paths;
    for (const std::string_view path : split(environmentOrEmpty(variable), ':'))
        if (!path.empty())
            paths.emplace_back(path);
    return paths;
}

bool isOn(const char* variable) {
    const std::string_view value = environmentOrEmpty(variable);
    return !value.empty() && value[0] != '0';
}

/// gfx942:a+:b-, then gfx942:a+, gfx942:b- and gfx942.
void addCandidates(std::string_view target, std::vector<std::string>& candidates) {
    constexpr std::string_view kTriple = "amdgcn-amd-amdhsa--";
    constexpr std::size_t kMaxFeatures = 8;
    const std::vector<std::string_view> parts =
        split(target.substr(target.starts_with(kTriple) ? kTriple.size() : 0), ':');
    const std::size_t features = std::min(parts.size() - 1, kMaxFeatures);
    for (unsigned subset = 1U << features; subset-- > 0;) {
        std::string& candidate = candidates.emplace_back(parts[0]);
        for (std::size_t i = 1; i <= features; ++i)
            if ((subset >> (features - i) & 1) != 0)
                candidate.append(":").append(parts[i]);
    }
}

void lookIn(const std::vector<const pack::Pack*>& packs, const std::vector<std::string>& candidates,
            const std::string& name, SplitLookup& lookup) {
    lookup.outcome = packs.empty() ? Outcome::NoPack : Outcome::NoTarget;
    for (const std::string& target : candidates)
        for (const pack::Pack* pack : packs) {
            if (std::ranges::find(pack->targets(), target) == pack->targets().end())
                continue;
            lookup.outcome = Outcome::NoEntry;
            if (const std::optional<pack::Entry> entry = pack->find(name, target)) {
                lookup = {Outcome::Found, pack->read(*entry), target, {}};
                return;
            }
        }
}

} // namespace

SplitFinder::SplitFinder()
    : paths_instead_(pathList("ROCM_KPACK_PATH")),
      paths_before_(pathList("ROCM_KPACK_PATH_PREFIX")), disabled_(isOn("ROCM_KPACK_DISABLE")),
      debug_(isOn("ROCM_KPACK_DEBUG")) {}

void SplitFinder::trace(std::string_view text) const {
    if (debug_)
        std::fprintf(stderr, "kpack: %s\n", printable(text).c_str());
}

std::vector<std::string> SplitFinder::pathsFor(const SplitMarker& marker,
                                               std::string_view binary_path,
                                               const std::vector<std::string>& candidates) const {
    if (!paths_instead_.empty())
        return paths_instead_;
    std::vector<std::string> paths = paths_before_;
    for (const Bytes pattern : marker.search_paths) {
        const std::string base = pattern.starts_with('/') ? "" : directoryOf(binary_path) + "/";
        const std::size_t at = pattern.find(kTargetPlaceholder);
        if (at == Bytes::npos)
            paths.push_back(cat(base, pattern));
        for (std::size_t i = 0; at != Bytes::npos && i < candidates.size(); ++i)
            paths.push_back(cat(base, pattern.substr(0, at), candidates[i],
                                pattern.substr(at + kTargetPlaceholder.size())));
    }
    return paths;
}

SplitFinder::Packs SplitFinder::openAll(const std::vector<std::string>& paths,
                                        SplitLookup& lookup) {
    Packs packs;
    for (const std::string& path : paths) {
        // Opened under its real name, a pack is shared by binaries that reach it by different ways.
        const std::string real = realPath(path);
        lookup.tried.push_back(real.empty() ? path : real);
        if (real.empty())
            continue;
        try {
            std::unique_ptr<pack::Pack>& pack = open_[real];
            if (!pack)
                pack = pack::Pack::open(real);
            packs.push_back(pack.get());
            trace("opened " + real);
        } catch (const Error& error) {
            lookup.tried.back() = error.what();
            trace(error.what());
        }
    }
    return packs;
}

SplitLookup SplitFinder::find(const SplitMarker& marker, std::string_view binary_path,
                              std::uint64_t index, std::span<const char* const> targets) {
    std::vector<std::string> candidates;
    for (const char* target : targets)
        if (target != nullptr)
            addCandidates(target, candidates);
    const std::vector<std::string> paths = pathsFor(marker, binary_path, candidates);
    const std::string key = join(paths, std::string_view("\0", 1));
    const std::string name = marker.entryName(index);

    // Which paths exist is remembered until a look-up fails, so a hit never asks the file system.
    SplitLookup lookup;
    Packs packs;
    {
        const std::shared_lock lock(mutex_);
        if (const auto known = packs_by_paths_.find(key); known != packs_by_paths_.end())
            packs = known->second;
    }
    lookIn(packs, candidates, name, lookup);
    if (lookup.outcome != Outcome::Found) {
        {
            const std::scoped_lock lock(mutex_);
            packs = packs_by_paths_[key] = openAll(paths, lookup);
        }
        lookIn(packs, candidates, name, lookup);
    }
    if (debug_)
        trace(lookup.outcome == Outcome::Found
                  ? cat("found ", name, " for ", lookup.target)
                  : cat("no ", name, " in ", join(lookup.tried, ", ")));
    return lookup;
}

std::optional<MappedFile> fileMappedAt(const void* address) {
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> maps(std::fopen("/proc/self/maps", "re"),
                                                           close);
    const auto wanted = reinterpret_cast<std::uintptr_t>(address);
    const auto number = [](std::string_view text) {
        return parseInteger<std::uint64_t>(text, 16).value_or(0);
    };
    std::string buffer(8192, '\0');
    // Each line is: begin-end permissions offset device inode path
    while (maps &&
           std::fgets(buffer.data(), static_cast<int>(buffer.size()), maps.get()) != nullptr) {
        const std::string_view line = trim(std::string_view(buffer).substr(0, buffer.find('\0')));
        const std::vector<std::string_view> columns = words(line);
        if (columns.size() < 6 || !columns[5].starts_with('/'))
            continue;
        const std::vector<std::string_view> range = split(columns[0], '-');
        if (wanted >= number(range.front()) && wanted < number(range.back()))
            return MappedFile{std::string(line.substr(line.find('/'))),
                              number(columns[2]) + wanted - number(range.front())};
    }
    return std::nullopt;
}

} // namespace rocm_ck::host
